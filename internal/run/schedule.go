package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/notify/logging"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run/execute"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// schedule runs the nodes of each dataset in their order, and the datasets side
// by side. A step that all merchants share is a barrier: each dataset stops
// before it, one of them runs it, and then they all go on.
func (r *run) schedule(ctx context.Context) {
	selected := slices.DeleteFunc(slices.Clone(r.datasets), func(d *dataset) bool { return d.problem != nil })
	if len(selected) == 0 {
		return
	}
	queues := map[*dataset]*manifest.Nodes{}
	for _, d := range selected {
		queue := d.nodes
		queues[d] = &queue
	}
	advance := func(d *dataset) error {
		r.runNodes(ctx, d, r.takeUntilShared(queues[d]))
		return nil
	}

	r.forEach(ctx, selected, advance)
	for _, n := range selected[0].nodes.Where(r.isShared) {
		r.runShared(ctx, n, selected)
		r.forEach(ctx, selected, advance)
	}
}

// takeUntilShared removes from a queue the next shared step and all before it,
// and returns the nodes before it.
func (r *run) takeUntilShared(queue *manifest.Nodes) manifest.Nodes {
	nodes := *queue
	at := slices.IndexFunc(nodes, r.isShared)
	if at < 0 {
		*queue = nil
		return nodes
	}
	*queue = nodes[at+1:]
	return nodes[:at]
}

func (r *run) isShared(n manifest.Node) bool {
	u, _ := r.runner.config.Units.Find(n.Name)
	return n.Step.ForEach && compile.IsShared(r.runner.config.Targets, u.Step)
}

// runShared runs a shared step for the merchants that the request asks it of.
// Whichever they are, it is run and reported as the config's first merchant's, so
// that one lock keeps its runs apart and one alert state follows its failures.
func (r *run) runShared(ctx context.Context, n manifest.Node, datasets []*dataset) {
	step := manifest.Nodes{n}
	var merchants []execute.Executor
	for _, d := range datasets {
		if len(d.wanted(step)) > 0 {
			merchants = append(merchants, d.executor)
		}
	}
	if merchants == nil {
		return
	}
	primary := r.primaryDataset(datasets[0])
	unlock := r.runner.locks[primary.target.Dataset].acquire(ctx)
	defer unlock()
	results := r.attempt(ctx, primary, step, func() []outcome.Table { return primary.executor.Shared(ctx, n, merchants) })
	r.shared = append(r.shared, results...)
	for _, t := range results {
		d := r.dataset(t.Dataset)
		d.results = append(d.results, t)
	}
}

// primaryDataset returns the first merchant's dataset. If the request left it out, it is added to the run, like another.
func (r *run) primaryDataset(like *dataset) *dataset {
	target := r.runner.config.Targets[0]
	if d := r.dataset(target.Dataset); d != nil {
		return d
	}
	d := &dataset{target: target, request: r.request, executor: like.executor, nodes: like.nodes, sharedStepsOnly: true}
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
	c.InParallel(len(datasets), func(i int) {
		d := datasets[i]
		if err := logging.Recover(ctx, r.runner.log, func() error { return work(d) }); err != nil {
			d.problem = diagnose.Problem(err, diagnose.Subject{Settings: c.Settings, Dataset: d.target.Dataset})
		}
	})
}

// runNodes runs the nodes that the request wants, of those given.
func (r *run) runNodes(ctx context.Context, d *dataset, nodes manifest.Nodes) {
	unlock := r.runner.locks[d.target.Dataset].acquire(ctx)
	defer unlock()
	d.executor.Nodes = d.nodes
	first := len(d.results)
	for _, batch := range nodes.Batches() {
		if batch = r.withoutSkippedModels(d, d.wanted(batch)); len(batch) == 0 {
			continue
		}
		results := r.attempt(ctx, d, batch, func() []outcome.Table { return d.executor.Execute(ctx, batch) })
		r.warnOfUnknown(d, results)
		d.results = append(d.results, results...)
	}
	// Models move to join their batch, and are still reported in the nodes' order.
	order := nodes.Names()
	place := func(t outcome.Table) int { return slices.Index(order, t.Table) }
	slices.SortStableFunc(d.results[first:], func(a, b outcome.Table) int { return place(a) - place(b) })
}

