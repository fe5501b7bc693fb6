package migrate

import (
	"context"
	"time"

	"github.com/bqflat/bqflat/internal/notify"
)

// Record adds the loads of an apply to each dataset's history, where the status finds them.
func (a Applier) Record(ctx context.Context, datasets []Dataset, started time.Time) {
	a.Config.InParallel(len(datasets), func(i int) {
		d := datasets[i]
		if err := notify.RecordApply(ctx, a.BQ, d.target, started, d.Tables); err != nil {
			a.Log.WarnContext(ctx, "could not save the history", "dataset", d.Dataset, "error", err.Error())
		}
	})
}
