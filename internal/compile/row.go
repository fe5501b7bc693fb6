package compile

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// This file keeps a row's columns apart in the lineage, so that one personal column does not mark the rest.

// namedValue is a column of a row, or a field of a struct.
type namedValue struct {
	name  string
	value value
}

// rowOf is a value with these columns. They are nil if they are not known.
func rowOf(columns []namedValue) value {
	values := make([]value, len(columns))
	for i, c := range columns {
		values[i] = c.value
	}
	return value{origins: union(values...).origins, columns: columns}
}

// column returns what the columns of one name hold.
func (v value) column(name string) (_ value, found bool) {
	var values []value
	for _, c := range v.columns {
		if strings.EqualFold(c.name, name) {
			values = append(values, c.value)
		}
	}
	if len(values) == 1 {
		return values[0], true
	}
	return union(values...), values != nil
}

// named gives a row's columns the names of an INSERT's list.
func (v value) named(list *ast.ColumnList) value {
	if list == nil || len(list.Identifiers) != len(v.columns) {
		return union(v)
	}
	columns := slices.Clone(v.columns)
	for i, name := range list.Identifiers {
		columns[i].name = name.Name
	}
	return rowOf(columns)
}

// mergeByName is a table that has the rows of both values.
func mergeByName(a, b value) value {
	if (a.columns == nil && a.origins != nil) || (b.columns == nil && b.origins != nil) {
		return union(a, b)
	}
	return rowOf(append(append([]namedValue{}, a.columns...), b.columns...))
}

// mergeByPosition is mergeByName for columns, and the fields of structs, that are matched in order.
func mergeByPosition(a, b value) value {
	if !a.hasPositions() || !b.hasPositions() || len(a.columns) != len(b.columns) || len(a.columns) == 0 {
		return union(a, b)
	}
	columns := slices.Clone(a.columns)
	for i, c := range b.columns {
		columns[i].value = mergeByPosition(columns[i].value, c.value)
	}
	return rowOf(columns)
}

func (l *lineage) setOperation(n *ast.SetOperation, in *frame) value {
	merge := mergeByPosition
	if bqsql.Find[*ast.SetOperationColumnMatchMode](n.Metadata) != nil {
		merge = mergeByName
	}
	result := l.value(n.Inputs[0], in)
	for _, input := range n.Inputs[1:] {
		result = merge(result, l.value(input, in))
	}
	return result
}

// hasPositions is false if the columns are unknown, or a name stands twice, as after a * over a USING.
func (v value) hasPositions() bool {
	seen := map[string]bool{}
	for _, c := range v.columns {
		if seen[strings.ToLower(c.name)] && c.name != "" {
			return false
		}
		seen[strings.ToLower(c.name)] = true
	}
	return v.columns != nil
}

// selected returns the columns that one item of a select list stands for, as a row.
func (l *lineage) selected(column *ast.SelectColumn, in *frame) value {
	switch n := column.Expr.(type) {
	case *ast.Star:
		return in.all()
	case *ast.StarWithModifiers:
		return l.modified(in.all(), n.Modifiers, in)
	case *ast.DotStar:
		return l.value(n.Expr, in).spelledOut()
	case *ast.DotStarWithModifiers:
		return l.modified(l.value(n.Expr, in).spelledOut(), n.Modifiers, in)
	}
	return rowOf([]namedValue{{bqsql.ColumnName(column), l.value(column.Expr, in)}})
}

// modified applies a star's EXCEPT and REPLACE.
func (l *lineage) modified(row value, modifiers *ast.StarModifiers, in *frame) value {
	if len(row.columns) == 0 {
		return union(row, l.value(modifiers, in))
	}
	columns := slices.Clone(row.columns)
	if modifiers.ExceptList != nil {
		for _, name := range modifiers.ExceptList.Identifiers {
			columns = slices.DeleteFunc(columns, func(c namedValue) bool { return strings.EqualFold(c.name, name.Name) })
		}
	}
	for _, item := range modifiers.ReplaceItems {
		replacement := l.value(item.Expr, in)
		for i, c := range columns {
			if strings.EqualFold(c.name, item.Alias.Name) {
				columns[i].value = replacement
			}
		}
	}
	return rowOf(columns)
}

// joined is a row with the columns of several, in order. They are unknown if those of any are.
func joined(rows []value) value {
	all := union(rows...)
	columns := []namedValue{}
	for _, row := range rows {
		if len(row.columns) == 0 {
			return all
		}
		columns = append(columns, row.columns...)
	}
	all.columns = columns
	return all
}

// spelledOut gives an exact value the columns of its field.
func (v value) spelledOut() value {
	if !v.exact {
		return v
	}
	v.columns = []namedValue{}
	for _, f := range v.origins[0].field.Fields {
		v.columns = append(v.columns, namedValue{f.Name, value{origins: []origin{v.origins[0].child(f)}, exact: true}})
	}
	return v
}
