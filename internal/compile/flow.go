package compile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// Outside describes a table, view or table function that is no node of the config. It is empty if that is unknown.
type Outside func(schema.Ref) (schema.Object, Tiers)

// PersonalFlow follows personal data from table to table. Give it the nodes in the order in which they run.
// In its values, only what is personal has an origin.
type PersonalFlow struct {
	project string
	outside Outside
	tables  map[schema.Ref]value
}

// NewPersonalFlow starts a flow for SQL that runs in a project.
func NewPersonalFlow(project string, outside Outside) *PersonalFlow {
	return &PersonalFlow{project: project, outside: outside, tables: map[schema.Ref]value{}}
}

// AddTable adds a table whose columns have been judged by their fields' names. It marks those that personal data
// reaches under another name, through the SQL of a source that is not UltraCart's, or a step that fills it.
func (f *PersonalFlow) AddTable(t Table, source schema.Ref) (ms config.Mistakes) {
	var row value
	if _, isUltraCart := ultracart.MerchantOf(source.Project); !isUltraCart {
		row = f.table(source)
	}
	var columns []namedValue
	for i, c := range t.Columns {
		for _, o := range c.origins {
			if !t.Columns[i].Personal && !o.isAmount() {
				ms.Join(t.markPersonal(i, row.follow(o.path).origins, "table"))
			}
		}
		v := value{columns: []namedValue{}}
		if t.Columns[i].Personal {
			v.origins = []origin{{path: []string{t.Ref.Name, c.Name}}}
		}
		columns = append(columns, namedValue{c.Name, v})
	}
	f.tables[t.Ref] = rowOf(columns)
	return ms
}

// AddModel marks a model's columns that personal data reaches. They are mistakes if the model denies it.
func (f *PersonalFlow) AddModel(m Model) (ms config.Mistakes) {
	row := f.lineage().value(m.Query.Tree, nil)
	f.tables[m.Table.Ref] = row
	m.Table.DenyPersonalData = m.Declared.DenyPersonalData
	for i, c := range m.Table.Columns {
		ms.Join(m.Table.markPersonal(i, row.follow([]string{c.Name}).origins, "model"))
	}
	return ms
}

// Copy is the personal data that a step writes to permanent tables.
type Copy struct {
	// Field is one of the personal fields, or "" if there is none.
	Field string
	// Unfollowed is what kept the step from being followed column by column, or "".
	Unfollowed string
}

// AddStep follows a step's script, which with the routines that it calls writes the given tables. Unless it can
// be followed column by column, each of their columns is taken to hold all the personal data that it reads.
func (f *PersonalFlow) AddStep(script *bqsql.Script, writes []schema.Ref) Copy {
	if script == nil {
		return Copy{}
	}
	access := script.Access(f.project)
	copied := Copy{Unfollowed: script.Opaque}
	if script.Tree != nil {
		f.followStatements(script.Tree, &copied)
	}
	all := f.everything(access.Reads)
	mayWrite := writes != nil || script.Opaque != "" || bqsql.Mentions(script.Text(), []string{bqsql.Unfilled})
	if copied.Unfollowed == "" || all.origins == nil || !mayWrite {
		return Copy{Field: copied.Field}
	}
	for _, ref := range writes {
		f.tables[ref] = union(f.table(ref), all)
	}
	if copied.Field != "" {
		return Copy{Field: copied.Field}
	}
	return Copy{Field: all.origins[0].String(), Unfollowed: copied.Unfollowed}
}

// followStatements follows the statements that fill a table from a query, in order.
func (f *PersonalFlow) followStatements(tree ast.Node, copied *Copy) {
	giveUp := func(reason string) { copied.Unfollowed = cmp.Or(copied.Unfollowed, reason) }
	isPersonal := func(node ast.Node) bool { return f.lineage().value(node, nil).origins != nil }
	var hasLoop, movesPersonalData bool
	bqsql.Walk(tree, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.VariableDeclaration, *ast.SingleAssignment, *ast.AssignmentFromStruct, *ast.CreateFunctionStatement:
			if isPersonal(n) {
				giveUp("a variable or a function")
			}
		case *ast.ForInStatement:
			hasLoop = true
			movesPersonalData = movesPersonalData || isPersonal(n.Query)
		case *ast.WhileStatement, *ast.RepeatStatement:
			hasLoop = true
		case *ast.CloneDataSource:
			giveUp("a clone")
		case *ast.AlterStatement:
			if bqsql.Find[*ast.RenameToClause](n) != nil || bqsql.Find[*ast.RenameColumnAction](n) != nil {
				giveUp("a rename")
			}
		}
		target, row := f.lineage().written(node)
		if target == nil || row.origins == nil {
			return true
		}
		movesPersonalData = true
		ref := f.ref(bqsql.Names(target))
		f.tables[ref] = mergeByName(f.table(ref), row)
		if ref.Dataset != "" || ref.Name == bqsql.Unfilled { // a company's table is permanent too
			copied.Field = cmp.Or(copied.Field, row.origins[0].String())
		}
		return false
	})
	if hasLoop && movesPersonalData {
		giveUp("a loop")
	}
}

