package sqlgen

import (
	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// StoreManifest returns the statements that replace a dataset's manifest, each to be sent alone. A manifest too
// large for one statement is gathered in a staging table, so that readers see the old one or the new one whole.
func StoreManifest(dataset schema.Ref, m manifest.Manifest) []string {
	var batches [][]manifest.Part
	size := MaxSQLBytes
	for _, part := range m.Parts() {
		length := len(bqsql.Value(part.Text))
		if size += length; size > MaxSQLBytes-10_000 {
			batches, size = append(batches, nil), length
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], part)
	}
	table := dataset.Sibling(manifest.Table)
	var statements []string
	for i, parts := range batches {
		statement := struct {
			Table, Earlier schema.Ref
			Parts          []manifest.Part
			IsLast         bool
		}{Table: manifest.Staging(table), Parts: parts, IsLast: i == len(batches)-1}
		if i > 0 {
			statement.Earlier = statement.Table
		}
		if statement.IsLast {
			statement.Table = table
		}
		statements = append(statements, render("store_manifest", statement))
	}
	return statements
}

// ReadWhole is a query that works out every value of a view, or of a function over this century, and returns one row.
func ReadWhole(ref schema.Ref, kind config.Kind) string {
	return render("read_whole", struct {
		Ref        schema.Ref
		IsFunction bool
	}{ref, kind == config.FunctionModel})
}
