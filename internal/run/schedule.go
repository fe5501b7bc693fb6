package run

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/notify/logging"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run/execute"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// schedule runs the units of each dataset in their order, and the datasets side
// by side. A unit that all merchants share is a barrier: each dataset stops
// before it, one of them runs it, and then they all go on.
func (r *run) schedule(ctx context.Context) {
	selected := r.datasets
	queues := map[*dataset]*config.Units{}
	for _, d := range selected {
		queue := d.units
		queues[d] = &queue
	}
	advance := func(d *dataset) error {
		r.runUnits(ctx, d, r.takeUntilShared(queues[d]))
		return nil
	}

	r.forEach(ctx, selected, advance)
	for _, u := range r.runner.config.Units {
		if r.isShared(u) {
			r.runShared(ctx, u)
			r.forEach(ctx, selected, advance)
		}
	}
}

// takeUntilShared removes from a queue the next shared unit and all before it,
// and returns those before it.
func (r *run) takeUntilShared(queue *config.Units) config.Units {
	units := *queue
	at := slices.IndexFunc(units, r.isShared)
	if at < 0 {
		*queue = nil
		return units
	}
	*queue = units[at+1:]
	return units[:at]
}

func (r *run) isShared(u config.Unit) bool {
	return u.Step.HasCompanies() && compile.IsShared(r.runner.config.Targets, u.Step)
}

// runShared runs a shared unit for the merchants that the request asks it of.
// Whichever they are, it is run and reported as the config's first merchant's, so
// that one lock keeps its runs apart and one alert state follows its failures.
func (r *run) runShared(ctx context.Context, u config.Unit) {
	var merchants []execute.Executor
	for _, d := range r.datasets {
		if len(d.wanted(u)) > 0 && !d.isGuest {
			merchants = append(merchants, d.executor)
		}
	}
	if merchants == nil {
		return
	}
	home := r.home()
	unlock := r.runner.locks[home.target.Dataset].acquire(ctx)
	defer unlock()
	results := r.attempt(ctx, home, u, u.Tables, func() []outcome.Table {
		return home.executor.Shared(ctx, u.Step, merchants, r.runner.config.Targets)
	})
	r.shared = append(r.shared, results...)
	for _, t := range results {
		d := r.dataset(t.Dataset)
		d.results = append(d.results, t)
	}
}

// home returns the first merchant's dataset, and adds it to the run if the request left it out.
func (r *run) home() *dataset {
	target := r.runner.config.Targets[0]
	if d := r.dataset(target.Dataset); d != nil {
		return d
	}
	d := &dataset{target: target, request: r.request, executor: r.datasets[0].executor, isGuest: true}
	d.executor.Target = target
	r.datasets = append(r.datasets, d)
	return d
}

// dataset returns the run's dataset of this name, or nil.
func (r *run) dataset(name string) *dataset {
	for _, d := range r.datasets {
		if d.target.Dataset == name {
			return d
		}
	}
	return nil
}

// forEach works on the datasets side by side. They fail separately.
func (r *run) forEach(ctx context.Context, datasets []*dataset, work func(*dataset) error) {
	c := r.runner.config
	var group errgroup.Group
	group.SetLimit(c.Parallel)
	for _, d := range datasets {
		group.Go(func() error {
			if err := logging.Recover(ctx, r.runner.log, func() error { return work(d) }); err != nil {
				d.problem = diagnose.Problem(err, diagnose.Subject{Settings: c.Settings, Dataset: d.target.Dataset})
			}
			return nil
		})
	}
	_ = group.Wait() // each failure is in its dataset
}

// runUnits runs what the request wants of some units.
func (r *run) runUnits(ctx context.Context, d *dataset, units config.Units) {
	unlock := r.runner.locks[d.target.Dataset].acquire(ctx)
	defer unlock()
	d.executor.FindEdits(ctx, d.units)
	for _, u := range units {
		if tables := d.wanted(u); len(tables) > 0 {
			results := r.attempt(ctx, d, u, tables, func() []outcome.Table {
				return d.executor.Execute(ctx, u, tables)
			})
			d.results = append(d.results, results...)
		}
	}
}

// attempt does a unit's work, unless it must be skipped. A panic in it fails its tables and no others.
func (r *run) attempt(
	ctx context.Context, d *dataset, u config.Unit, tables []string, work func() []outcome.Table,
) []outcome.Table {
	if skipped := r.skip(d, u, tables); skipped != nil {
		return skipped
	}
	var results []outcome.Table
	err := logging.Recover(ctx, r.runner.log, func() error {
		results = work()
		return nil
	})
	if err != nil {
		return d.executor.Failed(tables, err)
	}
	return results
}

// skip returns the results of a unit that must not run, or nil.
func (r *run) skip(d *dataset, u config.Unit, tables []string) []outcome.Table {
	withWarning := func(reason, message string) []outcome.Table {
		results := d.executor.Skipped(tables, reason)
		results[0].Warnings = []outcome.Problem{{Kind: outcome.ConfigAhead, Message: message, Fix: diagnose.ApplyFix}}
		return results
	}
	role, _ := manifest.RoleOf(u.Procedure)
	meansAll := len(r.request.Tables) == 0
	input, blocked := r.blocker(d, u)
	switch {
	case !appliesTo(r.traits(), u.Kind):
		return d.executor.Skipped(tables, "only the config's tables, and models kept as tables, can be verified")
	case meansAll && role.IsDerived() && r.runner.config.File != "":
		return withWarning(fmt.Sprintf("this config does not have the %s, so what it runs after is not known", role),
			fmt.Sprintf("The dataset has a %s that the config lacks. It was not run.", role))
	case meansAll && u.Unordered:
		return withWarning("without a config, what it runs after is not known",
			"An earlier release installed this step, and did not record its order. It was not run.")
	case blocked:
		return d.executor.Skipped(tables,
			fmt.Sprintf("it runs after %s, which %s", input.Table, pastTense[input.Status]))
	}
	return nil
}

// appliesTo reports whether a mode has anything to do with a kind of unit.
func appliesTo(traits outcome.Traits, kind config.Kind) bool {
	switch kind {
	case config.SourceUnit, config.ModelUnit:
		return traits.Refreshes || traits.Verifies
	case config.ViewUnit:
		return traits.Refreshes
	case config.ProcedureUnit, config.StepUnit:
		return traits.RunsSteps
	}
	return false
}

var pastTense = map[outcome.TableStatus]string{outcome.TableFailed: "failed", outcome.Skipped: "was skipped"}

// blocker finds an input of a unit, direct or not, that failed or was skipped in this run. Where
// either of the two is shared, it counts in whichever dataset that was.
func (r *run) blocker(d *dataset, u config.Unit) (outcome.Table, bool) {
	upstream := slices.Concat(u.Inputs, d.units.Upstream(u.Name))
	results := slices.Clone(d.results)
	if r.isShared(u) {
		for _, other := range r.datasets {
			results = append(results, other.results...)
		}
	}
	for _, t := range slices.Concat(results, r.shared) {
		// What a verify skips is none the worse for it.
		blocks := t.Status == outcome.TableFailed || (t.Status == outcome.Skipped && r.traits().Refreshes)
		if blocks && slices.Contains(upstream, t.Table) {
			return t, true
		}
	}
	return outcome.Table{}, false
}

// lock keeps two runs of this process out of one dataset.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

// acquire waits for the lock. If ctx ends first, it returns without it: each
// table then fails for that reason, and starts no job.
func (l lock) acquire(ctx context.Context) (release func()) {
	select {
	case l <- struct{}{}:
		return func() { <-l }
	case <-ctx.Done():
		return func() {}
	}
}
