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
		switch statement.(type) {
		case *ast.DeleteStatement, *ast.UpdateStatement, *ast.MergeStatement:
			tables = append(tables, Text(s.text, targetOf(statement)))
		}
		for _, use := range TablesIn(s.text, statement) {
			tables = append(tables, use.Name)
		}
		assigned := map[ast.Node]bool{} // what an UPDATE assigns to is always a column
		for _, set := range Find[*ast.UpdateSetValue](statement) {
			assigned[set.Path] = true
		}
		for _, path := range bareNames(statement, names) {
			if !assigned[path] {
				uses = append(uses, Use{strings.ToLower(Dotted(path)), lineAt(s.text, path.Pos()), tables})
			}
		}
	}
	return uses
}
