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
	for _, n := range bqsql.Find[*ast.WithClause](m.Query.Tree) {
		if n.Recursive && as != config.ViewModel {
			r.mistake(m, m.Query.Line(n), "BigQuery allows WITH RECURSIVE in no subquery or function, "+
				"and a model's SELECT becomes one: give this model `materialized: view`")
		}
	}
	for _, n := range bqsql.Find[*ast.TVF](m.Query.Tree) {
		if bqsql.ReadsChanges(n) && as == config.TableModel {
			r.mistake(m, m.Query.Line(n), "BigQuery allows APPENDS and CHANGES in no transaction, "+
				"and a table is rewritten in one: use a step")
		}
	}
	for _, n := range bqsql.Find[*ast.Alias](m.Query.Tree) {
		if name := strings.ToLower(n.Identifier.Name); slices.Contains(dates, name) {
			r.mistake(m, m.Query.Line(n), "this %s could take the place of the function's date: give it another name", name)
		}
	}
}

func (r *modelResolver) checkColumnNames(m Model) {
	lines := map[string]int{}
	for i, column := range bqsql.Output(m.Query.Tree) {
		name := bqsql.ColumnName(column)
		line := m.Query.Line(column)
		first, isRepeated := lines[strings.ToLower(name)]
		switch {
		case bqsql.IsStar(column):
			continue
		case name == "":
			r.mistake(m, line, "column %d has no name: add AS and one", i+1)
		case isRepeated:
			r.mistake(m, line, "%s is already a column, on line %d: give one another name with AS",
				name, m.Declared.At(first).Line)
		case strings.HasPrefix(strings.ToLower(name), "bqflat_"):
			r.mistake(m, line, "a column's name cannot start with bqflat_: give %s another", name)
		}
		lines[strings.ToLower(name)] = line
	}
}
