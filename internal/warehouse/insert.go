package warehouse

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Insert adds one row to a table by a job, which reads nothing. Unlike Append,
// it sees at once a table or a column that has just been made.
func Insert[T any](ctx context.Context, c *Client, ref schema.Ref, row T) error {
	columns, err := bigquery.InferSchema(row)
	if err != nil {
		return err
	}
	values, _, err := (&bigquery.StructSaver{Struct: row, Schema: columns}).Save()
	if err != nil {
		return err
	}
	var names, literals []string
	for _, column := range fieldsOf(columns) {
		names = append(names, bqsql.Name(column.Name))
		literals = append(literals, literal(column, values[column.Name]))
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s)\nVALUES (%s)",
		bqsql.Name(ref.String()), strings.Join(names, ", "), strings.Join(literals, ", "))
	_, err = c.Run(ctx, Job{SQL: sql, Table: ref.Name, Mode: "record"})
	return err
}

// literal writes a value of a saved row. Its arrays hold structs, and its scalars can be cast from text.
func literal(f schema.Field, value bigquery.Value) string {
	var parts []string
	switch {
	case f.Repeated:
		f.Repeated = false
		items, _ := value.([]bigquery.Value) // an empty array is saved as nil
		for _, item := range items {
			parts = append(parts, literal(f, item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case f.Type == schema.Struct:
		fields, _ := value.(map[string]bigquery.Value)
		for _, field := range f.Fields {
			parts = append(parts, literal(field, fields[field.Name])+" AS "+bqsql.Name(field.Name))
		}
		return "STRUCT(" + strings.Join(parts, ", ") + ")"
	}
	return fmt.Sprintf("CAST(%s AS %s)", scalarText(value), f.Type)
}

// scalarText goes by JSON, in which each of the library's nullable types can write itself.
func scalarText(value bigquery.Value) string {
	encoded, _ := json.Marshal(value) // plain values cannot fail
	text := string(encoded)
	if text == "null" {
		return "NULL"
	}
	_ = json.Unmarshal(encoded, &text) // a number or a boolean stays as it is
	return bqsql.Value(text)
}
