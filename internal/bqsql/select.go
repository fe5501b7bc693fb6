package bqsql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"
)

// Select is exactly one query, with its comments and line breaks.
type Select struct {
	// Text has no semicolon at its end, but may end in a comment.
	Text string
	Tree *ast.Query
	// Tables are what it reads.
	Tables []TableUse
}

// ParseSelect accepts one SELECT and nothing else.
func ParseSelect(sql string) (Select, error) {
	tree, err := ScriptTree(sql)
	if err != nil {
		return Select{}, err
	}
	statements := tree.Statements.Statements
	if len(statements) == 0 {
		return Select{}, errorAt(sql, 0, "there is no SELECT in it")
	}
	query, isQuery := statements[0].(*ast.QueryStatement)
	if !isQuery {
		return Select{}, errorAt(sql, statements[0].Pos(), "this is not a SELECT. Write only the query: "+
			"bqflat makes and fills the table. For other statements, use a step")
	}
	if len(statements) > 1 {
		return Select{}, errorAt(sql, statements[1].Pos(),
			"a second statement starts here, and a model is one SELECT. "+
				"Put it in a WITH clause, or make it a model of its own")
	}
	query.Query.Start = query.Pos() // with any parentheses around it
	return Select{Text: sql[:query.End()], Tree: query.Query, Tables: TablesIn(sql, query)}, nil
}

// Line returns the line on which a node of the tree starts.
func (s Select) Line(node ast.Node) int { return lineAt(s.Text, node.Pos()) }

// Output returns the select list that names a query's columns, or nil if it has none of its own.
func Output(query ast.Node) []*ast.SelectColumn {
	switch n := query.(type) {
	case *ast.Query:
		if len(n.PipeOperators) == 0 {
			return Output(n.QueryExpr)
		}
	case *ast.SetOperation:
		return Output(n.Inputs[0])
	case *ast.Select:
		if n.SelectAs == nil {
			return n.SelectList.Columns
		}
	}
	return nil
}

// ColumnName returns the name that a select list gives a column, or "" if it gives none.
func ColumnName(column *ast.SelectColumn) string {
	if column.Alias != nil {
		return column.Alias.Identifier.Name
	}
	switch n := column.Expr.(type) {
	case *ast.PathExpression:
		return n.Names[len(n.Names)-1].Name
	case *ast.DotIdentifier:
		return n.Name.Name
	}
	return ""
}

// IsStar reports whether an item of a select list stands for many columns.
func IsStar(column *ast.SelectColumn) bool {
	switch column.Expr.(type) {
	case *ast.Star, *ast.StarWithModifiers, *ast.DotStar, *ast.DotStarWithModifiers:
		return true
	}
	return false
}

// DependsOnColumnOrder reports whether the query may take the columns of what it
// reads by position: a * in a set operation or in a STRUCT, or a whole row as a value.
func (s Select) DependsOnColumnOrder() bool {
	var hasStar, byPosition bool
	var rows, values []string
	Walk(s.Tree, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.SetOperation, *ast.SelectAs:
			byPosition = true
		case *ast.SelectColumn:
			hasStar = hasStar || IsStar(n)
			_, isDotStar := n.Expr.(*ast.DotStar)
			return !isDotStar // the o of o.* is no value
		case *ast.TableSubquery:
			rows = withAlias(rows, RowAlias(n.Alias, nil))
		case *ast.TablePathExpression:
			if n.Path != nil {
				rows = withAlias(rows, RowAlias(n.Alias, n.Path))
				return false
			}
		case *ast.PathExpression:
			if len(n.Names) == 1 {
				values = append(values, strings.ToLower(n.Names[0].Name))
			}
		}
		return true
	})
	isRow := func(value string) bool { return slices.Contains(rows, value) }
	return (hasStar && byPosition) || slices.ContainsFunc(values, isRow)
}

// Parameter is a place where a query uses a name on its own, which may mean a parameter.
type Parameter struct {
	Name string
	Line int

	at Edit
	// namesColumn is true if the name is also that of a column of the result.
	namesColumn bool
}

// Parameters finds where the query uses any of the names without a table in front.
func (s Select) Parameters(names []string) []Parameter {
	unaliased := map[ast.Node]bool{}
	for _, column := range Find[*ast.SelectColumn](s.Tree) {
		unaliased[column.Expr] = column.Alias == nil
	}
	var found []Parameter
	for _, n := range bareNames(s.Tree, names) {
		found = append(found,
			Parameter{Name: strings.ToLower(Dotted(n)), Line: s.Line(n), at: spanOf(n), namesColumn: unaliased[n]})
	}
	return found
}

// bareNames finds where any of some names, which are in lower case, stands without a table in front.
func bareNames(tree ast.Node, names []string) []*ast.PathExpression {
	return slices.DeleteFunc(Find[*ast.PathExpression](tree), func(path *ast.PathExpression) bool {
		return !slices.Contains(names, strings.ToLower(Dotted(path)))
	})
}

// Replace is the edit that puts an expression in the parameter's place.
func (p Parameter) Replace(expression string) Edit {
	edit := p.at
	edit.Text = expression
	if p.namesColumn {
		edit.Text += " AS " + Name(p.Name)
	}
	return edit
}
