package sqlgen

import (
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// model is a compile.Model as the templates see it.
type model struct {
	compile.Model
	// Flat is its table. An incremental one has a source that stands for its inputs' partitions.
	Flat table
	// SQL is the SELECT to run, and Ref the object to make of it.
	SQL string
	Ref schema.Ref
}

func modelOf(m compile.Model) model {
	inputs := compile.Source{Detect: config.Digest}
	if m.Incremental != "" {
		inputs.Partition = schema.Field{Name: m.Incremental, Type: schema.Date}
	}
	return model{Model: m, Flat: tableOf(inputs, m.Table), SQL: m.Query.Text, Ref: m.Table.Ref}
}

func (m model) LockRow() string    { return manifest.LockRow }
func (m model) Definition() string { return ModelDefinition(m.Model) }
func (m model) Owner() string      { return manifest.ViewOwner(m.Declared.Kind) }

// Changed is the model with each input cut down to the partitions that have changed.
func (m model) Changed() model {
	var edits []bqsql.Edit
	for i, use := range m.Query.Tables {
		edits = append(edits, use.Replace(render("changed input", struct {
			Ref schema.Ref
			Row row
		}{m.Reads[i], m.Flat.Source.Row()})))
	}
	m.SQL = bqsql.Apply(m.Query.Text, edits)
	return m
}

// ModelDefinition identifies what a model holds. When it changes, the model's state row is no longer valid.
func ModelDefinition(m compile.Model) string {
	parts := []string{m.Table.Fingerprint, m.Query.Text, m.Volatile, strings.Join(m.Inputs, ",")}
	for _, c := range m.Table.Columns {
		parts = append(parts, c.Name+" "+TypeOf(c.Field))
	}
	return config.Hash(parts...)
}

// ModelProcedures are refresh_<model>, and the procedure that verifies it.
func ModelProcedures(m compile.Model) []schema.Procedure {
	view := modelOf(m)
	name := view.Ref.Name
	refresh := view.Ref.Sibling(manifest.RefreshPrefix + name)
	compare := view.Ref.Sibling(manifest.ComparePrefix + name)
	return []schema.Procedure{
		procedure(refresh, manifest.ModelRole, refreshArguments, render("refresh model", view)),
		procedure(compare, manifest.WorkerRole, nil, render("verify model", view)),
	}
}

// CallCompare verifies a model.
func CallCompare(target config.Target, name string) Call {
	return Call{Ref: target.Ref(manifest.ComparePrefix + name)}
}

// CreateView makes a model's view or table function, and records it in the state.
func CreateView(m compile.Model) string { return render("install view", modelOf(m)) }

// StageModel fills a model's staging table, or makes its staging view or
// function, from the staging tables of those inputs that are staged.
func StageModel(m compile.Model, staged []schema.Ref) string {
	view := modelOf(m)
	view.Ref = manifest.Staging(m.Table.Ref)
	view.SQL = readStaged(m.Query.Text, view.Ref.Project, staged)
	if m.IsTable() {
		return render("insert model", view)
	}
	return render("create view", view)
}

// DropView removes a view or a table function.
func DropView(ref schema.Ref, as config.Kind) string {
	return render("drop view", struct {
		Ref schema.Ref
		As  config.Kind
	}{ref, as})
}

// Planned has the columns that each table and model will have.
type Planned map[schema.Ref]schema.Fields

// standIns are the edits that put an empty query of the right types in the place of each planned table.
func (p Planned) standIns(uses []bqsql.TableUse, project string) []bqsql.Edit {
	var edits []bqsql.Edit
	for _, use := range uses {
		ref, _ := schema.ParseRef(use.Name, schema.Ref{Project: project})
		if fields, isPlanned := p[ref]; isPlanned && !use.ReadsHistory {
			edits = append(edits, use.Replace(render("stand-in", fields)))
		}
	}
	return edits
}

// InOrder makes a model that takes columns by position read each planned table through a
// list of its columns. A table keeps them in the order in which they were added, not the config's.
func (p Planned) InOrder(m compile.Model) (compile.Model, error) {
	if !m.Query.DependsOnColumnOrder() {
		return m, nil
	}
	var edits []bqsql.Edit
	for i, use := range m.Query.Tables {
		if fields, isPlanned := p[m.Reads[i]]; isPlanned && !use.ReadsHistory {
			edits = append(edits, use.Through(render("columns in order", fields))...)
		}
	}
	var err error
	m.Query, err = bqsql.ParseSelect(bqsql.Apply(m.Query.Text, edits))
	return m, err
}

// TryModel is a query whose dry run gives a model's columns, before its inputs exist. Its lines are the model's.
func (p Planned) TryModel(m compile.Model) string {
	edits := p.standIns(m.Query.Tables, m.Table.Ref.Project)
	if m.Declared.Kind == config.FunctionModel {
		for _, parameter := range m.Query.Parameters(config.FunctionParameters) {
			edits = append(edits, parameter.Replace(render("any date", parameter)))
		}
	}
	return bqsql.Apply(m.Query.Text, edits)
}

// TryColumns is a query that compiles only if each of the names is of exactly one of a model's columns.
func (p Planned) TryColumns(m compile.Model, names []string) string {
	return render("try columns", struct {
		Names []string
		SQL   string
	}{names, p.TryModel(m)})
}

// TryQuery is SQL that has been parsed before, as it would read the planned
// tables. It reports false if it reads none of them.
func (p Planned) TryQuery(sql, project string) (string, bool) {
	uses, _ := bqsql.Tables(sql)
	edits := p.standIns(uses, project)
	return bqsql.Apply(sql, edits), edits != nil
}

// TryCheck is a query whose dry run shows whether a check on a planned table compiles.
func (p Planned) TryCheck(table schema.Ref, c compile.Check) string {
	sql, _ := p.TryQuery(checksOn(table, []compile.Check{c})[0].Count(), table.Project)
	return sql
}
