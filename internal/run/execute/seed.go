package execute

import (
	"context"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// seed checks that a seed's table is as apply left it. A run has no file to load it from.
func (e Executor) seed(ctx context.Context, n manifest.Node) []outcome.Table {
	tables := e.entries(n.Name)
	isIntact, err := e.isSeedIntact(ctx, tables, n)
	if warehouse.IsNotFound(err) || (err == nil && !isIntact) {
		err = &outcome.Problem{
			Kind:    outcome.NotApplied,
			Message: "The seed " + n.Name + " does not have the rows of its file: it was edited, or never loaded.",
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

// isSeedIntact is free, unless the table has been modified since its rows were last confirmed.
func (e Executor) isSeedIntact(ctx context.Context, tables []outcome.Table, n manifest.Node) (bool, error) {
	ref := e.Target.Ref(n.Name)
	table, err := e.BQ.Table(ctx, ref)
	if err != nil {
		return false, err
	}
	validRow := func() (manifest.StateRow, bool, error) {
		state, err := discover.State(ctx, e.BQ, e.Target)
		if rows := state.Rows(n.Name); len(rows) == 1 {
			return rows[0], rows[0].Ours && rows[0].Rows == table.Rows, err
		}
		return manifest.StateRow{}, false, err
	}
	row, isValid, err := validRow()
	if !isValid || table.Rows == 0 || !table.Modified.After(row.UpdatedAt) {
		return isValid, err
	}
	if _, err := e.job(ctx, tables, sqlgen.ConfirmLoaded(ref, n), mayRetry); err != nil {
		return false, err
	}
	_, isValid, err = validRow()
	return isValid, err
}
