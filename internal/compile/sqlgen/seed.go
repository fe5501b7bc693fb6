package sqlgen

import (
	"encoding/json"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config/csvfile"
)

// seedBatchBytes leaves room in a statement for the longest row, and for 2,000 columns.
const seedBatchBytes = 300_000

func rowJSON(row csvfile.Row) string {
	text, _ := json.Marshal(row) // texts cannot fail
	return string(text)
}

// SelectSeed gives rows without reading a table. BigQuery takes it only if they are few.
func SelectSeed(fields schema.Fields, rows []csvfile.Row) string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = rowJSON(row)
	}
	return render("select_seed", struct {
		Fields schema.Fields
		JSON   string
	}{fields, "[" + strings.Join(texts, ",") + "]"})
}

// InsertSeed adds rows to a table, in as many statements as they need.
func InsertSeed(into schema.Ref, fields schema.Fields, rows []csvfile.Row) (statements []string) {
	first, size := 0, 0
	for i, row := range rows {
		if size += len(bqsql.Value(rowJSON(row))); size > seedBatchBytes || i == len(rows)-1 {
			statements = append(statements, "INSERT INTO "+quoteRef(into)+" ("+joinNames(fields.Names())+")\n"+
				SelectSeed(fields, rows[first:i+1])+";")
			first, size = i+1, 0
		}
	}
	return statements
}
