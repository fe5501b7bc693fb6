package discover

import (
	"cmp"
	"context"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Source describes a table or view that rows are read from. BigQuery keeps a
// view's schema as it was when the view was made, so a dry run gives today's.
func Source(ctx context.Context, bq *warehouse.Client, ref schema.Ref) (schema.Table, error) {
	table, err := bq.Table(ctx, ref)
	if err != nil || !table.IsView() {
		return table, err
	}
	// It may fail for a column that is not needed. If it matters, a table's own dry run says so.
	live, err := bq.DryRun(ctx, sqlgen.SelectAll(ref))
	if err == nil {
		table.Fields = described(live.Fields, table.Fields)
	}
	return table, ctx.Err()
}

// described gives fields the descriptions that a dry run leaves out.
func described(fields, stored schema.Fields) schema.Fields {
	for i, f := range fields {
		same, _ := stored.Find(f.Name)
		fields[i].Description = cmp.Or(f.Description, same.Description)
		fields[i].Fields = described(f.Fields, same.Fields)
	}
	return fields
}
