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

// Insert adds one row to a table by a job, which reads nothing. Unlike Append, it sees at once a table or a column
// that has just been made. Unlike an Upload, it waits in no queue.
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
		value, _ := json.Marshal(values[column.Name]) // each of the library's nullable types can write itself
		names = append(names, bqsql.Name(column.Name))
		literals = append(literals, literal(column, value))
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s)\nVALUES (%s)",
		bqsql.Name(ref.String()), strings.Join(names, ", "), strings.Join(literals, ", "))
	_, err = c.Run(ctx, Job{SQL: sql, Table: ref.Name, Mode: "record"})
	return err
}

// literal writes a value from its JSON. An array that is absent is empty, and a scalar can be cast from text.
func literal(f schema.Field, value json.RawMessage) string {
	var parts []string
	switch {
	case f.Repeated:
		f.Repeated = false
		var items []json.RawMessage
		_ = json.Unmarshal(value, &items)
		for _, item := range items {
			parts = append(parts, literal(f, item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case f.Type == schema.Struct:
		var members map[string]json.RawMessage
		_ = json.Unmarshal(value, &members)
		for _, field := range f.Fields {
			parts = append(parts, literal(field, members[field.Name])+" AS "+bqsql.Name(field.Name))
		}
		return "STRUCT(" + strings.Join(parts, ", ") + ")"
	case value == nil || string(value) == "null":
		return fmt.Sprintf("CAST(NULL AS %s)", f.Type)
	}
	text := string(value)
	_ = json.Unmarshal(value, &text) // a number or a boolean stays as it is
	return fmt.Sprintf("CAST(%s AS %s)", bqsql.Value(text), f.Type)
}
