package sqlgen

import (
	"encoding/json"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config/csvfile"
	"github.com/bqflat/bqflat/internal/manifest"
)

// seedBatchBytes leaves room in a statement for the longest row, and for 2,000 columns.
const seedBatchBytes = 300_000

type seedRows struct {
	Ref    schema.Ref
	Fields schema.Fields
	// JSON is an array of rows, each an array of texts.
	JSON string
}

func rowJSON(row csvfile.Row) string {
	text, _ := json.Marshal(row) // texts cannot fail
	return string(text)
}

// SelectSeed gives all of a seed's rows without reading a table. BigQuery takes it only if the seed is small.
func SelectSeed(s compile.Seed) string {
	rows := make([]string, len(s.Rows))
	for i, row := range s.Rows {
		rows[i] = rowJSON(row)
	}
	return render("select_seed", seedRows{Fields: s.Table.Fields(), JSON: "[" + strings.Join(rows, ",") + "]"})
}

// InsertSeed adds a seed's rows to a table, in as many statements as they need.
func InsertSeed(s compile.Seed, into schema.Ref) (statements []string) {
	var batch []string
	size := 0
	for i, row := range s.Rows {
		batch = append(batch, rowJSON(row))
		size += len(bqsql.Value(batch[len(batch)-1]))
		if size > seedBatchBytes || i == len(s.Rows)-1 {
			rows := seedRows{Ref: into, Fields: s.Table.Fields(), JSON: "[" + strings.Join(batch, ",") + "]"}
			statements = append(statements, render("insert_seed", rows))
			batch, size = nil, 0
		}
	}
	return statements
}

// RecordSeed writes the state row of a table that has been given a seed's rows.
func RecordSeed(s compile.Seed, table schema.Ref) string {
	return render("record_seed", struct {
		compile.Seed
		Ref, State schema.Ref
		Owner      string
		Loaded     seedRows
	}{s, table, table.Sibling(manifest.StateTable), manifest.SeedOwner, seedRows{Ref: table, Fields: s.Table.Fields()}})
}

// ConfirmSeed compares a seed's table with the digest of what apply loaded, and voids its state row if they differ.
func ConfirmSeed(table schema.Ref, n manifest.Node) string {
	return render("confirm_seed", struct {
		State      schema.Ref
		Rows       seedRows
		Definition string
	}{table.Sibling(manifest.StateTable), seedRows{Ref: table, Fields: n.Fields()}, n.Definition})
}
