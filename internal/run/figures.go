package run

import (
	"context"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/metrics/digest"
	"github.com/bqflat/bqflat/internal/notify"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/notify/logging"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// figuresLimit is for one dataset's digests and watches, which hold up the run's own alert.
const figuresLimit = 3 * time.Minute

// addFigures makes each dataset's digests and judges its watches, after the refresh. Without a topic nobody
// would get them. A branch's figures are not the store's, and someone who names tables has other things in mind.
func (r *run) addFigures(ctx context.Context, finished notify.Run) {
	c := r.runner.config
	isRegular := r.traits().Refreshes && (len(r.request.Tables) == 0 || r.origin.Unattended())
	if len(c.Digests)+len(c.Watches) == 0 || c.Topic == "" || c.Branch != "" || !isRegular || r.problem != nil {
		return
	}
	end := r.started.Add(c.Timeout)
	if platform, isLimited := ctx.Deadline(); isLimited && platform.Add(-windDown).Before(end) {
		end = platform.Add(-windDown)
	}
	r.forEach(ctx, r.datasets, func(d *dataset) error {
		ctx, cancel := context.WithTimeout(ctx, min(figuresLimit, time.Until(end)))
		defer cancel()
		if d.sharedStepsOnly || d.missing != nil || d.problem != nil || ctx.Err() != nil {
			return nil
		}
		run := digest.Run{BQ: d.executor.BQ, Config: c, Target: d.target, Nodes: d.nodes, Outcome: finished.Outcome}
		run.Outcome.Tables, run.Outcome.Error = d.results, nil
		run.Outcome.Seconds = time.Since(r.started).Seconds()
		isOwn := func(part notify.Dataset) bool { return part.Target.Dataset == d.target.Dataset }
		part := &finished.Datasets[slices.IndexFunc(finished.Datasets, isOwn)]
		err := logging.Recover(ctx, r.runner.log, func() error {
			part.Figures = run.Collect(ctx, &part.Report)
			return nil
		})
		if err != nil { // a panic here fails no refresh
			part.Report.Warnings = []incident.Condition{{Problem: diagnose.Problem(err, diagnose.Subject{})}}
		}
		return nil
	})
}
