package migrate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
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
	a.Config.InParallel(len(datasets), func(i int) { a.applyAlone(ctx, &datasets[i], progress) })
}

// apply makes the changes that are left, and stops at the first failure. Only the last loads go on after one of
// them has failed, and nothing is dropped then: what was to go may be the only good copy.
func (a Applier) apply(ctx context.Context, d *Dataset, progress Progress) {
	protected := backUpAt(d.Plan)
	if protected >= 0 {
		protected = max(protected, d.Done)
	}
	for n := d.Done; n < len(d.Changes); {
		change := d.Changes[n]
		if d.Done < n && !change.IsRefresh() {
			d.notMade = append(d.notMade, change.Name)
			n++
			continue
		}
		if n == protected && !a.backUp(ctx, d) {
			a.cleanUp(ctx, d)
			return
		}
		batch := plan.Batch(d.Changes[n:])
		if n < protected {
			batch = batch[:min(len(batch), protected-n)]
		}
		for i := range batch {
			progress(d, n+i)
		}
		n += len(batch)
		if change.IsRefresh() {
			a.refresh(ctx, d, batch)
		} else if !a.makeAll(ctx, d, batch) {
			if change.Trial {
				a.cleanUp(ctx, d)
			}
			return
		}
	}
}

// makeAll makes a batch of changes in one job. If that fails, it makes them one by one, to name the one at fault.
func (a Applier) makeAll(ctx context.Context, d *Dataset, batch []plan.Change) bool {
	if len(batch) > 1 {
		script := plan.Change{Name: batch[0].Name}
		for _, change := range batch {
			script.SQL += change.SQL + "\n"
		}
		err := a.change(ctx, d, script)
		if err == nil {
			d.Done += len(batch)
			return true
		}
		if _, isInterrupted := errors.AsType[*warehouse.Interrupted](err); isInterrupted { // its job may still be running
			a.fail(d, batch[0], err)
			return false
		}
	}
	for _, change := range batch {
		if !a.make(ctx, d, change) {
			return false
		}
		d.Done++
	}
	return true
}

// refresh makes some loads as a run would, in the order of the nodes. It leaves out what reads a table that failed.
func (a Applier) refresh(ctx context.Context, d *Dataset, loads []plan.Change) {
	loadOf := map[string]plan.Change{}
	for _, load := range loads {
		for _, name := range load.Tables {
			loadOf[name] = load
		}
	}
	nodes := d.Manifest.Nodes.Where(func(n manifest.Node) bool { return loadOf[n.Name].Tables != nil })
	var loaded []string
	for _, batch := range nodes.Batches() {
		batch = batch.Where(func(n manifest.Node) bool { return !d.hasFailedInput(n.Name) })
		if len(batch) == 0 {
			continue
		}
		executor := a.executor(d)
		if loadOf[batch[0].Name].Unguarded {
			executor.Options.Mode = outcome.Full
		}
		for _, t := range executor.Execute(ctx, batch) {
			if t.Status != outcome.Skipped {
				d.record(t, loadOf[t.Table])
			}
			if t.Error == nil && t.Status != outcome.Skipped {
				loaded = append(loaded, t.Table)
			}
		}
	}
	for _, load := range loads {
		if !slices.ContainsFunc(load.Tables, func(name string) bool { return !slices.Contains(loaded, name) }) {
			d.Done++
		}
	}
}

// hasFailedInput reports whether a table would be built from one that could not be loaded, or from an old view.
func (d *Dataset) hasFailedInput(table string) bool {
	return slices.ContainsFunc(d.Manifest.Nodes.Graph().Upstream(table), func(input string) bool {
		return slices.Contains(d.notMade, input) ||
			slices.ContainsFunc(d.Tables, func(t outcome.Table) bool { return t.Table == input && t.Error != nil })
	})
}

// make makes one change, and reports whether it could.
func (a Applier) make(ctx context.Context, d *Dataset, change plan.Change) bool {
	if change.Action == plan.Load || change.Action == plan.Check {
		tables := a.executor(d).Try(ctx, change.Tables, change.SQL)
		for _, t := range tables {
			d.record(t, change)
		}
		return len(outcome.Outcome{Tables: tables}.Problems()) == 0
	}
	err := a.change(ctx, d, change)
	if err != nil {
		a.fail(d, change, err)
	} else if change.Result != nil {
		d.record(*change.Result, change)
	}
	return err == nil
}

// fail records the error at which a dataset's apply stopped.
func (a Applier) fail(d *Dataset, change plan.Change, err error) {
	problem := *a.problem(err, d.target)
	problem.Message = strings.Join(strings.Fields(change.String()), " ") + ": " + problem.Message
	problem.Fix += " Then run `bqflat apply` again: it goes on from here."
	if change.Copies.RowPolicies {
		problem.Fix += " To go ahead without the table's row access policies, pass --without-row-policies."
	}
	if change.Trial {
		problem.Fix = nothingChanged + problem.Fix
	}
	d.Error = &problem
}

func (a Applier) executor(d *Dataset) execute.Executor {
	return execute.Executor{
		BQ:      a.BQ,
		Log:     a.Log,
		Config:  a.Config,
		Target:  d.target,
		Nodes:   d.Manifest.Nodes,
		Options: execute.Options{Mode: outcome.Incremental},
	}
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
	case change.Copies != plan.Access{}:
		return a.copyAccess(ctx, ref, change.Copies)
	case change.Action == plan.Describe:
		return a.BQ.SetMetadata(ctx, ref, change.Metadata)
	case change.Action == plan.Save:
		return a.BQ.CopyProcedure(ctx, ref, change.SaveAs)
	}
	// A swap that got half way is finished by the next plan, not by a second try.
	job := warehouse.Job{SQL: change.SQL, Table: change.Name, Mode: "apply", Once: change.Action == plan.Swap}
	if change.Upload != nil {
		job.Upload = &warehouse.Upload{Table: d.target.Ref(change.Name), Lines: change.Upload}
	}
	result, err := a.BQ.Run(ctx, job)
	d.BytesBilled += result.BytesBilled
	return err
}

// copyAccess gives a staging table some access rules of its table.
func (a Applier) copyAccess(ctx context.Context, staging schema.Ref, rules plan.Access) (err error) {
	table := staging.Sibling(strings.TrimSuffix(staging.Name, manifest.StagingSuffix))
	if rules.RowPolicies {
		err = a.BQ.CopyRowPolicies(ctx, table, staging)
	}
	if rules.Grants && err == nil {
		err = a.BQ.CopyGrants(ctx, table, staging)
	}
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
