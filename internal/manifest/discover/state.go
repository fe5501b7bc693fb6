package discover

import (
	"context"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// stateRow is a row of the state table, with or without bqflat's columns.
type stateRow struct {
	Table       string                 `bigquery:"table_name"`
	Watermark   civil.DateTime         `bigquery:"watermark"`
	UpdatedAt   time.Time              `bigquery:"updated_at"`
	OursAt      bigquery.NullTimestamp `bigquery:"bqflat_updated_at"`
	Definition  bigquery.NullString    `bigquery:"bqflat_definition"`
	Owner       bigquery.NullString    `bigquery:"bqflat_source"`
	Rows        bigquery.NullInt64     `bigquery:"bqflat_rows"`
	WrittenAt   bigquery.NullTimestamp `bigquery:"bqflat_written_at"`
	Config      bigquery.NullString    `bigquery:"bqflat_config"`
	Inputs      []manifest.Input       `bigquery:"bqflat_inputs"`
	ReloadedAt  bigquery.NullTimestamp `bigquery:"bqflat_reloaded_at"`
	Job         bigquery.NullString    `bigquery:"bqflat_job"`
	Digests     []manifest.Digest      `bigquery:"bqflat_digests"`
	ViewDigests []manifest.Digest      `bigquery:"bqflat_view_digests"`
	Keys        bigquery.NullInt64     `bigquery:"bqflat_keys"`
	ViewVersion bigquery.NullString    `bigquery:"bqflat_view_version"`
	Guard       *manifest.Guard        `bigquery:"bqflat_guard"`
}

// State reads a dataset's state table. It runs no job, and bills nothing.
func State(ctx context.Context, bq *warehouse.Client, target config.Target) (manifest.State, error) {
	return StateIn(ctx, bq, target.Ref(manifest.StateTable))
}

// StateIn reads a state table of any name, such as a backup's copy.
func StateIn(ctx context.Context, bq *warehouse.Client, ref schema.Ref) (manifest.State, error) {
	rows, err := warehouse.List[stateRow](ctx, bq, ref)
	var state manifest.State
	for _, row := range rows {
		var keys *int64
		if row.Keys.Valid {
			keys = &row.Keys.Int64
		}
		state = append(state, manifest.StateRow{
			Table:       row.Table,
			Watermark:   row.Watermark,
			UpdatedAt:   row.UpdatedAt,
			Ours:        row.OursAt.Valid && row.OursAt.Timestamp.Equal(row.UpdatedAt),
			Definition:  row.Definition.StringVal,
			Owner:       row.Owner.StringVal,
			Rows:        row.Rows.Int64,
			WrittenAt:   row.WrittenAt.Timestamp,
			Config:      row.Config.StringVal,
			Inputs:      row.Inputs,
			HasRows:     row.Rows.Valid,
			ReloadedAt:  row.ReloadedAt.Timestamp,
			Job:         row.Job.StringVal,
			Digests:     row.Digests,
			ViewDigests: row.ViewDigests,
			Keys:        keys,
			ViewVersion: row.ViewVersion.StringVal,
			Guard:       row.Guard,
		})
	}
	return state, err
}
