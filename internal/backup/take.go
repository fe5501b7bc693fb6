package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// taken is a backup that has been made.
type taken struct {
	backup   Backup
	manifest contents
	// missed are the tables that could not be copied.
	missed []missed
}

type missed struct {
	table string
	err   error
}

// take backs up the objects that it wants. A table that cannot be copied leaves the backup partial.
func (s *Store) take(ctx context.Context, id string, cause Cause, wants func(schema.Object) bool) (taken, error) {
	var t taken
	var err error
	t.manifest.dataset, err = s.bq.Dataset(ctx, s.target.Ref(""))
	if err != nil {
		return t, err
	}
	objects, err := s.bq.Objects(ctx, s.target.Ref(""))
	if err != nil {
		return t, err
	}
	merchant := s.merchantOf(objects)
	objects = slices.DeleteFunc(objects, func(o schema.Object) bool { return !wants(o) })
	if err := s.ensureBackups(ctx, t.manifest.dataset); err != nil {
		return t, err
	}
	t.backup, err = s.begin(ctx, id, cause, merchant)
	if err != nil {
		return t, err
	}

	errs := each(len(objects), func(i int) error { return s.clone(ctx, t.backup, &objects[i]) })
	if ctx.Err() != nil {
		return t, context.Cause(ctx)
	}
	for i, o := range objects {
		if errs[i] != nil {
			t.missed = append(t.missed, missed{table: o.Ref.Name, err: errs[i]})
			continue
		}
		t.manifest.objects = append(t.manifest.objects, o)
	}
	return t, s.finish(ctx, &t)
}

// begin chooses the moment, by BigQuery's clock, and records that the backup has begun.
func (s *Store) begin(ctx context.Context, id string, cause Cause, merchant string) (Backup, error) {
	job := warehouse.Job{SQL: sqlgen.Now(), Mode: string(outcome.Backup)}
	rows, _, err := warehouse.Query[sqlgen.NowRow](ctx, s.bq, job)
	if err != nil {
		return Backup{}, err
	}
	now := rows[0].Now.UTC()
	b := Backup{
		Version:  formatVersion,
		ID:       id,
		Project:  s.target.Project,
		Dataset:  s.target.Dataset,
		Merchant: merchant,
		Cause:    cause,
		Status:   Unfinished,
		AsOf:     now,
		Expires:  now.Add(s.config.Backup.Keep).Truncate(time.Second),
	}
	return b, s.run(ctx, "", sqlgen.CreateManifest(s.manifestRef(id), b.encode(), b.Expires))
}

func (s *Store) clone(ctx context.Context, b Backup, o *schema.Object) error {
	if !o.Kind.HoldsRows() {
		return nil
	}
	to := s.cloneRef(b.ID, o.Ref.Name)
	if err := s.run(ctx, o.Ref.Name, sqlgen.CloneTable(o.Ref, to, *o, b.AsOf, b.Expires)); err != nil {
		return err
	}
	clone, err := s.bq.Table(ctx, to)
	if err == nil {
		*o, err = warehouse.WithRowsOf(*o, clone)
	}
	return err
}

func (s *Store) finish(ctx context.Context, t *taken) error {
	for _, sql := range sqlgen.FillManifest(s.manifestRef(t.backup.ID), t.manifest.rows(s.target.Dataset)) {
		if err := s.run(ctx, "", sql); err != nil {
			return err
		}
	}
	t.backup.count(t.manifest)
	t.backup.Status = Whole
	if t.missed != nil {
		t.backup.Status = Partial
	}
	return s.describe(ctx, t.backup)
}

// shortfall is the problem of a backup that lacks tables, or nil.
func (s *Store) shortfall(t taken) error {
	if t.missed == nil {
		return nil
	}
	first := s.problem(t.missed[0].err)
	return refuse(first.Kind, first.Fix, "the backup %s lacks %d of its tables. %s could not be copied: %s",
		t.backup.ID, len(t.missed), t.missed[0].table, first.Message)
}

// Protect backs up the tables, views and routines of some names, before they are changed. It fails unless it has
// all of those that exist. The state goes with them, because a restore takes its rows from there.
func (s *Store) Protect(ctx context.Context, cause Cause, names []string) (Backup, error) {
	t, err := s.take(ctx, outcome.NewID(time.Now()), cause, func(o schema.Object) bool {
		return o.Ref.Name == manifest.StateTable || slices.Contains(names, o.Ref.Name)
	})
	if err != nil {
		return Backup{}, err
	}
	return t.backup, s.shortfall(t)
}

// Run backs up the whole dataset, and exports it if the config says so. The error is the backup's as a whole: no
// table has one of its own, so that a failed backup is never taken for a failed refresh.
func (s *Store) Run(ctx context.Context, id string) ([]outcome.Table, error) {
	t, err := s.take(ctx, id, ByRun, func(o schema.Object) bool {
		// apply removes these at any moment, and makes them anew each time.
		return !manifest.IsStaging(o.Ref.Name) && o.Ref.Name != manifest.ApplyLock
	})
	if err != nil {
		return nil, fmt.Errorf("the backup was not finished: %w", err)
	}
	if s.config.Backup.Export != "" {
		if exportErr := s.export(ctx, t); exportErr != nil {
			err = fmt.Errorf("the backup %s is in BigQuery, but its export was not finished: %w", id, exportErr)
		}
	}
	if shortfall := s.shortfall(t); shortfall != nil {
		err = shortfall
	}
	return s.results(t), err
}

func (s *Store) results(t taken) []outcome.Table {
	var tables []outcome.Table
	add := func(name string, status outcome.TableStatus, reason string) {
		tables = append(tables, outcome.Table{
			Table:    name,
			Dataset:  s.target.Dataset,
			Merchant: s.target.Merchant,
			Status:   status,
			Reason:   reason,
		})
	}
	for _, o := range t.manifest.objects {
		switch {
		case o.Kind.IsRoutine():
		case o.Kind == schema.ExternalKind:
			add(o.Ref.Name, outcome.Skipped, "an external table cannot be copied, so only its definition is kept")
		case !o.Kind.HoldsRows():
			add(o.Ref.Name, outcome.BackedUp, "a view has no rows to copy, so its SQL is kept")
		case o.Streaming:
			add(o.Ref.Name, outcome.BackedUp, "rows in its streaming buffer are left for the next backup")
		default:
			add(o.Ref.Name, outcome.BackedUp, "")
		}
	}
	for _, m := range t.missed {
		add(m.table, outcome.Skipped, "it could not be copied: "+s.problem(m.err).Message)
	}
	if tables != nil {
		tables[0].BytesBilled = s.BytesBilled()
	}
	return tables
}
