package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// lookLimit is the time for a free look that only adds to what a job has told.
const lookLimit = 5 * time.Second

// source serves some tables of one source. A refresh of them is one job.
func (e Executor) source(ctx context.Context, nodes manifest.Nodes) []outcome.Table {
	source, names := nodes[0].Source, nodes.Names()
	tables := e.entries(names...)
	traits := e.traits()
	if wanted := nodes[0].Wanted; wanted != nil && wanted.Source.KeepsDeleted && (traits.Reloads || traits.Repairs) {
		if err := e.checkMasters(ctx, names); err != nil {
			e.fail(tables, err, generatedSQL)
			return tables
		}
	}
	if traits.Refreshes && !e.refresh(ctx, nodes, tables, nil) {
		return tables
	}
	if traits.Routine {
		e.failDropped(ctx, tables)
	}
	if traits.Verifies {
		call := sqlgen.CallVerify(e.Target, source.Name, names, e.Options.Since, e.Options.CountsOnly)
		redo := e.verify(ctx, call, tables, nodes)
		if traits.Repairs {
			e.repair(ctx, nodes, tables, redo)
		}
	}
	return tables
}

// checkMasters refuses tables that the config makes master tables, and apply has not. Their
// procedure would delete the rows that the source has lost, which no later apply could bring back.
func (e Executor) checkMasters(ctx context.Context, names []string) error {
	for _, name := range names {
		table, err := e.BQ.Table(ctx, e.Target.Ref(name))
		if err != nil && !warehouse.IsNotFound(err) {
			return err
		}
		_, isMaster := table.Labels.Find(compile.MasterLabel)
		if table.Rows > 0 && !isMaster {
			return &outcome.Problem{
				Kind: outcome.NotApplied,
				Message: "`deletes: keep` has not been applied to " + name +
					", so this run could delete the rows that its source no longer has.",
				Fix: diagnose.ApplyFix,
			}
		}
	}
	return nil
}

func (e Executor) refresh(ctx context.Context, nodes manifest.Nodes, tables []outcome.Table, redo []string) (ok bool) {
	source := nodes[0].Source
	call := sqlgen.CallSource(e.Target, source.Name, namesOf(tables), e.traits().Reloads, redo)
	result, err := e.call(ctx, tables, call, mayRetry)
	rows, err := summary[sqlgen.RefreshRow](ctx, result, err)
	if err != nil {
		e.fail(tables, err, generatedSQL)
		return false
	}
	for i := range tables {
		t := &tables[i]
		at := slices.IndexFunc(rows, func(row sqlgen.RefreshRow) bool { return row.Table == t.Table })
		if at < 0 {
			e.fail(tables[i:i+1], notApplied(t.Table), generatedSQL)
			continue
		}
		row := rows[at]
		e.record(t, row)
		if source.KeepsDeleted && row.Missing > 0 {
			t.Warnings[0].Fix += " The rows that only this master table had are still missing: " +
				"`bqflat restore` can bring them back from a backup."
		}
		warnIfAhead(t, nodes[i], row.Config)
		if row.Reloaded && row.Inserted == 0 && row.Watermark == manifest.Epoch {
			warn(t, e.emptySource(source))
		}
	}
	return true
}

// failDropped fails the tables that are unchanged and do not exist: an idle run
// touches none, and would call them well. Listing is free, and best effort.
func (e Executor) failDropped(ctx context.Context, tables []outcome.Table) {
	if !slices.ContainsFunc(tables, func(t outcome.Table) bool { return t.Status == outcome.Unchanged }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	existing, err := e.BQ.Tables(ctx, e.Target.Ref(""))
	if err != nil {
		return
	}
	for i, t := range tables {
		if t.Status == outcome.Unchanged && !slices.Contains(existing, t.Table) {
			e.fail(tables[i:i+1], &outcome.Problem{
				Kind:    outcome.NotFound,
				Message: "The table " + e.Target.Ref(t.Table).String() + " does not exist.",
				Fix:     "Run `bqflat apply` to make it again.",
			}, generatedSQL)
		}
	}
}

func (e Executor) emptySource(source manifest.Source) outcome.Problem {
	view := source.View
	problem := outcome.Problem{
		Kind:    outcome.EmptySource,
		Message: view.String() + " has no rows.",
		Fix:     "Nothing, if it is new. Otherwise check that this is the right source.",
	}
	if _, isUltraCart := ultracart.MerchantOf(view.Project); isUltraCart && !ultracart.IsLinked(view.Dataset) {
		problem.Fix = fmt.Sprintf("A parent account's data is in the linked dataset: if this is one, "+
			"set `warehouse: %s` and run `bqflat apply`.", ultracart.Linked(view.Dataset))
	}
	return problem
}
