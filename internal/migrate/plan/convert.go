package plan

import (
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// awaitsLoad reports whether a view must wait for its inputs to be loaded, so that no reader finds it empty. It
// does not wait for a rebuilt table, which is swapped in full, and may lack a column that the old view reads.
func (p *planner) awaitsLoad(name string) bool {
	upstream := p.desired.Manifest.Nodes.Graph().Upstream(name)
	isSwapped := func(table string) bool {
		return slices.ContainsFunc(p.phases.installs, func(c Change) bool { return c.Action == Swap && c.Name == table })
	}
	isAwaited := func(table string) bool { return slices.Contains(upstream, table) && !isSwapped(table) }
	return len(p.existing.Procedures) > 0 &&
		slices.ContainsFunc(p.phases.loads, func(c Change) bool { return slices.ContainsFunc(c.Tables, isAwaited) })
}

// tryViewOnData works out every value of a staged view or function. One that compiles can still fail on a row.
func (p *planner) tryViewOnData(ref schema.Ref, as config.Kind, bytes int64) {
	p.phases.checks = append(p.phases.checks, Change{
		Action: Stage,
		Kind:   objectOf(as),
		Name:   ref.Name,
		Detail: "read all of " + manifest.Staging(ref).Name,
		Bytes:  max(bytes, minimumBilled),
		SQL:    sqlgen.ReadWhole(manifest.Staging(ref), as),
	})
}

// swapViewsForTables gives a view that becomes a table its staging table's rows at once, in place of an empty table.
func (p *planner) swapViewsForTables() {
	for _, m := range p.desired.Models {
		ref := m.Table.Ref
		find := func(action Action, kind Object) int {
			return slices.IndexFunc(p.phases.installs, func(c Change) bool {
				return c.Action == action && c.Kind == kind && c.Name == ref.Name
			})
		}
		drop, create := find(Drop, ViewObject), find(Create, TableObject)
		if drop < 0 || create < 0 || !slices.Contains(p.staged, ref) {
			continue
		}
		swap := &p.phases.installs[create]
		swap.Action = Swap
		swap.Detail = "it takes the place of the view"
		swap.Destroys = []string{ref.Name}
		swap.SQL = p.phases.installs[drop].SQL + "\n" + sqlgen.RenameTable(manifest.Staging(ref), ref.Name)
		p.phases.installs = slices.Delete(p.phases.installs, drop, drop+1)
	}
}
