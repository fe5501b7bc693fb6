package compile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// Model is one SELECT, ready to be kept as a table, a view or a table function.
type Model struct {
	// Table is what it gives. It has no Columns until SetColumns.
	Table    Table
	Declared config.Model
	Query    bqsql.Select
	// Reads are the tables that the query names, one for each of Query.Tables.
	Reads []schema.Ref
	// Inputs are the config's tables and models that it reads, itself or through views.
	Inputs []string
	// Volatile says why a write to those is not all that can change its rows, or is "".
	Volatile string
	// Varies is true if the SELECT, or a view that it reads, may have several right answers.
	Varies bool
	// After is what it runs directly after, and Upstream also what those run after.
	After, Upstream []string
	// Incremental is the column by which only changed partitions are rewritten, or "".
	Incremental string
}

// IsTable reports whether the model's rows are stored.
func (m Model) IsTable() bool { return m.Declared.Kind == config.TableModel }

// ResolveModels resolves a config's models for one target, in the order in which
// they run. Each has its mistakes reported, and is still returned if it could be parsed.
func ResolveModels(c *config.Config, target config.Target) ([]Model, config.Mistakes) {
	units, mistakes := c.ParseSQL(target)
	r := modelResolver{
		units: units, target: target, models: map[string]Model{}, writers: stepWrites(units, target), mistakes: mistakes,
	}
	var models []Model
	for _, u := range units {
		if u.Model.Query.Tree != nil {
			r.models[u.Name] = r.resolve(u)
			models = append(models, r.models[u.Name])
		}
	}
	return models, r.mistakes
}

type modelResolver struct {
	units  config.Units
	target config.Target
	models map[string]Model
	// writers has, for each table that a step is seen to write, that step.
	writers  map[schema.Ref]string
	mistakes config.Mistakes
}

func (r *modelResolver) resolve(u config.Unit) Model {
	name, declared, query := u.Name, u.Model, u.Model.Query
	m := Model{
		Table: Table{
			Ref:         r.target.Ref(name),
			Pos:         declared.Name.Pos,
			From:        cmp.Or(declared.File.Value, "its SELECT"),
			Holds:       "The rows of " + cmp.Or(declared.File.Value, "its SELECT"),
			Description: declared.Description,
			Labels:      declared.Labels,
			Fingerprint: r.target.ModelFingerprint(declared),
			layout: layoutRequest{
				partitionBy: cmp.Or(declared.PartitionBy, declared.Incremental),
				clusterBy:   declared.ClusterBy,
			},
		},
		Declared:    declared,
		Query:       query,
		After:       u.Inputs,
		Upstream:    r.units.Graph().Upstream(name),
		Incremental: declared.Incremental.Value,
	}
	r.checkColumnNames(m)
	r.checkSyntax(m)
	for _, use := range query.Tables {
		r.read(&m, use)
	}
	m.Inputs = slices.Compact(slices.Sorted(slices.Values(m.Inputs)))
	m.Volatile = cmp.Or(volatileCall(query.Tree), m.Volatile)
	m.Varies = m.Varies || mayVary(query.Tree)
	return m
}

func (r *modelResolver) mistake(m Model, line int, format string, args ...any) {
	r.mistakes.Add(m.Declared.At(line), "model %s: %s", m.Table.Ref.Name, fmt.Sprintf(format, args...))
}

// read adds what one table in the query means for the model.
func (r *modelResolver) read(m *Model, use bqsql.TableUse) {
	ref := use.Ref(r.target.Project) // a dry run judges an odd one
	m.Reads = append(m.Reads, ref)
	unit, isConfigured := r.units.Find(ref.Name)
	if !isConfigured || ref != r.target.Ref(ref.Name) || unit.Kind == config.StepKind {
		m.Volatile = cmp.Or(m.Volatile, "bqflat cannot see when "+use.Name+" is written")
		if _, isUltraCart := ultracart.MerchantOf(ref.Project); isUltraCart && m.Declared.DenyPersonalData {
			r.mistake(*m, use.Line, "it reads %s itself, where bqflat cannot tell what is personal data. "+
				"Read one of the config's tables, or give this model `personal_data: warn`", ref)
		}
		return
	}
	m.Inputs = append(m.Inputs, ref.Name)
	if step, isWritten := r.writers[ref]; isWritten {
		m.Volatile = cmp.Or(m.Volatile, "the step "+step+" also writes "+ref.Name)
	}
	if view := r.models[ref.Name]; unit.Kind.IsVirtual() {
		m.Inputs = append(m.Inputs, view.Inputs...)
		m.Volatile = cmp.Or(m.Volatile, view.Volatile)
		m.Varies = m.Varies || view.Varies
	}
}

func stepWrites(units config.Units, target config.Target) map[schema.Ref]string {
	writers := map[schema.Ref]string{}
	for _, u := range units.Of(config.StepKind) {
		step, err := ResolveStep(target, u.Step, target.Vars, nil)
		if err != nil {
			continue // it fails, or its SQL is not known before a run
		}
		for _, ref := range step.Writes() {
			writers[ref] = u.Name
		}
	}
	return writers
}

// SetColumns gives a model the columns that BigQuery found for it, and resolves all that depends on them.
func (m *Model) SetColumns(found schema.Fields, vars bqsql.Vars) (ms config.Mistakes) {
	t := &m.Table
	name := t.Ref.Name
	for _, f := range found {
		f.Required = false
		f.Description = ""
		if unnamedColumn.MatchString(f.Name) {
			ms.Add(m.Declared.At(1),
				"model %s: a * gives a column without a name, which BigQuery calls %s: name it with AS",
				name, f.Name)
		}
		t.Columns = append(t.Columns, Column{Field: f, SQL: bqsql.Name(f.Name), Pos: t.Pos})
	}
	for _, described := range m.Declared.Columns {
		at := slices.IndexFunc(t.Columns, func(c Column) bool {
			return strings.EqualFold(c.Name, described.Name.Value)
		})
		switch {
		case at >= 0:
			t.Columns[at].describe(described.Description)
		case described.Name.Pos.Package == nil: // an override need not have all of the package's columns
			ms.Add(described.Name.Pos, "model %s has no column %.100q to describe; %s",
				name, described.Name.Value, suggest.Hint(described.Name.Value, found.Names()))
		}
	}
	t.Checks = resolveChecks(m.Declared.Checks, name, t.Fields(), vars, &ms)
	t.resolveLayout(&ms)
	return ms
}

// unnamedColumn matches what BigQuery calls a column that has no name.
var unnamedColumn = regexp.MustCompile(`^f\d+_$`)

// numberedColumn matches what BigQuery calls the second column of one name, such as day_1.
var numberedColumn = regexp.MustCompile(`^(.+)_\d+$`)

// MayRepeat lists the columns that the SELECT may give twice, to judge by the names that BigQuery found.
func (m Model) MayRepeat() (names []string) {
	fields := m.Table.Fields()
	for _, f := range fields {
		if numbered := numberedColumn.FindStringSubmatch(f.Name); numbered != nil {
			if first, exists := fields.Find(numbered[1]); exists && !slices.Contains(names, first.Name) {
				names = append(names, first.Name)
			}
		}
	}
	return names
}
