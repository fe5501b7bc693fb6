package bqsql

import (
	"strings"

	"github.com/sqlc-dev/zetajones/ast"
)

// Use is a bare name in a statement, which may mean a variable or a column.
type Use struct {
	Name string
	Line int
	// Tables are the dotted names that the statement reads or writes.
	Tables []string
}

// Uses finds where statements use any of the names without a table in front.
func (s *Script) Uses(names []string) (uses []Use) {
	for _, statement := range s.statements {
		var tables []string
		assigned := map[ast.Node]bool{} // what an UPDATE assigns to is always a column
		Walk(statement, func(node ast.Node) bool {
			var table ast.Node
			switch n := node.(type) {
			case *ast.TablePathExpression:
				table = n.Path
			case *ast.DeleteStatement:
				table = n.Target
			case *ast.UpdateStatement:
				table = n.Target
			case *ast.MergeStatement:
				table = n.Target
			case *ast.UpdateSetValue:
				assigned[n.Path] = true
			}
			if path, ok := table.(*ast.PathExpression); ok && path != nil {
				tables = append(tables, dotted(path))
			}
			return true
		})
		for _, path := range bareNames(statement, names) {
			if !assigned[path] {
				uses = append(uses, Use{strings.ToLower(dotted(path)), lineAt(s.text, path.Pos()), tables})
			}
		}
	}
	return uses
}
