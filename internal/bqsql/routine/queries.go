package routine

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// Query is a part of a script that can be compiled on its own, given the script's variables.
type Query struct {
	SQL  string
	Line int
	// Preamble is what it needs before it: the script's DECLAREs, and its temporary functions if it calls one.
	Preamble []string
}

// Queries takes from a script each statement that can read a table, wherever it
// stands. Of one that fills a table it takes only the SELECT, since the table may
// have yet to be made.
func Queries(script string) []Query {
	tree, err := bqsql.ScriptTree(script)
	if err != nil {
		return nil
	}
	var queries []Query
	var declarations, functions, functionNames []string
	bqsql.Walk(tree, func(node ast.Node) bool {
		part := node
		switch n := node.(type) {
		case *ast.ForInStatement, *ast.CreateProcedureStatement:
			return false // they have variables of their own
		case *ast.VariableDeclaration:
			declarations = append(declarations, bqsql.Text(script, n))
			return true
		case *ast.CreateFunctionStatement:
			functions = append(functions, bqsql.Text(script, n))
			functionNames = append(functionNames, n.Declaration.Name.Names[0].Name)
			return false
		case *ast.InsertStatement:
			if n.Query == nil {
				return true
			}
			part = n.Query
		case *ast.Query, *ast.UpdateStatement, *ast.DeleteStatement, *ast.MergeStatement:
		default:
			return true
		}
		query := Query{
			SQL:      bqsql.Text(script, part),
			Line:     1 + strings.Count(script[:part.Pos()], "\n"),
			Preamble: slices.Clone(declarations),
		}
		if slices.ContainsFunc(functionNames, func(name string) bool { return strings.Contains(query.SQL, name) }) {
			query.Preamble = append(query.Preamble, functions...)
		}
		queries = append(queries, query)
		return false
	})
	return queries
}
