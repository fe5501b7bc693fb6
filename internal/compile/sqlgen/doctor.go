package sqlgen

import (
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// TryRead is a query whose dry run shows whether a table's rows may be read.
func TryRead(ref schema.Ref) string { return fmt.Sprintf("SELECT 1 FROM %s LIMIT 0", quoteRef(ref)) }

// SelectAll is a query whose dry run gives the columns that a view has today.
func SelectAll(ref schema.Ref) string { return "SELECT * FROM " + quoteRef(ref) }

// TryDefinition is a script whose dry run compiles a view or a routine, or "" if there is nothing to compile. For a
// procedure it is partial if it stops at a CALL, DDL or dynamic SQL. It must never be run.
func TryDefinition(o schema.Object) (sql string, isPartial bool, err error) {
	switch o.Kind {
	case schema.ViewKind, schema.MaterializedKind:
		return TryRead(o.Ref), false, nil
	case schema.FunctionKind:
		return TryStatements(o.Arguments, []string{"SELECT (\n" + o.SQL + "\n)"}), false, nil
	case schema.TableFunctionKind:
		return TryStatements(o.Arguments, []string{o.SQL + "\n"}), false, nil
	}
	body, err := routine.Parse(o)
	if len(body.Statements) > 0 {
		sql = TryStatements(o.Arguments, slices.Concat(body.Declarations, body.Statements))
	}
	return sql, body.Partial, err
}

// TryStatements is a script whose dry run compiles statements taken from a
// procedure. It must never be run.
func TryStatements(arguments []schema.Argument, statements []string) string {
	return render("try_statements", struct {
		Arguments  []schema.Argument
		Statements []string
	}{arguments, statements})
}

// SelectPartition is Select for one partition, whose value is SQL.
func SelectPartition(s compile.Source, t compile.Table, value string) string {
	return "SELECT * FROM " + subquery(Select(s, t), 0) + " AS bqflat_row\n" +
		"WHERE " + bqsql.Name(s.Partition.Name) + " IN UNNEST([" + value + "])"
}

// ProfileRow is the one row of Profile.
type ProfileRow struct {
	Rows int64 `bigquery:"row_count"`
	// Repeated counts the rows that share what should be unique with another.
	Repeated   int64 `bigquery:"repeated_rows"`
	Partitions int64 `bigquery:"partitions"`
	// Largest and Smallest hold one partition, or none. Smallest is never NULL.
	Largest  []PartitionSize `bigquery:"largest"`
	Smallest []PartitionSize `bigquery:"smallest"`
}

// PartitionSize is a partition, as text, and its rows.
type PartitionSize struct {
	Partition string `bigquery:"part"`
	Rows      int64  `bigquery:"row_count"`
}

// Unique spells the columns that no two rows of a source may share. A cursor
// source keeps versions of a key, and UltraCart's views may show one key under
// several values of an integer partition.
func Unique(s compile.Source) []string {
	row := sourceOf(s).Row()
	columns := row.Key()
	switch {
	case !s.Detect.ReadsLog:
		return append(columns, bqsql.Name(s.Cursor.Name))
	case s.Partition.Type == schema.Int64 && !slices.Contains(columns, row.column(s.Partition)):
		return append(columns, row.column(s.Partition))
	}
	return columns
}

// Profile counts a source's rows by key and by partition, and reads only those columns.
func Profile(s compile.Source) string {
	return render("profile", struct {
		source
		Unique []string
	}{sourceOf(s), Unique(s)})
}

// CountDays counts the partitions of a table that is partitioned by day, from the SELECT that gives its rows.
func CountDays(t compile.Table, sql string) string {
	return render("count_days", struct{ Column, SQL string }{t.Partitioning.Column, sql})
}

// ResetWatermark is the statement, for a person to run, that moves a table's watermark to the present.
func ResetWatermark(target config.Target, table string) string {
	return fmt.Sprintf("UPDATE %s SET watermark = CURRENT_DATETIME('UTC') WHERE table_name = %s;",
		quoteRef(target.Ref(manifest.StateTable)), bqsql.Value(table))
}
