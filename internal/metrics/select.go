package metrics

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// maxSelectBytes bounds the parser's work on a user's query.
const maxSelectBytes = 64 << 10

// runSelect runs a user's own query, if it is a single SELECT that names nothing outside the target's dataset.
// Both the parser and BigQuery's dry run must say so. Rows past maxRows are cut, and the table says that.
func runSelect(
	ctx context.Context, bq *warehouse.Client, target config.Target, sql string, maxRows int,
) (Table, error) {
	query, err := confine(target, sql)
	if err != nil {
		return Table{}, err
	}
	if _, err := ownManifest(ctx, bq, target); err != nil {
		return Table{}, err
	}
	estimate, err := bq.DryRun(ctx, query.Text)
	if err != nil {
		return Table{}, err
	}
	if estimate.StatementType != "SELECT" {
		return Table{}, outcome.Refusal(oneSelect, "BigQuery takes this for %s", estimate.StatementType)
	}
	var inputs []string
	var outside []schema.Ref
	for _, ref := range estimate.Tables {
		if ref == target.Ref(ref.Name) {
			inputs = append(inputs, ref.Name)
		} else {
			outside = append(outside, ref)
		}
	}
	// A view of the dataset may read from anywhere: its author chose that.
	for _, use := range query.Tables {
		inputs = append(inputs, use.Name[strings.LastIndexByte(use.Name, '.')+1:]) // a dry run need not list a view
		if len(outside) > 0 && !use.IsCall {
			view, _ := bq.DryRun(ctx, "SELECT * FROM "+bqsql.Name(use.Name)) // a failed dry run allows no table
			outside = slices.DeleteFunc(outside, func(ref schema.Ref) bool { return slices.Contains(view.Tables, ref) })
		}
	}
	if len(outside) > 0 {
		return Table{}, outsideDataset(target, outside[0].String())
	}

	result, err := bq.Run(ctx, warehouse.Job{SQL: query.Text, Mode: "query"})
	if err != nil {
		return Table{}, err
	}
	grid, err := result.Grid(ctx, maxRows)
	if err != nil {
		return Table{}, err
	}
	t := Table{Merchant: target.Merchant, Cut: grid.Cut, SQL: query.Text, BytesBilled: result.BytesBilled, inputs: inputs}
	for _, f := range grid.Fields {
		isNumber := !f.Repeated && slices.Contains(numberTypes, f.Type)
		t.Columns = append(t.Columns, Column{Name: f.Name, IsNumber: isNumber, isBool: !f.Repeated && f.Type == schema.Bool})
	}
	for _, values := range grid.Rows {
		row := make([]Cell, len(values))
		for i, value := range values {
			row[i] = Cell{Value: value.Text, Shown: value.Text, IsNull: value.IsNull}
			if t.Columns[i].IsNumber && parseNumber(value.Text).IsNull() {
				row[i] = Cell{Shown: value.Text, IsNull: true} // JSON has no NaN
			}
		}
		t.Rows = append(t.Rows, row)
	}
	if t.Cut {
		t.Notes = []string{cutNote(len(t.Rows))}
	}
	return t, nil
}

func cutNote(rows int) string { return fmt.Sprintf("The result was cut to its first %d rows.", rows) }

const oneSelect = "Write a single SELECT, such as SELECT * FROM {{dataset}}.orders LIMIT 10."

func outsideDataset(target config.Target, name string) error {
	return outcome.Refusal("Read only tables of {{dataset}}. For another merchant's, name that merchant.",
		"%.200s is outside the dataset %s", name, target.FullDataset())
}

// builtInPrefixes start the names of BigQuery's own functions that read nothing.
var builtInPrefixes = []string{"NET", "HLL_COUNT", "KLL_QUANTILES"}

// confine fills in the variables, and refuses any table or routine that is not the dataset's.
func confine(target config.Target, sql string) (query bqsql.Select, err error) {
	if len(sql) > maxSelectBytes {
		return query, outcome.Refusal("Make part of it a model.", "a query may have %d bytes", maxSelectBytes)
	}
	if sql, err = bqsql.Fill(sql, target.Vars); err == nil {
		sql, err = bqsql.ParseQuery(sql) // which drops comments, such as #legacySQL
	}
	if err == nil {
		query, err = bqsql.ParseSelect(sql)
	}
	if err != nil {
		message, _, _ := strings.Cut(err.Error(), ": write a query that returns")
		return query, outcome.Refusal(oneSelect, "%s", message)
	}
	var named []string
	for _, use := range query.Tables {
		named = append(named, use.Name)
	}
	bqsql.Walk(query.Tree, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.TVF: // such as EXTERNAL_QUERY
			named = append(named, strings.Join(bqsql.Names(n.Name), "."))
		case *ast.FunctionCall:
			name := strings.Join(bqsql.Names(n.Function), ".")
			if len(name) > len("SAFE.") && strings.EqualFold(name[:len("SAFE.")], "SAFE.") {
				name = name[len("SAFE."):]
			}
			prefix, rest, isDotted := strings.Cut(name, ".")
			if isDotted && (strings.Contains(rest, ".") || !slices.Contains(builtInPrefixes, strings.ToUpper(prefix))) {
				named = append(named, name)
			}
		}
		return true
	})
	for _, name := range named {
		if ref, err := schema.ParseRef(name, schema.Ref{Project: target.Project}); err != nil || ref != target.Ref(ref.Name) {
			return query, outsideDataset(target, name)
		}
	}
	return query, nil
}
