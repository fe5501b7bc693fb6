package compile

import (
	"fmt"
	"maps"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
)

// expression checks a `sql` or `where` and returns it with each field spelled
// from its row's alias, so that a path means what it means under `columns`. The
// SQL of another column takes the place of its name.
func (r *resolver) expression(table, what string, text config.Text, rows Scope, columns usableColumns) Column {
	q := &qualifier{resolver: r, table: table, at: text.Pos, rows: rows, columns: columns}
	column := Column{Computed: true, Pos: text.Pos}
	parsed, err := parseFilled(text.Value, r.target.Vars)
	if err != nil {
		q.complain("%v", err)
	} else {
		q.lineage = newLineage(q.valueOf)
		column.origins = q.lineage.value(parsed.Tree, nil).origins
		q.visit(parsed.Tree, subquery{})
	}
	for _, problem := range q.problems {
		r.mistakes.Add(text.Pos, "%s: %s", what, problem)
	}
	column.SQL = bqsql.Apply(parsed.Text, q.edits)
	if q.problems != nil || q.usesFaulty {
		column.MarkFaulty()
	}
	return column
}

func parseFilled(sql string, vars bqsql.Vars) (bqsql.Expression, error) {
	filled, err := bqsql.Fill(sql, vars)
	if err != nil {
		return bqsql.Expression{}, err
	}
	return bqsql.ParseExpression(filled)
}

type qualifier struct {
	resolver *resolver
	table    string
	at       config.Pos
	rows     Scope
	columns  usableColumns
	lineage  *lineage

	edits    []bqsql.Edit
	problems []string
	// inlined counts the bytes that other columns have added.
	inlined    int
	usesFaulty bool
}

// subquery is what the subqueries around a node may have put in scope. Such names
// are left as written. That spelling is part of a table's definition, so making
// this any sharper would reload tables.
type subquery struct {
	inside bool
	// bound holds their names in lower case. If opaque, there may be more.
	bound  map[string]bool
	opaque bool
}

func (s subquery) with(names ...string) subquery {
	bound := map[string]bool{}
	maps.Copy(bound, s.bound)
	for _, name := range names {
		bound[strings.ToLower(name)] = true
	}
	return subquery{inside: true, bound: bound, opaque: s.opaque}
}

func (q *qualifier) complain(format string, args ...any) {
	q.problems = append(q.problems, fmt.Sprintf(format, args...))
}

func (q *qualifier) refuse(what, reason string) {
	q.complain("%s %s, so the stored value would go stale when only changed rows are refreshed. "+
		"Work it out in a model over the flat table", what, reason)
}

func (q *qualifier) visit(node ast.Node, in subquery) {
	children := node.Children()
	switch n := node.(type) {
	case *ast.PathExpression:
		q.path(n, in)
		return
	case *ast.SimpleType:
		return
	case *ast.ExtractExpression:
		children = children[1:] // the date part
	case *ast.FunctionCall:
		q.checkCall(n)
		children = operands(n)
	case *ast.AnalyticFunctionCall:
		if !in.inside {
			q.refuse("a window function (OVER)", "depends on other rows")
		}
	case *ast.ParameterExpr, *ast.SystemVariableExpr:
		q.refuse("a parameter or system variable", "changes from run to run")
		return
	case *ast.TVF:
		q.refuse("a table function", "reads other tables")
		return
	case *ast.WithExpression:
		in = in.with()
		in.opaque = true
	case *ast.Query:
		in = q.enter(n, in)
	case *ast.FromClause:
		in.opaque = in.opaque || onlyItem(n) == nil
	case *ast.TablePathExpression:
		if q.lineage.tables[n] && !q.checkArray(n.Path) {
			return
		}
	}
	for _, child := range children {
		q.visit(child, in)
	}
}

// onlyItem returns the one table or array of a FROM clause, or nil if it has anything else.
func onlyItem(from *ast.FromClause) *ast.TablePathExpression {
	item, _ := from.TableExpression.(*ast.TablePathExpression)
	return item
}

// checkArray reports whether a path in FROM is an array of this row, and not a table.
func (q *qualifier) checkArray(n *ast.PathExpression) bool {
	path, name := bqsql.Names(n), bqsql.Dotted(n)
	at, err := q.rows.find(path)
	switch {
	case err != nil || !at.field().Repeated:
		q.refuse("the table "+name, "can change while this row does not")
	case len(path) == 1:
		q.complain("BigQuery takes %s for a table: write UNNEST(%[1]s)", name)
	default:
		return true
	}
	return false
}

// enter works out what a subquery puts in scope. It knows the fields only for
// the usual form, one UNNEST of an array of the row; otherwise names are left
// as written, and BigQuery resolves or refuses them.
func (q *qualifier) enter(query *ast.Query, outer subquery) subquery {
	in := outer.with()
	bqsql.Walk(query, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Alias:
			in = in.with(n.Identifier.Name)
		case *ast.AliasedQuery:
			in = in.with(n.Identifier.Name)
		case *ast.WithOffset:
			in = in.with("offset")
		}
		return true
	})
	selection, ok := query.QueryExpr.(*ast.Select)
	if ok && selection.From == nil {
		return in
	}
	if array := unnested(selection); array != nil && !outer.opaque && !outer.bound[strings.ToLower(array.Names[0].Name)] {
		if at, err := q.rows.find(bqsql.Names(array)); err == nil {
			if len(array.Names) == len(at.fields) {
				q.qualify(array, at)
			}
			return in.with(at.field().Fields.Names()...)
		}
	}
	in.opaque = true
	return in
}

// unnested returns the path in SELECT … FROM UNNEST(path), or nil for any other query.
func unnested(s *ast.Select) (path *ast.PathExpression) {
	if s != nil && onlyItem(s.From) != nil && onlyItem(s.From).UnnestExpr != nil {
		path, _ = onlyItem(s.From).UnnestExpr.Expressions[0].Expr.(*ast.PathExpression)
	}
	return path
}

func (q *qualifier) checkCall(n *ast.FunctionCall) {
	name := functionName(n)
	if isStoredFunction(name) {
		q.refuse("a stored function", "can be changed, and can read other tables")
	}
	if isVolatile(name) {
		q.refuse(name+"()", "changes from run to run")
	}
}
