package migrate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// applyAlone applies a dataset's plan under its lock, so that of two applies at once, one wins whole.
func (a Applier) applyAlone(ctx context.Context, d *Dataset, progress Progress) {
	if d.Error != nil {
		return
	}
	if len(d.Changes) > 0 && d.Changes[0].Kind == plan.DatasetObject { // the lock needs a dataset to be in
		if progress(d, 0); !a.make(ctx, d, d.Changes[0]) {
			return
		}
		d.Done++
	}
	err := backup.LimitBranch(ctx, a.BQ, a.Config, d.target)
	if d.Error = a.problem(err, d.target); d.Error != nil || len(d.Changes) == 0 {
		return
	}
	held, release, err := a.BQ.Lock(ctx, d.target.Ref(manifest.ApplyLock))
	if err == nil {
		defer release()
		err = a.planAgain(held, d)
	}
	if err == nil {
		a.apply(held, d, progress)
		if !d.OK() && errors.Is(context.Cause(held), warehouse.ErrLocked) {
			err = warehouse.ErrLocked
		}
	}
	if errors.Is(err, warehouse.ErrLocked) {
		err = &outcome.Problem{
			Kind:    outcome.Conflict,
			Message: "another `bqflat apply` is at work on this dataset, so this one has stopped",
			Fix:     "When that one has finished, run `bqflat plan` to see whether this config is still needed.",
		}
	}
	if err != nil {
		d.Error = a.problem(err, d.target)
	}
}

// planAgain replaces what is left of a plan, since another apply may have finished after the plan was made.
func (a Applier) planAgain(ctx context.Context, d *Dataset) error {
	made := slices.Clone(d.Changes[:d.Done])
	if err := a.planChanges(ctx, d, false); err != nil {
		return err
	}
	d.Changes = append(made, d.Changes...)
	if blocked := d.Blocked(); blocked != nil {
		return &outcome.Problem{
			Kind:    outcome.Conflict,
			Message: "the dataset has changed since the plan was made: " + strings.Join(blocked, "\n"),
			Fix:     "Run `bqflat plan`.",
		}
	}
	return nil
}
