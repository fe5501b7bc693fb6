package sqlgen

import (
	"fmt"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// A conversion returns the SQL for a value of a plain type, or the value itself if it needs none.
type conversion func(value string, kind schema.Type) string

// travelsAsText reports a type that Parquet lacks, or that a load would not give back.
func travelsAsText(kind schema.Type) bool {
	return kind == "BIGNUMERIC" || kind == "INTERVAL" || strings.HasPrefix(string(kind), "RANGE<")
}

func toParquet(value string, kind schema.Type) string {
	switch {
	case kind == "JSON":
		return fmt.Sprintf("IF(%s IS NULL, NULL, TO_JSON_STRING(%[1]s))", value)
	case kind == "GEOGRAPHY":
		return fmt.Sprintf("ST_ASTEXT(%s)", value)
	case travelsAsText(kind):
		return fmt.Sprintf("CAST(%s AS STRING)", value)
	}
	return value
}

func fromParquet(value string, kind schema.Type) string {
	switch {
	case kind == schema.Datetime: // a load reads it as a TIMESTAMP
		return fmt.Sprintf("DATETIME(%s, 'UTC')", value)
	case kind == "JSON":
		return fmt.Sprintf("PARSE_JSON(%s)", value)
	case kind == "GEOGRAPHY":
		return fmt.Sprintf("ST_GEOGFROMTEXT(%s, oriented => TRUE)", value)
	case travelsAsText(kind):
		return fmt.Sprintf("CAST(%s AS %s)", value, kind)
	}
	return value
}

// fields converts each field of a row or struct, and names it again. changed is false if none needed it.
func (c conversion) fields(row string, fields schema.Fields, depth int) (items []string, changed bool) {
	for _, f := range fields {
		name := bqsql.Name(f.Name)
		value := row + "." + name
		converted := c.value(value, f, depth)
		changed = changed || converted != value
		items = append(items, converted+" AS "+name)
	}
	return items, changed
}

// value converts a field, at any depth of arrays and structs.
func (c conversion) value(value string, f schema.Field, depth int) string {
	switch {
	case f.Repeated:
		f.Repeated = false
		element := fmt.Sprintf("bqflat_element%d", depth)
		if converted := c.value(element, f, depth+1); converted != element {
			return fmt.Sprintf("ARRAY(SELECT %s FROM UNNEST(%s) AS %s WITH OFFSET AS %[3]s_at ORDER BY %[3]s_at)",
				converted, value, element)
		}
	case f.Type == schema.Struct:
		if members, changed := c.fields(value, f.Fields, depth); changed {
			return fmt.Sprintf("IF(%s IS NULL, NULL, STRUCT(%s))", value, strings.Join(members, ", "))
		}
	default:
		return c(value, f.Type)
	}
	return value
}

func (c conversion) columns(fields schema.Fields) []string {
	columns, _ := c.fields("bqflat_row", fields, 0)
	return columns
}

// ExportTable writes a table to Parquet files.
func ExportTable(ref schema.Ref, fields schema.Fields, uri string) string {
	return render("export_table", struct {
		Ref     schema.Ref
		Columns []string
		URI     string
	}{ref, conversion(toParquet).columns(fields), uri})
}

// IndexRow is what ExportIndex writes.
type IndexRow struct {
	Summary string `bigquery:"summary"`
}

// ExportIndex writes the file that says that an export is complete.
func ExportIndex(summary, uri string) string {
	return render("export_index", struct{ Summary, URI string }{summary, uri})
}

// ReadFiles is a script that returns the rows of Parquet files, and needs no dataset.
func ReadFiles(uri string) string { return render("read_files", uri) }

// LoadFiles makes a table of Parquet files, with the types that they have.
func LoadFiles(ref schema.Ref, uri string, expires time.Time) string {
	return render("load_files", struct {
		Ref          schema.Ref
		URI, Expires string
	}{ref, uri, timestamp(expires)})
}

// MoveLoadedRows gives the rows that LoadFiles made their own types again, in a table that has the fields.
func MoveLoadedRows(from, to schema.Ref, fields schema.Fields) string {
	return render("move_loaded_rows", struct {
		From, To       schema.Ref
		Names, Columns []string
	}{from, to, fields.Names(), conversion(fromParquet).columns(fields)})
}
