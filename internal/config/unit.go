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

// Unit is an entry of the config that becomes nodes: a source with its tables, a seed, a model or a step.
type Unit struct {
	Kind Kind
	// Name is the source's, the model's or the step's.
	Name string
	// Tables are the names by which a request asks for it, and an outcome reports it.
	Tables []string
	// Inputs are the tables, models and steps that it runs after.
	Inputs []string

	// Of these, only the field of its Kind is set.
	Source Source
	Seed   Seed
	Model  Model
	Step   Step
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
	u := Unit{Kind: FlatTable, Name: source.Name.Value, Source: source}
	for _, table := range source.Tables {
		u.Tables = append(u.Tables, table.Name.Value)
	}
	return u
}

func modelUnit(m Model) Unit {
	return Unit{Kind: m.Kind, Name: m.Name.Value, Tables: []string{m.Name.Value}, Model: m}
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

// addUnits lists the sources and seeds, and then the rest. Each of those goes after its
// inputs, and otherwise keeps its place in the file.
func (c *Config) addUnits(seeds []Seed, models []Model, steps []Step, ms *Mistakes) {
	for _, source := range c.Sources {
		c.Units = append(c.Units, sourceUnit(source))
	}
	for _, s := range seeds {
		c.Units = append(c.Units, Unit{Kind: SeedKind, Name: s.Name.Value, Tables: []string{s.Name.Value}, Seed: s})
	}
	names := c.Units.Names()
	var waiting []pending
	for _, m := range models {
		names = append(names, m.Name.Value)
		waiting = append(waiting, pending{unit: modelUnit(m), after: m.After, reads: c.modelReads(m, ms)})
	}
	for _, step := range steps {
		name := step.Name.Value
		names = append(names, name)
		unit := Unit{Kind: StepKind, Name: name, Tables: []string{name}, Step: step}
		waiting = append(waiting, pending{unit: unit, after: step.After})
	}
	for i := range waiting {
		waiting[i].resolveInputs(names, ms)
	}
	c.Units = append(c.Units, inOrder(waiting, ms)...)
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
