package history

import (
	"slices"

	"github.com/bqflat/bqflat/internal/outcome"
)

// Problem is the failure as an outcome has it, or nil.
func (f Failure) Problem() *outcome.Problem {
	if !f.ErrorKind.Valid {
		return nil
	}
	return &outcome.Problem{
		Kind:    outcome.Kind(f.ErrorKind.StringVal),
		Message: f.ErrorMessage.StringVal,
		Fix:     f.ErrorFix.StringVal,
	}
}

// RunWarnings lists the warnings about the run as a whole.
func (run Run) RunWarnings() []outcome.Problem { return run.warningsOf(RunTable{}) }

func (run Run) warningsOf(t RunTable) (warnings []outcome.Problem) {
	for _, w := range run.Warnings {
		if w.Table.StringVal == t.Table && w.Company == t.Company {
			warnings = append(warnings, outcome.Problem{Kind: outcome.Kind(w.Kind), Message: w.Message, Fix: w.Fix})
		}
	}
	return warnings
}

// Result is one of the run's tables as its outcome had it, as far as that was recorded. It lacks the dataset.
func (run Run) Result(t RunTable) outcome.Table {
	result := outcome.Table{
		Table:       t.Table,
		Merchant:    run.Merchant.StringVal,
		Company:     t.Company.StringVal,
		Status:      outcome.TableStatus(t.Status),
		JobID:       t.JobID.StringVal,
		BytesBilled: t.BytesBilled,
		Error:       t.Problem(),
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
