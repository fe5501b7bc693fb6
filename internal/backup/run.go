package backup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Run backs up the whole dataset, and exports it if the config says so. The error is the backup's as a whole: no
// table has one of its own, so that a failed backup is never taken for a failed refresh.
func (s *Store) Run(ctx context.Context, id string) ([]outcome.Table, error) {
	earlier, err := s.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("the backup was not begun: %w", err)
	}
	t, err := s.takeAll(ctx, id, earlier)
	if err != nil {
		return nil, s.failure(ctx, err, earlier)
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

func (s *Store) takeAll(ctx context.Context, id string, earlier Backups) (*taken, error) {
	t, err := s.take(ctx, id, ByRun, contents.withoutScratch)
	if err != nil {
		return nil, err
	}
	if err := s.keepGoodCopies(ctx, t, earlier); err != nil {
		return nil, err
	}
	if err := s.holdForLostTables(ctx, t, earlier); err != nil {
		return nil, err
	}
	s.leaveOutOfExport(t)
	return t, s.finish(ctx, t)
}

// failure holds the earlier backups, since no new one takes their place, and says so.
func (s *Store) failure(ctx context.Context, cause error, earlier Backups) error {
	err := fmt.Errorf("the backup was not finished: %w", cause)
	held := earlier.lastResorts()
	if len(held) == 0 || ctx.Err() != nil {
		return err
	}
	problem := *s.problem(err)
	if err := cmp.Or(warehouse.Each(held, func(_ int, b Backup) error { return s.hold(ctx, b) })...); err != nil {
		problem.Message += fmt.Sprintf("\nThe last backup could not be kept from expiring: %v", err)
	} else {
		problem.Message += fmt.Sprintf("\nThe backup %s is kept until another is made.", held[0].ID)
	}
	if _, err := s.bq.Dataset(ctx, s.target.Ref("")); warehouse.IsNotFound(err) {
		problem.Fix = fmt.Sprintf("Bring the dataset back with `%s`. If its loss is meant, run this SQL: %s",
			s.restoreCommand("", earlier.nameOf(held[0])), sqlgen.DropDataset(s.target.Backups().Ref("")))
	}
	return &problem
}

func (s *Store) results(t *taken) []outcome.Table {
	var tables []outcome.Table
	add := func(name string, status outcome.TableStatus, reason string) {
		tables = append(tables, outcome.Table{
			Table:    name,
			Dataset:  s.target.Dataset,
			Merchant: s.target.Merchant,
			Status:   status,
			Reason:   reason,
			Warnings: t.warnings[name],
		})
	}
	for _, o := range t.saved.objects {
		switch {
		case o.Kind.IsRoutine() || t.missed[o.Ref.Name] != nil:
		case o.Kind == schema.ExternalKind:
			add(o.Ref.Name, outcome.Skipped, "an external table cannot be copied, so only its definition is kept")
		case !o.Kind.HoldsRows():
			add(o.Ref.Name, outcome.BackedUp, "a view has no rows to copy, so its SQL is kept")
		case slices.Contains(t.saved.dataset.Unexported, o.Ref.Name):
			add(o.Ref.Name, outcome.BackedUp, "the export leaves it out, because files cannot keep its access rules")
		case o.Streaming:
			add(o.Ref.Name, outcome.BackedUp, "rows in its streaming buffer are left for the next backup")
		default:
			add(o.Ref.Name, outcome.BackedUp, "")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.missed)) {
		add(name, outcome.Skipped, "it could not be copied: "+s.problem(t.missed[name]).Message)
	}
	if tables != nil {
		tables[0].BytesBilled = s.BytesBilled()
	}
	return tables
}
