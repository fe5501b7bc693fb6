package bqsql

import (
	"slices"

	"github.com/sqlc-dev/zetajones/ast"
	"github.com/sqlc-dev/zetajones/lexer"
)

// Limits on SQL, which keep the parser and every walk of its tree quick and within the stack.
const (
	// maxNesting counts parentheses, brackets, CASEs, blocks and prefix operators.
	maxNesting = 500
	// maxDoubleOpenings counts nested "((SELECT". The parser reads each twice, so its time doubles at each.
	maxDoubleOpenings = 10
	// maxDepth is that of the tree, to which each link of a + b + c adds one.
	maxDepth = 10_000
)

// parseWith is the one way into the parser. It refuses what is past a limit or names no time zone.
func parseWith[T ast.Node](parse func(string) (T, error), sql string) (tree T, err error) {
	tokens, err := lexer.Lex(sql)
	if err != nil {
		return tree, located(sql, err)
	}
	if at := lexed(tokens).tooNested(); at >= 0 {
		return tree, certainAt(sql, tokens[at].Pos, "this is nested too deeply. The limit is %d levels, and %d of "+
			"((SELECT: move parts into a WITH clause", maxNesting, maxDoubleOpenings)
	}
	masked := parsable(sql, tokens)
	tree, err = parse(masked)
	if err != nil {
		return tree, located(sql, err)
	}
	if deep := below(tree, maxDepth); deep != nil {
		return tree, certainAt(sql, deep.Pos(), "this chains more than %d operations: split it", maxDepth)
	}
	Walk(tree, func(node ast.Node) bool {
		if list, ok := node.(*ast.SelectList); ok {
			rejoinDotStars(list, sql, masked)
		}
		if err == nil {
			err = checkZone(sql, node)
		}
		return true
	})
	return tree, err
}

func certainAt(sql string, offset int, format string, args ...any) *Error {
	e := errorAt(sql, offset, format, args...)
	e.isCertain = true
	return e
}

// tooNested returns the index of the first token that is past a limit on nesting, or -1.
func (l lexed) tooNested() int {
	var open []int // for each level, how many "((SELECT" are open there
	prefixes := 0
	for i := range l {
		doubles := 0
		if len(open) > 0 {
			doubles = open[len(open)-1]
		}
		startsBlock := l.is(i, "BEGIN", "LOOP", "WHILE", "FOR", "REPEAT", "IF") && !l.is(i+1, "(", ";", "TRANSACTION") &&
			(i == 0 || l.is(i-1, ";", ":", "THEN", "ELSE", "DO", "BEGIN", "LOOP", "REPEAT"))
		switch {
		case l.is(i, "(") && l.is(i-1, "(") && l.is(i+1, "SELECT", "WITH", "FROM"):
			open = append(open, doubles+1)
		case l.is(i, "(", "["), startsBlock, l.is(i, "CASE") && !l.is(i-1, "END", "."):
			open = append(open, doubles)
		case l.is(i, ")", "]", "END") && len(open) > 0:
			open = open[:len(open)-1]
		}
		prefixes++
		if !l.is(i, "NOT", "-", "+", "~", "INTERVAL", "ARRAY", "STRUCT", "<") {
			prefixes = 0
		}
		if len(open)+prefixes > maxNesting || doubles > maxDoubleOpenings {
			return i
		}
	}
	return -1
}

// below returns a node that is more than depth levels down, or nil.
func below(node ast.Node, depth int) ast.Node {
	if depth < 0 {
		return node
	}
	for _, child := range node.Children() {
		if deep := below(child, depth-1); deep != nil {
			return deep
		}
	}
	return nil
}

// rejoinDotStars undoes, in the tree, what masker.dotStars did to the text.
func rejoinDotStars(list *ast.SelectList, sql, masked string) {
	for i := len(list.Columns) - 1; i > 0; i-- {
		value, star := list.Columns[i-1], list.Columns[i]
		if !IsStar(star) || sql[value.End():star.Pos()] == masked[value.End():star.Pos()] {
			continue
		}
		value.Stop = star.End()
		if modified, ok := star.Expr.(*ast.StarWithModifiers); ok {
			value.Expr = &ast.DotStarWithModifiers{Span: value.Span, Expr: value.Expr, Modifiers: modified.Modifiers}
		} else {
			value.Expr = &ast.DotStar{Span: value.Span, Expr: value.Expr}
		}
		list.Columns = slices.Delete(list.Columns, i, i+1)
	}
}
