package compile

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// resolver resolves one source and its tables.
type resolver struct {
	target   config.Target
	declared config.Source
	view     schema.Fields
	source   Source
	// leading are the top row's columns that every table starts with.
	leading  []candidate
	reads    map[string]bool
	mistakes config.Mistakes
}

// newResolver resolves what all of a source's tables share.
func newResolver(target config.Target, declared config.Source, view schema.Fields) *resolver {
	r := &resolver{target: target, declared: declared, view: view, reads: map[string]bool{}}
	r.source = Source{Name: declared.Name.Value, Detect: declared.Detect, Lookback: declared.Lookback}
	r.source.paths = map[string][]string{}
	r.source.KeepsDeleted = declared.KeepsDeleted
	r.source.View, r.source.Log, r.mistakes = target.Locate(declared)
	r.resolveKey()
	if !declared.Detect.ReadsLog {
		r.resolveCursor()
	} else {
		r.resolvePartition()
	}
	return r
}

// Resolve resolves a source's tables against the schemas of its view and its
// log. Tables with a mistake are still returned, as far as they make sense.
func Resolve(target config.Target, declared config.Source, view, log schema.Fields) (Source, config.Mistakes) {
	r := newResolver(target, declared, view)
	if declared.Detect.ReadsLog {
		r.checkLog(log)
	}
	for _, table := range declared.Tables {
		if resolved, ok := r.table(table); ok {
			r.source.Tables = append(r.source.Tables, resolved)
		}
	}
	for _, f := range view {
		if r.reads[f.Name] {
			r.source.Reads = append(r.source.Reads, f.Name)
		}
	}
	return r.source, r.mistakes
}

func (r *resolver) table(declared config.Table) (Table, bool) {
	rows, err := descend(r.source.Name, r.view, splitPath(declared.From.Value)[1:])
	if err == nil && len(rows.rest) > 0 {
		r.mistakes.Add(declared.From.Pos,
			"%s is not an array, so it has no rows of its own: write `from: %s` and list %s under `columns`",
			declared.From.Value, rows.inner().from, strings.Join(rows.rest.Names(), "."))
		return Table{}, false
	}
	if err != nil {
		r.mistakes.Add(declared.From.Pos, "%v", err)
		return Table{}, false
	}
	t := Table{
		Ref: r.target.Ref(declared.Name.Value), Pos: declared.Name.Pos, From: rows.inner().from,
		Fingerprint: r.target.Fingerprint(r.declared, declared),
		layout:      r.layoutRequest(declared),
	}
	if t.Ref == r.source.View || t.Ref == r.source.Log {
		r.mistakes.Add(t.Pos, "table %s would overwrite its own source, %s: give it another name, "+
			"or use another dataset", t.Ref.Name, t.Ref)
	}
	for _, l := range rows.levels[1:] {
		t.Unnests = append(t.Unnests, Unnest{Array: l.array, Alias: l.alias, Position: l.position})
		r.reads[l.path[0]] = true
	}
	t.Description = declared.Description
	t.Labels = declared.Labels
	if r.source.KeepsDeleted {
		t.markMaster(r.source.Key)
	}
	t.DenyPersonalData = declared.DenyPersonalData
	var usable usableColumns
	t.Columns, usable = r.columns(declared, rows)
	if declared.Where.Value != "" {
		if where := r.expression(declared.Name.Value, "`where`", declared.Where, rows, usable); !where.Faulty {
			t.Where = where.SQL
			t.WherePos = where.Pos
		}
	}
	t.Unguarded = declared.Unguarded
	t.Checks = resolveChecks(declared.Checks, t.Ref.Name, t.Fields(), r.target.Vars, &r.mistakes)
	t.resolveLayout(&r.mistakes)
	return t, true
}

// Identity is the key and the partition column, which every table of the source has.
func (s Source) Identity() schema.Fields {
	if _, isInKey := s.Key.Find(s.Partition.Name); isInKey || s.Partition.Name == "" {
		return s.Key
	}
	return append(slices.Clip(s.Key), s.Partition)
}
