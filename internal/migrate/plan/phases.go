package plan

import "slices"

// phase is changes that are made in the order in which they were added.
type phase []Change

func (ph *phase) add(changes ...Change) { *ph = append(*ph, changes...) }

// find returns the first change of an action to a name, or nil.
func (ph phase) find(action Action, name string) *Change {
	if at := slices.IndexFunc(ph, func(c Change) bool { return c.Action == action && c.Name == name }); at >= 0 {
		return &ph[at]
	}
	return nil
}

// phases are a plan's changes in their order, which matters more than which
// table each is for. Whatever can fail on the data comes before anything that a
// report or a scheduled run would notice, and whatever destroys comes last.
type phases struct {
	setup phase
	// builds fill the staging tables, and checks try them.
	builds, checks phase
	resets         phase
	// installs change the tables' columns, and then the procedures that name them.
	installs phase
	// descriptions are those of views. They are no SQL, and so would split the jobs of the installs.
	// They come before the loads, since a model is rewritten if a view that it reads is modified after it.
	descriptions phase
	fills, loads phase
	trims, drops phase
}

func (ph phases) changes() []Change {
	trials := slices.Concat(ph.builds, ph.checks)
	for i := range trials {
		trials[i].Trial = true
	}
	return append([]Change{}, slices.Concat(
		ph.setup, trials, ph.resets, ph.installs, ph.descriptions, ph.fills, ph.loads, ph.trims, ph.drops)...)
}
