package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// relations are the aliases, in lower case, of what a FROM clause reads by partition.
type relations struct {
	// kept leaves out of all those that a LEFT JOIN can make NULL.
	all, kept []string
}

// from accepts inputs that are joined within a partition, and their rows' own arrays.
func (p prover) from(node ast.Node, ctes []cte) (relations, *refusal) {
	only := func(alias *ast.Alias, path *ast.PathExpression) relations {
		aliases := []string{strings.ToLower(bqsql.RowAlias(alias, path))}
		return relations{all: aliases, kept: aliases}
	}
	switch n := node.(type) {
	case *ast.TableSubquery:
		if len(n.PostfixOperators) == 0 {
			return only(n.Alias, nil), p.query(n.Query, ctes)
		}
	case *ast.TablePathExpression:
		if n.Path == nil || len(n.PostfixOperators) > 0 {
			break
		}
		name := bqsql.Dotted(n.Path)
		rows := only(n.Alias, n.Path)
		if n.Alias == nil && len(n.Path.Names) == 1 { // as in `dataset.orders`.day
			rows.all = append(rows.all, strings.ToLower(name))
			rows.kept = rows.all
		}
		for _, entry := range slices.Backward(ctes) {
			if strings.EqualFold(entry.name, name) {
				return rows, entry.refusal
			}
		}
		return rows, nil
	case *ast.Join:
		return p.join(n, ctes)
	}
	return relations{}, refuse(node, "FROM must start with an input or a subquery, with no PIVOT or TABLESAMPLE")
}

func (p prover) join(j *ast.Join, ctes []cte) (relations, *refusal) {
	left, refusal := p.from(j.Lhs, ctes)
	kind := strings.ToUpper(j.JoinType)
	switch {
	case refusal != nil:
		return left, refusal
	case kind == "RIGHT" || kind == "FULL" || j.Natural:
		return left, refuse(j.Rhs, "write this as an inner or a LEFT JOIN")
	}
	if j.OnOrUsingClause != nil {
		refusal = p.expressions(j.OnOrUsingClause, left)
	}
	if isOwnArray(j.Rhs, left) {
		return left, cmp.Or(refusal, p.expressions(j.Rhs, left))
	}

	right, rightRefusal := p.from(j.Rhs, ctes)
	refusal = cmp.Or(refusal, rightRefusal)
	if refusal != nil {
		return left, refusal
	}
	if !p.joinsOnColumn(j.OnOrUsingClause, left, right) {
		return left, refuse(j.Rhs, "this join does not match %s on both sides, so it crosses partitions", p.column)
	}
	joined := relations{all: slices.Concat(left.all, right.all), kept: left.kept}
	if kind != "LEFT" {
		joined.kept = slices.Concat(left.kept, right.kept)
	}
	return joined, nil
}

// hidingAlias finds where a FROM clause gives a row or an element the column's name, which then means that.
func (p prover) hidingAlias(from *ast.FromClause) (found ast.Node) {
	bqsql.Walk(from, func(node ast.Node) bool {
		var name string
		switch n := node.(type) {
		case *ast.Alias:
			name = n.Identifier.Name
		case *ast.TablePathExpression:
			name = bqsql.RowAlias(n.Alias, n.Path)
		}
		if strings.EqualFold(name, p.column) {
			found = node
		}
		_, isSubquery := node.(*ast.Query)
		return !isSubquery
	})
	return found
}

func isOwnArray(node ast.Node, rows relations) bool {
	table, isTable := node.(*ast.TablePathExpression)
	if !isTable || len(table.PostfixOperators) > 0 {
		return false
	}
	return table.Path == nil ||
		(len(table.Path.Names) > 1 && slices.Contains(rows.all, strings.ToLower(table.Path.Names[0].Name)))
}

func (p prover) joinsOnColumn(condition ast.Node, left, right relations) bool {
	holds := func(part ast.Node) bool { return p.joinsOnColumn(part, left, right) }
	switch n := condition.(type) {
	case *ast.UsingClause:
		return p.isNamedIn(n)
	case *ast.OnClause:
		return holds(n.Expr)
	case *ast.AndExpr:
		return slices.ContainsFunc(n.Conjuncts, holds)
	case *ast.BinaryExpression:
		// Both sides have the column, so BigQuery demands that each is qualified.
		matches := func(a, b ast.Node) bool { return p.is(a, left.all) && p.is(b, right.all) }
		return n.Op == "=" && !n.IsNot && (matches(n.Left, n.Right) || matches(n.Right, n.Left))
	}
	return false
}
