package bqsql_test

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"cloud.google.com/go/civil"
	"github.com/sqlc-dev/zetajones/ast"
	"github.com/sqlc-dev/zetajones/lexer"
	"github.com/sqlc-dev/zetajones/parser"
	"github.com/sqlc-dev/zetajones/token"

	"github.com/bqflat/bqflat/internal/bqsql"
)

var awkward = []string{
	"plain", "default", "limit", "Full", "qualify", "current_date", "check", "1st", "my-project.data.t", "a`b", `a\`,
	`a\'; DROP TABLE t; --`,
	"'''", `"`, "line\nbreak\r", "tab\t\x00\x7f", "\u2028", "😀 naïve", "{{dataset}}", "/* x */", "%s %d",
}

func TestLiterals(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{bqsql.Name("order_id"), "order_id"},
		{bqsql.Name("default"), "`default`"},
		{bqsql.Name("my-project.flat.t"), "`my-project.flat.t`"},
		{bqsql.Value("it's"), `'it\'s'`},
		{bqsql.Value([]string{"a", "b"}), "['a', 'b']"},
		{bqsql.Value([]string(nil)), "ARRAY<STRING>[]"},
		{bqsql.Value(true), "TRUE"},
		{bqsql.Value(bqsql.Number("-5")), "(-5)"},
		{bqsql.Value(civil.Date{Year: 2026, Month: 1, Day: 4}), "DATE '2026-01-04'"},
		{bqsql.Value(civil.Date{}), "CAST(NULL AS DATE)"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

// unquote reads the one token in sql. GoogleSQL's escapes are Go's, and \`.
func unquote(t *testing.T, sql string, kind token.Kind) string {
	t.Helper()
	tokens, err := lexer.Lex(sql)
	if err != nil || len(tokens) != 2 || tokens[0].Kind != kind || tokens[0].Image != sql ||
		strings.ContainsAny(sql, "\r\n") {
		t.Fatalf("%q is not one token on one line: %v, %v", sql, tokens, err)
	}
	var text strings.Builder
	for rest := sql[1 : len(sql)-1]; rest != ""; {
		if len(rest) > 1 && rest[0] == '\\' && strings.ContainsRune("`'\"", rune(rest[1])) {
			text.WriteByte(rest[1])
			rest = rest[2:]
			continue
		}
		var r rune
		if r, _, rest, err = strconv.UnquoteChar(rest, 0); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		text.WriteRune(r)
	}
	return text.String()
}

func FuzzQuotedTextParsesBackToItself(f *testing.F) {
	for _, seed := range awkward {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || !utf8.ValidString(text) {
			t.Skip("BigQuery has no such name")
		}
		if got := unquote(t, bqsql.Value(text), token.STRING); got != text {
			t.Errorf("the value %q came back as %q", text, got)
		}
		vars := bqsql.Vars{"v": bqsql.BindValue(text)}
		for _, quote := range []string{`'`, `"`} {
			filled, err := bqsql.Fill(quote+"<{{v}}>"+quote, vars)
			if err != nil || unquote(t, filled, token.STRING) != "<"+text+">" {
				t.Errorf("%q inside a string became %s, %v", text, filled, err)
			}
		}

		name := bqsql.Name(text)
		if name != text && unquote(t, name, token.QUOTED_IDENT) != text {
			t.Errorf("the name %q was written %s", text, name)
		}
		tree, err := parser.ParseExpression(name)
		if path, ok := tree.(*ast.PathExpression); !ok || len(path.Names) != 1 {
			t.Errorf("%s is not one name: %T, %v", name, tree, err)
		}
		if _, err := parser.ParseStatement("CREATE TABLE t (" + name + " INT64) AS SELECT " + name + " FROM u AS " +
			"" + name); err != nil {
			t.Errorf("%s cannot be used as a name: %v", name, err)
		}
	})
}
