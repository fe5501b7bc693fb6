package notify

import (
	"context"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/version"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// RecordApply makes the loads of an apply count like a run's. It publishes nothing, because the person
// who applies reads the result: the next run tells of a failure that lasts, or of a recovery.
func RecordApply(
	ctx context.Context, bq *warehouse.Client, target config.Target, started time.Time, loads []outcome.Table,
) error {
	isNews := func(t outcome.Table) bool { return t.Error != nil || len(t.Warnings) > 0 }
	loads = slices.DeleteFunc(slices.Clone(loads), func(t outcome.Table) bool {
		return t.Status != outcome.Refreshed && !isNews(t)
	})
	if len(loads) == 0 {
		return nil
	}
	if !slices.ContainsFunc(loads, isNews) {
		if _, err := bq.Table(ctx, target.Ref(history.Table)); warehouse.IsNotFound(err) {
			return nil // there is no earlier result to overrule, and load_state has the time
		}
	}
	o := outcome.Outcome{
		RunID:         outcome.NewID(started),
		Trigger:       outcome.Apply,
		Mode:          outcome.Full,
		Alert:         outcome.AlertNone,
		StartedAt:     started.UTC().Truncate(time.Millisecond),
		Seconds:       secondsSince(started),
		Tables:        loads,
		BqflatVersion: version.Version,
	}
	if err := history.Record(ctx, bq, target, o, false); err != nil {
		return err
	}
	report := incident.Report{Mode: o.Mode, Tables: loads}
	return incident.Update(ctx, bq, target, func(s *incident.State) { s.NoteDifferences(report, started) })
}
