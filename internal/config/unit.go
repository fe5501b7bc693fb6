package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config/graph"
)

// RefreshPrefix starts the name of the procedure that refreshes a table.
const RefreshPrefix = "refresh_"

// Unit is an entry of the config that becomes nodes: a source with its tables, or one node of another kind.
type Unit struct {
	Kind Kind
	Name string
	Pos  Pos
	// Tables are the names by which a request asks for it, and an outcome reports it.
	Tables []string
	// Inputs are the tables, models and steps that it runs after.
	Inputs []string
	// Checks and Only are absent for a source, whose tables each have their own.
	Checks []Check
	Only   Only
	Declaration
}

// Units are in the order in which they run: each comes after its inputs.
type Units []Unit

// Names lists the tables of all the units.
func (us Units) Names() []string {
	var names []string
	for _, u := range us {
		names = append(names, u.Tables...)
	}
	return names
}

// Relations lists what can be read as a table: the flat tables, and the models that are not functions.
func (us Units) Relations() []string {
	return slices.DeleteFunc(slices.Clone(us), func(u Unit) bool { return !u.Kind.IsRelation() }).Names()
}

// Of keeps the units of one kind.
func (us Units) Of(kind Kind) Units {
	return slices.DeleteFunc(slices.Clone(us), func(u Unit) bool { return u.Kind != kind })
}

// Find returns the unit that a table belongs to.
func (us Units) Find(table string) (Unit, bool) {
	for _, u := range us {
		if slices.Contains(u.Tables, table) {
			return u, true
		}
	}
	return Unit{}, false
}

// Graph has each table, model and step with the inputs that the config gives it.
func (us Units) Graph() graph.Graph {
	var g graph.Graph
	for _, u := range us {
		for _, name := range u.Tables {
			g.Add(name, u.Inputs...)
		}
	}
	return g
}

func sourceUnit(source Source) Unit {
	u := Unit{Kind: FlatTable, Name: source.Name.Value, Pos: source.Name.Pos, Declaration: Declaration{Source: source}}
	for _, table := range source.Tables {
		u.Tables = append(u.Tables, table.Name.Value)
	}
	return u
}

// addUnit adds an entry that becomes one node.
func (c *Config) addUnit(kind Kind, name Text, checks []Check, only Only, declared Declaration) {
	c.Units = append(c.Units, Unit{
		Kind: kind, Name: name.Value, Pos: name.Pos, Tables: []string{name.Value}, Checks: checks, Only: only,
		Declaration: declared,
	})
}

// File is the path of the unit's SQL as the config gives it, or "".
func (u Unit) File() string { return cmp.Or(u.Model.File.Value, u.Step.File.Value) }

// pending is a unit that has yet to find its place in the order.
type pending struct {
	unit Unit
	// after are its inputs as the user spelled them.
	after []Text
	// reads are the names in its SQL. One that the config lacks may be a hand-written procedure's table.
	reads []Text
}

// orderUnits puts the sources first. Each other unit goes after its inputs, and otherwise keeps its place.
func (c *Config) orderUnits(ms *Mistakes) {
	var sources Units
	for _, source := range c.Sources {
		sources = append(sources, sourceUnit(source))
	}
	names := slices.Concat(sources, c.Units).Names()
	var waiting []pending
	for _, u := range c.Units {
		p := pending{unit: u, after: slices.Concat(u.Model.After, u.Step.After), reads: c.modelReads(u.Model, ms)}
		p.resolveInputs(names, ms)
		waiting = append(waiting, p)
	}
	c.Units = append(sources, inOrder(waiting, ms)...)
}

// resolveInputs spells each input as its own entry does.
func (p *pending) resolveInputs(names []string, ms *Mistakes) {
	found := slices.Clone(p.reads)
	for _, after := range p.after {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, after.Value) })
		if at < 0 {
			ms.Add(after.Pos, "%s %s runs after %.100q, which is no table, model or step; %s",
				p.unit.Kind, p.unit.Name, after.Value, suggest.Hint(after.Value, names))
			continue
		}
		found = append(found, Text{Value: names[at], Pos: after.Pos})
	}
	p.after = nil
	for _, input := range found {
		if !slices.Contains(p.unit.Inputs, input.Value) {
			p.unit.Inputs = append(p.unit.Inputs, input.Value)
			p.after = append(p.after, input)
		}
	}
}

func inOrder(waiting []pending, ms *Mistakes) Units {
	var g graph.Graph
	byName := map[string]pending{}
	for _, p := range waiting {
		byName[p.unit.Name] = p
		g.Add(p.unit.Name, p.unit.Inputs...)
	}
	names, cycles := g.Order()
	for _, cycle := range cycles {
		problem := "steps wait for each other in a cycle (%s after %s): remove one `after`"
		if slices.ContainsFunc(cycle, func(name string) bool { return byName[name].unit.Kind.IsModel() }) {
			problem = "models wait for each other in a cycle (%s after %s): none may read itself, even through others"
		}
		last := byName[cycle[len(cycle)-1]]
		ms.Add(last.after[slices.Index(last.unit.Inputs, cycle[0])].Pos, problem, strings.Join(cycle, " after "), cycle[0])
	}
	ordered := make(Units, len(names))
	for i, name := range names {
		ordered[i] = byName[name].unit
	}
	return ordered
}
