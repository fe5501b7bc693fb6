package sqlgen

import (
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/manifest"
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
		Table, Staging, State, View schema.Ref
		Key, SourceKey              []string
		Select                      string
	}{
		castColumns: cast(have, t.Fields(), storedAs),
		Table:       t.Ref, Staging: manifest.Staging(t.Ref), State: t.Ref.Sibling(manifest.StateTable),
		View: s.View, Key: s.Key.Names(),
	}
	for _, f := range s.Key {
		path := strings.Join(quoteAll(s.Path(f)), ".")
		kept.SourceKey = append(kept.SourceKey, "bqflat_view."+path+" AS "+bqsql.Name(f.Name))
	}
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
	return render("count_kept_rows", struct {
		Table, View schema.Ref
		Key         []string
	}{table, view, key})
}

// CompareWithPast is a script whose one row says whether a table's rows differ from those that it had at a moment.
// With a key, it leaves out the rows whose keys the view has.
func CompareWithPast(table schema.Object, asOf time.Time, view schema.Ref, key []string) string {
	return render("compare_with_past", struct {
		Table, View  schema.Ref
		Columns, Key []string
		AsOf         string
	}{table.Ref, view, table.Fields.Names(), key, timestamp(asOf)})
}
