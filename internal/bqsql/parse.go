package bqsql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/zetajones/ast"
	"github.com/sqlc-dev/zetajones/lexer"
	"github.com/sqlc-dev/zetajones/parser"
	"github.com/sqlc-dev/zetajones/token"
)

// Error is a mistake at a line of the user's SQL.
type Error struct {
	Line    int
	Message string
	// isCertain is false for a syntax error, which may be a gap in the parser.
	isCertain bool
}

func (e *Error) Error() string { return e.Message }

func errorAt(sql string, offset int, format string, args ...any) *Error {
	return &Error{Line: lineAt(sql, offset), Message: fmt.Sprintf(format, args...)}
}

func lineAt(sql string, offset int) int {
	return 1 + strings.Count(sql[:min(max(offset, 0), len(sql))], "\n")
}

// located turns an error of the lexer or parser into an Error.
func located(sql string, err error) error {
	if e, ok := errors.AsType[*parser.Error](err); ok {
		return syntaxError(sql, e.Offset, e.Message)
	}
	if e, ok := errors.AsType[*lexer.Error](err); ok {
		return syntaxError(sql, e.Offset, e.Message)
	}
	return err
}

// syntaxError shows a character that is out of place as it was typed. The lexer gives only its first byte.
func syntaxError(sql string, offset int, message string) *Error {
	if !strings.Contains(message, "Illegal input character") || offset >= len(sql) {
		return errorAt(sql, offset, "%s", message)
	}
	character, _ := utf8.DecodeRuneInString(sql[offset:])
	return errorAt(sql, offset, "Syntax error: %q cannot stand here: put text in straight quotes, "+
		"and a name with such a character in backticks", character)
}

// Expression is exactly one SQL expression, on one line and without
// comments, so that it cannot reach past the parentheses it is put in.
type Expression struct {
	Text string
	Tree ast.Node
}

// maxExpression bounds the parser's recursion on text from a config table.
const maxExpression = 64 << 10

// ParseExpression accepts one expression and nothing else.
func ParseExpression(sql string) (Expression, error) {
	if len(sql) > maxExpression {
		return Expression{}, fmt.Errorf("an expression may have %d bytes, and this has %d", maxExpression, len(sql))
	}
	text, err := oneLine(sql)
	if err != nil {
		return Expression{}, err
	}
	tree, err := parseWith(parser.ParseExpression, text)
	if err != nil {
		return Expression{}, explained("not one SQL expression", err)
	}
	return Expression{Text: text, Tree: tree}, nil
}

// ParseQuery accepts one SELECT, and returns it ready to be a subquery.
func ParseQuery(sql string) (string, error) {
	text, err := oneLine(sql)
	if err != nil {
		return "", err
	}
	statement, err := parseWith(parser.ParseStatement, text)
	if err != nil {
		return "", explained("not one SELECT", err)
	}
	if _, ok := statement.(*ast.QueryStatement); !ok {
		return "", errors.New("not a SELECT: write a query that returns the offending rows")
	}
	return text, nil
}

// explained says what a syntax error means for the text. Any other error explains itself.
func explained(meaning string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok && e.isCertain {
		return err
	}
	return fmt.Errorf("%s: %w", meaning, err)
}

func isRaw(t token.Token) bool {
	prefix := t.Image[:max(strings.IndexAny(t.Image, `'"`), 0)]
	return strings.ContainsAny(prefix, "rR")
}

// lexStatement returns the tokens of some SQL, without a final semicolon or EOF.
func lexStatement(sql string) ([]token.Token, error) {
	tokens, err := lexer.Lex(sql)
	if err != nil {
		return nil, located(sql, err)
	}
	end := len(tokens) - 1
	if lexed(tokens).is(end-1, ";") {
		end--
	}
	return tokens[:end], nil
}

// oneLine drops comments, line breaks and a final semicolon.
func oneLine(sql string) (string, error) {
	tokens, err := lexStatement(sql)
	var b strings.Builder
	for i, t := range tokens {
		if i > 0 && t.Pos > tokens[i-1].End {
			b.WriteByte(' ')
		}
		image := sql[t.Pos:t.End]
		if strings.Contains(image, "\n") && isRaw(t) {
			return "", errorAt(sql, t.Pos, `a raw string has a line break in it: write \n in an ordinary string`)
		}
		b.WriteString(strings.ReplaceAll(image, "\n", `\n`))
	}
	return b.String(), err
}

// Walk visits n and, while visit returns true, what is below it.
func Walk(n ast.Node, visit func(ast.Node) bool) {
	if visit(n) {
		for _, child := range n.Children() {
			Walk(child, visit)
		}
	}
}

// Find lists the nodes of one type at or below a node, in the order of the tree.
func Find[T ast.Node](root ast.Node) (found []T) {
	Walk(root, func(node ast.Node) bool {
		if n, isWanted := node.(T); isWanted {
			found = append(found, n)
		}
		return true
	})
	return found
}

// Names returns the parts of a path, without quotes.
func Names(path *ast.PathExpression) []string {
	names := make([]string, len(path.Names))
	for i, name := range path.Names {
		names[i] = name.Name
	}
	return names
}

// Dotted is a path as one name, without quotes.
func Dotted(path *ast.PathExpression) string { return strings.Join(Names(path), ".") }

// Text is a node as it is written in the SQL that was parsed.
func Text(sql string, n ast.Node) string { return sql[n.Pos():n.End()] }

// Edit replaces the bytes from Start up to End.
type Edit struct {
	Start, End int
	Text       string
}

// spanOf is an edit of a node's text.
func spanOf(n ast.Node) Edit { return Edit{Start: n.Pos(), End: n.End()} }

// Apply makes edits that do not overlap.
func Apply(sql string, edits []Edit) string {
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(a.Start, b.Start) })
	var b strings.Builder
	done := 0
	for _, e := range edits {
		if e.Start < done {
			continue // it is inside what has been replaced
		}
		b.WriteString(sql[done:e.Start])
		b.WriteString(e.Text)
		done = e.End
	}
	return b.String() + sql[done:]
}
