package discover

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Source describes a table or view that rows are read from. BigQuery keeps a
// view's schema as it was when the view was made, so a dry run gives today's.
func Source(ctx context.Context, bq *warehouse.Client, ref schema.Ref) (schema.Object, error) {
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

// maxViewParts is how many of the objects under a source's view ViewVersion looks at.
const maxViewParts = 20

// ViewVersion is a hash of the SQL of a source's view, and of the views and functions under it that this account can
// see. It is "" for a table, and runs no job.
func ViewVersion(ctx context.Context, bq *warehouse.Client, source manifest.Source) (string, error) {
	var texts []string
	refs := []schema.Ref{source.View}
	for i := 0; i < min(len(refs), maxViewParts); i++ {
		view, err := bq.Object(ctx, refs[i])
		if failure, _ := errors.AsType[*warehouse.Error](err); err != nil && (failure == nil || failure.IsTransient()) {
			return "", err
		}
		if view.SQL == "" { // if it is missing or denied and that matters, the load says so
			continue
		}
		texts = append(texts, view.SQL)
		for _, ref := range bqsql.Scan(view.SQL, refs[i].Project).Reads {
			if ref != source.Log && !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	if texts == nil {
		return "", nil
	}
	return config.Hash(texts...), nil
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
