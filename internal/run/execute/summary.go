package execute

import (
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// record adds a row of a summary to what is known of a table.
func (e Executor) record(t *outcome.Table, row sqlgen.RefreshRow) {
	if row.Refreshed {
		t.Status = outcome.Refreshed
	} else if t.Status != outcome.Refreshed { // by an earlier job of this run
		t.Status = outcome.Unchanged
	}
	t.Reloaded = t.Reloaded || row.Reloaded
	if row.Watermark.IsValid() {
		t.Watermark = row.Watermark.String()
	}
	if row.Watermark.IsValid() || row.Deleted+row.Inserted > 0 {
		add(&t.RowsDeleted, row.Deleted)
		add(&t.RowsInserted, row.Inserted)
	}
	if row.Missing != 0 {
		warn(t, e.rowsChanged(row.Missing))
	}
	if row.TiedKeys > 0 {
		warn(t, outcome.Problem{
			Kind: outcome.DuplicateKey,
			Message: fmt.Sprintf("%d keys of its source have rows that differ under the same cursor, "+
				"and only one row of each was loaded.", row.TiedKeys),
			Fix: "Set the source's `key` to the columns that tell its rows apart, and run `bqflat apply`.",
		})
	}
	for _, w := range row.Warnings {
		if w.Table == t.Table {
			warn(t, outcome.Problem{
				Kind:    outcome.CheckFailed,
				Message: w.Message,
				Fix:     "The rows were committed. Correct them in the source, or change the check.",
			})
		}
	}
}

// rowsChanged warns of a table that was reloaded because someone else had added or deleted rows.
func (e Executor) rowsChanged(missing int64) outcome.Problem {
	kind := outcome.RowsChanged
	if e.traits().Repairs {
		kind = outcome.Repaired
	}
	difference := fmt.Sprintf("%d fewer", missing)
	if missing < 0 {
		difference = fmt.Sprintf("%d more", -missing)
	}
	return outcome.Problem{
		Kind:    kind,
		Message: "It had " + difference + " rows than its last refresh left in it, so it was loaded in full.",
		Fix:     "Reports run before now may have been wrong. Look for something else that writes to the table.",
	}
}

func add(total **int64, n int64) {
	if *total != nil {
		n += **total
	}
	*total = &n
}

func warn(t *outcome.Table, warning outcome.Problem) {
	if !slices.Contains(t.Warnings, warning) {
		t.Warnings = append(t.Warnings, warning)
	}
}

func notApplied(name string) error {
	return &outcome.Problem{
		Kind:    outcome.NotApplied,
		Message: name + " is in the config, but not in the dataset's procedures",
		Fix:     diagnose.ApplyFix,
	}
}

// warnIfAhead compares the config in use with the one that a procedure was applied from.
func warnIfAhead(t *outcome.Table, n manifest.Node, applied string) {
	if n.IsBehindConfig(applied) {
		warn(t, outcome.Problem{
			Kind: outcome.ConfigAhead,
			Message: "The config differs from what was last applied to the dataset. " +
				"This run used the applied definition.",
			Fix: diagnose.ApplyFix,
		})
	}
}
