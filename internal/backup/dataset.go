package backup

import (
	"context"
	"fmt"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// backupLabel is on a dataset that a restore made beside the real one. Its value is the backup's id.
const backupLabel = "bqflat_backup"

// checkBeside lets a restore go on with its own work, and never lets it mix two backups or replace anything.
func (r *restore) checkBeside(ctx context.Context, picked []schema.Object) error {
	dataset, err := r.store.bq.Dataset(ctx, r.into.Ref(""))
	if r.request.InPlace || warehouse.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	fix := fmt.Sprintf("When you have done with it, run this SQL, and then restore again: DROP SCHEMA `%s` CASCADE",
		r.into.FullDataset())
	switch from := dataset.Labels[backupLabel]; {
	case from == r.source.backup.ID:
		_, err := r.store.limitAccess(ctx, r.into, r.access)
		return err
	case from != "":
		return refuse(outcome.BadRequest, fix, "%s holds what was restored from the backup %s", r.into.Dataset, from)
	}
	for _, o := range picked {
		if _, exists := r.find(o); exists {
			return refuse(outcome.BadRequest, "Rename or drop it there: only --in-place replaces anything.",
				"%s already has %s", r.into.Dataset, o.Ref.Name)
		}
	}
	return nil
}

// ensureDataset makes the dataset to restore into, with the access and the encryption key of the backups.
func (r *restore) ensureDataset(ctx context.Context) error {
	s := r.store
	dataset, err := s.bq.Dataset(ctx, s.target.Backups().Ref(""))
	if err != nil {
		return err
	}
	dataset.Access = r.access
	dataset.Description = r.source.manifest.dataset.Description
	dataset.Labels = r.source.manifest.dataset.Labels
	if !r.request.InPlace {
		dataset.Description = fmt.Sprintf("%s as the backup %s has it.", s.target.Dataset, r.source.backup.ID)
		dataset.Labels = map[string]string{backupLabel: r.source.backup.ID}
		if label, isBranch := s.target.BranchLabel(); isBranch {
			dataset.Labels[label.Key] = label.Value
		}
	}
	return s.bq.EnsureDataset(ctx, r.into.Ref(""), dataset)
}
