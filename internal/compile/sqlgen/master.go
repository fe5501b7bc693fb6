package sqlgen

import (
	"fmt"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
)

// castColumns is the columns that two tables share: their Names, and the Values that give each its new type.
type castColumns struct{ Names, Values []string }

// cast reads have from bqflat_row. storedAs has the names under which the table still stores renamed columns.
func cast(have, want schema.Fields, storedAs map[string]string) castColumns {
	var columns castColumns
	for _, to := range want {
		from, found := have.Find(to.Name)
		if !found {
			continue
		}
		if stored, isRenamed := storedAs[from.Name]; isRenamed {
			from.Name = stored
		}
		value := "bqflat_row." + bqsql.Name(from.Name)
		if TypeOf(from) != TypeOf(to) {
			value = "CAST(" + value + " AS " + TypeOf(to) + ")"
		}
		columns.Names = append(columns.Names, to.Name)
		columns.Values = append(columns.Values, value+" AS "+bqsql.Name(to.Name))
	}
	return columns
}

// KeepRows returns two statements that copy a master table's rows into its staging table. The first comes before
// the load, and copies the rows that the source no longer has. The second comes after, and adds what a run has given
// the table since. have is the columns that the table has now.
func KeepRows(s compile.Source, t compile.Table, have schema.Fields, storedAs map[string]string) (early, late string) {
	kept := struct {
		castColumns
		table
		Select string
	}{castColumns: cast(have, t.Fields(), storedAs), table: tableOf(s, t)}
	early = render("keep_rows", kept)
	kept.Select = Select(s, t)
	return early, render("keep_rows", kept)
}

// KeptRowCount is the result of CountKeptRows.
type KeptRowCount struct {
	Rows int64 `bigquery:"row_count"`
}

// CountKeptRows counts the rows of a master table whose keys its source no longer has.
func CountKeptRows(table, view schema.Ref, key []string) string {
	return "SELECT COUNT(*) AS row_count FROM " + quoteRef(table) + " AS bqflat_flat WHERE " + isKept(view, key) + ";"
}

// isKept is true of a row whose key a view lacks. It does not compile if the view has the key under other names.
func isKept(view schema.Ref, key []string) string {
	return fmt.Sprintf("%s NOT IN (SELECT TO_JSON_STRING(STRUCT(bqflat_view.%s)) FROM %s AS bqflat_view)",
		keyText(key), strings.Join(quoteAll(key), ", bqflat_view."), quoteRef(view))
}

// masterRows is a master table as its digests see it.
type masterRows struct {
	dataset
	Ref          schema.Ref
	Key, Columns []string
	// IsKept is true of a row whose key the source no longer has.
	IsKept string
}

func (m masterRows) KeyText() string { return keyText(m.Key) }
func (m masterRows) Version() string { return config.Hash(m.Columns...)[:8] }

func keyText(columns []string) string { return "TO_JSON_STRING(STRUCT(" + joinNames(columns) + "))" }

// Master describes the table that the rows are written to.
func (t table) Master() masterRows {
	s := t.Source
	return masterRows{s.dataset, t.Into(), s.Key.Names(), t.Fields().Names(), "NOT " + s.InSource()}
}

// FindMasterEdit asks what a master table's procedure asks before it writes: whether someone has added rows, or
// changed those whose keys the view lacks. Without a view, every row counts. Its one column is `edited`.
func FindMasterEdit(table, view schema.Ref, key, columns []string) string {
	rows := masterRows{datasetOf(table), table, key, columns, "TRUE"}
	if view.Name != "" {
		rows.IsKept = isKept(view, key)
	}
	return render("master_edited", rows)
}
