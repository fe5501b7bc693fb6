package config

import (
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

const defaultLookback = 15 * time.Minute

func (r *reader) sources(n ast.Node) []Source {
	var sources []Source
	for _, e := range r.entries(n) {
		f := r.fields(e.value, sourceKeys)
		s := Source{
			Name:  Text{strings.ToLower(e.key.Value), e.key.Pos},
			Table: f.text("table"), Log: f.text("log"), Key: f.names("key"),
			Partition: f.text("partition"), Cursor: f.text("cursor"),
			Lookback: defaultLookback,
		}
		s.Detect = Digest
		if s.Cursor.Value != "" {
			s.Detect = Cursor
		}
		if f.value("lookback") != "" {
			s.Lookback = parsed(f, "lookback", ParseDuration)
		}
		s.KeepsDeleted = f.choice("deletes") == "keep"
		r.checkDetector(s, f)
		r.checkSource(s)
		sources = append(sources, s)
	}
	return sources
}

func (r *reader) checkSource(s Source) {
	name := s.Name.Value
	_, known := ultracart.Lookup(name)
	switch {
	case !bqsql.IsPlainName(name):
		r.mistakes.Add(s.Name.Pos, "source name %.100q must be letters, digits and underscores", name)
	case known && s.Table.Value == "":
	case s.Table.Value == "" && s.Log.Value == "":
		r.mistakes.Add(s.Name.Pos, "source %s needs `table:`, unless it is an UltraCart view; %s",
			name, suggest.Hint(name, ultracart.Views()))
	case s.Log.Value == "" && s.Cursor.Value == "":
		r.mistakes.Add(s.Name.Pos, "source %s needs `cursor:` (its updated-at column) or `log:` (its change log)", name)
	case len(s.Key) == 0 && !known:
		r.mistakes.Add(s.Name.Pos, "source %s needs `key:`, the columns that identify a row", name)
	}
}

func (r *reader) tables(n ast.Node) []Table {
	var tables []Table
	for _, e := range r.entries(n) {
		f := r.fields(e.value, tableKeys)
		t := Table{
			Entry:       f.common(e.key),
			From:        f.text("from"),
			Where:       f.sql("where"),
			PartitionBy: f.text("partition_by"),
			ClusterBy:   f.clusterBy(),
			Exclude:     f.names("exclude"),
			Unguarded:   f.isOff("guard"),
		}
		for _, item := range f.items("columns") {
			t.Columns = append(t.Columns, r.columns(item)...)
		}
		t.renamedColumns = r.columnRenames(t.Columns)
		switch {
		case t.From.Value == "":
			r.mistakes.Add(e.key.Pos, "table %s needs `from:`, a view or an array in it, such as uc_orders.items",
				e.key.Value)
		case f.has("columns") && len(f.items("columns")) == 0:
			r.mistakes.Add(e.key.Pos, `table %s has an empty list of columns: list some, or write "*" for every field`,
				e.key.Value)
		case len(t.Exclude) > MaxColumns:
			r.mistakes.Add(e.key.Pos, "table %s excludes %d fields, and the limit is %d: use wildcards",
				e.key.Value, len(t.Exclude), MaxColumns)
		case len(t.Columns) > MaxColumns:
			r.mistakes.Add(e.key.Pos, "table %s lists %d columns, and the limit is %d: split it",
				e.key.Value, len(t.Columns), MaxColumns)
		default:
			tables = append(tables, t)
		}
	}
	return tables
}

// columns reads one item of a column list.
func (r *reader) columns(n ast.Node) []Column {
	if !r.isMapping(n) {
		var columns []Column
		for _, path := range r.names(n) {
			columns = append(columns, Column{Path: path})
		}
		return columns
	}
	f := r.fields(n, columnKeys)
	c := Column{Name: f.text("name"), Path: f.text("path"), SQL: f.sql("sql")}
	c.RenamedFrom = f.renamedFrom()
	c.Description = f.description(maxColumnDescription)
	switch {
	case (c.Path.Value == "") == (c.SQL.Value == ""):
		r.mistakes.Add(r.pos(n), "a column needs either `path:` or `sql:`")
	case c.SQL.Value != "" && c.Name.Value == "":
		r.mistakes.Add(c.SQL.Pos, "a column with `sql:` needs a `name:`")
	default:
		return []Column{c}
	}
	return nil
}

// clusterBy returns nil for the default, and an empty list for none.
func (f fields) clusterBy() []Text {
	if f.r.value(f.nodes["cluster_by"]) == nil {
		return nil
	}
	columns := f.names("cluster_by")
	if len(columns) == 0 || (len(columns) == 1 && strings.EqualFold(columns[0].Value, "none")) {
		return []Text{}
	}
	return columns
}

// Source finds a source by name: one under `sources`, or an UltraCart view.
func (c *Config) Source(name Text) (Source, Mistakes) {
	name.Value = strings.ToLower(strings.TrimSpace(name.Value))
	for i := range c.declared {
		if c.declared[i].Name.Value == name.Value {
			return c.declared[i], nil
		}
	}
	if _, isView := ultracart.Lookup(name.Value); isView {
		return Source{Name: name, Detect: Digest, Lookback: defaultLookback}, nil
	}
	var valid []string
	for _, s := range c.declared {
		valid = append(valid, s.Name.Value)
	}
	valid = append(valid, ultracart.Views()...)
	var ms Mistakes
	ms.Add(name.Pos, "%.100q is neither an UltraCart view nor under `sources`; %s",
		name.Value, suggest.Hint(name.Value, valid))
	return Source{}, ms
}

// addTables files each table under its source.
func (c *Config) addTables(tables []Table, ms *Mistakes) {
	for _, t := range tables {
		name, _, _ := strings.Cut(t.From.Value, ".")
		source, wrong := c.Source(Text{name, t.From.Pos})
		ms.Join(wrong)
		if wrong != nil {
			continue
		}
		i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name.Value == source.Name.Value })
		if i < 0 {
			i = len(c.Sources)
			c.Sources = append(c.Sources, source)
		}
		if len(c.Sources[i].Tables) == MaxTablesPerSource {
			ms.Add(c.Sources[i].Name.Pos, "%s has more than %d tables, the most that one transaction can safely hold: "+
				"move some to a second config with its own dataset", source.Name.Value, MaxTablesPerSource)
			continue
		}
		c.Sources[i].Tables = append(c.Sources[i].Tables, t)
	}
}
