// Package export describes a config's tables and models for other tools: people, dbt, Data Studio and editors.
package export

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/migrate/plan"
)

// Dataset is what apply would leave in one dataset.
type Dataset struct {
	Project string  `json:"project"`
	Name    string  `json:"dataset"`
	Tables  []Table `json:"tables"`
}

// Table is a flat table, a model or a combined view. Only what is known is set.
type Table struct {
	Name        string   `json:"name"`
	Kind        string   `json:"kind"`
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
	var all manifest.Nodes
	for _, desired := range merchants {
		d := Dataset{Project: desired.Target.Project, Name: desired.Target.Dataset, Tables: []Table{}}
		nodes := desired.Manifest.Nodes
		for _, n := range nodes {
			if n.Kind.Traits().Label != "" {
				d.Tables = append(d.Tables, tableOf(n, nodes))
			}
		}
		datasets = append(datasets, d)
		all = append(all, nodes...)
	}
	if c.Combined != "" && len(merchants) == len(c.Targets) {
		datasets = append(datasets, combined(c, all))
	}
	return datasets
}

func tableOf(n manifest.Node, nodes manifest.Nodes) Table {
	table := Table{
		Name:        n.Name,
		Kind:        n.Kind.Traits().Label,
		Description: n.Description,
		Key:         n.Key,
		Reads:       n.Inputs,
		Columns:     columns(n.Fields(), n.Checks),
	}
	switch {
	case n.Kind == config.FlatTable:
		table.Grain = "One row for each of " + n.Source.From
		table.Parent = parent(n, nodes)
		table.Reads = []string{n.Source.Name}
	case n.Key != nil:
		table.Grain = "One row for each " + strings.Join(n.Key, ", ")
	}
	if n.Source.Where != "" {
		table.Grain += ", where " + n.Source.Where
	}
	return table
}

func columns(fields schema.Fields, checks []manifest.Check) []Column {
	var all []Column
	for _, f := range fields {
		isField := func(name string) bool { return strings.EqualFold(strings.Trim(name, "`"), f.Name) }
		isChecked := slices.ContainsFunc(checks, func(check manifest.Check) bool {
			return !check.Warns && slices.ContainsFunc(check.NotNull, isField)
		})
		column := Column{Name: f.Name, Type: sqlgen.TypeOf(f), Description: f.Description}
		column.NotNull = f.Required || isChecked
		all = append(all, column)
	}
	return all
}

// parent picks the nearest enclosing table, and among those one without a filter.
func parent(child manifest.Node, nodes manifest.Nodes) *Parent {
	var best *Parent
	for _, n := range nodes.Of(config.FlatTable) {
		if !strings.HasPrefix(child.Source.From, n.Source.From+".") {
			continue
		}
		p := &Parent{Table: n.Name, On: n.Key, Filtered: n.Source.Where != ""}
		if best == nil || len(p.On) > len(best.On) || (len(p.On) == len(best.On) && best.Filtered && !p.Filtered) {
			best = p
		}
	}
	return best
}

// combined takes each view's description and key from the first merchant that has its table.
func combined(c *config.Config, all manifest.Nodes) Dataset {
	d := Dataset{Project: c.Project, Name: c.Combined, Tables: []Table{}}
	for _, name := range c.Units.Relations() {
		var members []compile.Member
		for _, n := range all.Where(func(n manifest.Node) bool { return n.Name == name }) {
			members = append(members, compile.Member{Fields: n.Fields()})
		}
		first, _ := all.Find(name)
		view := compile.Combine(c.CombinedTarget().Ref(name), members)
		table := Table{Name: name, Kind: "view over all merchants", Description: first.Description}
		table.Columns = columns(slices.Concat(schema.Fields{compile.MerchantColumn}, view.Fields), nil)
		if first.Key != nil {
			table.Key = slices.Concat([]string{compile.MerchantColumn.Name}, first.Key)
		}
		d.Tables = append(d.Tables, table)
	}
	return d
}
