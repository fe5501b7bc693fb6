// Package migrate plans the changes that a config needs, and makes them.
package migrate

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate/inspect"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Dataset is one dataset's plan, and what came of it.
type Dataset struct {
	plan.Plan
	// Error is why the dataset could not be planned, or why applying stopped.
	Error *outcome.Problem `json:"error,omitempty"`
	// Done counts the changes made, and Tables holds the results of the loads.
	Done        int             `json:"done,omitempty"`
	Tables      []outcome.Table `json:"tables,omitempty"`
	BytesBilled int64           `json:"bytes_billed,omitempty"`
	// Backup is the id of the backup that undoes the changes, if they destroy anything.
	Backup string `json:"backup,omitempty"`

	target  config.Target
	options plan.Options
	// compiled is the config alone, and desired adds what would break on the way from the dataset as it is.
	compiled, desired plan.Desired
	// notMade names the changes that were left out after a load had failed.
	notMade []string
	// shrinks is true if the plan takes away something that a combined view may read.
	shrinks bool
}

// OK reports whether nothing has failed.
func (d Dataset) OK() bool {
	return d.Error == nil && len(d.Failed) == 0 && len(outcome.Outcome{Tables: d.Tables}.Problems()) == 0
}

// Applier works on the datasets of one config.
type Applier struct {
	Config *config.Config
	Log    *slog.Logger
	BQ     *warehouse.Client
}

// Plan plans each target, and gathers the mistakes of all of them. A dataset
// that cannot be read has an Error, and the others are still planned. With
// fresh set, the datasets are taken to be empty. The combined dataset, if any, comes last.
func (a Applier) Plan(
	ctx context.Context, targets []config.Target, options plan.Options, fresh bool,
) ([]Dataset, config.Mistakes) {
	datasets, found := make([]Dataset, len(targets)), make([]config.Mistakes, len(targets))
	a.Config.InParallel(len(targets), func(i int) {
		target, d := targets[i], &datasets[i]
		*d = Dataset{Plan: plan.Empty(target), target: target, options: options}
		var err error
		d.compiled, found[i], err = inspect.Desired(ctx, a.BQ, a.Config, target)
		if err == nil && found[i] == nil {
			err = a.planChanges(ctx, d, fresh)
		}
		d.Error = a.problem(err, target)
	})
	a.nameBreaks(ctx, datasets)
	if !fresh {
		a.noteAbandoned(ctx, datasets)
	}
	var all config.Mistakes
	for _, mistakes := range found {
		all.Join(mistakes)
	}
	if a.Config.Combined != "" && all == nil {
		datasets = append(datasets, a.planCombined(ctx, datasets, fresh))
	}
	return datasets, all
}

// planChanges compares a dataset as it is now with the compiled config.
func (a Applier) planChanges(ctx context.Context, d *Dataset, fresh bool) (err error) {
	var existing plan.Existing
	if !fresh {
		if existing, err = a.existing(ctx, d.target); err != nil {
			return err
		}
	}
	if d.desired, err = inspect.CheckBeforeColumnDrops(ctx, a.BQ, d.compiled, existing); err != nil {
		return err
	}
	made := plan.Make(d.desired, existing, d.options)
	if !fresh && !made.Questions.IsEmpty() {
		if existing.Answers, err = inspect.Answers(ctx, a.BQ, a.Config, d.target, made.Questions); err != nil {
			return err
		}
		made = plan.Make(d.desired, existing, d.options)
	}
	d.Plan = made
	a.noteBackup(d)
	d.shrinks = plan.TablesByName(existing.Tables).Shrinks(d.desired, d.Plan)
	return nil
}

// Resolve resolves each target without planning it. It fails unless every table and model can be resolved.
func (a Applier) Resolve(ctx context.Context, targets []config.Target) ([]plan.Desired, error) {
	desired := make([]plan.Desired, len(targets))
	found := make([]config.Mistakes, len(targets))
	errs := make([]error, len(targets))
	a.Config.InParallel(len(targets), func(i int) {
		desired[i], found[i], errs[i] = inspect.Desired(ctx, a.BQ, a.Config, targets[i])
	})
	var all config.Mistakes
	for i, d := range desired {
		all.Join(found[i])
		for _, broken := range d.Broken {
			all.Add(config.Pos{}, "model %s: %s", broken.Name, broken.Reason)
		}
		for _, failed := range d.Failed {
			if u, _ := a.Config.Units.Find(failed.Table); u.Kind.IsModel() {
				all.Add(config.Pos{}, "%s", failed.Error.Message)
			}
		}
	}
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return desired, all.Err()
}

// existing reads a dataset, which jobs must be able to reach.
func (a Applier) existing(ctx context.Context, target config.Target) (plan.Existing, error) {
	e, err := inspect.Existing(ctx, a.BQ, a.Config, target)
	return e, cmp.Or(a.checkLocation(e, target), err)
}

func (a Applier) checkLocation(e plan.Existing, target config.Target) error {
	if e.Dataset.Location == "" || strings.EqualFold(e.Dataset.Location, a.Config.Location) {
		return nil
	}
	return &outcome.Problem{
		Kind: outcome.NotFound,
		Message: fmt.Sprintf("the dataset %s is in %s, not in %s", target.Dataset, e.Dataset.Location,
			a.Config.Location),
		Fix: "A dataset must be where its sources are, which is US for UltraCart, and BigQuery cannot move one. " +
			"Choose a new --dataset, or set --location.",
	}
}

func (a Applier) problem(err error, target config.Target) *outcome.Problem {
	if err == nil {
		return nil
	}
	return diagnose.Problem(err, diagnose.Subject{Settings: a.Config.Settings, Dataset: target.Dataset})
}
