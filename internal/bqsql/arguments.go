package bqsql

import (
	"strings"

	"github.com/sqlc-dev/zetajones/ast"
)

// Arguments gives the SQL of each argument in one of the query's calls of a table function, by the name of its
// parameter. The parameters are in the function's order, and in lower case.
func (s Select) Arguments(call TableUse, parameters []string) map[string]string {
	arguments := map[string]string{}
	Walk(s.Tree, func(node ast.Node) bool {
		function, isCall := node.(*ast.TVF)
		if !isCall || function.Name.Pos() != call.name.Start {
			return true
		}
		for i, argument := range function.Args[:min(len(function.Args), len(parameters))] {
			name, value := parameters[i], argument.Expr
			if named, isNamed := value.(*ast.NamedArgument); isNamed {
				name, value = strings.ToLower(named.Name.Name), named.Value
			}
			arguments[name] = s.Text[value.Pos():value.End()]
		}
		return false
	})
	return arguments
}
