// Package graph orders things by their inputs, and finds what is upstream and downstream of each.
package graph

import "slices"

// Graph is names, each with the names that it comes after. The zero value is empty.
type Graph struct {
	names  []string
	inputs map[string][]string
}

// Add adds a name, or more inputs to one. An input that is never added itself has no place in the order.
func (g *Graph) Add(name string, inputs ...string) {
	if g.inputs == nil {
		g.inputs = map[string][]string{}
	}
	if _, isKnown := g.inputs[name]; !isKnown {
		g.names = append(g.names, name)
	}
	g.inputs[name] = append(g.inputs[name], inputs...)
}

// Order lists each name after its inputs, and otherwise in the order in which they were added. Each cycle
// lists names that wait for the next, the last for the first. The order ignores that last wait.
func (g Graph) Order() (ordered []string, cycles [][]string) {
	done := map[string]bool{}
	var visit func(name string, path []string)
	visit = func(name string, path []string) {
		inputs, isKnown := g.inputs[name]
		if !isKnown || done[name] {
			return
		}
		if at := slices.Index(path, name); at >= 0 {
			cycles = append(cycles, slices.Clone(path[at:]))
			return
		}
		for _, input := range inputs {
			visit(input, append(path, name))
		}
		done[name] = true
		ordered = append(ordered, name)
	}
	for _, name := range g.names {
		visit(name, nil)
	}
	return ordered, cycles
}

// Upstream lists what a name comes after, directly or not, alphabetically.
func (g Graph) Upstream(name string) []string {
	reached := map[string]bool{name: true}
	var upstream []string
	for waiting := []string{name}; len(waiting) > 0; waiting = waiting[1:] {
		for _, input := range g.inputs[waiting[0]] {
			if !reached[input] {
				reached[input] = true
				upstream = append(upstream, input)
				waiting = append(waiting, input)
			}
		}
	}
	slices.Sort(upstream)
	return upstream
}

// Downstream lists what comes after a name, directly or not, in order.
func (g Graph) Downstream(name string) []string {
	reached := map[string]bool{name: true}
	var downstream []string
	ordered, _ := g.Order()
	for _, later := range ordered {
		if !reached[later] && slices.ContainsFunc(g.inputs[later], func(input string) bool { return reached[input] }) {
			reached[later] = true
			downstream = append(downstream, later)
		}
	}
	return downstream
}
