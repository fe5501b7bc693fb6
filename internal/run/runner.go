// Package run carries out a request: it selects the nodes, runs them in order,
// and has the outcome reported.
package run

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/notify"
	"github.com/bqflat/bqflat/internal/notify/logging"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run/execute"
	"github.com/bqflat/bqflat/internal/run/request"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

// Runner serves any number of runs, also at once.
type Runner struct {
	config *config.Config
	// invalid holds the config's mistakes. Each run then fails, and says so.
	invalid  error
	clients  *Clients
	reporter *notify.Reporter
	log      *slog.Logger
	// locks has one for each dataset. Its sources share load_state, so two runs
	// in one process would only cancel each other.
	locks map[string]lock
}

// New makes a runner.
func New(c *config.Config, mistakes config.Mistakes, clients *Clients, log *slog.Logger) *Runner {
	r := &Runner{
		config:   c,
		invalid:  mistakes.Err(),
		clients:  clients,
		reporter: notify.NewReporter(c.Settings, clients, log),
		log:      log,
		locks:    map[string]lock{},
	}
	for _, target := range c.Targets {
		r.locks[target.Dataset] = newLock()
	}
	return r
}

// run is one request on its way.
type run struct {
	runner  *Runner
	request request.Request
	origin  request.Origin
	id      string
	started time.Time
	// problem is a failure of the whole run, before any node began.
	problem  *outcome.Problem
	datasets []*dataset
	// shared are the results of the steps that all merchants share.
	shared []outcome.Table
}

func (r *Runner) newRun(req request.Request, origin request.Origin) *run {
	now := time.Now()
	id := outcome.NewID(now)
	return &run{runner: r, request: req, origin: origin, id: id, started: now}
}

// windDown is the part of the platform's deadline that is kept for cancelling
// jobs and publishing.
const windDown = 20 * time.Second

// Run carries out a request and reports its outcome, whatever happens. When ctx
// ends, the jobs are cancelled and the outcome is still published.
func (r *Runner) Run(ctx context.Context, req request.Request, origin request.Origin) outcome.Outcome {
	cause := execute.Deadline{Of: "the run", Limit: r.config.Timeout}
	if end, ok := ctx.Deadline(); ok {
		left := time.Until(end)
		if limit := max(left-windDown, left/2); limit < cause.Limit {
			cause = execute.Deadline{Of: "the run, which has to end before the function's own timeout,", Limit: limit}
		}
	}
	work, cancel := context.WithTimeoutCause(grace.AllowOvertime(ctx), cause.Limit, cause)
	defer cancel()

	run := r.newRun(req, origin)
	if err := logging.Recover(ctx, r.log, func() error { return run.carryOut(work) }); err != nil {
		run.problem = diagnose.Problem(err, diagnose.Subject{Settings: r.config.Settings})
	}
	return run.report(ctx)
}

// Refuse reports a request that could not be read.
func (r *Runner) Refuse(
	ctx context.Context, req request.Request, origin request.Origin, problem *outcome.Problem,
) outcome.Outcome {
	run := r.newRun(req, origin)
	run.problem = problem
	return run.report(ctx)
}

func (r *run) carryOut(ctx context.Context) error {
	c := r.runner.config
	if r.runner.invalid != nil {
		return r.runner.invalid
	}
	targets, err := c.Select(r.request.Merchants)
	if err != nil {
		return err
	}
	datasets, err := r.open(targets)
	if err != nil {
		return err
	}
	if r.traits().BacksUp {
		r.datasets = datasets
		r.backUp(ctx)
		return nil
	}
	if slices.ContainsFunc(datasets, (*dataset).isAddressed) { // if none is, they all tell what is valid
		datasets = slices.DeleteFunc(datasets, func(d *dataset) bool { return !d.isAddressed() })
	}
	r.forEach(ctx, datasets, func(d *dataset) error {
		return cmp.Or(d.discover(ctx, c), backup.LimitBranch(ctx, d.executor.BQ, c, d.target))
	})
	if problem := r.checkSelection(datasets); problem != nil {
		return problem
	}
	r.datasets = datasets
	r.schedule(ctx)
	return nil
}

func (r *run) traits() outcome.Traits { return r.request.Mode.Traits() }

// dataset is the part of a run that concerns one target.
type dataset struct {
	target     config.Target
	request    request.Request
	executor   execute.Executor
	nodes      manifest.Nodes
	discovered bool
	// missing is the error of a dataset that does not exist. Each of the config's tables reports it.
	missing error
	// sharedStepsOnly marks a dataset that is in the run only to hold a step that all merchants share.
	sharedStepsOnly bool

	// problem is a failure of the dataset as a whole.
	problem *outcome.Problem
	results []outcome.Table
}

func (r *run) open(targets []config.Target) ([]*dataset, error) {
	bq, err := r.runner.clients.Warehouse()
	if err != nil {
		return nil, err
	}
	c := r.runner.config
	caller := execute.Caller{RunID: r.id, Started: r.started, Schedule: r.origin.Schedule, Slot: r.origin.Slot}
	options := execute.Options{
		Mode:       r.request.Mode,
		Inline:     r.request.Inline,
		Since:      r.request.Since,
		CountsOnly: r.request.CountsOnly,
		From:       r.request.From,
		To:         r.request.To,
	}
	var datasets []*dataset
	for _, target := range targets {
		datasets = append(datasets, &dataset{
			target:  target,
			request: r.request,
			executor: execute.Executor{
				BQ:      bq,
				Log:     r.runner.log,
				Config:  c,
				Target:  target,
				Options: options,
				Caller:  caller,
			},
		})
	}
	return datasets, nil
}
