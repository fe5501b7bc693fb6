package sqlgen

import (
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func timestamp(t time.Time) string {
	return "TIMESTAMP " + bqsql.Value(t.UTC().Format("2006-01-02 15:04:05.999999")+"+00")
}

// NowRow is the result of Now.
type NowRow struct {
	Now time.Time `bigquery:"now"`
}

// Now reads BigQuery's own clock.
func Now() string { return render("now", struct{}{}) }

// CloneTable copies a table as it was at a moment, without reading it.
func CloneTable(from, to schema.Ref, options schema.Object, asOf, expires time.Time) string {
	return render("clone table", struct {
		From, To      schema.Ref
		Options       schema.Object
		AsOf, Expires string
	}{from, to, options, timestamp(asOf), timestamp(expires)})
}

// ManifestRow is an object of a backup. Long texts go on in further pieces.
type ManifestRow struct {
	Name       string `bigquery:"name"`
	Kind       string `bigquery:"kind"`
	Piece      int64  `bigquery:"piece"`
	Rows       int64  `bigquery:"row_count"`
	SQL        string `bigquery:"sql"`
	Definition string `bigquery:"definition"`
}

// ManifestFields are the columns of ManifestRow.
var ManifestFields = schema.Fields{
	{Name: "name", Type: schema.String},
	{Name: "kind", Type: schema.String},
	{Name: "piece", Type: schema.Int64, Description: "Counts from 0. Long texts go on in the next piece"},
	{Name: "row_count", Type: schema.Int64},
	{Name: "sql", Type: schema.String, Description: "A view's query or a routine's body"},
	{Name: "definition", Type: schema.String, Description: "The rest of the object, as JSON of BigQuery's API"},
}

// CreateManifest makes the empty table that lists a backup's objects.
func CreateManifest(ref schema.Ref, description string, expires time.Time) string {
	return render("create manifest", struct {
		Ref                  schema.Ref
		Fields               schema.Fields
		Description, Expires string
	}{ref, ManifestFields, description, timestamp(expires)})
}

// FillManifest returns as many statements as the limit on a query's length calls for.
func FillManifest(ref schema.Ref, rows []ManifestRow) []string {
	const longest = 800_000
	var batches [][]string
	length := longest
	for _, row := range rows {
		values := render("manifest row", row)
		if length+len(values) > longest {
			batches = append(batches, nil)
			length = 0
		}
		length += len(values)
		batches[len(batches)-1] = append(batches[len(batches)-1], values)
	}
	var statements []string
	for _, batch := range batches {
		statements = append(statements, render("fill manifest", struct {
			Ref           schema.Ref
			Columns, Rows []string
		}{ref, ManifestFields.Names(), batch}))
	}
	return statements
}

// DropObject removes an object of a kind such as "table function".
func DropObject(kind string, ref schema.Ref) string {
	return render("drop object", struct {
		Kind string
		Ref  schema.Ref
	}{strings.ToUpper(kind), ref})
}

// Rewind gives a table the state row that a backup has for it, if any.
type Rewind struct {
	Table        string
	State, Saved schema.Ref
	// Columns are those to take from Saved. There are none if the backup has no state.
	Columns []string
}

// SQL is the rewind alone.
func (r Rewind) SQL() string { return render("rewind state", r) }

// RestoreTable is a script that copies a table out of a backup. It is safe to repeat.
type RestoreTable struct {
	From, To schema.Ref
	Options  schema.Object
	Replace  bool
	// Drop and Then are statements to run before and after the copy, or "".
	Drop, Then string
	// Rewind is nil for a table that has no state.
	Rewind *Rewind
}

// SQL is the script.
func (r RestoreTable) SQL() string { return render("restore table", r) }

// TrustOnly makes every row of a state table stop counting, but for those of the names.
func TrustOnly(state schema.Ref, names []string) string {
	return render("trust only", withNames{state, names})
}
