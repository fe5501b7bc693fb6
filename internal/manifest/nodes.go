package manifest

import (
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/graph"
)

// Nodes are a dataset's nodes. Link puts each after its inputs.
type Nodes []Node

// Names lists the nodes' names.
func (ns Nodes) Names() []string {
	var names []string
	for _, n := range ns {
		names = append(names, n.Name)
	}
	return names
}

// Find returns the node of a name.
func (ns Nodes) Find(name string) (Node, bool) {
	at := slices.IndexFunc(ns, func(n Node) bool { return n.Name == name })
	if at < 0 {
		return Node{}, false
	}
	return ns[at], true
}

// Has reports whether a node has the name.
func (ns Nodes) Has(name string) bool {
	_, found := ns.Find(name)
	return found
}

// Where keeps the nodes that pass a test.
func (ns Nodes) Where(keep func(Node) bool) Nodes {
	return slices.DeleteFunc(slices.Clone(ns), func(n Node) bool { return !keep(n) })
}

// Of keeps the nodes of one kind.
func (ns Nodes) Of(kind config.Kind) Nodes {
	return ns.Where(func(n Node) bool { return n.Kind == kind })
}

// Graph has each node with its inputs.
func (ns Nodes) Graph() graph.Graph {
	var g graph.Graph
	for _, n := range ns {
		g.Add(n.Name, n.Inputs...)
	}
	return g
}

// Outside lists the data that a node reads, apart from the dataset's nodes and records.
func (ns Nodes) Outside(dataset schema.Ref, n Node) []schema.Ref {
	return slices.DeleteFunc(slices.Clone(n.Reads), func(ref schema.Ref) bool {
		return ref == n.Step.Calls || (ref == dataset.Sibling(ref.Name) && (ns.Has(ref.Name) || IsRecord(ref.Name)))
	})
}

// Feeding returns the nodes that fill some tables of a dataset, scripts included, and all that those nodes read.
func (ns Nodes) Feeding(dataset schema.Ref, tables []string) Nodes {
	g := ns.Graph()
	var needed []string
	for _, n := range ns {
		fills := func(table string) bool { return table == n.Name || slices.Contains(n.Writes, dataset.Sibling(table)) }
		if slices.ContainsFunc(tables, fills) {
			needed = slices.Concat(needed, g.Upstream(n.Name), []string{n.Name})
		}
	}
	return ns.Where(func(n Node) bool { return slices.Contains(needed, n.Name) })
}

// Link adds to each node's inputs the nodes that fill what it reads, and puts the nodes in the order in which
// they run. Where two nodes read each other's tables, the inputs that they already have decide, and then their order.
func (ns Nodes) Link(dataset schema.Ref) Nodes {
	var wildcards []schema.Ref
	for _, n := range ns {
		wildcards = append(wildcards, n.Reads...)
	}
	wildcards = slices.DeleteFunc(wildcards, func(ref schema.Ref) bool { return !ref.IsWildcard() })
	fillers := map[schema.Ref][]string{}
	for _, n := range ns {
		for _, table := range append([]schema.Ref{dataset.Sibling(n.Name)}, n.Writes...) {
			for _, ref := range append([]schema.Ref{table}, wildcards...) {
				if ref.Covers(table) {
					fillers[ref] = append(fillers[ref], n.Name)
				}
			}
		}
	}
	delete(fillers, dataset.Sibling(StateTable)) // every procedure reads and writes it

	linked := slices.Clone(ns)
	g := ns.Graph()
	for i, n := range slices.Backward(ns) {
		inputs := slices.Clone(n.Inputs)
		for _, ref := range n.Reads {
			for _, filler := range fillers[ref] {
				// Scripts that add to one table, such as a log, do not depend on each other for that.
				isShared := slices.Contains(n.Writes, ref) && ref != dataset.Sibling(filler)
				if filler == n.Name || isShared || slices.Contains(inputs, filler) ||
					slices.Contains(g.Upstream(filler), n.Name) {
					continue
				}
				inputs = append(inputs, filler)
				g.Add(n.Name, filler)
			}
		}
		linked[i].Inputs = inputs
	}

	names, _ := g.Order() // the config reports cycles, and none was added here
	ordered := make(Nodes, len(names))
	for i, name := range names {
		ordered[i], _ = linked.Find(name)
	}
	return ordered
}

// Batches splits nodes that are in order into those that run as one. The tables of a source commit together, at
// the place of the first. So do all the models, but for those that must wait for a step which waits for a model.
func (ns Nodes) Batches() []Nodes {
	g := ns.Graph()
	var batches []Nodes
	for left := ns; len(left) > 0; {
		others := left.Where(func(n Node) bool { return !n.Kind.IsModel() })
		waitsFor := func(n Node, nodes Nodes) bool { return slices.ContainsFunc(g.Upstream(n.Name), nodes.Has) }
		var batch Nodes
		next := left[0]
		if next.Kind.IsModel() {
			batch = left.Where(func(n Node) bool { return n.Kind.IsModel() && !waitsFor(n, others) })
			if leavesModels := len(batch)+len(others) < len(left); leavesModels && !waitsFor(others[0], left) {
				next = others[0]
			}
		}
		if !next.Kind.IsModel() {
			batch = left.Where(func(n Node) bool {
				return n.Name == next.Name || (n.Kind == config.FlatTable && n.Source.Name == next.Source.Name)
			})
		}
		batches = append(batches, batch)
		left = left.Where(func(n Node) bool { return !batch.Has(n.Name) })
	}
	return batches
}
