package compile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// This file has what bqflat knows of BigQuery's functions.

func functionName(n *ast.FunctionCall) string { return strings.ToUpper(bqsql.FunctionName(n)) }

var builtinNamespaces = []string{"NET", "HLL_COUNT", "KEYS", "AEAD"}

func isStoredFunction(name string) bool {
	namespace, _, dotted := strings.Cut(name, ".")
	return dotted && !slices.Contains(builtinNamespaces, namespace)
}

func isVolatile(function string) bool {
	return slices.Contains([]string{
		"CURRENT_DATE", "CURRENT_DATETIME", "CURRENT_TIME", "CURRENT_TIMESTAMP", "RAND", "GENERATE_UUID",
		"SESSION_USER",
	}, function)
}

// operands are the children of a call that can name fields.
func operands(n *ast.FunctionCall) []ast.Node {
	name := functionName(n)
	keyword := -1 // the argument that is a word such as WEEK, not a field
	switch {
	case strings.HasSuffix(name, "_TRUNC"), name == "LAST_DAY", strings.HasPrefix(name, "NORMALIZE"):
		keyword = 1
	case strings.HasSuffix(name, "_DIFF"):
		keyword = 2
	}
	return slices.DeleteFunc(n.Children(), func(child ast.Node) bool {
		return child == ast.Node(n.Function) || (keyword >= 0 && keyword < len(n.Args) && child == n.Args[keyword])
	})
}

// concealing are the functions that give a count, a truth value or a hash.
var concealing = []string{
	"COUNT", "COUNTIF", "APPROX_COUNT_DISTINCT", "ARRAY_LENGTH", "LENGTH", "CHAR_LENGTH", "CHARACTER_LENGTH",
	"BYTE_LENGTH", "STRPOS", "INSTR", "STARTS_WITH", "ENDS_WITH", "CONTAINS_SUBSTR", "REGEXP_CONTAINS",
	"OCTET_LENGTH", "REGEXP_INSTR", "GROUPING", "MD5", "SHA1", "SHA256", "SHA512", "FARM_FINGERPRINT", "HLL_COUNT.INIT",
}

// encoding are the functions that can turn any text into digits, from which it can be read back.
var encoding = []string{"TO_CODE_POINTS", "ASCII", "UNICODE", "TO_HEX", "NET.IP_FROM_STRING", "NET.SAFE_IP_FROM_STRING"}

// reaches reports whether the content of an argument can be in a function's result.
func reaches(function string, argument int) bool {
	switch function {
	case "IF":
		return argument > 0
	case "MAX_BY", "MIN_BY", "NULLIF":
		return argument == 0
	}
	return !slices.Contains(concealing, function)
}

// givesPlainValues reports whether an array is known to hold no structs.
func givesPlainValues(array ast.Node) bool {
	call, isCall := array.(*ast.FunctionCall)
	return isCall && slices.Contains([]string{
		"SPLIT", "REGEXP_EXTRACT_ALL", "GENERATE_ARRAY", "GENERATE_DATE_ARRAY", "GENERATE_TIMESTAMP_ARRAY",
	}, functionName(call))
}

// volatileCall says why a query can give other rows from the same tables, or returns "".
func volatileCall(query ast.Node) (reason string) {
	bqsql.Walk(query, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FunctionCall:
			if name := functionName(n); isStoredFunction(name) {
				reason = "it calls " + bqsql.Dotted(n.Function) + ", which can read other tables"
			}
		case *ast.TVF:
			if len(n.Name.Names) == 1 && !strings.Contains(n.Name.Names[0].Name, ".") {
				reason = "it calls " + n.Name.Names[0].Name + ", which can read other tables"
			}
		case *ast.ForSystemTime:
			reason = "it reads a table as of another time"
		case *ast.PathExpression:
			// The name of a call is a path too, and CURRENT_DATE needs no parentheses.
			if name := strings.ToUpper(n.Names[len(n.Names)-1].Name); isVolatile(name) {
				reason = "it uses " + name
			}
		}
		return reason == ""
	})
	return reason
}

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
