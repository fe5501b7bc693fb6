package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
)

// path spells one name of an expression. In order, it means what a subquery
// defines, a position, a field or row of the source, or another column.
func (q *qualifier) path(n *ast.PathExpression, in subquery) {
	path := bqsql.Names(n)
	q.noteReads(path)
	first := strings.ToLower(path[0])
	// These need no parentheses.
	if len(path) == 1 && strings.HasPrefix(first, "current_") && isVolatile(strings.ToUpper(first)) {
		q.refuse(strings.ToUpper(first), "changes from run to run")
		return
	}
	around, isRowName := q.lineage.rowNames[n]
	isCertain := isRowName && !around.isOpen()
	asWritten := in.bound[first] || in.opaque
	position := q.rows.position(first)
	at, isAliased, err := q.rows.findValue(path)
	column, isColumn := q.columns[first]
	switch {
	case isRowName && q.isOwnColumn(path):
		q.inline(n, 1, q.columns[strings.ToLower(path[1])], around)
	case asWritten && !isCertain:
		// A subquery whose columns are not known may lack the name, and BigQuery would then take the source's field.
		if isRowName && isColumn && len(path) == 1 && q.refuseAmbiguous(path[0], column) {
			q.problems[len(q.problems)-1] += ". For a name of the subquery's own, put its alias in front"
		}
	case position != "":
		if !asWritten || position != first {
			q.edit(n.Names[0], bqsql.Name(position))
		}
	case err != nil && isColumn && !q.rows.defines(first, asWritten):
		q.inline(n, 0, column, around)
	case isColumn && len(path) == 1 && q.refuseAmbiguous(path[0], column):
	case err != nil && !asWritten && !q.rows.defines(first, true) && q.columns.nearest(first) != "":
		q.complain("%s is no field of %s; did you mean the column %s?",
			path[0], q.rows.inner().from, q.columns.nearest(first))
	case err != nil && !asWritten:
		q.complain("%v", err)
	case err != nil || isAliased:
	case !asWritten && !in.bound[at.level.alias]:
		q.qualify(n, at)
	case q.rows.level(first) != nil && isCertain:
		// Left as written, this field would be taken for the row of the same name.
		if _, isTaken := around.lookup([]string{at.level.alias}); isTaken {
			q.complain("a subquery's name %s hides the row that has the field %s: rename it", at.level.alias, first)
		}
		q.qualify(n, at)
	}
}

// isOwnColumn reports whether a path is the flat table's name and then one of its columns.
func (q *qualifier) isOwnColumn(path []string) bool {
	if len(path) != 2 || !strings.EqualFold(path[0], q.table) || q.rows.defines(path[0], true) {
		return false
	}
	_, isColumn := q.columns[strings.ToLower(path[1])]
	return isColumn
}

// refuseAmbiguous complains of a name that is both a column and something else in the source.
func (q *qualifier) refuseAmbiguous(name string, usable usableColumn) bool {
	at, err := q.rows.find([]string{name})
	for _, l := range q.rows.levels { // in a subquery, BigQuery also finds the outer rows' fields
		if err != nil && l.has(name) {
			at, err = place{level: l}.follow([]string{name})
		}
	}
	isUsersInPackage := q.at.Package != nil && usable.at.Package == nil // the package cannot mean the user's column
	if err != nil || !usable.isListed || at.field().Repeated || isUsersInPackage ||
		(usable.column != nil && strings.Trim(usable.column.SQL, "()") == at.sql()) {
		return false
	}
	fix := fmt.Sprintf("For the column, write %s.%s", q.table, name)
	if !q.isOwnColumn([]string{q.table, name}) {
		fix = "For the column, give it another name"
	}
	if len(at.fields) > 0 {
		fix += ". For the field, write " + at.sql()
	}
	q.complain("%s could mean the column of that name, or the source's %s. %s", name, at, fix)
	return true
}

