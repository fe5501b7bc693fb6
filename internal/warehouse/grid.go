package warehouse

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Grid is a result whose columns are known only when it has run.
type Grid struct {
	Fields schema.Fields
	Rows   [][]Cell
	// Cut is true if the result has more rows.
	Cut bool
}

// Cell is a value as text. A number has all its digits, and an array or a struct is JSON.
type Cell struct {
	Text   string
	IsNull bool
}

// maxGridBytes bounds a grid's memory, whatever its rows hold.
const maxGridBytes = 64 << 20

// Grid reads the first rows of a job that succeeded.
func (r Result) Grid(ctx context.Context, maxRows int) (Grid, error) {
	return call(ctx, func(ctx context.Context) (grid Grid, err error) {
		rows, err := r.job.Read(ctx)
		if err != nil {
			return grid, err
		}
		rows.PageInfo().MaxSize = min(maxRows+1, 20_000)
		for size := 0; ; {
			var values []bigquery.Value
			err := rows.Next(&values)
			if err != nil && !errors.Is(err, iterator.Done) {
				return grid, err
			}
			if err != nil || len(grid.Rows) == maxRows || size > maxGridBytes {
				grid.Fields, grid.Cut = fieldsOf(rows.Schema), err == nil
				return grid, nil
			}
			cells := make([]Cell, len(values))
			for i, value := range values {
				cells[i] = Cell{Text: textOf(value, rows.Schema[i]), IsNull: value == nil}
				size += len(cells[i].Text) + 24
			}
			grid.Rows = append(grid.Rows, cells)
		}
	})
}

func textOf(value bigquery.Value, field *bigquery.FieldSchema) string {
	switch v := value.(type) {
	case nil:
		return ""
	case *big.Rat:
		places, _ := v.FloatPrec()
		return v.FloatString(places)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case []bigquery.Value:
		return string(jsonOf(v, field))
	}
	return fmt.Sprint(value)
}

// jsonOf writes an array or a struct, with each value in it as a string.
func jsonOf(value bigquery.Value, field *bigquery.FieldSchema) (text json.RawMessage) {
	values, isNested := value.([]bigquery.Value)
	switch { // nothing here can fail to marshal
	case value == nil:
		text = json.RawMessage("null")
	case !isNested:
		text, _ = json.Marshal(textOf(value, field))
	case field.Repeated:
		element := *field
		element.Repeated = false
		items := []json.RawMessage{}
		for _, item := range values {
			items = append(items, jsonOf(item, &element))
		}
		text, _ = json.Marshal(items)
	default:
		members := map[string]json.RawMessage{}
		for i, member := range values {
			members[field.Schema[i].Name] = jsonOf(member, field.Schema[i])
		}
		text, _ = json.Marshal(members)
	}
	return text
}
