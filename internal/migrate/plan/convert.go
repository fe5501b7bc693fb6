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
	isAwaited := func(table string) bool {
		return slices.Contains(upstream, table) && p.installs.find(Swap, table) == nil
	}
	return len(p.existing.Procedures) > 0 &&
		slices.ContainsFunc(p.loads, func(c Change) bool { return slices.ContainsFunc(c.Tables, isAwaited) })
}

// tryViewOnData works out every value of a staged view or function. One that compiles can still fail on a row.
func (p *planner) tryViewOnData(ref schema.Ref, as config.Kind, bytes int64) {
	p.checks.add(Change{
		Action: Stage,
		Kind:   objectOf(as),
		Name:   ref.Name,
		Detail: "read all of " + manifest.Staging(ref).Name,
		Bytes:  max(bytes, minimumBilled),
		SQL:    sqlgen.ReadWhole(manifest.Staging(ref), as),
	})
}

// swapForView gives a view that becomes a table its staging table's rows at once, in place of an empty table.
func (p *planner) swapForView(ref schema.Ref) {
	drop, create := p.installs.find(Drop, ref.Name), p.installs.find(Create, ref.Name)
	if drop == nil || create == nil || drop.Kind != ViewObject {
		return
	}
	create.Action = Swap
	create.Detail = "it takes the place of the view"
	create.Destroys = []string{ref.Name}
	create.SQL = sqlgen.SwapForView(ref)
	p.installs = slices.DeleteFunc(p.installs, func(c Change) bool { return c.Action == Drop && c.Name == ref.Name })
}
