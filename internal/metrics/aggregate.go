package metrics

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
)

// aggregatesIn lists the functions that a measure calls, in capitals, without those in the arguments of any but ROUND.
// isLinear is true if it only adds and subtracts them, and none has DISTINCT.
func aggregatesIn(m Measure) (functions []string, isLinear bool) {
	expression, err := bqsql.ParseExpression(m.SQL)
	if err != nil { // a ratio has no SQL
		return nil, false
	}
	isLinear = true
	bqsql.Walk(expression.Tree, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FunctionCall:
			functions = append(functions, strings.ToUpper(strings.Join(bqsql.Names(n.Function), ".")))
			isLinear = isLinear && !n.Distinct
			return functions[len(functions)-1] == "ROUND"
		case *ast.BinaryExpression:
			isLinear = isLinear && (n.Op == "+" || n.Op == "-")
		case *ast.UnaryExpression:
		default:
			isLinear = false
		}
		return true
	})
	return functions, isLinear
}

// AddsUp reports whether a measure's figure for some days is the sum of each day's, in every set.
func (c Catalog) AddsUp(name string) bool {
	return !slices.ContainsFunc(c.Sets, func(s config.MetricSet) bool {
		m, has := measureIn(s, name)
		functions, isLinear := aggregatesIn(m)
		return has && (m.Level || !isLinear || slices.ContainsFunc(functions, func(function string) bool {
			return function != "SUM" && function != "COUNT" && function != "COUNTIF"
		}))
	})
}

// needsRows reports whether a measure is unknown without rows, as a mean is, where a sum or a count is 0.
func needsRows(m Measure) bool {
	functions, _ := aggregatesIn(m)
	return m.Ratio != nil || slices.Contains(functions, "AVG") || slices.Contains(functions, "MIN") ||
		slices.Contains(functions, "MAX")
}
