package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// ensureBackups makes the dataset of the backups, open to the same people as like.
func (s *Store) ensureBackups(ctx context.Context, like warehouse.Dataset) error {
	like.Description = "Backups of " + s.target.Dataset + ", made by bqflat. `bqflat backups` lists them."
	return s.bq.EnsureDataset(ctx, s.target.Backups().Ref(""), like)
}

// limitAccess takes off a dataset of copies whoever has more access to it than limit gives. It returns the dataset
// as it should be, even if it could not be changed.
func (s *Store) limitAccess(
	ctx context.Context, copies config.Target, limit warehouse.Access,
) (warehouse.Dataset, error) {
	dataset, err := s.bq.Dataset(ctx, copies.Ref(""))
	surplus := dataset.Access.Beyond(limit)
	if err != nil || len(limit) == 0 || len(surplus) == 0 {
		return dataset, err
	}
	dataset.Access = dataset.Access.Within(limit)
	err = s.bq.SetAccess(ctx, copies.Ref(""), dataset.Access)
	switch {
	case !warehouse.IsDenied(err):
		return dataset, err
	case len(surplus.Owners()) == len(surplus):
		return dataset, nil // whoever made the dataset owns it, and decides who else may use it
	}
	return dataset, refuse(outcome.AccessDenied, fmt.Sprintf("Take them off %s, or grant the account that makes "+
		"backups the role roles/bigquery.dataOwner on it, as `bqflat deploy` does.", copies.FullDataset()),
		"%s gives more access than %s to %s, and this account lacks bigquery.datasets.update to correct that",
		copies.Dataset, s.target.Dataset, strings.Join(surplus.Names(), ", "))
}

// lastDataset describes the dataset, or if that is gone, gives it the access that the newest backup recorded.
func (s *Store) lastDataset(ctx context.Context, all Backups, fromExport bool) (warehouse.Dataset, error) {
	dataset, err := s.bq.Dataset(ctx, s.target.Ref(""))
	if !warehouse.IsNotFound(err) {
		return dataset, err
	}
	newest, _ := all.first(func(b Backup) bool { return b.Status != Unfinished })
	m, err := s.contents(ctx, newest, fromExport)
	if err != nil || len(m.dataset.Access) == 0 {
		return warehouse.Dataset{}, nil // that backup is damaged, or from a release that recorded no access
	}
	// The recorded owners may be of a lost project, so those of the backups stay.
	if err := s.ensureBackups(ctx, warehouse.Dataset{}); err != nil {
		return dataset, err
	}
	backups, err := s.bq.Dataset(ctx, s.target.Backups().Ref(""))
	return warehouse.Dataset{Access: slices.Concat(m.dataset.Access, backups.Access.Owners())}, err
}

// HasRowPolicies reports whether a table may have a row access policy. A data editor may not list them, but BigQuery
// also refuses such an account time travel on a table that has ever had one.
func HasRowPolicies(ctx context.Context, bq *warehouse.Client, table schema.Ref) (bool, error) {
	has, err := bq.HasRowPolicies(ctx, table)
	if !warehouse.IsDenied(err) {
		return has, err
	}
	_, err = bq.DryRun(ctx, sqlgen.ReadHistory(table))
	return warehouse.IsDenied(err), context.Cause(ctx) // the query may fail for other reasons, such as a missing filter
}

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
	fix := fmt.Sprintf("When you have done with it, drop it and restore again. Run `bqflat backups --drop-restored`, "+
		"or this SQL: DROP SCHEMA `%s` CASCADE", r.into.FullDataset())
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
