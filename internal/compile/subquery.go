package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// frame is one name that a subquery puts in scope, in front of those before it.
// A nil frame is the outside of every subquery.
type frame struct {
	outer *frame
	kind  frameKind
	name  string
	value value
}

type frameKind int

const (
	relationFrame frameKind = iota // an item of a FROM
	nameFrame                      // an offset, a variable, or an alias of a SELECT list
	cteFrame                       // a query of a WITH clause
	selectFrame                    // the start of a SELECT
)

func (f *frame) withName(name string, v value) *frame {
	return &frame{outer: f, kind: nameFrame, name: name, value: v}
}

func (f *frame) find(kind frameKind, name string) *frame {
	for f != nil && (f.kind != kind || !strings.EqualFold(f.name, bqsql.LastPart(name))) {
		f = f.outer
	}
	return f
}

// lookup finds a path among the subqueries' own names. Found or not, it gives
// what the open relations on the way hold, since the name may be theirs.
func (f *frame) lookup(path []string) (v value, found bool) {
	for ; f != nil; f = f.outer {
		own := f.value.follow(path[1:])
		_, isColumn := f.value.column(path[0])
		switch {
		case f.kind == cteFrame:
			continue
		case strings.EqualFold(f.name, bqsql.LastPart(path[0])):
		case f.kind == relationFrame && (isColumn || (f.value.exact && f.hasField(path[0]))):
			own = f.value.follow(path)
		case f.hasUnknownColumns():
			v = union(v, f.value)
			continue
		default:
			continue
		}
		if v.origins == nil {
			return own, true
		}
		return union(v, own), true
	}
	return v, false
}

func (f *frame) hasField(name string) bool {
	_, found := f.value.origins[0].field.Fields.Find(name)
	return found
}

// isOpen reports whether the subqueries may define names that lookup does not find.
func (f *frame) isOpen() bool { return f != nil && (f.hasUnknownColumns() || f.outer.isOpen()) }

func (f *frame) hasUnknownColumns() bool {
	return f.kind == relationFrame && !f.value.exact && f.value.columns == nil
}

// all is what * stands for.
func (f *frame) all() value {
	var rows []value
	for ; f != nil && f.kind != selectFrame; f = f.outer {
		row := f.value.spelledOut()
		if f.kind != relationFrame || (row.columns != nil && len(row.columns) == 0) { // an offset, or a plain element
			row = rowOf([]namedValue{{f.name, row}})
		}
		rows = slices.Insert(rows, 0, row)
	}
	return joined(rows)
}

func (l *lineage) query(n *ast.Query, in *frame) (result value) {
	if n.WithClause != nil {
		for _, entry := range n.WithClause.Entries {
			if cte := entry.AliasedQuery; cte != nil {
				in = &frame{outer: in, kind: cteFrame, name: cte.Identifier.Name, value: l.query(cte.Query, in)}
				if n.WithClause.Recursive { // each round can move a value to any column
					in.value = union(in.value)
				}
			}
		}
	}
	selection, isSelect := n.QueryExpr.(*ast.Select)
	if isSelect {
		result, in = l.selection(selection, in)
	} else {
		result = l.value(n.QueryExpr, &frame{outer: in, kind: selectFrame})
		in = &frame{outer: in, value: result}
	}
	if n.OrderBy != nil {
		l.value(n.OrderBy, in)
	}
	for _, operator := range n.PipeOperators {
		in = &frame{outer: in, value: union(result)}
		result = union(result, l.value(operator, in))
	}
	return result
}

// selection also returns what the ORDER BY after it can see.
func (l *lineage) selection(n *ast.Select, outer *frame) (result value, after *frame) {
	in := &frame{outer: outer, kind: selectFrame}
	if n.From != nil {
		in = l.from(n.From.TableExpression, in)
	}
	after = in
	var rows []value
	for _, column := range n.SelectList.Columns {
		rows = append(rows, l.selected(column, in))
		after = after.withName(bqsql.RowAlias(column.Alias, nil), union(rows[len(rows)-1]))
	}
	result = joined(rows)
	if n.SelectAs != nil && !strings.EqualFold(n.SelectAs.AsMode, "STRUCT") {
		result = union(result)
	}
	for _, clause := range n.Children() {
		switch clause.(type) {
		case *ast.WhereClause, *ast.WindowClause:
			l.value(clause, in)
		case *ast.GroupBy, *ast.Having, *ast.Qualify:
			l.value(clause, after)
		}
	}
	return result, after
}

// from adds the items of a FROM to the scope, each seeing those before it.
func (l *lineage) from(node ast.Node, in *frame) *frame {
	switch n := node.(type) {
	case *ast.Join, *ast.ParenthesizedJoin:
		for _, child := range n.Children() {
			in = l.from(child, in)
		}
		return in
	case *ast.UsingClause: // the name means the column of either side
		for _, key := range n.Keys {
			var sides []value
			for f := in; f != nil && f.kind != selectFrame; f = f.outer {
				side, _ := (&frame{kind: f.kind, name: f.name, value: f.value}).lookup([]string{key.Name})
				sides = append(sides, side)
			}
			in = in.withName(key.Name, union(sides...))
		}
		return in
	case *ast.TableSubquery:
		outer := in // it does not see the items before it
		for outer != nil && outer.kind != selectFrame {
			outer = outer.outer
		}
		in = &frame{outer: in, name: bqsql.RowAlias(n.Alias, nil), value: l.query(n.Query, outer)}
		return l.reshaped(n.PostfixOperators, in)
	case *ast.TVF:
		if l.table == nil {
			return in
		}
		row := l.table(bqsql.Names(n.Name))
		if arguments := l.values(n.Children()[1:], in); arguments.origins != nil {
			row = union(row, arguments)
		}
		return &frame{outer: in, name: bqsql.RowAlias(n.Alias, nil), value: row}
	case *ast.TablePathExpression:
		in = l.reshaped(n.PostfixOperators, l.relation(n, in))
		if n.Offset != nil {
			in = in.withName(cmp.Or(bqsql.RowAlias(n.Offset.Alias, nil), "offset"), value{})
		}
		return in
	}
	l.value(node, in)
	return in
}

// reshaped applies PIVOT, UNPIVOT and the like to the last relation. Any column may then hold anything.
func (l *lineage) reshaped(operators []ast.Node, in *frame) *frame {
	l.values(operators, in)
	if len(operators) == 0 {
		return in
	}
	return &frame{outer: in.outer, name: in.name, value: union(in.value)}
}

func (l *lineage) relation(n *ast.TablePathExpression, in *frame) *frame {
	item := &frame{outer: in, name: bqsql.RowAlias(n.Alias, n.Path)}
	if n.UnnestExpr != nil {
		array := n.UnnestExpr.Expressions[0].Expr
		item.value = l.value(array, in)
		if givesPlainValues(array) {
			item.value.columns = []namedValue{}
		}
		return item
	}
	path := bqsql.Names(n.Path)
	cte := in.find(cteFrame, path[0])
	isTable := len(path) == 1 || in.find(relationFrame, path[0]) == nil
	switch {
	case cte != nil && len(path) == 1 && !strings.Contains(path[0], "."):
		item.value = cte.value
	case isTable && l.table != nil:
		item.value = l.table(path)
	default:
		l.tables[n] = isTable
		item.value = l.value(n.Path, in)
	}
	return item
}
