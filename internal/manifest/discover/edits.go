package discover

import (
	"context"
	"errors"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// IsEdited reports whether someone has added or changed rows that only a master table has, since its last refresh.
// No source can show that, so the table is compared with its own past. That is billed, and is done only if the table
// was modified after that refresh. For fewer rows, see master.Table.IsShort.
func IsEdited(
	ctx context.Context, bq *warehouse.Client, target config.Target, name string,
) (isEdited bool, billed int64, err error) {
	state, err := State(ctx, bq, target)
	rows := state.Rows(name)
	if err != nil || len(rows) != 1 || !rows[0].Ours || !rows[0].HasRows {
		return false, 0, unlessRefused(err)
	}
	row := rows[0]
	table, err := bq.Table(ctx, target.Ref(name))
	if err != nil || table.Rows < row.Rows {
		return false, 0, unlessRefused(err)
	}
	isEdited = table.Rows > row.Rows // all that is known without the table's past
	writers := NewWriters(bq)
	switch writers.Last(ctx, table, row) {
	case OwnJob:
		return false, 0, nil
	case UnknownWriter:
		err = writers.jobs[row.Job].err // a passing fault must not let an edit through
	case OtherWriter:
		var differs bool
		if differs, billed, err = differsFromPast(ctx, bq, target, table, writers.jobs[row.Job].end); err == nil {
			isEdited = differs
		}
	}
	if err = unlessRefused(err); err != nil || !isEdited {
		return false, billed, err
	}
	// Another run may have written the table meanwhile.
	state, err = State(ctx, bq, target)
	rows = state.Rows(name)
	return len(rows) == 1 && rows[0].UpdatedAt.Equal(row.UpdatedAt), billed, err
}

// differsFromPast compares the rows that only a master table has with those that it had at a moment.
func differsFromPast(
	ctx context.Context, bq *warehouse.Client, target config.Target, table schema.Object, asOf time.Time,
) (differs bool, billed int64, err error) {
	// The last refresh of a quiet table can be further back than time travel goes.
	if dayBefore := table.Modified.Add(-24 * time.Hour); dayBefore.After(asOf) {
		asOf = dayBefore
	}
	stored, _ := Stored(ctx, bq, target)
	node, _ := stored.Nodes.Find(table.Ref.Name)
	// All rows count if there is no node, or the source has its key nested under other names.
	for _, key := range [][]string{master.Table{Node: node}.Key(), nil} {
		sql := sqlgen.CompareWithPast(table, asOf, node.Source.View, key)
		job := warehouse.Job{SQL: sql, Table: table.Ref.Name, Mode: "verify"}
		rows, result, queryErr := warehouse.Query[struct{ Differs bool }](ctx, bq, job)
		if billed, err = billed+result.BytesBilled, queryErr; err == nil {
			return rows[0].Differs, billed, nil
		}
	}
	return false, billed, err
}

// unlessRefused drops an error that no later try would cure: the account may not see the job, or the table's past is
// out of reach or had other columns. Nothing is then known of an edit.
func unlessRefused(err error) error {
	if failure, ok := errors.AsType[*warehouse.Error](err); ok {
		switch failure.Reason {
		case "accessDenied", "notFound", "invalid", "invalidQuery":
			return nil
		}
	}
	return err
}
