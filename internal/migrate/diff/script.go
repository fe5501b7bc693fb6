package diff

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// manyQueries is the number from which it is cheaper to work out each definition once, in a temporary table, than
// again in every query that reads it.
const manyQueries = 10

// script gathers the queries of a comparison, and answers them all in one job.
type script struct {
	before, after *sqlgen.Inliner
	queries       []string
	// results is nil until the script has run.
	results []warehouse.Result
}

var errGathered = errors.New("the query has only been added to the script")

// result returns a query's result. Before the script has run, it adds the query.
func (s *script) result(query string) (warehouse.Result, bool, error) {
	at := slices.Index(s.queries, query)
	switch {
	case s.results == nil && at < 0:
		s.queries = append(s.queries, query)
		fallthrough
	case s.results == nil:
		return warehouse.Result{}, false, errGathered
	case at < 0:
		return warehouse.Result{}, false, nil
	}
	return s.results[at], true, nil
}

// runScript leaves d.script with the results of all the queries. If they are few, or anything fails, it leaves none:
// each query then runs alone, and fails alone.
func (d *differ) runScript(ctx context.Context, compareAll func()) {
	s := &script{before: d.inliner(false), after: d.inliner(true)}
	d.script = s
	compareAll()
	d.script = nil
	ctes := slices.Concat(s.before.CTEs(), s.after.CTEs())
	sql := sqlgen.WithTempTables(ctes, strings.Join(s.queries, "\n;\n"))
	if len(s.queries) < manyQueries || len(ctes) == 0 || len(sql) > sqlgen.MaxSQLBytes {
		return
	}
	result, err := d.bq.Run(ctx, warehouse.Job{SQL: sql, Mode: "diff"})
	d.billed.Add(result.BytesBilled)
	if err == nil {
		s.results, err = result.Selects(ctx)
	}
	if err == nil && len(s.results) == len(s.queries) {
		d.script = s
	}
}
