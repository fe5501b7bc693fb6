package compile

import (
	"regexp"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// varyingName matches the aggregates that pick, order or estimate, and the names that bring in floats.
var varyingName = regexp.MustCompile(`^(ANY_VALUE|M(AX|IN)_BY|\w+_AGG|APPROX_\w+|HLL_COUNT|KLL_QUANTILES|` +
	`AVG|CORR|COVAR_\w+|STDDEV\w*|VAR_\w+|VARIANCE|FLOAT64|\w+_DIVIDE)$`)

// mayVary reports whether a query may give different rows from the same tables. When in doubt, it may.
func mayVary(query ast.Node) (varies bool) {
	bqsql.Walk(query, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.LimitOffset, *ast.AnalyticFunctionCall, *ast.SampleClause, *ast.FloatLiteral:
			varies = true
		case *ast.ExpressionSubquery:
			varies = varies || n.Modifier == "ARRAY"
		case *ast.BinaryExpression:
			varies = varies || n.Op == "/"
		case *ast.Identifier:
			varies = varies || varyingName.MatchString(strings.ToUpper(n.Name))
		}
		return !varies
	})
	return varies
}
