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
	// Inputs are the tables, models and steps that it runs after. Until ParseSQL, they are only those under `after`.
	Inputs []string
	// Checks are absent for a source, whose tables each have their own.
	Checks []Check
	Declaration

	// entries has one for each of Tables.
	entries []Entry
	// inputAt is where each of Inputs is named.
	inputAt map[string]Pos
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

func (us Units) entries() (all []Entry) {
	for _, u := range us {
		all = append(all, u.entries...)
	}
	return all
}

// entry returns the entry of a table, model or step, or the zero value.
func (us Units) entry(name string) Entry {
	if u, found := us.Find(name); found {
		return u.entries[slices.Index(u.Tables, name)]
	}
	return Entry{}
}

func sourceUnit(source Source) Unit {
	u := Unit{Kind: FlatTable, Name: source.Name.Value, Pos: source.Name.Pos, Declaration: Declaration{Source: source}}
	for _, table := range source.Tables {
		u.Tables = append(u.Tables, table.Name.Value)
		u.entries = append(u.entries, table.Entry)
	}
	return u
}

// addUnit adds an entry that becomes one node.
func (c *Config) addUnit(kind Kind, e Entry, declared Declaration) {
	c.Units = append(c.Units, Unit{
		Kind: kind, Name: e.Name.Value, Pos: e.Name.Pos, Tables: []string{e.Name.Value}, Checks: e.Checks,
		Declaration: declared, entries: []Entry{e}, inputAt: map[string]Pos{},
	})
}

// File is the path of the unit's SQL as the config gives it, or "".
func (u Unit) File() string { return cmp.Or(u.Model.File.Value, u.Step.File.Value) }

func (u *Unit) addInput(name string, at Pos) {
	if !slices.Contains(u.Inputs, name) {
		u.Inputs = append(u.Inputs, name)
		u.inputAt[name] = at
	}
}

// resolveAfter makes an input of each name under `after`, spelled as its own entry does.
func (us Units) resolveAfter(ms *Mistakes) {
	names := us.Names()
	for i, u := range us {
		for _, after := range u.entries[0].after {
			at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, after.Value) })
			if at < 0 {
				ms.Add(after.Pos, "%s %s runs after %.100q, which is no table, model or step; %s",
					u.Kind, u.Name, after.Value, suggest.Hint(after.Value, names))
				continue
			}
			us[i].addInput(names[at], after.Pos)
		}
	}
}

// ordered puts the sources first. Each other unit goes after its inputs, and otherwise keeps its place.
func (us Units) ordered(ms *Mistakes) Units {
	var g graph.Graph
	byName := map[string]Unit{}
	for _, u := range us {
		if u.Kind != FlatTable {
			byName[u.Name] = u
			g.Add(u.Name, u.Inputs...)
		}
	}
	names, cycles := g.Order()
	for _, cycle := range cycles {
		problem := "steps wait for each other in a cycle (%s after %s): remove one `after`"
		if slices.ContainsFunc(cycle, func(name string) bool { return byName[name].Kind.IsModel() }) {
			problem = "models wait for each other in a cycle (%s after %s): none may read itself, even through others"
		}
		ms.Add(byName[cycle[len(cycle)-1]].inputAt[cycle[0]], problem, strings.Join(cycle, " after "), cycle[0])
	}
	ordered := us.Of(FlatTable)
	for _, name := range names {
		ordered = append(ordered, byName[name])
	}
	return ordered
}
