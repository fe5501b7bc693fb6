// Package examples runs the config's tests. Each is one query that reads no table, so it is free.
package examples

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Result is how one test went for one merchant.
type Result struct {
	Name     string `json:"name"`
	Merchant string `json:"merchant,omitempty"`
	Passed   bool   `json:"passed"`
	// Error is why the test could not run to its end.
	Error       string       `json:"error,omitempty"`
	Differences []Difference `json:"differences,omitempty"`

	at    config.Pos
	query sqlgen.TestQuery
	// bq has the merchant's seeds.
	bq *warehouse.Client
}

// Run runs the tests for each of the resolved targets. If any test has a mistake, it runs none.
func Run(
	ctx context.Context, bq *warehouse.Client, c *config.Config, desired []plan.Desired, tests []config.Test,
) ([]Result, error) {
	results := []Result{}
	var mistakes config.Mistakes
	for _, d := range desired {
		bench, err := newBench(ctx, bq, d)
		if err != nil {
			return nil, err
		}
		for _, test := range tests {
			isForOthers := func(rows config.TestRows) bool { return !c.Has(d.Target, rows.Table.Value) }
			if !test.Only.Includes(d.Target) || slices.ContainsFunc(slices.Concat(test.Given, test.Expect), isForOthers) {
				continue
			}
			result := Result{Name: test.Name.Value, Merchant: d.Target.Merchant, at: test.Name.Pos}
			result.bq = bq.WithParameters(d.Parameters())
			var found config.Mistakes
			result.query, found = bench.Query(test)
			if found != nil && test.Name.Pos.Package != nil {
				result.Error = found.Error() // an override has changed a column: the other tests still tell what moves
			} else {
				mistakes.Join(found)
			}
			results = append(results, result)
		}
	}
	if mistakes != nil {
		return nil, mistakes.Err()
	}
	return warehouse.Map(ctx, results, func(ctx context.Context, r Result) (Result, error) {
		if r.Error != "" {
			return r, nil
		}
		err := r.run(ctx)
		return r, err
	})
}

// newBench reads the schemas of the sources, and of the other tables that the models read.
func newBench(ctx context.Context, bq *warehouse.Client, d plan.Desired) (sqlgen.Bench, error) {
	bench := sqlgen.Bench{
		Target:  d.Target,
		Nodes:   d.Manifest.Nodes.Where(func(n manifest.Node) bool { return len(n.Columns) > 0 }),
		Outside: map[schema.Ref]schema.Fields{},
	}
	for _, n := range bench.Nodes {
		uses, _ := bqsql.Tables(n.SQL) // it was parsed when it was resolved
		for _, use := range uses {
			ref, err := schema.ParseRef(use.Name, schema.Ref{Project: d.Target.Project})
			isNode := ref == d.Target.Ref(ref.Name) && bench.Nodes.Has(ref.Name)
			if err != nil || use.IsCall || isNode || bench.Outside[ref] != nil {
				continue
			}
			table, err := bq.Table(ctx, ref)
			if err == nil {
				bench.Outside[ref] = table.Fields
			} else if !warehouse.IsNotFound(err) {
				return bench, err
			}
		}
	}
	return bench, nil
}

func (r *Result) run(ctx context.Context) error {
	rows, _, err := warehouse.Query[sqlgen.TestRow](ctx, r.bq, warehouse.Job{SQL: r.query.SQL, Mode: "test"})
	if complaint, _ := diagnose.Complaint(err); complaint != "" {
		r.Error = fmt.Sprintf("%s: %s", r.at, complaint)
		return nil
	} else if err != nil {
		return err
	}
	for i, e := range r.query.Expected {
		own := slices.DeleteFunc(slices.Clone(rows), func(row sqlgen.TestRow) bool { return row.Expectation != i })
		if d := compare(e, own); d.Missing != nil || d.Unexpected != nil {
			r.Differences = append(r.Differences, d)
		}
	}
	r.Passed = r.Differences == nil
	return nil
}
