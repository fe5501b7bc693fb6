package history

import (
	"context"
	"fmt"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Prepare makes a dataset's history table, or adds the columns that an older release did not give it.
func Prepare(ctx context.Context, c *warehouse.Client, target config.Target) error {
	ref := target.Ref(Table)
	err := warehouse.AddColumns[Run](ctx, c, ref)
	switch {
	case warehouse.IsNotFound(err):
		return warehouse.Create[Run](ctx, c, ref, "One row for each run of bqflat.", "started_at")
	case warehouse.IsStale(err): // a row has arrived, or another run has just done this
		return warehouse.AddColumns[Run](ctx, c, ref)
	}
	return err
}

// Record appends the part of an outcome that concerns one dataset.
func Record(ctx context.Context, c *warehouse.Client, target config.Target, o outcome.Outcome, narrowed bool) error {
	ref := target.Ref(Table)
	row := rowOf(o, target)
	row.Narrowed = bigquery.NullBool{Bool: narrowed, Valid: true}
	stream := func(lenient bool) error { return warehouse.Append(ctx, c, ref, o.RunID, row, lenient) }
	misfits := func(err error) bool { return warehouse.IsNotFound(err) || warehouse.IsUnknownColumn(err) }

	refusal := stream(false)
	if !misfits(refusal) {
		return refusal
	}
	err := Prepare(ctx, c, target)
	if err == nil {
		err = stream(false)
		if misfits(err) { // streaming can take minutes to see a new table or column
			err = warehouse.Insert(ctx, c, ref, row)
		}
	}
	if err != nil && warehouse.IsUnknownColumn(refusal) && stream(true) == nil {
		return fmt.Errorf("the run is recorded, but not its newest columns: %w", err)
	}
	return err
}
