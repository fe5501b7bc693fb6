package history

import (
	"slices"

	"github.com/bqflat/bqflat/internal/outcome"
)

// Redacted returns the row for someone who may see only its merchant. One run serves all merchants, so what it says
// of itself can name any of them, and so can a step's companies. Those failures stay, without their words.
func (run Run) Redacted() Run {
	if outcome.Status(run.Status) != outcome.Failed {
		run.Alert = string(outcome.AlertNone) // it may have been another merchant's
	}
	run.Failure = run.redacted()
	run.Warnings = slices.DeleteFunc(slices.Clone(run.Warnings), func(w Warning) bool {
		return !w.Table.Valid || w.Company.Valid
	})
	run.Skips = slices.DeleteFunc(slices.Clone(run.Skips), func(s Skip) bool { return s.Company.Valid })
	var tables []RunTable
	for _, t := range run.Tables {
		if t.Company.Valid {
			t = RunTable{Table: t.Table, Status: t.Status, Failure: t.redacted()}
		}
		if !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	run.Tables = tables
	return run
}

func (f Failure) redacted() Failure {
	if f.ErrorKind.Valid {
		f.ErrorMessage = text("Work that several merchants share has failed.")
		f.ErrorFix = text("Ask whoever runs bqflat for you. They can see the cause.")
	}
	return f
}
