package bqsql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"
	"github.com/sqlc-dev/zetajones/parser"
	"github.com/sqlc-dev/zetajones/token"
)

// Same reports whether two texts are the same SQL, apart from comments, the white space between tokens, a final
// semicolon and the parentheses around a query. BigQuery may not keep those in a view.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	if strings.HasPrefix(a, "(") || strings.HasPrefix(b, "(") {
		a, b = bare(a), bare(b)
	}
	first, firstErr := lexStatement(a)
	second, secondErr := lexStatement(b)
	return firstErr == nil && secondErr == nil &&
		slices.EqualFunc(first, second, func(x, y token.Token) bool { return a[x.Pos:x.End] == b[y.Pos:y.End] })
}

// bare returns a query without the parentheses around it.
func bare(sql string) string {
	statement, _ := parseWith(parser.ParseStatement, sql)
	if s, isQuery := statement.(*ast.QueryStatement); isQuery {
		return Text(sql, s.Query)
	}
	return sql
}
