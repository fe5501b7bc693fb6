package plan

import (
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse/price"
)

// source plans a source's tables and procedures, and the load that they are owed.
func (p *planner) source(s compile.Source) {
	var owed, siblings []string
	staged := s
	staged.Tables = nil
	for _, t := range s.Tables {
		p.refuseOtherSource(s, t)
		effect := p.table(t)
		p.refuseToStartAgain(t)
		if effect == created || effect == rebuilt {
			p.warnOfLayout(s, t)
		}
		definition := p.loadedDefinition(s, t, effect)
		if !p.reconcileState(t, effect, definition, manifest.TableRole) {
			p.tryNewChecks(t)
			if !t.Unguarded {
				siblings = append(siblings, t.Ref.Name)
			}
			continue
		}
		p.guardReload(t)
		owed = append(owed, t.Ref.Name)
		if !p.needsTrials() {
			continue
		}
		staged.Tables = append(staged.Tables, t)
		p.stage(t, effect, true)
		p.keepRows(s, t, p.replaceRows(t, effect))
	}
	p.install(sqlgen.SourceProcedures(s)...)
	if owed == nil {
		return
	}

	load := p.load(s, owed)
	load.Unguarded = p.options.AllowLoss
	if staged.Tables != nil {
		p.loadStaging(staged, siblings)
		load.Detail = "whatever has changed meanwhile"
		load.Bytes = 2 * minimumBilled
		load.Unguarded = false
	}
	load.Downstream = p.downstream(owed...)
	p.loads.add(load)
}

// warnOfLayout notes a table whose changed rows cannot be found by its own partitions.
func (p *planner) warnOfLayout(s compile.Source, t compile.Table) {
	if s.Partition.Type == schema.Date && t.Partitioning.Column != s.Partition.Name {
		p.note("%s is not partitioned by %s, which is how its changes are found, so each run that changes it "+
			"pays for the whole table. If it is large, leave `partition_by` out and use `cluster_by`.",
			t.Ref.Name, s.Partition.Name)
	}
}

// load is a full load of some of a source's tables.
func (p *planner) load(s compile.Source, names []string) Change {
	load := Change{
		Action: Load,
		Kind:   TableObject,
		Name:   list(names),
		Detail: "in full, from " + s.View.String(),
		Source: s.Name,
		Tables: names,
		Bytes:  3 * minimumBilled, // finding the changes, and writing the state
	}
	for _, name := range names {
		load.Bytes += p.loadBytes(name)
	}
	return load
}

// minimumBilled is what BigQuery bills for each table that a statement touches.
const minimumBilled = price.Minimum

func (p *planner) loadBytes(name string) int64 { return max(p.desired.Bytes[name], minimumBilled) }

func (p *planner) loadStaging(s compile.Source, siblings []string) {
	staging := sqlgen.Staging{Siblings: siblings, AllowLoss: p.options.AllowLoss}
	var names, stagingNames []string
	for _, t := range s.Tables {
		name := t.Ref.Name
		names = append(names, name)
		stagingNames = append(stagingNames, manifest.Staging(t.Ref).Name)
		have := p.existing.Tables[name]
		if have.Rows == 0 {
			continue
		}
		staging.Live = append(staging.Live, name)
		if len(s.Identity().Without(have.Fields)) == 0 {
			staging.Keyed = append(staging.Keyed, name)
		}
		if p.selectsSameRows(t) {
			staging.SameRows = append(staging.SameRows, name)
		}
	}
	load := p.load(s, names)
	load.Name = list(stagingNames)
	load.Bytes += 2 * minimumBilled * int64(len(staging.Live)) // the guard compares each table with its staging table
	if staging.Live != nil {
		load.Bytes += 2 * minimumBilled // and looks in the log for the keys that differ
	}
	load.SQL = sqlgen.LoadStaging(s, staging)
	p.builds.add(load)
}

// selectsSameRows reports whether a table is to keep the view, the array and the filter that it was applied with.
func (p *planner) selectsSameRows(t compile.Table) bool {
	applied, _ := p.nodes.Find(t.Ref.Name)
	had, wants := applied.Source, p.wanted(t).Node.Source
	return had.View == wants.View && had.From == wants.From && had.Where == wants.Where &&
		slices.Equal(applied.Key, p.wanted(t).Node.Key)
}

// reconcileState reports whether a table is owed a full load. It resets a state row that is missing or doubled, or
// that would hide that debt. One that is invalid under the new definition is left alone, so that runs of the old
// procedure stay incremental.
func (p *planner) reconcileState(t compile.Table, effect effect, definition string, role manifest.Role) (isOwed bool) {
	name := t.Ref.Name
	rows := p.existing.State.Rows(name)
	isValid := len(rows) == 1 && rows[0].IsValid(definition)
	// If a step has had the name meanwhile, or nothing has, anything may have written the table.
	installed, _ := manifest.RoleOf(p.existing.Procedures[manifest.RefreshPrefix+p.storedName(name)])
	isOwed = !isValid || effect != same || installed != role
	if len(rows) != 1 || effect == created || (isOwed && isValid && effect != rebuilt) {
		p.void = append(p.void, name)
	}
	return isOwed
}
