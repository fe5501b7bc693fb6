package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
)

// CheckIncremental accepts an incremental model only if each row that it gives is
// sure to come from one partition of its inputs, and to carry that partition's value.
// partitions has the partition column of each input whose changes are known by partition.
func (m Model) CheckIncremental(partitions map[string]string) config.Mistakes {
	if m.Incremental == "" {
		return nil
	}
	p := prover{column: m.Incremental}
	refusal := m.inputRefusal(partitions)
	if refusal == nil {
		refusal = p.query(m.Query.Tree, nil)
	}
	if refusal == nil {
		return nil
	}
	at := m.Declared.Incremental.Pos
	if refusal.node != nil {
		at = m.Declared.At(m.Query.Line(refusal.node))
	}
	return config.Mistakes{{Pos: at, Message: fmt.Sprintf("model %s cannot be incremental by %s: %s. "+
		"Remove `incremental`, and it is rewritten whole when an input changes",
		m.Table.Ref.Name, m.Incremental, refusal.reason)}}
}

// refusal is why a model cannot be shown to be safe, and where.
type refusal struct {
	node   ast.Node
	reason string
}

func refuse(node ast.Node, format string, args ...any) *refusal {
	return &refusal{node: node, reason: fmt.Sprintf(format, args...)}
}

func (m Model) inputRefusal(partitions map[string]string) *refusal {
	if m.Volatile != "" {
		return refuse(nil, "%s", m.Volatile)
	}
	for _, ref := range m.Reads {
		column, isKnown := partitions[ref.Name]
		if !isKnown {
			return refuse(nil, "%s is neither a table of a source with digests by date, nor an incremental model",
				ref.Name)
		}
		if !strings.EqualFold(column, m.Incremental) {
			return refuse(nil, "the changes in %s are known by %s", ref.Name, column)
		}
	}
	return nil
}

// prover shows that a query keeps partitions apart. Every relation that it
// accepts has the partition column, under its own name and with its own value.
type prover struct{ column string }

// cte is an entry of a WITH clause. Its refusal counts only if it is read.
type cte struct {
	name    string
	refusal *refusal
}

func (p prover) query(q *ast.Query, ctes []cte) *refusal {
	switch {
	case q.Limit != nil:
		return refuse(q.Limit, "LIMIT picks rows from all partitions")
	case len(q.PipeOperators) > 0:
		return refuse(q, "bqflat cannot follow pipe syntax")
	case q.WithClause != nil && q.WithClause.Recursive:
		return refuse(q, "bqflat cannot follow WITH RECURSIVE")
	case q.WithClause != nil:
		for _, entry := range q.WithClause.Entries {
			named := entry.AliasedQuery
			if named == nil {
				return refuse(entry, "bqflat cannot follow this WITH clause")
			}
			ctes = append(slices.Clip(ctes), cte{name: named.Identifier.Name, refusal: p.query(named.Query, ctes)})
		}
	}
	return p.body(q.QueryExpr, ctes)
}

func (p prover) body(node ast.Node, ctes []cte) *refusal {
	switch n := node.(type) {
	case *ast.Query:
		return p.query(n, ctes)
	case *ast.Select:
		return p.selection(n, ctes)
	case *ast.SetOperation:
		// Rows of a set operation meet only if they are equal, and so of one partition.
		for _, input := range n.Inputs {
			if refusal := p.body(input, ctes); refusal != nil {
				return refusal
			}
			if at := p.position(input); at < 0 || at != p.position(n.Inputs[0]) {
				return refuse(input, "each side of a set operation must list %s in the same place, before any *",
					p.column)
			}
		}
		return nil
	}
	return refuse(node, "bqflat cannot follow this query")
}

// position is where a query lists the partition column, or -1 if that is not known.
func (p prover) position(query ast.Node) int {
	for i, column := range bqsql.Output(query) {
		if bqsql.IsStar(column) {
			break
		}
		if strings.EqualFold(bqsql.ColumnName(column), p.column) {
			return i
		}
	}
	return -1
}

