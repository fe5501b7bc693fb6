package execute

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// model serves a model that is kept as a table.
func (e Executor) model(ctx context.Context, n manifest.Node) []outcome.Table {
	tables := e.entries(n.Name)
	t := &tables[0]
	traits := e.traits()
	if traits.Refreshes {
		need := e.needOf(ctx, t, func(built manifest.StateRow) bool {
			return built.Config != "" && built.Definition == n.Definition
		})
		if need == catchUp && n.Model.Incremental == "" && (n.Origin == manifest.Stored || n.Wanted != nil) {
			need = rewrite
		}
		switch {
		case need == nothing:
			t.Status = outcome.Unchanged
			warnIfAhead(t, n, n.Config)
		case !e.refreshModel(ctx, tables, n, need == rewrite):
			return tables
		}
	}
	if !traits.Verifies {
		return tables
	}
	redo := e.verify(ctx, sqlgen.CallCompare(e.Target, t.Table), tables, manifest.Nodes{n})
	if traits.Repairs && redo[0] != nil && e.refreshModel(ctx, tables, n, true) {
		warn(t, repaired(t.Comparison))
	}
	return tables
}

func (e Executor) refreshModel(ctx context.Context, tables []outcome.Table, n manifest.Node, full bool) (ok bool) {
	t := &tables[0]
	result, err := e.call(ctx, tables, sqlgen.CallRefresh(e.Target, t.Table, full), mayRetry)
	rows, err := summary[sqlgen.RefreshRow](ctx, result, err)
	if err == nil && len(rows) == 0 {
		err = notApplied(t.Table)
	}
	if err != nil {
		t.Warnings = nil // they tell of a rewrite
		e.fail(tables, err, generatedSQL)
		return false
	}
	e.record(t, rows[0])
	t.Reloaded = t.Status == outcome.Refreshed && (full || n.Model.Incremental == "")
	warnIfAhead(t, n, rows[0].Config)
	return true
}

// need is what a model needs, as far as metadata tells.
type need int

const (
	// unknown leaves it to the model's procedure, which reads the state to decide.
	unknown need = iota
	nothing
	// catchUp means that bqflat has written an input, so the changed partitions may be enough.
	catchUp
	rewrite
)

// needOf saves a model's procedure the read of the state, or the whole job.
// Listing a table's rows and reading its metadata are free. Metadata also shows
// what the state cannot: an input that someone else has written. isCurrent
// says whether a state row is of the model as it is now defined.
func (e Executor) needOf(ctx context.Context, t *outcome.Table, isCurrent func(manifest.StateRow) bool) need {
	if e.traits().Reloads {
		return rewrite
	}
	if e.Cache == nil {
		return unknown
	}
	state, err := e.Cache.state(ctx, e)
	rows := state.Rows(t.Table)
	if err != nil || len(rows) != 1 || !rows[0].Ours || !isCurrent(rows[0]) {
		return unknown
	}
	built := rows[0]
	table, err := e.Cache.table(ctx, e, t.Table)
	if err != nil {
		return unknown
	}
	if table.Rows != built.Rows {
		warn(t, e.rowsChanged(built.Rows-table.Rows))
		return rewrite
	}
	if slices.Contains(e.Cache.toRewrite, t.Table) {
		return rewrite
	}

	result := nothing
	for _, input := range built.Inputs {
		if !state.WrittenAt(input.Table).Equal(input.WrittenAt) {
			result = catchUp
			continue
		}
		table, err := e.Cache.table(ctx, e, input.Table)
		if err != nil && !warehouse.IsNotFound(err) { // a function is no table
			return unknown
		}
		if table.Modified.After(built.UpdatedAt) {
			return rewrite
		}
	}
	return result
}

// FindEdits chooses the incremental models to rewrite whole, because someone else has written an input.
// It must come before the inputs are refreshed, which hides that write.
func (e Executor) FindEdits(ctx context.Context, nodes manifest.Nodes) {
	defer e.Cache.forget()
	anyDefinition := func(manifest.StateRow) bool { return true }
	for _, u := range nodes.Of(config.TableModel) {
		mayBeIncremental := u.Model.Incremental != "" || (u.Origin == manifest.Upgraded && u.Wanted == nil)
		if !mayBeIncremental || !e.traits().Refreshes {
			continue
		}
		if e.needOf(ctx, &outcome.Table{Table: u.Name}, anyDefinition) == rewrite {
			e.Cache.toRewrite = append(e.Cache.toRewrite, u.Name)
		}
	}
}

// view serves a model that is kept as a view or a function. It is always up to date, if it is there.
func (e Executor) view(ctx context.Context, n manifest.Node) []outcome.Table {
	tables := e.entries(n.Name)
	t := &tables[0]
	stored, err := e.storedSQL(ctx, n)
	if warehouse.IsNotFound(err) {
		err = &outcome.Problem{
			Kind:    outcome.NotApplied,
			Message: fmt.Sprintf("The %s %s is in the config, but not in the dataset.", n.Kind, n.Name),
			Fix:     diagnose.ApplyFix,
		}
	}
	if err != nil {
		e.fail(tables, err, generatedSQL)
		return tables
	}
	t.Status = outcome.Unchanged
	warnIfAhead(t, n, n.Config)
	if n.SQL != "" && !manifest.SameSQL(stored, n.SQL) {
		warn(t, outcome.Problem{
			Kind:    outcome.NotApplied,
			Message: fmt.Sprintf("Someone has changed the %s %s, which is no longer the config's.", n.Kind, n.Name),
			Fix:     "Put what you need of that change into the config, and run `bqflat apply`.",
		})
	}
	return tables
}

// storedSQL is the query of a model's view or function, as BigQuery has it.
func (e Executor) storedSQL(ctx context.Context, n manifest.Node) (string, error) {
	ref := e.Target.Ref(n.Name)
	if n.Kind == config.FunctionModel {
		function, err := e.BQ.Procedure(ctx, ref)
		return function.SQL, err
	}
	view, err := e.BQ.Table(ctx, ref)
	return view.SQL, err
}
