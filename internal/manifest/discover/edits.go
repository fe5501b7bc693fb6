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
	isEdited = table.Rows > row.Rows
	asOf, err := lastKnownGood(ctx, bq, table, row.Job)
	if !asOf.IsZero() {
		stored, _ := Stored(ctx, bq, target) // without its node, all the table's rows count
		node, _ := stored.Nodes.Find(name)
		// A key that is nested in the source cannot be looked up by its column's name, and then all count too.
		for _, key := range [][]string{master.Table{Node: node}.Key(), nil} {
			job := warehouse.Job{SQL: sqlgen.CompareWithPast(table, asOf, node.Source.View, key), Table: name, Mode: "verify"}
			compared, result, queryErr := warehouse.Query[struct{ Differs bool }](ctx, bq, job)
			if billed, err = billed+result.BytesBilled, queryErr; err == nil {
				isEdited = compared[0].Differs
				break
			}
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

// lastKnownGood is a moment at which a table was as a job had left it, or zero if it has not been modified since.
func lastKnownGood(ctx context.Context, bq *warehouse.Client, table schema.Object, job string) (time.Time, error) {
	if job == "" {
		return time.Time{}, nil
	}
	end, err := bq.JobEnd(ctx, job)
	if err != nil || end.IsZero() || !table.Modified.After(end) {
		return time.Time{}, err
	}
	// The last refresh of a quiet table can be further back than time travel goes.
	if dayBefore := table.Modified.Add(-24 * time.Hour); dayBefore.After(end) {
		return dayBefore, nil
	}
	return end, nil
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
