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
	c.visit(node, nil)
	slices.SortStableFunc(c.uses, func(a, b TableUse) int { return a.name.Start - b.name.Start })
	return c.uses
}

type collector struct {
	sql  string
	uses []TableUse
	// qualifiers are the names that stand in front of a dot, as `d.orders` does in `d.orders`.total.
	qualifiers map[string]bool
}

// visit walks a tree. rows are the aliases in scope, in lower case.
func (c *collector) visit(node ast.Node, rows []string) {
	switch n := node.(type) {
	case *ast.Select:
		if n.From != nil {
			c.visitRest(n, c.from(n.From.TableExpression, rows, rows), n.From)
			return
		}
	case *ast.Join, *ast.TablePathExpression, *ast.TVF:
		c.from(n, rows, rows)
		return
	case *ast.CloneDataSource:
		use := c.use(n.Path)
		use.ReadsHistory = true
		c.add(use)
	}
	c.visitRest(node, rows)
}

func (c *collector) visitRest(node ast.Node, rows []string, done ...ast.Node) {
	for _, child := range node.Children() {
		if !slices.Contains(done, child) {
			c.visit(child, rows)
		}
	}
}

// from walks a part of a FROM clause, and returns the aliases in scope after it. A path
// sees those to its left, and a subquery only those of the queries around this one.
func (c *collector) from(node ast.Node, outer, left []string) []string {
	switch n := node.(type) {
	case *ast.Join:
		rows := c.from(n.Rhs, outer, c.from(n.Lhs, outer, left))
		c.visitRest(n, rows, n.Lhs, n.Rhs)
		return rows
	case *ast.ParenthesizedJoin:
		rows := c.from(n.Join, outer, left)
		c.visitRest(n, rows, n.Join)
		return rows
	case *ast.TableSubquery:
		c.visitRest(n, outer)
		return withAlias(left, n.Alias, "")
	case *ast.TVF:
		c.call(n, outer)
		return withAlias(left, n.Alias, "")
	case *ast.TablePathExpression:
		c.visitRest(n, left)
		if n.Path == nil {
			return withAlias(left, n.Alias, "")
		}
		use := c.use(n.Path)
		implied := lastPart(n.Path)
		if len(n.Path.Names) == 1 && c.qualifiers[use.Name] {
			implied = use.Name
		}
		if n.Alias == nil {
			use.alias = implied
		}
		use.ReadsHistory = n.ForSystemTime != nil
		if len(n.Path.Names) == 1 || !slices.Contains(left, strings.ToLower(n.Path.Names[0].Name)) { // as in o.items
			c.add(use)
		}
		return withAlias(left, n.Alias, implied)
	}
	c.visitRest(node, left)
	return left
}

// call adds a table function, and the tables among its arguments.
func (c *collector) call(n *ast.TVF, rows []string) {
	use := c.use(n.Name)
	use.whole = spanOf(n)
	if n.Alias != nil {
		use.whole.End = n.Alias.Pos()
	}
	use.IsCall = true
	c.add(use)
	c.visitRest(n, rows)
	for _, argument := range n.Args {
		value := argument.Expr
		if named, isNamed := value.(*ast.NamedArgument); isNamed {
			value = named.Value
		}
		clause, isTable := value.(*ast.TableClause)
		if !isTable {
			continue
		}
		if path, isPath := clause.Table.(*ast.PathExpression); isPath {
			table := c.use(path)
			table.whole = spanOf(clause)
			table.ReadsHistory = ReadsChanges(n)
			c.add(table)
		}
	}
}

func (c *collector) use(path *ast.PathExpression) TableUse {
	return TableUse{Name: dotted(path), Line: lineAt(c.sql, path.Pos()), name: spanOf(path), whole: spanOf(path)}
}

func (c *collector) add(use TableUse) {
	if strings.Contains(use.Name, ".") && !strings.HasPrefix(use.Name, "_SESSION.") {
		c.uses = append(c.uses, use)
	}
}

// lastPart is the alias that a path has by default.
func lastPart(path *ast.PathExpression) string {
	name := dotted(path)
	return name[strings.LastIndex(name, ".")+1:]
}

func withAlias(rows []string, alias *ast.Alias, implied string) []string {
	if alias != nil {
		implied = alias.Identifier.Name
	}
	return append(slices.Clip(rows), strings.ToLower(implied))
}

// ReadsChanges reports whether a call is of APPENDS or CHANGES, which a transaction forbids.
func ReadsChanges(call *ast.TVF) bool {
	name := strings.ToUpper(dotted(call.Name))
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
