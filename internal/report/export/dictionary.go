// Package export describes a config's tables and models for other tools: people, dbt, Looker Studio and editors.
package export

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate/plan"
)

// Dataset is what apply would leave in one dataset.
type Dataset struct {
	Project string  `json:"project"`
	Name    string  `json:"dataset"`
	Tables  []Table `json:"tables"`
}

// Kind is what a table is to bqflat.
type Kind string

// The kinds.
const (
	FlatTable    Kind = "flat table"
	TableModel   Kind = "model, kept as a table"
	View         Kind = "model, kept as a view"
	Function     Kind = "model, kept as a table function of start_date and end_date"
	CombinedView Kind = "view over all merchants"
)

var modelKinds = map[config.Kind]Kind{
	config.TableModel:    TableModel,
	config.ViewModel:     View,
	config.FunctionModel: Function,
}

// Table is a flat table, a model or a combined view. Only what is known is set.
type Table struct {
	Name        string   `json:"name"`
	Kind        Kind     `json:"kind"`
	Description string   `json:"description,omitempty"`
	Grain       string   `json:"grain,omitempty"`
	Key         []string `json:"key,omitempty"`
	Parent      *Parent  `json:"parent,omitempty"`
	Reads       []string `json:"reads,omitempty"`
	Columns     []Column `json:"columns"`
}

// Parent is the flat table of an enclosing array or view.
type Parent struct {
	Table string   `json:"table"`
	On    []string `json:"on"`
	// Filtered is true if it has a `where`, and so may lack a row's parent.
	Filtered bool `json:"filtered,omitempty"`
}

// Column is a column of a Table.
type Column struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	NotNull     bool   `json:"not_null,omitempty"`
}

// Describe describes each merchant's dataset, and then the combined one, if the config has it.
func Describe(c *config.Config, merchants []plan.Desired) []Dataset {
	var datasets []Dataset
	for _, desired := range merchants {
		d := Dataset{Project: desired.Target.Project, Name: desired.Target.Dataset, Tables: []Table{}}
		for _, source := range desired.Sources {
			for _, t := range source.Tables {
				d.Tables = append(d.Tables, flatTable(source, t))
			}
		}
		for _, m := range desired.Models {
			d.Tables = append(d.Tables, model(c, m))
		}
		datasets = append(datasets, d)
	}
	if c.Combined != "" && len(merchants) == len(c.Targets) {
		datasets = append(datasets, combined(c, datasets[0], merchants))
	}
	return datasets
}

func columns(fields schema.Fields, checks []compile.Check) []Column {
	var all []Column
	for _, f := range fields {
		isChecked := slices.ContainsFunc(checks, func(check compile.Check) bool {
			return !check.Warn && slices.Contains(spelled(check.NotNull, fields), f.Name)
		})
		column := Column{Name: f.Name, Type: sqlgen.TypeOf(f), Description: f.Description}
		column.NotNull = f.Required || isChecked
		all = append(all, column)
	}
	return all
}

// spelled gives names the letter case of their columns.
func spelled(names []string, fields schema.Fields) []string {
	var exact []string
	for _, name := range names {
		f, _ := fields.Find(name)
		exact = append(exact, f.Name)
	}
	return exact
}

func flatTable(source compile.Source, t compile.Table) Table {
	table := Table{
		Name:        t.Ref.Name,
		Kind:        FlatTable,
		Description: t.Description,
		Grain:       "One row for each of " + t.From,
		Key:         rowKey(source, t),
		Parent:      parent(source, t),
		Reads:       []string{source.Name},
		Columns:     columns(t.Fields(), t.Checks),
	}
	if t.Where != "" {
		table.Grain += ", where " + t.Where
	}
	return table
}

func rowKey(source compile.Source, t compile.Table) []string {
	key := source.Key.Names()
	for _, array := range t.Unnests {
		key = append(key, array.Alias+"_position")
	}
	return key
}

// parent picks the nearest enclosing table, and among those one without a filter.
func parent(source compile.Source, child compile.Table) *Parent {
	var best *Parent
	for _, t := range source.Tables {
		if !strings.HasPrefix(child.From, t.From+".") {
			continue
		}
		p := &Parent{Table: t.Ref.Name, On: rowKey(source, t), Filtered: t.Where != ""}
		if best == nil || len(p.On) > len(best.On) || (len(p.On) == len(best.On) && best.Filtered && !p.Filtered) {
			best = p
		}
	}
	return best
}

func model(c *config.Config, m compile.Model) Table {
	fields := m.Table.Fields()
	unit, _ := c.Units.Find(m.Table.Ref.Name)
	table := Table{
		Name:        m.Table.Ref.Name,
		Kind:        modelKinds[m.Declared.Kind],
		Description: m.Table.Description,
		Reads:       unit.Inputs,
		Columns:     columns(fields, m.Table.Checks),
	}
	isKey := func(check compile.Check) bool { return check.Unique != nil && !check.Warn }
	if at := slices.IndexFunc(m.Table.Checks, isKey); at >= 0 {
		table.Key = spelled(m.Table.Checks[at].Unique, fields)
		table.Grain = "One row for each " + strings.Join(table.Key, ", ")
	}
	return table
}

// combined takes each view's key from the first merchant's table.
func combined(c *config.Config, first Dataset, merchants []plan.Desired) Dataset {
	members := map[string][]compile.Member{}
	for _, desired := range merchants {
		for _, t := range desired.Relations() {
			members[t.Ref.Name] = append(members[t.Ref.Name], compile.Member{Fields: t.Fields()})
		}
	}
	d := Dataset{Project: c.Project, Name: c.Combined, Tables: []Table{}}
	for _, t := range first.Tables {
		if t.Kind == Function {
			continue
		}
		view := compile.Combine(c.CombinedTarget().Ref(t.Name), members[t.Name])
		table := Table{Name: t.Name, Kind: CombinedView, Description: t.Description}
		table.Columns = columns(slices.Concat(schema.Fields{compile.MerchantColumn}, view.Fields), nil)
		if t.Key != nil {
			table.Key = slices.Concat([]string{compile.MerchantColumn.Name}, t.Key)
		}
		d.Tables = append(d.Tables, table)
	}
	return d
}
