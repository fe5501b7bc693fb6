package status

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Definition is what the manifest says of a table.
type Definition struct {
	// Kind is absent for a table that has left the config.
	Kind        config.Kind `json:"kind,omitempty"`
	Description string      `json:"description,omitempty"`
	// Materialized is set for a model.
	Materialized string `json:"materialized,omitempty"`
	// Source is the view that a flat table is made from, or the file or procedure that has the SQL.
	Source string `json:"source,omitempty"`
	// Grain is what each row stands for, and Key the columns that identify it.
	Grain  string           `json:"grain,omitempty"`
	Key    []string         `json:"key,omitempty"`
	Where  string           `json:"where,omitempty"`
	Checks []manifest.Check `json:"checks"`
}

func definitionOf(n manifest.Node) Definition {
	d := Definition{
		Kind:        n.Kind,
		Description: n.Description,
		Source:      n.DefinedIn,
		Grain:       n.Source.From,
		Key:         n.Key,
		Where:       n.Source.Where,
		Checks:      append([]manifest.Check{}, n.Checks...),
	}
	if n.Kind == config.FlatTable {
		d.Source = n.Source.View.String()
	}
	if n.Kind.IsModel() {
		d.Materialized = n.Kind.Traits().Object
	}
	if n.Kind.IsVirtual() {
		d.Kind = config.ViewModel // in the JSON, `materialized` tells a function from a view
	}
	return d
}

// Node is a table, a step, or something outside them that one of them reads.
type Node struct {
	Name string `json:"name"`
	// Outside marks what bqflat reads and does not keep. Its name has its project and dataset.
	Outside bool     `json:"outside,omitempty"`
	Reads   []string `json:"reads,omitempty"`
	// State is absent for what is Outside.
	State State `json:"state,omitempty"`
}

// Label is the name without any project, which would fill a narrow screen.
func (n Node) Label() string {
	parts := strings.Split(n.Name, ".")
	return strings.Join(parts[max(len(parts)-2, 0):], ".")
}

// graphOf lists a table with all that is upstream and downstream of it. Outside tables come first.
func graphOf(target config.Target, nodes manifest.Nodes, table string, d Dataset) []Node {
	g := nodes.Graph()
	related := slices.Concat(g.Upstream(table), []string{table}, g.Downstream(table))
	isUnrelated := func(name string) bool { return !nodes.Has(name) || !slices.Contains(related, name) }
	var outside, inside []Node
	for _, n := range nodes {
		if isUnrelated(n.Name) {
			continue
		}
		node := Node{Name: n.Name, Reads: slices.DeleteFunc(slices.Clone(n.Inputs), isUnrelated)}
		node.State = d.table(n.Name).State
		for _, ref := range nodes.Outside(target.Ref(""), n) {
			node.Reads = append(node.Reads, ref.String())
			if !slices.ContainsFunc(outside, func(o Node) bool { return o.Name == ref.String() }) {
				outside = append(outside, Node{Name: ref.String(), Outside: true})
			}
		}
		inside = append(inside, node)
	}
	return slices.Concat([]Node{}, outside, inside)
}
