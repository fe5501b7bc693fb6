package sqlgen

import (
	"cmp"
	"fmt"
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
	dataset
	// Ref is the object to write: the model itself, or its staging copy.
	Ref schema.Ref
}

func modelOf(m compile.Model) model {
	return model{Model: m, dataset: datasetOf(m.Table.Ref), Ref: m.Table.Ref}
}

func (m model) Name() string       { return m.Table.Ref.Name }
func (m model) Definition() string { return ModelDefinition(m.Model) }
func (m model) Owner() string      { return manifest.KindOwner(m.Declared.Kind) }
func (m model) IsFunction() bool   { return m.Declared.Kind == config.FunctionModel }

func (m model) Description() string {
	return cmp.Or(m.Table.Description, manifest.DefaultDescription(m.Table.Holds))
}

// Identity is the first argument of the procedure that finds what a model needs.
func (m model) Identity() string {
	return fmt.Sprintf("STRUCT(%s AS name, %s AS definition, %s AS inputs, %s AS is_incremental)",
		bqsql.Value(m.Name()), bqsql.Value(m.Definition()), bqsql.Value(m.Inputs), bqsql.Value(m.Incremental != ""))
}

// Checks are the model's, by when they run.
func (m model) Checks() checkPlan {
	var replacedBy []string
	if m.Incremental != "" {
		replacedBy = []string{m.Incremental}
	}
	// An input can be written with no write to an incremental model, so only a whole one vouches for its inputs.
	var inputs []schema.Ref
	if m.Incremental == "" {
		for _, name := range m.Inputs {
			inputs = append(inputs, m.Ref.Sibling(name))
		}
	}
	return planChecks(m.Table, replacedBy, inputs)
}

// Insert writes the model's rows. An incremental model reads only the changed partitions of each input.
func (m model) Insert() string {
	var edits []bqsql.Edit
	for i, use := range m.Query.Tables {
		if m.Incremental != "" {
			edits = append(edits, use.Replace(fmt.Sprintf("SELECT * FROM %s AS bqflat_input "+
				"WHERE bqflat_rebuild OR %[2]s IN UNNEST(bqflat_days) OR (bqflat_null_day AND %[2]s IS NULL)",
				quoteRef(m.Reads[i]), bqsql.Name(m.Incremental))))
		}
	}
	return m.insert(bqsql.Apply(m.Query.Text, edits), m.Checks())
}

func (m model) insert(sql string, checks checkPlan) string {
	return render("insert_model", struct {
		Ref       schema.Ref
		Columns   []string
		SQL       string
		IsChecked bool
	}{m.Ref, m.Table.Fields().Names(), checks.Checked(sql), checks.InWrite != nil})
}

// RowText spells a row of the model for a comparison.
func (m model) RowText() string { return rowText(m.Table.Fields()) }

// rowText spells the values of some columns, the same whether they are stored or computed.
// A table stores no NULL array.
func rowText(columns schema.Fields) string {
	values := make([]string, len(columns))
	for i, f := range columns {
		values[i] = bqsql.Name(f.Name)
		switch {
		case f.Repeated:
			values[i] = "IFNULL(" + values[i] + ", [])"
		case f.Type == schema.Float64:
			values[i] = roundedFloat(values[i])
		}
	}
	return "TO_JSON_STRING(STRUCT(" + cmp.Or(strings.Join(values, ", "), "0") + "))"
}

// roundedFloat spells a float for a comparison. A sum varies in its last digits, or around zero if it cancels out.
func roundedFloat(column string) string {
	return fmt.Sprintf("FORMAT('%%.9e', IF(ABS(%s) < 1e-9, 0, %[1]s))", column)
}

// ModelDefinition identifies what a model holds. When it changes, the model's state row is no longer valid.
func ModelDefinition(m compile.Model) string {
	parts := []string{m.Table.Fingerprint, m.Query.Text, m.Volatile, strings.Join(m.Inputs, ",")}
	for _, c := range m.Table.Columns {
		parts = append(parts, c.Name+" "+TypeOf(c.Field))
	}
	return config.Hash(parts...)
}

// ModelProcedures are the procedure that writes a model, refresh_<model>, and the procedure that verifies it.
func ModelProcedures(m compile.Model) []schema.Object {
	view := modelOf(m)
	named := func(prefix string) schema.Ref { return view.Ref.Sibling(prefix + view.Name()) }
	refresh := modelUpdate{dataset: view.dataset}
	refresh.Builds = []modelBuild{{named(manifest.BuildPrefix), fullReload.Name}}
	if m.Incremental != "" {
		refresh.WithDigests = append([]string{view.Name()}, m.Inputs...)
	}
	return []schema.Object{
		procedure(named(manifest.BuildPrefix), manifest.WorkerRole, buildArguments, render("build_model", view)),
		procedure(named(manifest.RefreshPrefix), manifest.ModelRole, refreshArguments, render("update_models", refresh)),
		procedure(named(manifest.ComparePrefix), manifest.WorkerRole, nil, render("compare_model", view)),
	}
}

// ChecksWhenIdle reports whether a model has a check that runs even when the model is not written.
func ChecksWhenIdle(m compile.Model) bool { return modelOf(m).Checks().EveryRun != nil }

// CallCompare verifies a model.
func CallCompare(target config.Target, name string) Call {
	return Call{Ref: target.Ref(manifest.ComparePrefix + name)}
}

// CreateView makes a model's view or table function, and records it in the state.
func CreateView(m compile.Model) string {
	return render("create_view", modelOf(m)) + "\n" + render("record_view", modelOf(m))
}

// StageModel fills a model's staging table, or makes its staging view or
// function, from the staging tables of those inputs that are staged.
func StageModel(m compile.Model, staged []schema.Ref) string {
	view := modelOf(m)
	view.Ref = manifest.Staging(m.Table.Ref)
	view.Query.Text = readStaged(m.Query.Text, view.Ref.Project, staged)
	if m.IsTable() {
		return view.insert(view.Query.Text, checkPlan{})
	}
	return render("create_view", view)
}

// DropView removes a view or a table function.
func DropView(ref schema.Ref, as config.Kind) string {
	if as == config.FunctionModel {
		return DropObject(schema.Object{Ref: ref, Kind: schema.TableFunctionKind})
	}
	return DropObject(schema.Object{Ref: ref, Kind: schema.ViewKind})
}

// Planned has the columns that each table and model will have.
type Planned map[schema.Ref]schema.Fields

// standIns are the edits that put an empty query of the right types in the place of each planned table.
func (p Planned) standIns(uses []bqsql.TableUse, project string) []bqsql.Edit {
	var edits []bqsql.Edit
	for _, use := range uses {
		ref, _ := schema.ParseRef(use.Name, schema.Ref{Project: project})
		if fields, isPlanned := p[ref]; isPlanned && !use.ReadsHistory {
			edits = append(edits, use.Replace(render("stand_in", fields)))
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
			edits = append(edits, use.Through("SELECT "+strings.Join(quoteAll(fields.Names()), ", ")+" FROM")...)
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
			edits = append(edits, parameter.Replace("DATE(2000, 1, 1)")) // GROUP BY would refuse a literal
		}
	}
	return bqsql.Apply(m.Query.Text, edits)
}

// TryColumns is a query that compiles only if each of the names is of exactly one of a model's columns.
func (p Planned) TryColumns(m compile.Model, names []string) string {
	return "SELECT " + wrap(names, 2) + " FROM (\n" + p.TryModel(m) + "\n)"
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
