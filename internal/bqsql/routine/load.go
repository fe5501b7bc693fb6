package routine

import (
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Load is how a generated procedure fills a table, as SQL on one line each.
type Load struct {
	Columns []LoadedColumn
	Where   string
}

// LoadedColumn is a column and the expression that gives it.
type LoadedColumn struct{ Name, SQL string }

// Selects finds the query of the first INSERT into each table, which in a generated procedure is its full load.
func Selects(p schema.Object) map[string]string {
	selects := map[string]string{}
	tree, err := bqsql.ScriptTree(p.SQL)
	if err != nil {
		return selects
	}
	for _, insert := range bqsql.Find[*ast.InsertStatement](tree) {
		name := bqsql.LastPart(strings.Trim(bqsql.Text(p.SQL, insert.Target), "`"))
		if insert.Query != nil && selects[name] == "" {
			selects[name] = bqsql.Text(p.SQL, ownQuery(insert.Query))
		}
	}
	return selects
}

// LoadOf reads a SELECT as a Load. One that cannot be parsed has no columns.
func LoadOf(sql string) Load {
	query, err := bqsql.ParseSelect(sql)
	if err != nil {
		return Load{}
	}
	var load Load
	for _, column := range bqsql.Output(query.Tree) {
		load.Columns = append(load.Columns,
			LoadedColumn{Name: bqsql.ColumnName(column), SQL: textOf(sql, column.Expr)})
	}
	if selection, isSelect := query.Tree.QueryExpr.(*ast.Select); isSelect && selection.Where != nil {
		load.Where = textOf(sql, selection.Where.Children()[0])
	}
	return load
}

func textOf(sql string, n ast.Node) string {
	return strings.Join(strings.Fields(bqsql.Text(sql, n)), " ")
}

// ownQuery takes a model's own SELECT out of the one that bqflat puts around it.
func ownQuery(query *ast.Query) *ast.Query {
	selection, isSelect := query.QueryExpr.(*ast.Select)
	if !isSelect || selection.From == nil {
		return query
	}
	inner, isSubquery := selection.From.TableExpression.(*ast.TableSubquery)
	if isSubquery && bqsql.RowAlias(inner.Alias, nil) == "bqflat_model" {
		return inner.Query
	}
	return query
}
