package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// origin is a field of the source whose content reaches a value.
type origin struct {
	// path leads to it from the top row, through arrays too.
	path  []string
	field schema.Field
	form  form
}

// form is the shape in which a field's content reaches a value.
type form int

const (
	asItIs   form = iota
	asNumber      // cast to NUMERIC, which keeps nothing of other text
	asCodes       // as the numbers of its characters, which no cast hides
)

// as gives the origins of a value, which is not shared, a form that they do not have yet.
func (v value) as(f form) value {
	for i, o := range v.origins {
		v.origins[i].form = cmp.Or(o.form, f)
	}
	return v
}

func (p place) origin() origin {
	return origin{path: slices.Concat(p.level.path, p.fields.Names()), field: p.field()}
}

func (o origin) String() string { return strings.Join(o.path, ".") }

func (o origin) child(f schema.Field) origin {
	return origin{path: append(slices.Clip(o.path), f.Name), field: f}
}

// value is what an expression gives.
type value struct {
	origins []origin
	// exact is true when it is its one origin, or an element of it, and so has the same fields.
	exact bool
	// columns are those of a row or a struct. They are empty for a plain value, and nil if they are not known.
	columns []namedValue
}

// follow selects a field. Of a value that is not exact, any field may hold anything.
func (v value) follow(path []string) value {
	for _, name := range path {
		if column, found := v.column(name); found {
			v = column
			continue
		}
		if !v.exact {
			return value{origins: v.origins}
		}
		f, found := v.origins[0].field.Fields.Find(name)
		if !found {
			return value{origins: v.origins}
		}
		v.origins = []origin{v.origins[0].child(f)}
	}
	return v
}

// union is a value that is made from others.
func union(values ...value) value {
	var all value
	seen := map[string]bool{}
	for _, v := range values {
		for _, o := range v.origins {
			if key := fmt.Sprint(o, o.form); !seen[key] {
				seen[key] = true
				all.origins = append(all.origins, o)
			}
		}
	}
	return all
}

// lineage follows the names in an expression by SQL's rules of scope.
type lineage struct {
	// resolve gives the value of a path that no subquery defines.
	resolve func(path []string) value
	// table gives the rows of a table, a view or a table function. It is nil where SQL may read none.
	table func(path []string) value
	// rowNames are those paths, each with the subqueries around it.
	rowNames map[*ast.PathExpression]*frame
	// tables are the paths in a FROM that no subquery defines.
	tables map[*ast.TablePathExpression]bool
}

func newLineage(resolve func(path []string) value) *lineage {
	return &lineage{
		resolve:  resolve,
		rowNames: map[*ast.PathExpression]*frame{},
		tables:   map[*ast.TablePathExpression]bool{},
	}
}

// value visits a node, and returns what reaches its result. What only counts,
// tests or picks rows does not.
func (l *lineage) value(node ast.Node, in *frame) value {
	switch n := node.(type) {
	case *ast.PathExpression:
		path := bqsql.Names(n)
		local, found := in.lookup(path)
		if found {
			return local
		}
		l.rowNames[n] = in
		if in.isOpen() {
			return union(local, l.resolve(path))
		}
		return l.resolve(path)
	case *ast.SimpleType:
		return value{}
	case *ast.CastExpression:
		return l.cast(n, in)
	case *ast.DotIdentifier:
		return l.value(n.Expr, in).follow([]string{n.Name.Name})
	case *ast.ArrayElement:
		l.value(n.Position, in)
		return l.value(n.Array, in)
	case *ast.TableClause:
		if path, isPath := n.Table.(*ast.PathExpression); isPath && l.table != nil {
			return l.relation(&ast.TablePathExpression{Path: path}, in).value
		}
	case *ast.Star, *ast.StarWithModifiers:
		return union(in.all(), l.values(n.Children(), in))
	case *ast.FunctionCall:
		return l.call(n, in)
	case *ast.CaseNoValueExpression:
		return l.branches(n.Arguments, in)
	case *ast.CaseValueExpression:
		l.value(n.Arguments[0], in)
		return l.branches(n.Arguments[1:], in)
	case *ast.WithExpression:
		for _, variable := range n.Variables.Columns {
			in = in.withName(variable.Alias.Identifier.Name, l.value(variable.Expr, in))
		}
		return l.value(n.Expr, in)
	case *ast.Query:
		return l.query(n, in)
	case *ast.ExpressionSubquery:
		if s, ok := n.Query.QueryExpr.(*ast.Select); ok && s.SelectAs != nil && !isCondition(n) {
			return l.query(n.Query, in)
		}
	case *ast.StructConstructorWithKeyword:
		var fields []namedValue
		for _, f := range n.Fields {
			name := bqsql.ColumnName(&ast.SelectColumn{Expr: f.Expression, Alias: f.Alias})
			fields = append(fields, namedValue{name, l.value(f.Expression, in)})
		}
		return rowOf(fields)
	case *ast.SetOperation:
		return l.setOperation(n, in)
	case *ast.Select:
		result, _ := l.selection(n, in)
		return result
	case *ast.TablePathExpression, *ast.TableSubquery, *ast.TVF:
		return l.from(n, in).all()
	}
	result := l.values(node.Children(), in)
	if isCondition(node) {
		return value{}
	}
	return result
}

func (l *lineage) values(nodes []ast.Node, in *frame) value {
	var values []value
	for _, node := range nodes {
		values = append(values, l.value(node, in))
	}
	return union(values...)
}

func (l *lineage) cast(n *ast.CastExpression, in *frame) value {
	v := l.values(n.Children(), in)
	if t, ok := n.Type.(*ast.SimpleType); ok && strings.EqualFold(bqsql.Dotted(t.Name), "NUMERIC") {
		return v.as(asNumber)
	}
	return v
}

// branches takes the conditions and results of a CASE in turn, and then its ELSE.
func (l *lineage) branches(arguments []ast.Node, in *frame) value {
	var results []value
	for i, argument := range arguments {
		v := l.value(argument, in)
		if i%2 == 1 || i == len(arguments)-1 {
			results = append(results, v)
		}
	}
	return union(results...)
}

func (l *lineage) call(n *ast.FunctionCall, in *frame) value {
	name := functionName(n)
	var reaching []value
	for _, child := range operands(n) {
		v := l.value(child, in)
		if i := slices.Index(n.Args, child); i >= 0 && reaches(name, i) {
			reaching = append(reaching, v)
		}
	}
	if l.table != nil && isStoredFunction(name) {
		reaching = append(reaching, l.table([]string{bqsql.FunctionName(n)}))
	}
	if (name == "ARRAY_AGG" || name == "ANY_VALUE") && len(reaching) == 1 { // these keep a struct's fields apart
		return value{origins: reaching[0].origins, columns: reaching[0].columns}
	}
	if slices.Contains(encoding, name) {
		return union(reaching...).as(asCodes)
	}
	return union(reaching...)
}

func isCondition(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.AndExpr, *ast.OrExpr, *ast.BetweenExpression, *ast.InExpression, *ast.LikeExpression,
		*ast.WindowSpecification:
		return true
	case *ast.BinaryExpression:
		return !slices.Contains([]string{"+", "-", "*", "/", "||", "&", "|", "^"}, n.Op)
	case *ast.ExpressionSubquery:
		return n.Modifier == "EXISTS"
	}
	return false
}
