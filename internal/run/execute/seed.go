package execute

import (
	"context"
	"fmt"

	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// seed checks, for free, that a seed's table is as apply left it. A run has no file to load it from.
func (e Executor) seed(ctx context.Context, n manifest.Node) []outcome.Table {
	tables := e.entries(n.Name)
	table, err := e.BQ.Table(ctx, e.Target.Ref(n.Name))
	var state manifest.State
	if err == nil {
		state, err = discover.State(ctx, e.BQ, e.Target)
	}
	problem := outcome.Problem{
		Kind:    outcome.NotApplied,
		Message: "The seed " + n.Name + " is not loaded.",
		Fix:     "Run `bqflat apply`, which loads it from its file.",
	}
	rows := state.Rows(n.Name)
	switch {
	case warehouse.IsNotFound(err) || (err == nil && (len(rows) != 1 || !rows[0].Ours)):
		e.fail(tables, &problem, generatedSQL)
		return tables
	case err != nil:
		e.fail(tables, err, generatedSQL)
		return tables
	case table.Rows != rows[0].Rows:
		problem.Kind = outcome.RowsChanged
		problem.Message = fmt.Sprintf("The seed %s has %d rows, and its file had %d.", n.Name, table.Rows, rows[0].Rows)
		warn(&tables[0], problem)
	}
	tables[0].Status = outcome.Unchanged
	warnIfAhead(&tables[0], n, n.Config)
	return tables
}