// valueOf gives what a name that no subquery defines may hold.
func (q *qualifier) valueOf(path []string) value {
	if q.isOwnColumn(path) {
		if column := q.columns[strings.ToLower(path[1])].column; column != nil {
			return value{origins: column.origins}
		}
	}
	top := func(l level) value { return value{origins: []origin{place{level: l}.origin()}, exact: true} }
	if at, err := q.rows.find(path); err == nil {
		return value{origins: []origin{at.origin()}, exact: true}
	}
	if q.rows.inner().has(path[0]) {
		return top(q.rows.inner()).follow(path)
	}
	if l := q.rows.level(path[0]); l != nil {
		return top(*l).follow(path[1:])
	}
	var meanings []value
	for _, l := range q.rows.levels {
		if l.has(path[0]) {
			meanings = append(meanings, top(l).follow(path))
		}
	}
	if column := q.columns[strings.ToLower(path[0])].column; column != nil {
		meanings = append(meanings, value{origins: column.origins})
	}
	if len(meanings) == 1 {
		return meanings[0]
	}
	return union(meanings...)
}

// qualify puts the alias in front of a path that starts at a field.
func (q *qualifier) qualify(n *ast.PathExpression, at place) {
	q.edit(n.Names[0], bqsql.Name(at.level.alias)+"."+bqsql.Name(at.fields[0].Name))
}

// usableColumns are a table's columns by their names in lower case, for its expressions to use.
type usableColumns map[string]usableColumn

// usableColumn has either a column, or the reason why its name cannot be used.
type usableColumn struct {
	column  *Column
	refusal string
	at      config.Pos
	// isListed is false for a leading column, one from a wildcard, and the one that is being worked out.
	isListed bool
}

// nearest returns the computed column that a name may be a slip for, or "".
func (cs usableColumns) nearest(name string) string {
	var names []string
	for _, c := range cs {
		if c.column != nil && c.column.Computed {
			names = append(names, c.column.Name)
		}
	}
	slices.Sort(names)
	return suggest.Nearest(name, names)
}

// maxInlined bounds what columns add to one expression: a chain of them can double it at each link.
const maxInlined = 64 << 10

// inline puts a column's SQL in the place of a path, as far as the name at that index.
func (q *qualifier) inline(n *ast.PathExpression, index int, usable usableColumn, around *frame) {
	written := &ast.Identifier{Span: ast.Span{Start: n.Names[0].Pos(), Stop: n.Names[index].End()}}
	column := usable.column
	if column == nil {
		q.complain("%s %s", n.Names[index].Name, usable.refusal)
		return
	}
	q.inlined += len(column.SQL)
	if q.inlined > maxInlined {
		q.complain("the columns that it uses come to over %d bytes of SQL: work it out in a model", maxInlined)
		return
	}
	if name := hiddenName(column.SQL, around); name != "" {
		q.complain("the column %s reads %s, which this subquery also names: give the subquery's another alias",
			column.Name, name)
	}
	q.usesFaulty = q.usesFaulty || column.Faulty
	if column.Computed {
		q.edit(written, "("+column.SQL+")")
	} else {
		q.edit(written, column.SQL)
	}
}

// hiddenName returns a name in sql that would change its meaning inside some subqueries, or "".
func hiddenName(sql string, around *frame) (hidden string) {
	if around == nil {
		return ""
	}
	parsed, err := bqsql.ParseExpression(sql)
	if err != nil {
		return "" // the dry run will say
	}
	newLineage(func(path []string) value {
		if _, found := around.lookup(path); found {
			hidden = path[0]
		}
		return value{}
	}).value(parsed.Tree, nil)
	return hidden
}

func (q *qualifier) edit(name *ast.Identifier, text string) {
	edit := bqsql.Edit{Start: name.Pos(), End: name.End(), Text: text}
	if !slices.Contains(q.edits, edit) {
		q.edits = append(q.edits, edit)
	}
}

// noteReads marks every top-level column that a path could mean.
func (q *qualifier) noteReads(path []string) {
	wholeRow := len(path) == 1 && strings.EqualFold(path[0], q.resolver.source.Name)
	for _, f := range q.resolver.view {
		if wholeRow || slices.ContainsFunc(path, func(name string) bool { return strings.EqualFold(name, f.Name) }) {
			q.resolver.reads[f.Name] = true
		}
	}
}