// withoutSkippedModels records the models of a batch that must not run, and returns the other nodes.
// Unlike the tables of a source, each model has inputs of its own.
func (r *run) withoutSkippedModels(d *dataset, batch manifest.Nodes) manifest.Nodes {
	var runnable manifest.Nodes
	for _, n := range batch {
		if skipped := r.skip(d, manifest.Nodes{n}); skipped != nil && n.Kind.IsModel() {
			d.results = append(d.results, skipped...)
		} else {
			runnable = append(runnable, n)
		}
	}
	return runnable
}

// warnOfUnknown tells of the models and steps that a newer config has applied, and the one in use lacks.
func (r *run) warnOfUnknown(d *dataset, results []outcome.Table) {
	for i, t := range results {
		n, _ := d.nodes.Find(t.Table)
		if r.runner.config.File != "" && n.Wanted == nil && (n.Kind.IsModel() || n.Kind == config.StepKind) {
			results[i].Warnings = append(t.Warnings, outcome.Problem{
				Kind:    outcome.ConfigAhead,
				Message: fmt.Sprintf("The dataset has a %s that the config lacks. It was run as it was applied.", n.Kind),
				Fix:     "Deploy the config that was applied, or run `bqflat apply` with this one.",
			})
		}
	}
}

// attempt does a batch's work, unless it must be skipped. A panic in it fails its tables and no others.
func (r *run) attempt(
	ctx context.Context, d *dataset, batch manifest.Nodes, work func() []outcome.Table,
) []outcome.Table {
	if skipped := r.skip(d, batch); skipped != nil {
		return skipped
	}
	if d.missing != nil && !batch[0].Step.ForEach {
		return d.executor.Missing(batch.Names(), d.missing)
	}
	var results []outcome.Table
	err := logging.Recover(ctx, r.runner.log, func() error {
		results = work()
		return nil
	})
	if err != nil {
		return d.executor.Failed(batch.Names(), err)
	}
	return results
}

// skip returns the results of a batch that must not run, or nil.
func (r *run) skip(d *dataset, batch manifest.Nodes) []outcome.Table {
	n, names := batch[0], batch.Names()
	input, blocked := r.blocker(d, n)
	switch {
	case !appliesTo(r.traits(), n.Kind):
		return d.executor.Skipped(names, "only the config's tables, and models kept as tables, can be verified")
	case n.Step.Unordered && len(r.request.Tables) == 0:
		results := d.executor.Skipped(names, "without a config, what it runs after is not known")
		results[0].Warnings = []outcome.Problem{{
			Kind:    outcome.ConfigAhead,
			Message: "An earlier release installed this step, and did not record its order. It was not run.",
			Fix:     diagnose.ApplyFix,
		}}
		return results
	case blocked:
		return d.executor.Skipped(names, execute.BlockedBy(input))
	}
	return nil
}

// appliesTo reports whether a mode has anything to do with a kind of node.
func appliesTo(mode outcome.Traits, kind config.Kind) bool {
	if kind.Traits().IsScript {
		return mode.RunsSteps
	}
	return mode.Refreshes || (mode.Verifies && kind.Traits().Verifiable)
}

// blocker finds an input of a node, direct or not, that failed or was skipped in this run. Where
// either of the two is shared, it counts in whichever dataset that was.
func (r *run) blocker(d *dataset, n manifest.Node) (outcome.Table, bool) {
	upstream := d.nodes.Graph().Upstream(n.Name)
	results := slices.Clone(d.results)
	if r.isShared(n) {
		for _, other := range r.datasets {
			results = append(results, other.results...)
		}
	}
	for _, t := range slices.Concat(results, r.shared) {
		if d.executor.Blocks(t) && slices.Contains(upstream, t.Table) {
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
