package sqlgen

import (
	"fmt"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func timestamp(t time.Time) string {
	return "TIMESTAMP " + bqsql.Value(t.UTC().Format("2006-01-02 15:04:05.999999")+"+00")
}

// CloneTable copies a table without reading it: as it was at a moment, or as it is if asOf is zero.
func CloneTable(from schema.Object, to schema.Ref, asOf, expires time.Time) string {
	clone := struct {
		From          schema.Object
		To            schema.Ref
		AsOf, Expires string
	}{From: from, To: to, Expires: timestamp(expires)}
	if !asOf.IsZero() {
		clone.AsOf = timestamp(asOf)
	}
	return render("clone_table", clone)
}

// SetExpiry gives a table an expiry, or takes it away if expires is zero.
func SetExpiry(table schema.Ref, expires time.Time) string {
	return fmt.Sprintf("ALTER TABLE %s SET OPTIONS (expiration_timestamp = %s);", quoteRef(table), expiry(expires))
}

func expiry(t time.Time) string {
	if t.IsZero() {
		return "NULL"
	}
	return timestamp(t)
}

// ReadHistory is a query that only those may run who may use time travel on a table.
func ReadHistory(table schema.Ref) string {
	return fmt.Sprintf("SELECT 1 FROM %s FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP()", quoteRef(table))
}

// ManifestRow is an object of a backup. In those of release 9362d6c, long texts go on in further pieces.
type ManifestRow struct {
	Name       string `bigquery:"name" json:"name"`
	Kind       string `bigquery:"kind" json:"kind"`
	Piece      int64  `bigquery:"piece" json:"piece"`
	Rows       int64  `bigquery:"row_count" json:"row_count"`
	SQL        string `bigquery:"sql" json:"sql"`
	Definition string `bigquery:"definition" json:"definition"`
}

// ManifestFields are the columns of ManifestRow.
var ManifestFields = schema.Fields{
	{Name: "name", Type: schema.String},
	{Name: "kind", Type: schema.String},
	{Name: "piece", Type: schema.Int64, Description: "Counts from 0, where an object has several rows"},
	{Name: "row_count", Type: schema.Int64},
	{Name: "sql", Type: schema.String, Description: "A view's query or a routine's body"},
	{Name: "definition", Type: schema.String, Description: "The rest of the object, as JSON of BigQuery's API"},
}

// CreateManifest makes the empty table that lists a backup's objects.
func CreateManifest(ref schema.Ref, description string, expires time.Time) string {
	return render("create_backup", struct {
		Ref                  schema.Ref
		Fields               schema.Fields
		Description, Expires string
	}{ref, ManifestFields, description, timestamp(expires)})
}
