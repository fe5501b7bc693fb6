package status

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// Definition is what the config says of a table.
type Definition struct {
	// Kind is absent for a table that has left the config.
	Kind        config.Kind `json:"kind,omitempty"`
	Description string      `json:"description,omitempty"`
	// Materialized is set for a model.
	Materialized config.Materialization `json:"materialized,omitempty"`
	// Source is the view that a flat table is made from, or the file or procedure that has the SQL.
	Source string `json:"source,omitempty"`
	// Grain is what each row stands for, and Key the columns that identify it.
	Grain  string   `json:"grain,omitempty"`
	Key    []string `json:"key,omitempty"`
	Where  string   `json:"where,omitempty"`
	Checks []Check  `json:"checks"`
}

// Check is one of a table's checks.
type Check struct {
	Name string `json:"name"`
	// One of FailIf, Query, Unique and NotNull is set.
	FailIf  string   `json:"fail_if,omitempty"`
	Query   string   `json:"query,omitempty"`
	Unique  []string `json:"unique,omitempty"`
	NotNull []string `json:"not_null,omitempty"`
	// Warns is true if offending rows are let through.
	Warns bool `json:"warns"`
}

func definitionOf(target config.Target, u config.Unit, name string, columns schema.Fields) Definition {
	d := Definition{Kind: u.Kind, Checks: []Check{}}
	var checks []config.Check
	switch u.Kind {
	case config.SourceUnit:
		table := u.Source.Tables[slices.Index(u.Tables, name)]
		view, _, _ := target.Locate(u.Source)
		d.Description = table.Description
		d.Source = view.String()
		d.Grain = table.From.Value
		d.Key = keyOf(u.Source, columns)
		d.Where = table.Where.Value
		checks = table.Checks
	case config.ModelUnit, config.ViewUnit:
		d.Description = u.Model.Description
		d.Source = cmp.Or(u.File(), u.Model.SQL.Pos.String())
		d.Materialized = u.Model.Materialized
		checks = u.Model.Checks
	case config.StepUnit:
		d.Source = cmp.Or(u.Step.File.Value, u.Step.Call.Value, u.Step.ForEach.Value)
		checks = u.Step.Checks
	case config.ProcedureUnit:
		d.Source = u.Procedure.Ref.String()
	}
	for _, c := range checks {
		d.Checks = append(d.Checks, Check{
			Name:    c.Name.Value,
			FailIf:  c.FailIf.Value,
			Query:   c.Query.Value,
			Unique:  config.Values(c.Unique),
			NotNull: config.Values(c.NotNull),
			Warns:   c.Warn,
		})
		if d.Key == nil && c.Unique != nil {
			d.Key = config.Values(c.Unique)
		}
	}
	return d
}

// keyOf picks a flat table's key: its source's, and the position in each array.
func keyOf(source config.Source, columns schema.Fields) (key []string) {
	names := config.Values(source.Key)
	if len(names) == 0 {
		known, _ := ultracart.Lookup(source.Name.Value)
		names = known.Key
	}
	for _, c := range columns {
		isSourceKey := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
		isPosition := c.Required && strings.HasSuffix(c.Name, "_position")
		if isSourceKey || isPosition || c.Name == ultracart.MerchantID {
			key = append(key, c.Name)
		}
	}
	return key
}

// Node is a table, a step, or something outside them that one of them reads.
type Node struct {
	Name string `json:"name"`
	// Outside marks what bqflat reads and does not keep. Its name has its project and dataset.
	Outside bool     `json:"outside,omitempty"`
	Reads   []string `json:"reads,omitempty"`
}

// Label is the name without any project, which would fill a narrow screen.
func (n Node) Label() string {
	parts := strings.Split(n.Name, ".")
	return strings.Join(parts[max(len(parts)-2, 0):], ".")
}

// outsideReads lists the tables that a unit is known to read, apart from other units.
func outsideReads(target config.Target, units config.Units, u config.Unit) (names []string) {
	var refs []schema.Ref
	switch u.Kind {
	case config.SourceUnit:
		view, _, _ := target.Locate(u.Source)
		refs = append(refs, view)
	case config.ProcedureUnit:
		body, _ := routine.Parse(u.Procedure) // one that cannot be parsed has no known source
		refs = slices.DeleteFunc(body.Reads, func(ref schema.Ref) bool { return ref == target.Ref(ref.Name) })
	case config.ModelUnit, config.ViewUnit:
		query, _ := u.Model.Parse(target) // the config has no mistakes
		for _, use := range query.Tables {
			if ref, err := schema.ParseRef(use.Name, schema.Ref{Project: target.Project}); err == nil {
				refs = append(refs, ref)
			}
		}
	}
	for _, ref := range refs {
		_, isUnit := units.Find(ref.Name)
		if (!isUnit || ref != target.Ref(ref.Name)) && !slices.Contains(names, ref.String()) {
			names = append(names, ref.String())
		}
	}
	return names
}

func graphOf(target config.Target, units config.Units, table string) []Node {
	related := slices.Concat(units.Upstream(table), []string{table}, units.Downstream(table))
	isUnrelated := func(name string) bool {
		_, isUnit := units.Find(name)
		return !isUnit || !slices.Contains(related, name)
	}
	var outside, inside []Node
	for _, u := range units {
		for _, name := range slices.DeleteFunc(slices.Clone(u.Tables), isUnrelated) {
			node := Node{Name: name, Reads: slices.DeleteFunc(slices.Clone(u.Inputs), isUnrelated)}
			for _, read := range outsideReads(target, units, u) {
				node.Reads = append(node.Reads, read)
				if !slices.ContainsFunc(outside, func(n Node) bool { return n.Name == read }) {
					outside = append(outside, Node{Name: read, Outside: true})
				}
			}
			inside = append(inside, node)
		}
	}
	return slices.Concat([]Node{}, outside, inside)
}
