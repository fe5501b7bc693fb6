package sqlgen

import (
	"fmt"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// DropObject removes a table, view or routine.
func DropObject(o schema.Object) string {
	return fmt.Sprintf("DROP %s IF EXISTS %s;", strings.ToUpper(string(o.Kind)), quoteRef(o.Ref))
}

// DropDataset removes the dataset that ref is in, with all that it holds.
func DropDataset(ref schema.Ref) string {
	return fmt.Sprintf("DROP SCHEMA IF EXISTS %s CASCADE;", bqsql.Name(ref.Project+"."+ref.Dataset))
}

// CopyTable makes to of another table's columns and rows. It gets its own description, labels and expiries.
func CopyTable(from schema.Ref, to schema.Object, replace bool) string {
	return render("copy_table", struct {
		From    schema.Ref
		To      schema.Object
		Replace bool
		Expires string
	}{from, to, replace, expiry(to.Expires)})
}

// RefillTable gives a table the rows of another, in its own types, and leaves its access rules alone. With a key,
// the rows stay whose keys the other table lacks. storedAs has the other table's own names of renamed columns.
func RefillTable(from, to schema.Object, key []string, storedAs map[string]string) string {
	return render("refill_table", struct {
		castColumns
		From, To schema.Ref
		Key      []string
	}{cast(from.Fields, to.Fields, storedAs), from.Ref, to.Ref, key})
}

// RewindState gives a table the state row that a backup has under the name savedAs, if any, in some of its columns.
func RewindState(table, savedAs string, state, saved schema.Ref, columns []string) string {
	return render("rewind_state", struct {
		Table, SavedAs string
		State, Saved   schema.Ref
		Columns        []string
	}{table, savedAs, state, saved, columns})
}

// OweLoads makes the state rows of some tables stop counting as loaded, and keeps the rest of those rows.
func OweLoads(state schema.Ref, tables []string) string {
	return fmt.Sprintf("UPDATE %s SET bqflat_updated_at = NULL WHERE table_name IN UNNEST(%s);",
		quoteRef(state), bqsql.Value(tables))
}

// RecordRows sets how many rows a table's state row expects it to have.
func RecordRows(state schema.Ref, table string, rows int64) string {
	return fmt.Sprintf("UPDATE %s SET bqflat_rows = %d WHERE table_name = %s;", quoteRef(state), rows, bqsql.Value(table))
}
