package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// RefreshPrefix starts the name of the procedure that refreshes a table.
const RefreshPrefix = "refresh_"

// Kind is a kind of unit.
type Kind string

// The kinds of unit.
const (
	// SourceUnit is the flat tables of one source, which commit together.
	SourceUnit Kind = "source"
	// ProcedureUnit is a refresh_<table> procedure that the config does not define.
	ProcedureUnit Kind = "procedure"
	// ModelUnit is a model that is kept as a table.
	ModelUnit Kind = "model"
	// ViewUnit is a model that is kept as a view or a function, and so has nothing to refresh.
	ViewUnit Kind = "view"
	// StepUnit is the user's own SQL.
	StepUnit Kind = "step"
)

// IsModel reports whether a unit of this kind has a Model.
func (k Kind) IsModel() bool { return k == ModelUnit || k == ViewUnit }

// FillsTables reports whether bqflat's own SQL fills a table of each of such a unit's names.
func (k Kind) FillsTables() bool { return k == SourceUnit || k == ModelUnit }

// Unit is something that a run can be asked for.
type Unit struct {
	Kind Kind
	// Name is the source's, the procedure's table's, the model's or the step's.
	Name string
	// Tables are the names by which a request asks for it, and an outcome reports it.
	Tables []string
	// Inputs are the tables, models and steps that it runs after.
	Inputs []string
	// Unordered marks a step whose procedure does not say what those are.
	Unordered bool

	// Of these, only the field of its Kind is set.
	Source    Source
	Procedure schema.Procedure
	Model     Model
	Step      Step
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
	return slices.DeleteFunc(slices.Clone(us), func(u Unit) bool {
		return !u.Kind.FillsTables() && u.Model.Materialized != AsView
	}).Names()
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

// Downstream lists what runs after a table, directly or not.
func (us Units) Downstream(table string) []string {
	reached := []string{table}
	isReached := func(input string) bool { return slices.Contains(reached, input) }
	for _, u := range us {
		if slices.ContainsFunc(u.Inputs, isReached) {
			reached = append(reached, u.Tables...)
		}
	}
	return reached[1:]
}

// Upstream lists what a table runs after, directly or not, in order.
func (us Units) Upstream(table string) []string {
	reached := map[string]bool{table: true}
	for _, u := range slices.Backward(us) {
		if u.Kind != SourceUnit && reached[u.Name] {
			for _, input := range u.Inputs {
				reached[input] = true
			}
		}
	}
	delete(reached, table)
	return slices.Sorted(maps.Keys(reached))
}

func sourceUnit(source Source) Unit {
	u := Unit{Kind: SourceUnit, Name: source.Name.Value, Source: source}
	for _, table := range source.Tables {
		u.Tables = append(u.Tables, table.Name.Value)
	}
	return u
}

func modelUnit(m Model) Unit {
	u := Unit{Kind: ViewUnit, Name: m.Name.Value, Tables: []string{m.Name.Value}, Model: m}
	if m.Materialized == AsTable {
		u.Kind = ModelUnit
	}
	return u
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

// addUnits lists the sources, and then the rest. Each of those goes after its
// inputs, and otherwise keeps its place in the file.
func (c *Config) addUnits(models []Model, steps []Step, ms *Mistakes) {
	for _, source := range c.Sources {
		c.Units = append(c.Units, sourceUnit(source))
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
		unit := Unit{Kind: StepUnit, Name: name, Tables: []string{name}, Step: step}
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
	byName := map[string]pending{}
	for _, p := range waiting {
		byName[p.unit.Name] = p
	}
	var ordered Units
	done := map[string]bool{}
	var visit func(name Text, path []string)
	visit = func(name Text, path []string) {
		p, isWaiting := byName[name.Value]
		if !isWaiting || done[name.Value] {
			return
		}
		if at := slices.Index(path, name.Value); at >= 0 {
			problem := "steps wait for each other in a cycle (%s after %s): remove one `after`"
			if slices.ContainsFunc(path[at:], func(name string) bool { return byName[name].unit.Kind.IsModel() }) {
				problem = "models wait for each other in a cycle (%s after %s): none may read itself, " +
					"even through others"
			}
			ms.Add(name.Pos, problem, strings.Join(path[at:], " after "), name.Value)
			return
		}
		for _, after := range p.after {
			visit(after, append(path, name.Value))
		}
		done[name.Value] = true
		ordered = append(ordered, p.unit)
	}
	for _, p := range waiting {
		visit(Text{Value: p.unit.Name}, nil)
	}
	return ordered
}
