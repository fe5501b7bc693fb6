package history

import (
	"slices"

	"github.com/bqflat/bqflat/internal/outcome"
)

// Entry is one dataset's part of a run's outcome, as far as the history keeps it.
type Entry struct {
	outcome.Outcome
	// Narrowed marks a verify or repair that looked at less than everything.
	Narrowed bool
}

// Entry undoes rowOf.
func (run Run) Entry(dataset string) Entry {
	o := outcome.Outcome{
		Version:       outcome.Version,
		RunID:         run.RunID,
		Trigger:       outcome.Trigger(run.Trigger),
		Mode:          outcome.Mode(run.Mode),
		Status:        outcome.Status(run.Status),
		Alert:         outcome.Alert(run.Alert),
		StartedAt:     run.StartedAt.UTC(),
		Seconds:       run.Seconds,
		BytesBilled:   run.BytesBilled,
		BqflatVersion: run.Version.StringVal,
		Error:         run.problem(),
		Warnings:      run.warningsOf(RunTable{}),
		Tables:        make([]outcome.Table, len(run.Tables)),
	}
	for i, t := range run.Tables {
		o.Tables[i] = run.result(dataset, t)
	}
	return Entry{o, run.Narrowed.Bool}
}

func (f Failure) problem() *outcome.Problem {
	if !f.ErrorKind.Valid {
		return nil
	}
	return &outcome.Problem{
		Kind:    outcome.Kind(f.ErrorKind.StringVal),
		Message: f.ErrorMessage.StringVal,
		Fix:     f.ErrorFix.StringVal,
	}
}

func (run Run) warningsOf(t RunTable) (warnings []outcome.Problem) {
	for _, w := range run.Warnings {
		if w.Table.StringVal == t.Table && w.Company == t.Company {
			warnings = append(warnings, outcome.Problem{Kind: outcome.Kind(w.Kind), Message: w.Message, Fix: w.Fix})
		}
	}
	return warnings
}

func (run Run) result(dataset string, t RunTable) outcome.Table {
	result := outcome.Table{
		Table:       t.Table,
		Dataset:     dataset,
		Merchant:    run.Merchant.StringVal,
		Company:     t.Company.StringVal,
		Status:      outcome.TableStatus(t.Status),
		JobID:       t.JobID.StringVal,
		BytesBilled: t.BytesBilled,
		Error:       t.problem(),
		Warnings:    run.warningsOf(t),
		Reloaded:    slices.Contains(run.Reloaded, t.Table),
	}
	for _, c := range run.Comparisons {
		if c.Table == t.Table {
			result.Comparison = &outcome.Comparison{Partitions: c.Partitions, Differing: c.Differing, Pending: c.Pending}
		}
	}
	if t.RowsDeleted.Valid && t.RowsInserted.Valid {
		result.RowsDeleted = &t.RowsDeleted.Int64
		result.RowsInserted = &t.RowsInserted.Int64
	}
	if t.Watermark.Valid {
		result.Watermark = t.Watermark.DateTime.String()
	}
	for _, skip := range run.Skips {
		if skip.Table == t.Table && skip.Company == t.Company {
			result.Reason = skip.Reason
		}
	}
	return result
}