func (p prover) selection(s *ast.Select, ctes []cte) *refusal {
	if s.From == nil || s.SelectAs != nil || s.WithModifier != nil {
		return refuse(s, "this SELECT does not give rows of an input")
	}
	if alias := p.hidingAlias(s.From); alias != nil {
		return refuse(alias, "this alias hides the column %s", p.column)
	}
	rows, refusal := p.from(s.From.TableExpression, ctes)
	if refusal != nil {
		return refusal
	}
	// Once the column is selected as it is, BigQuery itself demands that any GROUP BY has it.
	if !slices.ContainsFunc(s.SelectList.Columns, func(c *ast.SelectColumn) bool { return p.selects(c, rows) }) {
		return refuse(s, "this SELECT does not list %s as it is, so a row could come from several partitions", p.column)
	}
	if s.Window != nil {
		return refuse(s.Window, "write each window in its OVER clause, and not under WINDOW")
	}
	for _, clause := range s.Children() {
		if clause != ast.Node(s.From) {
			refusal = cmp.Or(refusal, p.expressions(clause, rows))
		}
	}
	return refusal
}

// expressions checks all that can reach past one group of rows.
func (p prover) expressions(clause ast.Node, rows relations) (refusal *refusal) {
	bqsql.Walk(clause, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Rollup, *ast.Cube, *ast.GroupingSetList:
			refusal = refuse(n, "ROLLUP, CUBE and GROUPING SETS add totals over partitions")
		case *ast.AnalyticFunctionCall:
			by := n.WindowSpec.PartitionBy
			if by == nil || !slices.ContainsFunc(by.Expressions, func(e ast.Node) bool { return p.is(e, rows.kept) }) {
				refusal = refuse(n, "this window does not have %s in its PARTITION BY", p.column)
			}
		case *ast.Query:
			if readsTable(n) {
				refusal = refuse(n, "this subquery reads a table, and so other partitions")
			}
			return false // its own windows are over the row's arrays
		}
		return refusal == nil
	})
	return refusal
}

func readsTable(query ast.Node) bool {
	hasName := func(table *ast.TablePathExpression) bool { return table.Path != nil }
	return bqsql.Find[*ast.TVF](query) != nil || slices.ContainsFunc(bqsql.Find[*ast.TablePathExpression](query), hasName)
}

// is reports whether an expression is the partition column of one of some relations.
func (p prover) is(expression ast.Node, aliases []string) bool {
	path, isPath := expression.(*ast.PathExpression)
	if !isPath || len(path.Names) > 2 || !strings.EqualFold(path.Names[len(path.Names)-1].Name, p.column) {
		return false
	}
	return len(path.Names) == 1 || slices.Contains(aliases, strings.ToLower(path.Names[0].Name))
}

func (p prover) selects(column *ast.SelectColumn, rows relations) bool {
	isKept := func(expression ast.Node) bool {
		path, isPath := expression.(*ast.PathExpression)
		return isPath && len(path.Names) == 1 && slices.Contains(rows.kept, strings.ToLower(path.Names[0].Name))
	}
	switch n := column.Expr.(type) {
	case *ast.Star:
		return true
	case *ast.DotStar:
		return isKept(n.Expr)
	case *ast.StarWithModifiers:
		return !p.isNamedIn(n.Modifiers)
	case *ast.DotStarWithModifiers:
		return isKept(n.Expr) && !p.isNamedIn(n.Modifiers)
	}
	return p.is(column.Expr, rows.kept) && strings.EqualFold(bqsql.ColumnName(column), p.column)
}

func (p prover) isNamedIn(node ast.Node) bool {
	isColumn := func(identifier *ast.Identifier) bool { return strings.EqualFold(identifier.Name, p.column) }
	return slices.ContainsFunc(bqsql.Find[*ast.Identifier](node), isColumn)
}
