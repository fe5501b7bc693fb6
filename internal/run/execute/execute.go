// Package execute carries out nodes in one dataset: it runs the jobs, and
// reads what they did. It decides no order and publishes nothing.
package execute

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Options say how nodes are to be carried out.
type Options struct {
	Mode outcome.Mode
	// Inline sends each procedure's body as a script, in place of the CALL.
	Inline bool
	// Since and CountsOnly narrow a comparison.
	Since      civil.Date
	CountsOnly bool
	// From and To replace the dates of a step's window.
	From, To civil.Date
}

// Executor works in one dataset.
type Executor struct {
	BQ  *warehouse.Client
	Log *slog.Logger
	// Config gives the settings, and the SQL of for_each steps. All else that runs is in the nodes.
	Config  *config.Config
	Target  config.Target
	Options Options
	// Caller names the jobs. The zero value gives each a random id.
	Caller Caller
	// Nodes are all that the dataset holds, whether or not they are to run.
	Nodes manifest.Nodes
}

// Execute carries out one of Nodes.Batches, and returns its nodes' results in their order.
func (e Executor) Execute(ctx context.Context, batch manifest.Nodes) []outcome.Table {
	e.Log.DebugContext(ctx, e.Target.Dataset+": working on "+strings.Join(batch.Names(), ", "))
	if e.Nodes == nil {
		e.Nodes = batch
	}
	var results []outcome.Table
	if batch[0].Kind.IsModel() {
		results = e.models(ctx, batch)
	} else {
		results = e.executeRunnable(ctx, batch)
	}
	e.explainChecks(results)
	return results
}

func (e Executor) executeRunnable(ctx context.Context, batch manifest.Nodes) []outcome.Table {
	var results []outcome.Table
	var runnable manifest.Nodes
	for _, n := range batch {
		err := e.refusal(n)
		if err == nil {
			err = e.checkColumns(ctx, n)
		}
		if err != nil {
			results = append(results, e.Failed([]string{n.Name}, err)...)
		} else {
			runnable = append(runnable, n)
		}
	}
	if runnable != nil {
		results = append(results, e.execute(ctx, runnable)...)
	}
	names := batch.Names()
	slices.SortStableFunc(results, func(a, b outcome.Table) int {
		return slices.Index(names, a.Table) - slices.Index(names, b.Table)
	})
	return results
}

// refusal says why what the dataset holds of a node must not run under the config in use, or is nil.
func (e Executor) refusal(n manifest.Node) error {
	switch {
	case n.Wanted != nil && n.Wanted.Step.Err != nil:
		return n.Wanted.Step.Err
	case n.Origin == manifest.Unapplied && n.Kind != config.StepKind:
		return notApplied(n.Name)
	case n.HasOtherOwner():
		return &outcome.Problem{
			Kind: outcome.WrongSource,
			Message: fmt.Sprintf("%s holds the rows of %s, and this config is for %s.",
				e.Target.Dataset, manifest.DescribeOwner(n.Owner), manifest.DescribeOwner(n.Wanted.Owner)),
			Fix: "Check `merchant` and `dataset`: each config needs a dataset of its own. " +
				"To change a table's source, run `bqflat apply --allow-loss`, and deploy that config.",
		}
	}
	return nil
}

func (e Executor) execute(ctx context.Context, batch manifest.Nodes) []outcome.Table {
	n := batch[0]
	if n.Kind.Traits().LoadedByApply {
		return e.loadedByApply(ctx, n)
	}
	switch n.Kind {
	case config.FlatTable:
		return e.source(ctx, batch)
	case config.ProcedureKind:
		return e.procedure(ctx, n)
	case config.StepKind:
		return e.step(ctx, n)
	}
	return e.Failed(batch.Names(), &outcome.Problem{
		Kind:    outcome.NotApplied,
		Message: fmt.Sprintf("%s is a %s, which this release cannot run", n.Name, n.Kind),
		Fix:     "Deploy the release that applied the dataset.",
	})
}

// Missing returns the results of tables whose dataset does not exist.
func (e Executor) Missing(names []string, err error) []outcome.Table {
	tables := e.entries(names...)
	e.fail(tables, err, generatedSQL)
	return tables
}

// Try runs one of apply's trials: a script that ends with a summary of these tables.
func (e Executor) Try(ctx context.Context, names []string, sql string) []outcome.Table {
	tables := e.entries(names...)
	result, err := e.job(ctx, tables, sql, mayRetry)
	rows, err := summary[sqlgen.RefreshRow](ctx, result, err)
	if err != nil {
		e.fail(tables, err, generatedSQL)
		e.explainChecks(tables)
		return tables
	}
	for _, row := range rows {
		row.Missing = 0 // a staging table starts empty
		e.record(&tables[slices.Index(names, row.Table)], row)
	}
	return tables
}

// Failed returns the results of tables that an error kept from being run.
func (e Executor) Failed(names []string, err error) []outcome.Table {
	tables := e.entries(names...)
	e.fail(tables, err, usersSQL)
	return tables
}

// Skipped returns the results of tables that are not to be run.
func (e Executor) Skipped(names []string, reason string) []outcome.Table {
	tables := e.entries(names...)
	for i := range tables {
		skip(&tables[i], reason)
	}
	return tables
}

func (e Executor) traits() outcome.Traits { return e.Options.Mode.Traits() }

func (e Executor) entries(names ...string) []outcome.Table {
	tables := make([]outcome.Table, len(names))
	for i, name := range names {
		tables[i] = outcome.Table{Table: name, Dataset: e.Target.Dataset, Merchant: e.Target.Merchant}
	}
	return tables
}

func namesOf(tables []outcome.Table) []string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Table
	}
	return names
}

// author is who wrote the SQL that failed. The advice depends on it.
type author int

const (
	usersSQL author = iota
	generatedSQL
)

func (e Executor) problem(names []string, err error, by author) *outcome.Problem {
	return diagnose.Problem(err, diagnose.Subject{
		Settings:  e.Config.Settings,
		Dataset:   e.Target.Dataset,
		Table:     strings.Join(names, ","),
		Generated: by == generatedSQL,
	})
}

func (e Executor) fail(tables []outcome.Table, err error, by author) {
	problem := e.problem(namesOf(tables), err, by)
	for i := range tables {
		tables[i].Status = outcome.TableFailed
		tables[i].Error = problem
	}
}

func skip(t *outcome.Table, reason string) {
	t.Status = outcome.Skipped
	t.Reason = reason
}

// Blocks reports whether a result stops what runs after its table. What a verify skips is none the worse for it.
func (e Executor) Blocks(t outcome.Table) bool {
	return t.Status == outcome.TableFailed || (t.Status == outcome.Skipped && e.traits().Refreshes)
}

// BlockedBy is the reason for skipping a node whose input has this result.
func BlockedBy(input outcome.Table) string {
	if input.Status == outcome.Skipped {
		return "it runs after " + input.Table + ", which was skipped"
	}
	return "it runs after " + input.Table + ", which failed"
}

// Deadline is the cause of a context whose time is up.
type Deadline struct {
	// Of is what the limit is for, as a sentence would start with it.
	Of    string
	Limit time.Duration
}

func (d Deadline) Error() string {
	return fmt.Sprintf("%s reached its time limit of %s", d.Of, d.Limit.Round(time.Millisecond))
}

func (d Deadline) Unwrap() error { return context.DeadlineExceeded }
