package compile

import (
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

// AddTable adds a table whose columns are marked already.
func (f *PersonalFlow) AddTable(t Table) {
	var columns []namedValue
	for _, c := range t.Columns {
		v := value{columns: []namedValue{}}
		if c.Personal {
			v.origins = []origin{{path: []string{t.Ref.Name, c.Name}}}
		}
		columns = append(columns, namedValue{c.Name, v})
	}
	f.tables[t.Ref] = rowOf(columns)
}

// AddModel marks a model's columns that personal data reaches. They are mistakes if the model denies it.
func (f *PersonalFlow) AddModel(m Model) (ms config.Mistakes) {
	row := f.lineage().value(m.Query.Tree, nil)
	f.tables[m.Table.Ref] = row
	for i, c := range m.Table.Columns {
		origins := row.follow([]string{c.Name}).origins
		m.Table.Columns[i].Personal = origins != nil
		if origins != nil && m.Declared.DenyPersonalData {
			ms.Add(m.Table.Pos, "column %s of %s would hold personal data from %s, and `personal_data` is deny: "+
				"leave it out, or give the model `personal_data: warn`", c.Name, m.Table.Ref.Name, origins[0])
		}
	}
	return ms
}

// AddStep follows what a step's statements write. It returns a personal field that reaches a permanent table, or "".
func (f *PersonalFlow) AddStep(s Step) (field string) {
	tree, err := bqsql.ScriptTree(s.Script.Text())
	if err != nil {
		return ""
	}
	bqsql.Walk(tree, func(node ast.Node) bool {
		target, row := f.lineage().written(node)
		if target == nil || row.origins == nil {
			return target == nil
		}
		ref := f.ref(bqsql.Names(target))
		f.tables[ref] = mergeByName(f.table(ref), row)
		if ref.Dataset != "" && field == "" {
			field = row.origins[0].String()
		}
		return false
	})
	return field
}

func (f *PersonalFlow) lineage() *lineage {
	l := newLineage(func([]string) value { return value{} })
	l.table = func(path []string) value { return f.table(f.ref(path)) }
	return l
}

// ref has no dataset for a temporary table.
func (f *PersonalFlow) ref(path []string) schema.Ref {
	name := strings.TrimPrefix(strings.Join(path, "."), "_SESSION.")
	ref, err := schema.ParseRef(name, schema.Ref{Project: f.project})
	if err != nil {
		return schema.Ref{Name: name}
	}
	return ref
}

// table judges a table from outside by its fields, and a view by its SELECT, unless the view is UltraCart's.
func (f *PersonalFlow) table(ref schema.Ref) value {
	if row, isKnown := f.tables[ref]; isKnown || ref.Dataset == "" {
		return row
	}
	object, tiers := f.outside(ref)
	row := tiers.personalValue(ref.Name, origin{field: schema.Field{Type: schema.Struct, Fields: object.Fields}})
	f.tables[ref] = row // which also ends a cycle of views
	_, isUltraCart := ultracart.MerchantOf(ref.Project)
	if query, err := bqsql.ParseSelect(object.SQL); err == nil && !isUltraCart {
		f.tables[ref] = mergeByName(row, f.lineage().value(query.Tree, nil))
	}
	return f.tables[ref]
}

// personalValue is the value of a field of a table, with an origin for each personal field at or below it.
func (t Tiers) personalValue(table string, at origin) value {
	columns := []namedValue{}
	for _, f := range at.field.Fields {
		columns = append(columns, namedValue{f.Name, t.personalValue(table, at.child(f))})
	}
	v := rowOf(columns)
	if at.field.Type != schema.Struct && t.isPersonal(at) {
		v.origins = []origin{{path: slices.Concat([]string{table}, at.path)}}
	}
	return v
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
		target, in = n.Target, l.from(n.Source, nil)
		l.resolve = func(path []string) value { // the parser is not shown the alias of USING table AS alias
			if _, isColumn := in.value.column(path[min(1, len(path)-1)]); isColumn {
				return in.value.follow(path[1:])
			}
			return value{}
		}
	case *ast.UpdateStatement:
		target, _ = n.Target.(*ast.PathExpression)
		if n.From != nil {
			in = l.from(n.From.TableExpression, nil)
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
