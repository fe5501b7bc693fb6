package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/outcome"
)

// No cause names its table, so that tables with the same one share a notice.

const missingDatasetFix = "Run `bqflat apply` to make and load it. If it should exist, check `project` and `dataset`."

var (
	leftTheConfig = Cause{
		Message: "It has left the config. It can still be queried, but nothing refreshes it.",
		Fix:     "Drop it with `bqflat apply --drop-tables`, or put it back in the config.",
	}
	notRead = Cause{
		Message: "The records of its runs could not be read.",
		Fix:     "Deal with what could not be read, and look again.",
	}
)

func whyStale(input string) *Cause {
	return &Cause{
		Message: "It is behind: it does not yet have the last changes to " + input + ".",
		Fix:     "Run `bqflat run " + input + " --downstream`. A schedule that names tables needs `downstream=true`.",
	}
}

func whyBehindOn(input Table) *Cause {
	return &Cause{
		Message: "It is behind, because its input " + input.Table + " " + input.State.predicate() + ".",
		Fix:     "Deal with " + input.Table + " first. The next run then catches up.",
	}
}

func oldDifference(table string, since time.Time) *outcome.Problem {
	return &outcome.Problem{
		Kind:    outcome.Mismatch,
		Message: "It was found to differ from its source on " + since.Format(time.DateOnly) + ".",
		Fix:     "Press Repair on its page, or run `bqflat run " + table + " --mode repair --downstream`.",
	}
}

func otherOwner(dataset string) *outcome.Problem {
	return &outcome.Problem{
		Kind:    outcome.WrongSource,
		Message: "In " + dataset + " it holds the rows of another merchant or source than this config's, so runs refuse it.",
		Fix:     "Check `merchant` and `dataset`. `bqflat plan` shows what differs.",
	}
}

func offendingRows(table, message string) outcome.Problem {
	return outcome.Problem{
		Kind:    outcome.CheckFailed,
		Message: message,
		Fix: "The rows are in the table. Correct them in the source, or change the check. " +
			"`bqflat sql " + table + "` ends with a query that finds them.",
	}
}

func whySkipped(t outcome.Table) *Cause {
	return &Cause{
		Message: "The last run skipped it: " + cmp.Or(t.Reason, "its reason was not recorded") + ".",
		Fix:     "Deal with that reason. The next run then catches up.",
	}
}

func whyNoBackup(pause time.Duration) *Cause {
	return &Cause{
		Message: "The config asks for one each day, and none has been made for " + outcome.FormatAge(pause) + ".",
		Fix:     backup.OverdueFix,
	}
}

func (f Facts) whyNotLoaded(t TableFacts, storedAt time.Time) *Cause {
	switch {
	case f.Missing:
		return &Cause{
			Message: fmt.Sprintf("The dataset %s does not exist, so every run fails for it.", f.Dataset),
			Fix:     missingDatasetFix,
		}
	case t.Generated && t.Missing && !storedAt.IsZero():
		return &Cause{"It was loaded, and has since been dropped.", "Run `bqflat apply` to make and load it again."}
	case (t.Generated || t.MadeByApply) && t.Missing:
		return &Cause{"It is in the config, but has not been made.", "Run `bqflat plan`, then `bqflat apply`."}
	case t.Generated:
		return &Cause{"It is waiting for a full load.", "Run `bqflat apply`, or wait for the next run."}
	}
	return &Cause{
		Message: "No run of it is on record.",
		Fix:     "If it is new, run `bqflat apply`. Then run `bqflat run`, or wait for the schedule.",
	}
}

func (f Facts) whyLate(runs runSummary, now time.Time) *Cause {
	limit := lateThreshold(runs.scheduled)
	late := fmt.Sprintf("It is late after %s without a refresh. ", outcome.FormatAge(limit))
	newest := slices.IndexFunc(f.Runs, isScheduled)
	switch {
	case newest < 0:
		return &Cause{
			Message: late + fmt.Sprintf("No schedule has started a run in the last %d days.", historyDays),
			Fix:     "Run `bqflat run` now, and `bqflat deploy` to have it scheduled.",
		}
	case now.Sub(f.Runs[newest].StartedAt) > limit:
		return &Cause{
			Message: late + "The schedule's last run was " + outcome.FormatAge(now.Sub(f.Runs[newest].StartedAt)) + " ago.",
			Fix: "Check that the Cloud Scheduler job is not paused or failing, and read the function's log. " +
				"`bqflat run` refreshes it now.",
		}
	case f.Runs[newest].Error != nil:
		return &Cause{
			Message: late + "The schedule's runs fail before they reach it: " + f.Runs[newest].Error.Message,
			Fix:     f.Runs[newest].Error.Fix,
		}
	}
	return &Cause{
		Message: late + "The schedule is running, but leaves it out.",
		Fix:     "Deploy the current config, and check whether the schedule names tables or merchants.",
	}
}
