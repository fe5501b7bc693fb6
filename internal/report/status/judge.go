package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/version"
)

const (
	timelineHours = 48
	listedRuns    = 6
)

// Facts are what was read about one dataset.
type Facts struct {
	Dataset, Merchant string
	// Missing is true when the dataset does not exist.
	Missing bool
	// WantsBackups is true when the config schedules them.
	WantsBackups bool
	// Tables are each after their inputs.
	Tables []TableFacts
	State  manifest.State
	// Alerts remembers a difference for longer than Runs do.
	Alerts incident.State
	// Runs are the newest first, each once.
	Runs []history.Entry
	// NoState and NoHistory mark those two as unread, rather than empty.
	NoState, NoHistory bool
	Unread             []Unread
}

// TableFacts are what was read about one table.
type TableFacts struct {
	Name   string
	Inputs []string
	// Generated marks a table that bqflat's own SQL fills.
	Generated bool
	// IsMaster marks one that keeps rows which its source has lost, so that no refresh can bring them back.
	IsMaster bool
	// MadeByApply marks what no run loads: a view, a function or a seed.
	MadeByApply bool
	// Passed names the checks that found no row just now, and Offended has the warnings of those that found some.
	Passed   []string
	Offended []outcome.Problem
	// Retired marks a table that bqflat once filled, and that no run refreshes now.
	Retired bool
	// Missing is true when the dataset has no table of this name.
	Missing bool
	// HasOtherOwner marks a table that holds the rows of another source than the config's, so that runs refuse it.
	HasOtherOwner bool
	// IsModified marks a table that something other than bqflat has modified since a run last looked.
	IsModified bool
	Metadata   schema.Object
	Rows       *int64
	Behind     *Behind
}

// Judge makes a dataset's status from the facts.
func (f Facts) Judge(now time.Time) Dataset {
	d := Dataset{
		Dataset:  f.Dataset,
		Merchant: f.Merchant,
		State:    OK,
		Tables:   []Table{},
		Runs:     []Run{},
		Cost:     costOf(f.Runs, now),
		Backup:   f.backup(now),
		Missing:  f.Missing,
		Unread:   f.Unread,
	}
	for _, facts := range f.Tables {
		if facts.Retired && facts.Missing {
			continue
		}
		isOther := func(t Table) bool { return !slices.Contains(facts.Inputs, t.Table) }
		t := f.table(facts, slices.DeleteFunc(slices.Clone(d.Tables), isOther), now)
		d.LastRefresh = later(d.LastRefresh, t.LastSuccess)
		d.Tables = append(d.Tables, t)
		d.State = worse(d.State, t.State)
	}
	for i, run := range f.Runs {
		if i < listedRuns || now.Sub(run.StartedAt) < timelineHours*time.Hour {
			d.Runs = append(d.Runs, runOf(run))
		}
	}
	// A backup or an apply neither fails the runs nor ends their failure.
	if at := slices.IndexFunc(f.Runs, func(run history.Entry) bool { return !isBackup(run) && !isApply(run) }); at >= 0 {
		d.lastRunID = f.Runs[at].RunID
		d.Error = f.Runs[at].Error
		d.Warnings = f.Runs[at].Warnings
	}
	if len(d.Warnings) > 0 || (d.Backup != nil && (d.Backup.Error != nil || d.Backup.Cause != nil)) {
		d.State = worse(d.State, Warning)
	}
	if len(d.Tables) == 0 {
		d.State = NotLoaded
	}
	if len(f.Unread) > 0 {
		d.State = worse(d.State, Unknown)
	}
	if d.Error != nil {
		d.State = Failing
	}
	return d
}

func isBackup(run history.Entry) bool { return run.Mode.Traits().BacksUp }

func isApply(run history.Entry) bool { return run.Trigger == outcome.Apply }

func (f Facts) backup(now time.Time) *Backup {
	var b Backup
	for _, run := range slices.Backward(f.Runs) {
		if !isBackup(run) {
			continue
		}
		b.RunID = run.RunID
		b.Error = runOf(run).Error
		if b.Error == nil {
			b.LastSuccess = run.StartedAt
		}
	}
	if b.RunID == "" && (!f.WantsBackups || f.NoHistory) {
		return nil
	}
	since := b.LastSuccess
	if since.IsZero() && len(f.Runs) > 0 {
		since = f.Runs[len(f.Runs)-1].StartedAt // a new deployment has had no time for one
	}
	if f.WantsBackups && b.Error == nil && !since.IsZero() && now.Sub(since) > backup.Overdue {
		b.Cause = whyNoBackup(now.Sub(since))
	}
	return &b
}

// severity orders what can happen to a table, to pick one of several.
func severity(s outcome.TableStatus) int {
	return slices.Index([]outcome.TableStatus{
		outcome.BackedUp, outcome.Unchanged, outcome.Pending, outcome.Matches, outcome.Refreshed,
		outcome.Skipped, outcome.Differs, outcome.TableFailed,
	}, s)
}

// resultOf is what a run did to a table. Its Status is "" if the run left it out.
// Of a step's companies, the worst counts, with the warnings and bytes of all.
func resultOf(run history.Entry, table string) (worst outcome.Table) {
	var warnings []outcome.Problem
	var billed int64
	for _, t := range run.Tables {
		if t.Table != table {
			continue
		}
		warnings = append(warnings, t.Warnings...)
		billed += t.BytesBilled
		if severity(t.Status) > severity(worst.Status) {
			worst = t
		}
	}
	if worst.Error != nil && worst.Company != "" {
		worst.Error = new(*worst.Error)
		worst.Error.Message = worst.Company + ": " + worst.Error.Message
	}
	worst.Warnings = warnings
	worst.BytesBilled = billed
	return worst
}

func runOf(row history.Entry) Run {
	run := Run{
		RunID:       row.RunID,
		StartedAt:   row.StartedAt,
		Trigger:     row.Trigger,
		Mode:        row.Mode,
		Status:      row.Status,
		Seconds:     row.Seconds,
		BytesBilled: row.BytesBilled,
		Tables:      map[string]outcome.TableStatus{},
		Error:       row.Error,
	}
	for _, t := range row.Tables {
		if _, done := run.Tables[t.Table]; !done {
			result := resultOf(row, t.Table)
			run.Tables[t.Table] = result.Status
			run.Error = cmp.Or(run.Error, result.Error)
		}
	}
	return run
}

// Combine makes the whole status from the datasets'.
func Combine(project string, datasets []Dataset, now time.Time) Status {
	s := Status{
		State:    OK,
		At:       now,
		Project:  project,
		Datasets: datasets,
		Cost:     Cost{Days: emptyDays(now)},
		Version:  version.Version,
	}
	for _, d := range datasets {
		s.State = worse(s.State, d.State)
		s.Cost.add(d.Cost)
	}
	return s
}
