package status

import (
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/outcome"
)

const (
	// lateAfter is the longest pause between runs that UltraCart advises.
	lateAfter = 3 * time.Hour
	// longestRun is how long Cloud Scheduler waits for a run at most.
	longestRun = 30 * time.Minute
)

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b.UTC()
	}
	return a
}

// watermark takes the history into account, because a run that finds nothing to
// write has still seen every change up to its own watermark.
func (f Facts) watermark(table string) (watermark time.Time) {
	for _, row := range f.State {
		if row.Table == table {
			watermark = later(watermark, row.Watermark.In(time.UTC))
		}
	}
	for _, run := range f.Runs {
		for _, t := range run.Tables {
			if t.Table == table && t.Watermark != "" {
				seen, _ := civil.ParseDateTime(t.Watermark) // a run wrote it
				return later(watermark, seen.In(time.UTC))
			}
		}
	}
	return watermark
}

// stored is when load_state was last written for a table. Runs from the console
// and loads by apply show only there. A row that apply has voided is no load.
func (f Facts) stored(t TableFacts) (at time.Time, needsLoad bool) {
	for _, row := range f.State {
		if row.Table == t.Name && (!t.Generated || row.IsValid(row.Definition)) {
			at = later(at, row.UpdatedAt)
		}
	}
	return at, t.Generated && (t.Missing || (at.IsZero() && !f.NoState))
}

// event is a table's result, and the run that had it.
type event struct {
	runID  string
	result outcome.Table
}

// runSummary is what a table's runs add up to.
type runSummary struct {
	// last is the newest refresh, unless a load outside the history has overtaken it.
	last event
	// difference is the comparison whose finding still stands, and failedCompare one that could not be made.
	difference, failedCompare event
	lastSuccess               time.Time
	// scheduled are the starts of its regular runs, the oldest first.
	scheduled []time.Time
}

// summarizeRuns goes from the oldest run to the newest, so that a later result overrules an earlier one.
func (f Facts) summarizeRuns(table string, storedAt time.Time) runSummary {
	runs := runSummary{lastSuccess: storedAt}
	differsSince := f.Alerts.DiffersSince(table)
	if !differsSince.IsZero() {
		runs.difference.result.Error = oldDifference(table, differsSince)
	}
	for _, run := range slices.Backward(f.Runs) {
		e := event{run.RunID, resultOf(run, table)}
		effect := e.result.Effect(run.Mode, run.Narrowed)
		switch {
		case effect.Differs:
			runs.difference = e
		case effect.Agrees && !run.StartedAt.Before(differsSince):
			runs.difference = event{}
		}
		switch {
		case effect.CompareFailed:
			runs.failedCompare = e
		case effect.Compared, effect.Differs:
			runs.failedCompare = event{}
		}
		isSkipped := e.result.Status == outcome.Skipped && run.Mode.Traits().ProvesFresh
		switch {
		case effect.Refreshed:
			runs.last = e
			runs.lastSuccess = later(runs.lastSuccess, run.StartedAt)
		case !effect.RefreshFailed && !isSkipped:
			continue
		case !storedAt.After(endOf(run)):
			runs.last = e
		}
		if isScheduled(run) {
			runs.scheduled = append(runs.scheduled, run.StartedAt)
		}
	}
	return runs
}

func isScheduled(run history.Entry) bool {
	return run.Mode.Traits().Routine && (run.Trigger == outcome.Scheduler || run.Trigger == outcome.Job)
}

// warnings returns those that stand, and the run that gave the newest, if a run did.
func (runs runSummary) warnings(facts TableFacts) (warnings []outcome.Problem, runID string) {
	warnings = slices.Clone(facts.Offended)
	if failed := runs.failedCompare; failed.result.Error != nil {
		warnings, runID = append(warnings, *failed.result.Error), failed.runID
	}
	for _, w := range runs.last.result.Warnings {
		recounted := slices.IndexFunc(facts.Offended, func(p outcome.Problem) bool { return p.Check() == w.Check() })
		switch {
		case slices.Contains(facts.Passed, w.Check()):
			continue
		case recounted >= 0:
			warnings[recounted].Fix = w.Fix // it has the query
		default:
			warnings = append(warnings, w)
		}
		runID = runs.last.runID
	}
	return warnings, runID
}

