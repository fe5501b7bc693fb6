package sqlgen

import (
	"fmt"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// RenameColumn renames a column, and keeps its values.
func RenameColumn(table schema.Ref, from, to string) string {
	return fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s;", quoteRef(table), bqsql.Name(from), bqsql.Name(to))
}

// CreateAlias makes a view under the old name of a table or view. Its query is SelectAll.
func CreateAlias(alias, of schema.Ref) string {
	description := "The old name of " + of.Name + ". bqflat apply --drop-tables removes it."
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s OPTIONS (description = %s) AS %s;",
		quoteRef(alias), bqsql.Value(description), SelectAll(of))
}

// MoveState gives a table's state row to its new name. With an owner, the old name gets a new row of that owner.
func MoveState(state schema.Ref, from, to, owner string) string {
	return render("move_state", struct {
		State           schema.Ref
		From, To, Owner string
	}{state, from, to, owner})
}

// ExpireTable has BigQuery drop a table after some time.
func ExpireTable(table schema.Ref, after time.Duration) string {
	const statement = "ALTER TABLE %s SET OPTIONS " +
		"(expiration_timestamp = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL %.0f HOUR));"
	return fmt.Sprintf(statement, quoteRef(table), after.Hours())
}
