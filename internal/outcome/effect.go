package outcome

// Effect is what one result shows about a table's state. The alert state and the status each keep
// their own memory, and both change it only by this.
type Effect struct {
	// Refreshed counts as the table's last success, and ends a failure to refresh.
	Refreshed bool
	// RefreshFailed starts that failure.
	RefreshFailed bool
	// Differs means that the table was found to differ from its definition, and was left so.
	Differs bool
	// Agrees ends a difference: every row was compared, or written anew.
	Agrees bool
	// CompareFailed means that a comparison could not be made, and Compared ends that failure.
	CompareFailed, Compared bool
}

// Effect judges a table's result in a run of some mode. A narrowed verify or repair looks at less than
// everything, so it can find a difference but cannot show that one has gone.
func (t Table) Effect(mode Mode, narrowed bool) Effect {
	traits := mode.Traits()
	var found Comparison
	if t.Comparison != nil {
		found = *t.Comparison
	}
	switch {
	case t.Status == Skipped || t.Status == "":
		return Effect{}
	case t.Status == Differs, t.Error != nil && found.Differing > 0:
		return Effect{Differs: true}
	case t.Error != nil && (t.Comparison != nil || (traits.Verifies && !traits.Refreshes)):
		return Effect{CompareFailed: true}
	case t.Error != nil:
		return Effect{RefreshFailed: true}
	}
	// A partition with changes waiting was not compared, and may be the one that differed.
	allMatch := t.Status == Matches && found.Pending == 0
	isRewritten := t.Status == Refreshed && (t.Reloaded || traits.Reloads)
	// A refresh repairs a table that someone else may have written.
	isRepaired := traits.Repairs || (traits.Refreshes && t.Comparison != nil)
	return Effect{
		Refreshed: traits.ProvesFresh,
		Compared:  t.Status == Matches || isRepaired,
		Agrees:    isRewritten || (!narrowed && (allMatch || isRepaired)),
	}
}
