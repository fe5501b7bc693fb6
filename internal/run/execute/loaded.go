package execute

import (
	"context"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// loadedByApply checks that a table which only apply writes, such as a seed's, is as apply left it.
func (e Executor) loadedByApply(ctx context.Context, n manifest.Node) []outcome.Table {
	tables := e.entries(n.Name)
	intact, err := e.isIntact(ctx, tables, n)
	if warehouse.IsNotFound(err) || (err == nil && !intact) {
		err = &outcome.Problem{
			Kind:    outcome.NotApplied,
			Message: "The " + string(n.Kind) + " " + n.Name + " does not have the rows of its file: it was edited, or never loaded.",
			Fix:     "Put any change that you need into the file, and run `bqflat apply`.",
		}
	}
	if err != nil {
		e.fail(tables, err, generatedSQL)
		return tables
	}
	tables[0].Status = outcome.Unchanged
	warnIfAhead(&tables[0], n, n.Config)
	return tables
}

// isIntact is free, unless the table has been modified since its rows were last confirmed.
func (e Executor) isIntact(ctx context.Context, tables []outcome.Table, n manifest.Node) (bool, error) {
	ref := e.Target.Ref(n.Name)
	table, err := e.BQ.Table(ctx, ref)
	if err != nil {
		return false, err
	}
	state, err := discover.State(ctx, e.BQ, e.Target)
	row, isLoaded := state.Built(n)
	if isConfirmed := state.IsConfirmed(n, table); isConfirmed || !isLoaded || row.Rows != table.Rows {
		return isConfirmed, err
	}
	if _, err := e.job(ctx, tables, sqlgen.ConfirmLoaded(ref, n), mayRetry); err != nil {
		return false, err
	}
	state, err = discover.State(ctx, e.BQ, e.Target)
	_, isLoaded = state.Built(n)
	return isLoaded, err
}
