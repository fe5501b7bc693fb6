package compile

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
)

// checkSyntax refuses what is right in a SELECT on its own, and wrong in the object that is made of it.
func (r *modelResolver) checkSyntax(m Model) {
	as := m.Declared.Kind
	var dates []string
	if as == config.FunctionModel {
		for _, parameter := range m.Query.Parameters(config.FunctionParameters) {
			dates = append(dates, parameter.Name)
		}
	}
	bqsql.Walk(m.Query.Tree, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.WithClause:
			if n.Recursive && as != config.ViewModel {
				r.mistake(m, m.Query.Line(n), "BigQuery allows WITH RECURSIVE in no subquery or function, "+
					"and a model's SELECT becomes one: give this model `materialized: view`")
			}
		case *ast.TVF:
			if bqsql.ReadsChanges(n) && as == config.TableModel {
				r.mistake(m, m.Query.Line(n), "BigQuery allows APPENDS and CHANGES in no transaction, "+
					"and a table is rewritten in one: use a step")
			}
		case *ast.Alias:
			if name := strings.ToLower(n.Identifier.Name); slices.Contains(dates, name) {
				r.mistake(m, m.Query.Line(n), "this %s could take the place of the function's date: "+
					"give it another name", name)
			}
		}
		return true
	})
}