// table says what state a table is in, given the states of its inputs.
func (f Facts) table(facts TableFacts, inputs []Table, now time.Time) Table {
	t := Table{Table: facts.Name, Rows: facts.Rows}
	if watermark := f.watermark(t.Table); watermark.After(manifest.Epoch.In(time.UTC)) {
		t.Watermark = watermark
	}
	storedAt, needsLoad := f.stored(facts)
	if !needsLoad {
		t.Behind = facts.Behind
	}
	runs := f.summarizeRuns(facts.Name, storedAt)
	t.LastSuccess = runs.lastSuccess
	if facts.Retired {
		t.State = Stale
		t.Cause = &leftTheConfig
		return t
	}
	t.Warnings, t.RunID = runs.warnings(facts)
	edit := f.whyEdited(facts)
	isRefused := edit != nil && edit.Kind == outcome.RowGuard
	if edit != nil && !isRefused {
		t.Warnings = append(t.Warnings, *edit)
	}
	behind := f.whyBehind(facts.Name, inputs, now)
	isRun := !facts.MadeByApply

	switch {
	case runs.last.result.Error != nil:
		t.State = Failing
		t.Error = runs.last.result.Error
		t.RunID = runs.last.runID
	case isRefused:
		t.State = Failing
		t.Error = edit
	case facts.HasOtherOwner:
		t.State = Failing
		t.Error = otherOwner(f.Dataset)
	case runs.difference.result.Error != nil:
		t.State = Differs
		t.Error = runs.difference.result.Error
		t.RunID = runs.difference.runID
	case runs.last.result.Status == outcome.Skipped:
		t.State = Skipped
		t.Cause = whySkipped(runs.last.result)
		t.RunID = runs.last.runID
	case needsLoad, facts.MadeByApply && facts.Missing, isRun && t.LastSuccess.IsZero() && !f.NoHistory && !f.NoState:
		t.State = NotLoaded
		t.Cause = f.whyNotLoaded(facts, storedAt)
	case isRun && (f.NoHistory || t.LastSuccess.IsZero()):
		t.State = Unknown
		t.Cause = &notRead
	case isRun && now.Sub(t.LastSuccess) > lateThreshold(runs.scheduled):
		t.State = Late
		t.Cause = f.whyLate(runs, now)
	case behind != nil:
		t.State = Stale
		t.Cause = behind
	case len(t.Warnings) > 0:
		t.State = Warning
	default:
		t.State = OK
	}
	return t
}

// whyBehind finds an input that cannot be trusted, or that was written after the table was built from it.
// A write does not count while its own run may yet reach the table.
func (f Facts) whyBehind(table string, inputs []Table, now time.Time) *Cause {
	if len(inputs) > 0 {
		switch worst := slices.MaxFunc(inputs, func(a, b Table) int { return compareStates(a.State, b.State) }); {
		case worst.State == Stale:
			return worst.Cause // that cause names the table which both wait for
		case worst.State != Unknown && !worst.State.IsTrusted():
			return whyBehindOn(worst)
		}
	}
	settled := now.Add(-longestRun)
	if len(f.Runs) > 0 {
		settled = later(settled, endOf(f.Runs[0]))
	}
	for _, row := range f.State.Rows(table) {
		for _, input := range f.State.ChangedInputs(row) {
			if !input.WrittenAt.After(settled) {
				return whyStale(input.Table)
			}
		}
	}
	return nil
}

func endOf(run history.Entry) time.Time {
	return run.StartedAt.Add(time.Duration(run.Seconds * float64(time.Second)))
}

// lateThreshold is how long a table may go without a success: its schedule's usual interval, and as
// much again up to a day. So a daily schedule is not late by lunchtime, and a weekly one is after eight days.
func lateThreshold(starts []time.Time) time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(starts); i++ {
		if gap := starts[i].Sub(starts[i-1]); gap >= time.Minute { // or one slot was delivered twice
			gaps = append(gaps, gap)
		}
	}
	if gaps == nil {
		return lateAfter
	}
	slices.Sort(gaps)
	usual := gaps[(len(gaps)-1)/2]
	return max(lateAfter, usual+min(usual, 24*time.Hour))
}
