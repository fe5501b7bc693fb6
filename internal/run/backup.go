package run

import (
	"context"

	"github.com/bqflat/bqflat/internal/backup"
)

// backUp copies each dataset under the run's id. It takes no lock: a backup is of one moment, whatever else runs.
func (r *run) backUp(ctx context.Context) {
	r.forEach(ctx, r.datasets, func(d *dataset) (err error) {
		if err := backup.LimitBranch(ctx, d.executor.BQ, r.runner.config, d.target); err != nil {
			return err
		}
		d.results, err = backup.NewStore(d.executor.BQ, r.runner.config, d.target).Run(ctx, r.id)
		return err
	})
}
