package bqsql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// TableUse is one place where SQL reads a table, a view or a table function.
type TableUse struct {
	// Name is dotted and unquoted, with as many parts as the user wrote.
	Name string
	Line int
	// IsCall marks a table function.
	IsCall bool
	// ReadsHistory marks a table whose past is read, so that nothing can stand in for it.
	ReadsHistory bool

	// name and whole are where the name stands, without and with a call's arguments or the word TABLE.
	name, whole Edit
	// alias is the one that the SQL gets by default, or "" if it gives its own.
	alias string
	// arguments are a call's.
	arguments []*ast.TVFArgument
}

// Ref is the table, in the given project unless its name has one. It is the zero value for an odd name.
func (u TableUse) Ref(project string) schema.Ref { return refOf(u.Name, project) }

// Tables lists what some statements read from, in order. It leaves out their own
// CTEs and temporary tables, which have no dataset, and paths into their own rows.
func Tables(sql string) ([]TableUse, error) {
	tree, err := ScriptTree(sql)
	if err != nil {
		return nil, err
	}
	return TablesIn(sql, tree), nil
}

// TablesIn lists what a part of some SQL reads from.
func TablesIn(sql string, node ast.Node) []TableUse {
	c := collector{sql: sql, qualifiers: map[string]bool{}}
	for _, path := range Find[*ast.PathExpression](node) {
		if strings.HasPrefix(strings.TrimSpace(sql[path.Names[0].End():]), ".") {
			c.qualifiers[path.Names[0].Name] = true
		}
	}
	c.visit(node, nil, nil)
	slices.SortStableFunc(c.uses, func(a, b TableUse) int { return a.name.Start - b.name.Start })
	return c.uses
}

type collector struct {
	sql  string
	uses []TableUse
	// qualifiers are the names that stand in front of a dot, as `d.orders` does in `d.orders`.total.
	qualifiers map[string]bool
}

// visit walks a tree, and returns the aliases in scope after it, in lower case. A path in a FROM clause sees those
// to its left, and a subquery there only the outer ones, of the queries around this one.
func (c *collector) visit(node ast.Node, outer, left []string) []string {
	switch n := node.(type) {
	case *ast.Select:
		if n.From != nil {
			c.visitRest(n, c.visit(n.From.TableExpression, left, left), n.From)
			return left
		}
	case *ast.Join, *ast.ParenthesizedJoin:
		for _, child := range n.Children() {
			left = c.visit(child, outer, left)
		}
		return left
	case *ast.TableSubquery:
		c.visitRest(n, outer, nil)
		return withAlias(left, RowAlias(n.Alias, nil))
	case *ast.TVF:
		c.call(n, outer)
		return withAlias(left, RowAlias(n.Alias, nil))
	case *ast.TablePathExpression:
		c.visitRest(n, left, nil)
		return withAlias(left, c.table(n, left))
	case *ast.CloneDataSource:
		use := c.use(n.Path)
		use.ReadsHistory = true
		c.add(use)
	case *ast.TableClause:
		if path, isPath := n.Table.(*ast.PathExpression); isPath {
			use := c.use(path)
			use.whole = spanOf(n)
			c.add(use)
		}
	}
	c.visitRest(node, left, nil)
	return left
}

func (c *collector) visitRest(node ast.Node, rows []string, done ast.Node) {
	for _, child := range node.Children() {
		if child != done {
			c.visit(child, rows, rows)
		}
	}
}

// table adds an item of a FROM clause, unless it is an array, and returns its alias.
func (c *collector) table(n *ast.TablePathExpression, left []string) (alias string) {
	alias = RowAlias(n.Alias, n.Path)
	if n.Path == nil || (len(n.Path.Names) > 1 && slices.Contains(left, strings.ToLower(n.Path.Names[0].Name))) {
		return alias
	}
	use := c.use(n.Path)
	if n.Alias == nil {
		if len(n.Path.Names) == 1 && c.qualifiers[use.Name] {
			alias = use.Name
		}
		use.alias = alias
	}
	use.ReadsHistory = n.ForSystemTime != nil
	c.add(use)
	return alias
}

// call adds a table function, and the tables among its arguments.
func (c *collector) call(n *ast.TVF, rows []string) {
	use := c.use(n.Name)
	use.whole, use.arguments, use.IsCall = spanOf(n), n.Args, true
	if n.Alias != nil {
		use.whole.End = n.Alias.Pos()
	}
	c.add(use)
	first := len(c.uses)
	c.visitRest(n, rows, nil)
	if ReadsChanges(n) && first < len(c.uses) {
		c.uses[first].ReadsHistory = true
	}
}

func (c *collector) use(path *ast.PathExpression) TableUse {
	return TableUse{Name: Dotted(path), Line: lineAt(c.sql, path.Pos()), name: spanOf(path), whole: spanOf(path)}
}

func (c *collector) add(use TableUse) {
	if strings.Contains(use.Name, ".") && !strings.HasPrefix(use.Name, "_SESSION.") {
		c.uses = append(c.uses, use)
	}
}

// LastPart is what follows the last dot of a name, which may be one identifier in backticks.
func LastPart(name string) string { return name[strings.LastIndex(name, ".")+1:] }

// RowAlias is what an item of a FROM clause is called: its alias, or else the end of its path, if it has either.
func RowAlias(alias *ast.Alias, path *ast.PathExpression) string {
	switch {
	case alias != nil:
		return alias.Identifier.Name
	case path != nil:
		return LastPart(Dotted(path))
	}
	return ""
}

func withAlias(rows []string, alias string) []string {
	return append(slices.Clip(rows), strings.ToLower(alias))
}

// Arguments gives the SQL of each argument in one of the query's calls of a table function, by the name of its
// parameter. The parameters are in the function's order, and in lower case.
func (s Select) Arguments(call TableUse, parameters []string) map[string]string {
	arguments := map[string]string{}
	for i, argument := range call.arguments[:min(len(call.arguments), len(parameters))] {
		name, value := parameters[i], argument.Expr
		if named, isNamed := value.(*ast.NamedArgument); isNamed {
			name, value = strings.ToLower(named.Name.Name), named.Value
		}
		arguments[name] = Text(s.Text, value)
	}
	return arguments
}

// ReadsChanges reports whether a call is of APPENDS or CHANGES, which a transaction forbids.
func ReadsChanges(call *ast.TVF) bool {
	name := strings.ToUpper(Dotted(call.Name))
	return name == "APPENDS" || name == "CHANGES"
}

// Rename is the edit that reads another table, or calls another function, in the same way.
func (u TableUse) Rename(to string) Edit { return u.aliased(u.name, Name(to)) }

// Replace is the edit that reads a query, on one line, in the place of the table or the call.
func (u TableUse) Replace(query string) Edit { return u.aliased(u.whole, "("+query+") ") }

// Through returns the edits that read the table or the call through a query, which is given as far as its FROM.
func (u TableUse) Through(query string) []Edit {
	opening := Edit{Start: u.whole.Start, End: u.name.Start, Text: "(" + query + " "}
	return []Edit{opening, u.aliased(Edit{Start: u.whole.End, End: u.whole.End}, ") ")}
}

func (u TableUse) aliased(e Edit, text string) Edit {
	e.Text = text
	if u.alias != "" {
		e.Text += " AS " + Name(u.alias)
	}
	return e
}
