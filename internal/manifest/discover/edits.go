package discover

import (
	"context"
	"errors"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// IsEdited reports whether someone has added or changed rows that only a master table has, since its last refresh.
// No source can show that, so the table is compared with the digests that the refresh stored. That is billed, and is
// not done if the refresh was the last to modify the table. For fewer rows, see master.Table.IsShort.
func IsEdited(
	ctx context.Context, bq *warehouse.Client, target config.Target, name string,
) (isEdited bool, billed int64, err error) {
	table, err := bq.Table(ctx, target.Ref(name)) // first, so that a run's new rows are on record
	if err != nil {
		return false, 0, unlessRefused(err)
	}
	state, err := State(ctx, bq, target)
	rows := state.Rows(name)
	if err != nil || len(rows) != 1 || !rows[0].Ours || !rows[0].HasRows {
		return false, 0, unlessRefused(err)
	}
	row := rows[0]
	if table.Rows < row.Rows || NewWriters(bq).Last(ctx, table, row) == OwnJob {
		return false, 0, nil
	}
	stored, _ := Stored(ctx, bq, target)
	node, _ := stored.Nodes.Find(name)
	if node.Key == nil || len(row.ViewDigests) == 0 { // an earlier release's procedure stores no digests
		return table.Rows > row.Rows, 0, nil
	}
	// All rows count if the source has gone, or has its key nested under other names.
	for _, view := range []schema.Ref{node.Source.View, {}} {
		sql := sqlgen.FindMasterEdit(table.Ref, view, master.Table{Node: node}.Key(), node.Fields().Names())
		job := warehouse.Job{SQL: sql, Table: name, Mode: "verify"}
		found, result, queryErr := warehouse.Query[struct{ Edited bool }](ctx, bq, job)
		if billed, err = billed+result.BytesBilled, queryErr; err == nil {
			return found[0].Edited, billed, nil
		}
	}
	return false, billed, unlessRefused(err)
}

// unlessRefused drops an error that no later try would cure: the account may not read the table, or the table has
// lost a column. Nothing is then known of an edit.
func unlessRefused(err error) error {
	if failure, ok := errors.AsType[*warehouse.Error](err); ok {
		switch failure.Reason {
		case "accessDenied", "notFound", "invalid", "invalidQuery":
			return nil
		}
	}
	return err
}
