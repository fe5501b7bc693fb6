package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// lookLimit is the time for a free look that only adds to what a job has told.
const lookLimit = 5 * time.Second

// source serves some tables of one source. A refresh of them is one job.
func (e Executor) source(ctx context.Context, source config.Source, names []string) []outcome.Table {
	tables := e.entries(names...)
	traits := e.traits()
	if source.KeepsDeleted && (traits.Reloads || traits.Repairs) {
		if err := e.checkMasters(ctx, names); err != nil {
			e.fail(tables, err, generatedSQL)
			return tables
		}
	}
	if traits.Refreshes && !e.refresh(ctx, source, tables, nil) {
		return tables
	}
	if traits.Routine {
		e.failDropped(ctx, tables)
	}
	if traits.Verifies {
		call := sqlgen.CallVerify(e.Target, source.Name.Value, names, e.Options.Since, e.Options.CountsOnly)
		redo := e.verify(ctx, call, tables, func(t *outcome.Table, applied string) error {
			return e.checkConfig(ctx, t, source, applied)
		})
		if traits.Repairs {
			e.repair(ctx, source, tables, redo)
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

func (e Executor) refresh(ctx context.Context, source config.Source, tables []outcome.Table, redo []string) (ok bool) {
	call := sqlgen.CallSource(e.Target, source.Name.Value, namesOf(tables), e.traits().Reloads, redo)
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
			e.fail(tables[i:i+1], notApplied(*t), generatedSQL)
			continue
		}
		row := rows[at]
		e.record(t, row)
		if source.KeepsDeleted && row.Missing > 0 {
			t.Warnings[0].Fix += " The rows that only this master table had are still missing: " +
				"`bqflat restore` can bring them back from a backup."
		}
		if err := e.checkConfig(ctx, t, source, row.Config); err != nil {
			e.fail(tables, err, generatedSQL)
			return false
		}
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

// checkConfig warns if a table was applied from another config. It is an error if
// that one has another source: the run has then not looked at this config's rows.
func (e Executor) checkConfig(ctx context.Context, t *outcome.Table, source config.Source, applied string) error {
	i := slices.IndexFunc(source.Tables, func(table config.Table) bool { return table.Name.Value == t.Table })
	configured := e.Target.Fingerprint(source, source.Tables[i])
	if configured == applied {
		return nil
	}
	worker, err := e.BQ.Procedure(ctx, e.Target.Ref(manifest.SourcePrefix+source.Name.Value))
	if err != nil {
		return err
	}
	view, _, _ := e.Target.Locate(source)
	if owner := manifest.OtherOwner(worker, view); owner != "" {
		return &outcome.Problem{
			Kind: outcome.WrongSource,
			Message: fmt.Sprintf("%s holds the rows of %s, and this config is for %s.",
				e.Target.Dataset, manifest.DescribeOwner(owner), manifest.DescribeOwner(manifest.Owner(view))),
			Fix: "Check `merchant` and `dataset`: each config needs a dataset of its own. " +
				"To change a table's source, run `bqflat apply --allow-loss`, and deploy that config.",
		}
	}
	warnIfAhead(t, configured, applied)
	return nil
}

func (e Executor) emptySource(source config.Source) outcome.Problem {
	view, _, _ := e.Target.Locate(source)
	problem := outcome.Problem{
		Kind:    outcome.EmptySource,
		Message: view.String() + " has no rows.",
		Fix:     "Nothing, if it is new. Otherwise check that this is the right source.",
	}
	if source.Table.Value == "" && !ultracart.IsLinked(e.Target.Warehouse) {
		problem.Fix = fmt.Sprintf("A parent account's data is in the linked dataset: if this is one, "+
			"set `warehouse: %s` and run `bqflat apply`.", ultracart.Linked(e.Target.Warehouse))
	}
	return problem
}
