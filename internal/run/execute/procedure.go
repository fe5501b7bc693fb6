package execute

import (
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// procedure runs a hand-written refresh_<table> procedure.
func (e Executor) procedure(ctx context.Context, n manifest.Node) []outcome.Table {
	tables := e.entries(n.Name)
	t := &tables[0]
	if e.Target.Branch != "" {
		skip(t, "what a hand-written procedure writes cannot be seen, and a branch never writes to production")
		return tables
	}
	reloads := e.traits().Reloads
	result, err := e.call(ctx, tables, sqlgen.CallRefresh(e.Target, n.Name, reloads), mayRetry)
	var statements []warehouse.Statement
	if err == nil {
		statements, err = e.committed(ctx, result)
	}
	if err != nil {
		e.fail(tables, err, usersSQL)
		return tables
	}
	t.Status = outcome.Unchanged
	if countRows(t, statements) || reloads {
		t.Status = outcome.Refreshed
	}
	t.Watermark = e.watermark(ctx, n.Name)
	return tables
}

// committed lists what a script ran, as far as that can be seen. Only from the
// whole list can it tell, and return as an error, that writes were left uncommitted.
func (e Executor) committed(ctx context.Context, result warehouse.Result) ([]warehouse.Statement, error) {
	statements, err := result.Statements(ctx)
	if err != nil {
		e.Log.InfoContext(ctx, "row counts are not available", "job_id", result.JobID, "error", err.Error())
		return statements, nil
	}
	return statements, checkCommitted(statements)
}

// checkCommitted refuses a script that wrote in a transaction and left it open. Its job succeeds all the same.
func checkCommitted(statements []warehouse.Statement) error {
	last := slices.IndexFunc(statements, controlsTransaction)
	if last < 0 || statements[last].Type != "BEGIN_TRANSACTION" {
		return nil
	}
	if !slices.ContainsFunc(statements[:last], writesData) {
		return nil
	}
	return &outcome.Problem{
		Kind:    outcome.QueryFailed,
		Message: "It ended inside a transaction, whose writes are lost.",
		Fix:     "In the procedure that begins it, COMMIT or ROLLBACK before each RETURN, and at the end.",
	}
}

// countRows adds up what a script's statements did, apart from those on
// load_state and on temporary tables. It reports false only if it is sure that
// nothing was written.
func countRows(t *outcome.Table, statements []warehouse.Statement) (wrote bool) {
	if len(statements) == 0 {
		return true
	}
	var deleted, inserted int64
	for _, statement := range statements {
		switch {
		case statement.Type == "ROLLBACK_TRANSACTION":
			return true // the counts include rows that were never committed
		case !writesData(statement):
		case statement.Counted:
			// An updated row counts as one taken out and one put in.
			deleted += statement.Deleted + statement.Updated
			inserted += statement.Inserted + statement.Updated
		default:
			wrote = true
		}
	}
	if !wrote || deleted+inserted > 0 {
		t.RowsDeleted = &deleted
		t.RowsInserted = &inserted
	}
	return wrote || deleted+inserted > 0
}

func controlsTransaction(statement warehouse.Statement) bool {
	return strings.HasSuffix(statement.Type, "_TRANSACTION")
}

func writesData(statement warehouse.Statement) bool {
	if statement.Type == "SELECT" || controlsTransaction(statement) {
		return false
	}
	script, err := bqsql.ParseScript(statement.SQL)
	isData := func(name string) bool { return !strings.HasSuffix(name, "."+manifest.StateTable) }
	return err != nil || script.Opaque != "" || slices.ContainsFunc(script.Writes, isData)
}

// watermark reads what a procedure in the tutorial's style has recorded, if anything.
func (e Executor) watermark(ctx context.Context, table string) string {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	state, _ := discover.State(ctx, e.BQ, e.Target)
	for _, row := range state.Rows(table) {
		if row.Watermark.IsValid() {
			return row.Watermark.String()
		}
	}
	return ""
}
