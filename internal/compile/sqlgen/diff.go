package sqlgen

import (
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
)

// DiffSide is one version of a table.
type DiffSide struct {
	IsNew bool
	// SQL gives its rows. KeyFields identify a row, and ValueFields are all that are compared.
	SQL                    string
	KeyFields, ValueFields schema.Fields
}

// Key spells a row's key.
func (s DiffSide) Key() string { return rowText(s.KeyFields) }

// Values spells a row.
func (s DiffSide) Values() string { return rowText(s.ValueFields) }

// DiffSum is a numeric column of one side.
type DiffSum struct {
	IsNew bool
	Field schema.Field
}

// Value is what is added up. A sum of INT64 could overflow.
func (s DiffSum) Value() string {
	if s.Field.Type == schema.Int64 {
		return "CAST(" + bqsql.Name(s.Field.Name) + " AS NUMERIC)"
	}
	return bqsql.Name(s.Field.Name)
}

// IsNumeric reports whether a column can be added up.
func IsNumeric(f schema.Field) bool {
	return !f.Repeated && slices.Contains([]schema.Type{schema.Int64, schema.Float64, "NUMERIC", "BIGNUMERIC"}, f.Type)
}

// DiffRow is the result of DiffTable. Sums are decimals, in the order in which they were asked for.
type DiffRow struct {
	Before  int64    `bigquery:"rows_before" json:"rows_before"`
	After   int64    `bigquery:"rows_after" json:"rows_after"`
	Added   int64    `bigquery:"rows_added" json:"rows_added"`
	Removed int64    `bigquery:"rows_removed" json:"rows_removed"`
	Changed int64    `bigquery:"rows_changed" json:"rows_changed"`
	Sums    []string `bigquery:"sums" json:"-"`
}

// DiffTable compares the versions of a table, of which there may be only one.
func DiffTable(sides []DiffSide, sums []DiffSum) string {
	return render("diff_table", struct {
		Sides []DiffSide
		Sums  []DiffSum
	}{sides, sums})
}

// KeptRows selects the rows that only a master table has, as a definition with this key would hold them.
// storedAs has the names under which the table still stores renamed columns.
func KeptRows(table schema.Object, n manifest.Node, key []string, storedAs map[string]string) string {
	shared := cast(table.Fields, n.Fields(), storedAs)
	var values []string
	sourceKey := make([]string, len(key))
	for _, c := range n.Columns {
		value := "CAST(NULL AS " + TypeOf(c.Field) + ") AS " + bqsql.Name(c.Name)
		if at := slices.Index(shared.Names, c.Name); at >= 0 {
			value = shared.Values[at]
		}
		values = append(values, value)
		if at := slices.Index(key, c.Name); at >= 0 {
			sourceKey[at] = c.SQL + " AS " + bqsql.Name(c.Name)
		}
	}
	return render("diff_kept_rows", struct {
		Table                  schema.Ref
		Source                 manifest.Source
		Values, Key, SourceKey []string
	}{table.Ref, n.Source, values, key, sourceKey})
}
