package discover

import (
	"context"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// stateRow is a row of the state table, with or without bqflat's columns.
type stateRow struct {
	Table      string                 `bigquery:"table_name"`
	Watermark  civil.DateTime         `bigquery:"watermark"`
	UpdatedAt  time.Time              `bigquery:"updated_at"`
	OursAt     bigquery.NullTimestamp `bigquery:"bqflat_updated_at"`
	Definition bigquery.NullString    `bigquery:"bqflat_definition"`
	Owner      bigquery.NullString    `bigquery:"bqflat_source"`
	Rows       bigquery.NullInt64     `bigquery:"bqflat_rows"`
	WrittenAt  bigquery.NullTimestamp `bigquery:"bqflat_written_at"`
	Config     bigquery.NullString    `bigquery:"bqflat_config"`
	Inputs     []manifest.Input       `bigquery:"bqflat_inputs"`
}

// State reads a dataset's state table. It runs no job, and bills nothing.
func State(ctx context.Context, bq *warehouse.Client, target config.Target) (manifest.State, error) {
	rows, err := warehouse.List[stateRow](ctx, bq, target.Ref(manifest.StateTable))
	var state manifest.State
	for _, row := range rows {
		state = append(state, manifest.StateRow{
			Table:      row.Table,
			Watermark:  row.Watermark,
			UpdatedAt:  row.UpdatedAt,
			Ours:       row.OursAt.Valid && row.OursAt.Timestamp.Equal(row.UpdatedAt),
			Definition: row.Definition.StringVal,
			Owner:      row.Owner.StringVal,
			Rows:       row.Rows.Int64,
			WrittenAt:  row.WrittenAt.Timestamp,
			Config:     row.Config.StringVal,
			Inputs:     row.Inputs,
		})
	}
	return state, err
}