// everything is a value that holds all the personal data of some tables and routines.
func (f *PersonalFlow) everything(refs []schema.Ref) value {
	var values []value
	for _, ref := range refs {
		values = append(values, f.table(ref))
	}
	return union(values...)
}

func (f *PersonalFlow) lineage() *lineage {
	l := newLineage(func([]string) value { return value{} })
	l.table = func(path []string) value { return f.table(f.ref(path)) }
	return l
}

// ref has no dataset for a temporary table.
func (f *PersonalFlow) ref(path []string) schema.Ref {
	use := bqsql.TableUse{Name: strings.TrimPrefix(strings.Join(path, "."), "_SESSION.")}
	return cmp.Or(use.Ref(f.project), schema.Ref{Name: use.Name})
}

// table judges an object from outside by its fields, and by its SQL unless it is UltraCart's. A routine that
// is not one SELECT gives all the personal data that it reads.
func (f *PersonalFlow) table(ref schema.Ref) value {
	row, isKnown := f.tables[ref]
	if !isKnown && ref.Dataset != "" {
		object, tiers := f.outside(ref)
		row = tiers.personalValue(ref.Name, origin{field: schema.Field{Type: schema.Struct, Fields: object.Fields}})
		f.tables[ref] = row // which also ends a cycle of views
		query, err := bqsql.ParseSelect(object.SQL)
		switch _, isUltraCart := ultracart.MerchantOf(ref.Project); {
		case isUltraCart || object.SQL == "":
		case err == nil:
			row = mergeByName(row, f.lineage().value(query.Tree, nil))
		default:
			row = mergeByName(row, f.everything(bqsql.Scan(object.SQL, ref.Project).Reads))
		}
		f.tables[ref] = row
	}
	if ref.IsWildcard() {
		byName := func(a, b schema.Ref) int { return cmp.Compare(a.Name, b.Name) }
		for _, table := range slices.SortedFunc(maps.Keys(f.tables), byName) {
			if table != ref && ref.Covers(table) {
				row = mergeByName(row, f.tables[table])
			}
		}
	}
	return row
}

// written returns the table that a statement fills, if any, and the rows that it writes there.
func (l *lineage) written(statement ast.Node) (target *ast.PathExpression, row value) {
	var in *frame
	var names *ast.ColumnList
	switch n := statement.(type) {
	case *ast.CreateTableStatement:
		if n.Query != nil {
			return n.Name, l.query(n.Query, nil)
		}
	case *ast.CreateViewStatement:
		if n.Query != nil {
			return n.Name, l.query(n.Query, nil)
		}
	case *ast.InsertStatement:
		target, _ = n.Target.(*ast.PathExpression)
		names = n.Columns
	case *ast.MergeStatement:
		target, in = n.Target, l.from(n.Source, l.ownRow(n.Target, n.Alias))
		l.resolve = func(path []string) value { // the parser is not shown the alias of USING table AS alias
			if _, isColumn := in.value.column(path[min(1, len(path)-1)]); isColumn {
				return in.value.follow(path[1:])
			}
			return value{}
		}
	case *ast.UpdateStatement:
		target, _ = n.Target.(*ast.PathExpression)
		if target != nil {
			in = l.ownRow(target, n.Alias)
		}
		if n.From != nil {
			in = l.from(n.From.TableExpression, in)
		}
	}
	if target == nil {
		return nil, row
	}
	row = value{columns: []namedValue{}}
	bqsql.Walk(statement, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.MergeAction:
			names = n.InsertColumnList
			if n.InsertRow != nil && len(n.InsertRow.Children()) == 0 { // INSERT ROW
				row = union(row, in.all())
			}
		case *ast.InsertValuesRow:
			var columns []namedValue
			for _, child := range n.Children() {
				columns = append(columns, namedValue{value: l.value(child, in)})
			}
			row = mergeByName(row, rowOf(columns).named(names))
		case *ast.UpdateSetValue:
			column := value{columns: []namedValue{{value: l.value(n.Value, in)}}}
			if path, isPath := n.Path.(*ast.PathExpression); isPath {
				column.columns[0].name = path.Names[len(path.Names)-1].Name
			}
			row = mergeByName(row, rowOf(column.columns))
		case *ast.Query:
			if insert, isInsert := statement.(*ast.InsertStatement); isInsert && n == insert.Query {
				row = l.query(n, nil).named(names)
			}
			return false
		}
		return true
	})
	return target, row
}

// ownRow is the scope in which an UPDATE or a MERGE sees the row that it changes.
func (l *lineage) ownRow(target *ast.PathExpression, alias *ast.Alias) *frame {
	return &frame{outer: l.relation(&ast.TablePathExpression{Path: target, Alias: alias}, nil), kind: selectFrame}
}
