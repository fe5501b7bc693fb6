package bqsql

import (
	"slices"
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
		if holdsStatements(statement) {
			continue
		}
		var found []Use
		var tables []string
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
				Walk(n.Value, func(value ast.Node) bool {
					found = s.appendUse(found, value, names)
					return true
				})
				return false // what is assigned to is always a column
			}
			if path, ok := table.(*ast.PathExpression); ok && path != nil {
				tables = append(tables, strings.Join(Names(path), "."))
			}
			found = s.appendUse(found, node, names)
			return true
		})
		for _, use := range found {
			use.Tables = tables
			uses = append(uses, use)
		}
	}
	return uses
}

func (s *Script) appendUse(uses []Use, node ast.Node, names []string) []Use {
	path, ok := node.(*ast.PathExpression)
	if ok && len(path.Names) == 1 && slices.Contains(names, strings.ToLower(path.Names[0].Name)) {
		return append(uses, Use{Name: strings.ToLower(path.Names[0].Name), Line: lineAt(s.text, path.Pos())})
	}
	return uses
}
