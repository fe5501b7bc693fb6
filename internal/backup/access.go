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

// limitBackups makes the dataset of the backups, or takes off it whoever may not read all that the real one holds.
// With a restricted table, that is all but its owners: earlier clones lack the table's rules, and later ones miss
// each change to them. It returns the access as it should be, even if that could not be set.
func (s *Store) limitBackups(ctx context.Context, live contents) (warehouse.Access, error) {
	if err := s.ensureBackups(ctx, live.dataset.Dataset); err != nil {
		return nil, err
	}
	ownersOnly := slices.ContainsFunc(live.objects, live.isRestricted)
	before, _ := s.bq.Dataset(ctx, s.target.Backups().Ref("")) // limitAccess reports the error
	access, err := s.limitAccess(ctx, s.target.Backups(), live.dataset.Access, ownersOnly)
	// Whoever restored a backup beside the dataset owns that copy, so this account may not even see it.
	if restored, _ := s.bq.Dataset(ctx, s.target.Restored().Ref("")); restored.Labels[backupLabel] != "" {
		leavers := before.Access.Beyond(live.dataset.Access)
		limit := slices.Concat(live.dataset.Access, restored.Access.Owners().Beyond(leavers))
		_, _ = s.limitAccess(ctx, s.target.Restored(), limit, ownersOnly)
	}
	return access, err
}

// limitAccess takes off a dataset of copies whoever has more access to it than limit gives, if that is known.
func (s *Store) limitAccess(
	ctx context.Context, copies config.Target, limit warehouse.Access, ownersOnly bool,
) (warehouse.Access, error) {
	dataset, err := s.bq.Dataset(ctx, copies.Ref(""))
	access := dataset.Access
	if len(limit) > 0 {
		access = access.Within(limit)
	}
	if ownersOnly {
		access = access.Owners()
	}
	surplus := dataset.Access.Beyond(access)
	if err != nil || len(surplus) == 0 {
		return access, err
	}
	switch err = s.bq.SetAccess(ctx, copies.Ref(""), access); {
	case !warehouse.IsDenied(err):
		return access, err
	case len(surplus.Owners()) == len(surplus):
		return access, nil // whoever made the dataset owns it, and decides who else may use it
	}
	return access, refuse(outcome.AccessDenied, fmt.Sprintf("Take them off %s, or grant this account "+
		"the role roles/bigquery.dataOwner on it.", copies.FullDataset()),
		"%s gives more access than the tables of %s to %s, and this account lacks bigquery.datasets.update to "+
			"correct that", copies.Dataset, s.target.Dataset, strings.Join(surplus.Names(), ", "))
}

// lastKnown describes a dataset that is gone as its newest backup has it, for the access that it gave.
func (s *Store) lastKnown(ctx context.Context, all Backups, fromExport bool) (contents, error) {
	newest, _ := all.first(func(b Backup) bool { return b.Status != Unfinished })
	last, err := s.readManifest(ctx, newest, fromExport)
	if err != nil || len(last.dataset.Access) == 0 {
		return contents{}, nil // that backup is damaged, or from a release that recorded no access
	}
	// The recorded owners may be of a lost project, so those of the backups stay.
	if err := s.ensureBackups(ctx, warehouse.Dataset{}); err != nil {
		return last, err
	}
	backups, err := s.bq.Dataset(ctx, s.target.Backups().Ref(""))
	last.dataset.Access = slices.Concat(last.dataset.Access, backups.Access.Owners())
	return last, err
}

// readRules finds the access rules that each table must come back with. Those of a dropped table are in its newest
// backup, and the chosen one may be from before them.
func (r *restore) readRules(ctx context.Context, picked []schema.Object) error {
	if !r.request.InPlace {
		return nil
	}
	r.rules = r.present
	all, err := r.store.List(ctx)
	if err != nil {
		return err
	}
	newer := slices.DeleteFunc(all, func(b Backup) bool { return !b.AsOf.After(r.source.backup.AsOf) })
	for _, o := range picked {
		if !o.Kind.HoldsRows() || r.present.hasTable(o.Ref.Name) || r.source.isRestricted(o) {
			continue
		}
		last, err := r.store.newestCopy(ctx, newer, r.present, o.Ref.Name, isAny)
		if err != nil {
			return err
		}
		last.Ref.Name = o.Ref.Name
		r.rules.put(last.Object, last.hasRowPolicies)
	}
	return nil
}

// HasRowPolicies reports whether a table may have a row access policy. A data editor may not list them, but BigQuery
// also refuses such an account time travel on a table that has ever had one.
func HasRowPolicies(ctx context.Context, bq *warehouse.Client, table schema.Ref) (bool, error) {
	has, err := bq.HasRowPolicies(ctx, table)
	if warehouse.IsNotFound(err) {
		return false, nil
	}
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
	if r.request.InPlace {
		return nil
	}
	fix := fmt.Sprintf("When you have done with it, drop it and restore again. Run `bqflat backups --drop-restored`, "+
		"or this SQL: DROP SCHEMA `%s` CASCADE", r.into.FullDataset())
	switch from := r.present.dataset.Labels[backupLabel]; {
	case from == r.source.backup.ID:
		_, err := r.store.limitAccess(ctx, r.into, r.access, false)
		return err
	case from != "":
		return outcome.Refusal(fix, "%s holds what was restored from the backup %s", r.into.Dataset, from)
	}
	for _, o := range picked {
		if _, exists := r.present.find(o); exists {
			return outcome.Refusal("Rename or drop it there: only --in-place replaces anything.",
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
	dataset.Description = r.source.dataset.Description
	dataset.Labels = r.source.dataset.Labels
	if !r.request.InPlace {
		dataset.Description = fmt.Sprintf("%s as the backup %s has it.", s.target.Dataset, r.source.backup.ID)
		dataset.Labels = map[string]string{backupLabel: r.source.backup.ID}
		if label, isBranch := s.target.BranchLabel(); isBranch {
			dataset.Labels[label.Key] = label.Value
		}
	}
	return s.bq.EnsureDataset(ctx, r.into.Ref(""), dataset)
}
