package diff

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// manyQueries is the number from which it is cheaper to work out each definition once, in a temporary table, than
// again in every query that reads it.
const manyQueries = 10

// inliners stand in for the tables of the stored definitions, and of the new ones.
type inliners struct{ before, after *sqlgen.Inliner }

func (d *differ) newInliners() inliners {
	in := inliners{
		before: sqlgen.NewInliner(d.target.Ref(""), d.before.Nodes, "bqflat_old_"),
		after:  sqlgen.NewInliner(d.target.Ref(""), d.after.Nodes, "bqflat_new_"),
	}
	in.before.Kept, in.after.Kept = d.keptBefore, d.keptAfter
	maps.Copy(in.before.Given, d.views)
	maps.Copy(in.after.Given, d.views)
	return in
}

func (in inliners) ctes() []string { return slices.Concat(in.before.CTEs(), in.after.CTEs()) }

// query writes a SELECT, and leaves in the inliners the CTEs that it reads.
type query func(inliners) (string, error)

// reply is what came of a query.
type reply struct {
	warehouse.Result
	err error
}

// comparison is the queries of a table or of some measures, and what records their replies.
type comparison struct {
	queries []query
	record  func([]reply)
}

// run makes some comparisons. Many queries share one job. If they are few, or that job fails, each runs alone, and
// fails alone.
func (d *differ) run(ctx context.Context, comparisons ...comparison) {
	var queries []query
	for _, c := range comparisons {
		queries = append(queries, c.queries...)
	}
	replies := d.runTogether(ctx, queries)
	if len(replies) != len(queries) {
		replies, _ = warehouse.Map(ctx, queries, func(ctx context.Context, q query) (reply, error) {
			result, err := d.runAlone(ctx, q)
			return reply{result, err}, nil
		})
	}
	for _, c := range comparisons {
		c.record(replies[:len(c.queries)])
		replies = replies[len(c.queries):]
	}
}

func (d *differ) runTogether(ctx context.Context, queries []query) (replies []reply) {
	in := d.newInliners()
	var selects []string
	for _, q := range queries {
		sql, err := q(in)
		if err != nil {
			return nil
		}
		selects = append(selects, sql)
	}
	sql := sqlgen.WithTempTables(in.ctes(), strings.Join(selects, "\n;\n"))
	if len(queries) < manyQueries || in.ctes() == nil || len(sql) > sqlgen.MaxSQLBytes {
		return nil
	}
	script, err := d.job(ctx, sql)
	if err != nil {
		return nil
	}
	results, _ := script.Selects(ctx) // without all of them, each query runs alone
	for _, result := range results {
		replies = append(replies, reply{Result: result})
	}
	return replies
}

// runAlone runs a query after its CTEs. An error that a dry run does not meet may quote a row, so its text is left out.
func (d *differ) runAlone(ctx context.Context, q query) (warehouse.Result, error) {
	in := d.newInliners()
	rest, err := q(in)
	if err != nil {
		return warehouse.Result{}, err
	}
	sql := sqlgen.WithCTEs(in.ctes(), rest)
	if len(sql) > sqlgen.MaxSQLBytes {
		return warehouse.Result{}, &outcome.Problem{
			Kind:    outcome.QueryFailed,
			Message: fmt.Sprintf("The definitions take %d bytes of SQL, and a query can have %d.", len(sql), sqlgen.MaxSQLBytes),
			Fix:     "Compare on a branch instead: `bqflat apply --branch NAME`.",
		}
	}
	result, err := d.job(ctx, sql)
	if err != nil && in.ctes() != nil && strings.Contains(err.Error(), "query is too complex") {
		result, err = d.job(ctx, sqlgen.WithTempTables(in.ctes(), rest))
	}
	if err == nil || (d.problem(err).Kind != outcome.QueryFailed && !strings.Contains(err.Error(), "bqflat[")) {
		return result, err
	}
	if _, err := d.bq.DryRun(ctx, sql); err != nil {
		return result, err
	}
	return result, &outcome.Problem{
		Kind:    outcome.QueryFailed,
		Message: "A definition fails on today's rows. BigQuery's message may quote one, so it is not shown here.",
		Fix:     "Read it in the BigQuery console's job history, and correct the definition.",
	}
}

func (d *differ) job(ctx context.Context, sql string) (warehouse.Result, error) {
	result, err := d.bq.Run(ctx, warehouse.Job{SQL: sql, Mode: "diff"})
	d.billed.Add(result.BytesBilled)
	return result, err
}
