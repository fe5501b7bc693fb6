package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Run backs up the whole dataset, and exports it if the config says so. The error is the backup's as a whole: no
// table has one of its own, so that a failed backup is never taken for a failed refresh.
func (s *Store) Run(ctx context.Context, id string) ([]outcome.Table, error) {
	t, err := s.take(ctx, id, ByRun, func(objects []schema.Object, _ manifest.Nodes) []schema.Object {
		return withoutScratch(objects)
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
		if warning, isWarned := t.warnings[name]; isWarned {
			tables[len(tables)-1].Warnings = []outcome.Problem{warning}
		}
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
	for _, name := range slices.Sorted(maps.Keys(t.missed)) {
		add(name, outcome.Skipped, "it could not be copied: "+s.problem(t.missed[name]).Message)
	}
	if tables != nil {
		tables[0].BytesBilled = s.BytesBilled()
	}
	return tables
}
