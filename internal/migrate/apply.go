package migrate

import (
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run/execute"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Progress is told of each change, by its index, before it is made. Datasets
// call it side by side.
type Progress func(d *Dataset, change int)

// Apply makes the planned changes, and records the results in datasets.
func (a Applier) Apply(ctx context.Context, datasets []Dataset, progress Progress) {
	if a.Config.Combined == "" {
		a.applyEach(ctx, datasets, progress)
		return
	}
	last := len(datasets) - 1
	a.applyCombined(ctx, datasets[:last], &datasets[last], progress)
}

func (a Applier) applyEach(ctx context.Context, datasets []Dataset, progress Progress) {
	a.each(len(datasets), func(i int) { a.apply(ctx, &datasets[i], progress) })
}

// apply stops at the first failure. Only the last loads go on after one of them
// has failed, and nothing is dropped then: what was to go may be the only good copy.
func (a Applier) apply(ctx context.Context, d *Dataset, progress Progress) {
	protected := backUpAt(d.Changes)
	for n, change := range d.Changes {
		if d.Done < n && change.Action != plan.Load {
			return
		}
		if n == protected && !a.backUp(ctx, d) {
			a.cleanUp(ctx, d)
			return
		}
		if change.Action == plan.Load && d.hasFailedInput(change.Tables[0]) {
			continue
		}
		progress(d, n)
		switch {
		case a.make(ctx, d, change):
			d.Done++
		case change.Trial:
			a.cleanUp(ctx, d)
			return
		case change.Action != plan.Load:
			return
		}
	}
}

// hasFailedInput reports whether a model would be built from a table that could not be loaded.
func (d *Dataset) hasFailedInput(table string) bool {
	upstream := d.Manifest.Nodes.Graph().Upstream(table)
	return slices.ContainsFunc(d.Tables, func(t outcome.Table) bool {
		return t.Error != nil && slices.Contains(upstream, t.Table)
	})
}

// make makes one change, and reports whether it could.
func (a Applier) make(ctx context.Context, d *Dataset, change plan.Change) bool {
	if change.Action == plan.Load || change.Action == plan.Check {
		tables := a.load(ctx, d, change)
		for _, t := range tables {
			d.record(t, change)
		}
		return len(outcome.Outcome{Tables: tables}.Problems()) == 0
	}
	err := a.change(ctx, d, change)
	if err != nil {
		problem := *a.problem(err, d.target)
		problem.Message = strings.Join(strings.Fields(change.String()), " ") + ": " + problem.Message
		problem.Fix += " Then run `bqflat apply` again: it goes on from here."
		if change.Trial {
			problem.Fix = nothingChanged + problem.Fix
		}
		d.Error = &problem
	}
	return err == nil
}

func (a Applier) load(ctx context.Context, d *Dataset, change plan.Change) []outcome.Table {
	executor := execute.Executor{
		BQ:      a.BQ,
		Log:     a.Log,
		Config:  a.Config,
		Target:  d.target,
		Options: execute.Options{Mode: outcome.Incremental},
	}
	if change.SQL != "" {
		return executor.Try(ctx, change.Tables, change.SQL)
	}
	if change.Unguarded {
		executor.Options.Mode = outcome.Full
	}
	return executor.Execute(ctx, d.Manifest.Nodes.Where(func(n manifest.Node) bool {
		return slices.Contains(change.Tables, n.Name)
	}))
}

const nothingChanged = "No table was changed. "

const lossFix = "Check the source, and the table's `where`. If those rows are really meant to go, pass --allow-loss."

// record adds what a load or a check did to the table's one result.
func (d *Dataset) record(t outcome.Table, change plan.Change) {
	d.BytesBilled += t.BytesBilled
	if t.Error != nil {
		problem := *t.Error
		if problem.Kind == outcome.RowGuard {
			problem.Fix = lossFix
		}
		if change.Trial {
			problem.Fix = nothingChanged + problem.Fix
		}
		t.Error = &problem
	}
	at := slices.IndexFunc(d.Tables, func(earlier outcome.Table) bool { return earlier.Table == t.Table })
	if at < 0 {
		d.Tables = append(d.Tables, t)
		return
	}
	earlier := d.Tables[at]
	t.BytesBilled += earlier.BytesBilled
	for _, warning := range earlier.Warnings {
		if !slices.Contains(t.Warnings, warning) {
			t.Warnings = append(t.Warnings, warning)
		}
	}
	if t.Error == nil && earlier.Status == outcome.Refreshed {
		t.Status = earlier.Status
		t.RowsDeleted = earlier.RowsDeleted
		t.RowsInserted = earlier.RowsInserted
	}
	d.Tables[at] = t
}

func (a Applier) change(ctx context.Context, d *Dataset, change plan.Change) error {
	switch ref := d.target.Ref(change.Name); {
	case change.Unclusters:
		return a.BQ.Uncluster(ctx, ref)
	case change.Action == plan.Describe:
		return a.BQ.SetMetadata(ctx, ref, change.Metadata)
	case change.Action == plan.Save:
		return a.BQ.CopyProcedure(ctx, ref, change.SaveAs)
	}
	// A swap that got half way is finished by the next plan, not by a second try.
	job := warehouse.Job{SQL: change.SQL, Table: change.Name, Mode: "apply", Once: change.Action == plan.Swap}
	result, err := a.BQ.Run(ctx, job)
	d.BytesBilled += result.BytesBilled
	return err
}

// cleanUp removes the staging tables after a trial has failed. If it cannot, the next apply does.
func (a Applier) cleanUp(ctx context.Context, d *Dataset) {
	// What was loaded never reached a table.
	d.Tables = slices.DeleteFunc(d.Tables, func(t outcome.Table) bool { return t.Error == nil })
	if d.CleanUp == "" {
		return
	}
	result, _ := a.BQ.Run(ctx, warehouse.Job{SQL: d.CleanUp, Mode: "apply"})
	d.BytesBilled += result.BytesBilled
}
