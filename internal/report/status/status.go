// Package status says how fresh the tables are, how their runs went and what
// they cost. A Status is a plain value; the text, the JSON and the page are
// views of it. Nothing here writes to BigQuery.
package status

import (
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/outcome"
)

// State is the verdict on a table. A dataset, and the whole, has the worst of its parts'.
type State string

// The states.
const (
	OK        State = "ok"
	Warning   State = "warning"
	Stale     State = "stale"
	NotLoaded State = "not_loaded"
	Unknown   State = "unknown"
	Skipped   State = "skipped"
	Late      State = "late"
	Differs   State = "differs"
	Failing   State = "failing"
)

var bestToWorst = []State{OK, Warning, Stale, NotLoaded, Unknown, Skipped, Late, Differs, Failing}

func compareStates(a, b State) int {
	return slices.Index(bestToWorst, a) - slices.Index(bestToWorst, b)
}

// IsTrusted reports whether a table in this state has the right rows, and has them in time.
func (s State) IsTrusted() bool { return s == OK || s == Warning }

func worse(a, b State) State { return slices.MaxFunc([]State{a, b}, compareStates) }

// Status is everything that is known at one moment.
type Status struct {
	State    State     `json:"state"`
	At       time.Time `json:"at"`
	Project  string    `json:"project"`
	Datasets []Dataset `json:"datasets"`
	Cost     Cost      `json:"cost"`
	// BytesBilled is what reading this status billed.
	BytesBilled int64  `json:"bytes_billed"`
	Version     string `json:"bqflat_version"`

	// hasOthers means that the config has merchants besides these.
	hasOthers     bool
	hasDashboards bool
}

// IsFullyRead reports whether every part could be read.
func (s Status) IsFullyRead() bool {
	return !slices.ContainsFunc(s.Datasets, func(d Dataset) bool { return len(d.Unread) > 0 })
}

// Dataset is one merchant's tables and runs.
type Dataset struct {
	Dataset  string  `json:"dataset"`
	Merchant string  `json:"merchant,omitempty"`
	State    State   `json:"state"`
	Tables   []Table `json:"tables"`
	// LastRefresh is the newest of the tables' last successes.
	LastRefresh time.Time `json:"last_refresh,omitzero"`
	// Runs are the newest first: those of the timeline, and at least listedRuns.
	Runs []Run `json:"runs"`
	Cost Cost  `json:"cost"`
	// Error is why the newest run that is no backup failed as a whole.
	Error *outcome.Problem `json:"error,omitempty"`
	// Warnings are that run's, about it as a whole.
	Warnings []outcome.Problem `json:"warnings,omitempty"`
	// Backup is absent when backups are neither scheduled nor in the history.
	Backup *Backup `json:"backup,omitempty"`
	// Missing is true when the dataset does not exist.
	Missing bool     `json:"missing,omitempty"`
	Unread  []Unread `json:"unread,omitempty"`

	// lastRunID is that of the run which had Error and Warnings.
	lastRunID string
}

// table returns the table of a name, or the zero value.
func (d Dataset) table(name string) Table {
	if i := slices.IndexFunc(d.Tables, func(t Table) bool { return t.Table == name }); i >= 0 {
		return d.Tables[i]
	}
	return Table{}
}

// Backup is how a dataset's backups have gone.
type Backup struct {
	// LastSuccess is absent when the days of Cost had none.
	LastSuccess time.Time `json:"last_success,omitzero"`
	// RunID is the newest backup's, and Error is why that failed.
	RunID string           `json:"run_id,omitempty"`
	Error *outcome.Problem `json:"error,omitempty"`
	// Cause is set when the daily backup is overdue, and no Error explains it.
	Cause *Cause `json:"cause,omitempty"`
}

// Cause explains a state that no run's error does.
type Cause struct {
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// Unread is a part of the status that is missing, and why.
type Unread struct {
	Part string `json:"part"`
	outcome.Problem
}

// Table is a flat table, a model, a step, or what a hand-written procedure refreshes.
type Table struct {
	Table string `json:"table"`
	State State  `json:"state"`
	// LastSuccess includes runs that found nothing to do.
	LastSuccess time.Time `json:"last_success,omitzero"`
	// Watermark is the newest change loaded.
	Watermark time.Time `json:"watermark,omitzero"`
	// Behind is absent when the source is not known, as a step's is not.
	Behind *Behind `json:"behind,omitempty"`
	// Rows is absent when no table has this name.
	Rows *int64 `json:"rows,omitempty"`
	// Error is the present failure or difference.
	Error *outcome.Problem `json:"error,omitempty"`
	// Warnings are the last refresh's, and those of checks whose offending rows are still there.
	Warnings []outcome.Problem `json:"warnings,omitempty"`
	// Cause is set for each state but OK that neither of those explains.
	Cause *Cause `json:"cause,omitempty"`
	// RunID is the run that failed, skipped it or warned of it.
	RunID string `json:"run_id,omitempty"`
}

// Behind is what the source has received since a table's watermark.
type Behind struct {
	Changes int64 `json:"changes"`
	// Seconds is how long the oldest of them has waited.
	Seconds int64 `json:"seconds"`
}

// Run is what one run did in one dataset.
type Run struct {
	RunID       string          `json:"run_id"`
	StartedAt   time.Time       `json:"started_at"`
	Trigger     outcome.Trigger `json:"trigger"`
	Mode        outcome.Mode    `json:"mode"`
	Status      outcome.Status  `json:"status"`
	Seconds     float64         `json:"seconds"`
	BytesBilled int64           `json:"bytes_billed"`
	// Tables has, for a step with companies, the worst of their statuses.
	Tables map[string]outcome.TableStatus `json:"tables"`
	// Error is the run's own failure, or else its first table's.
	Error *outcome.Problem `json:"error,omitempty"`
}

// Cost is what the recorded runs billed.
type Cost struct {
	// Days are in UTC, the oldest first, and end with today.
	Days []Day `json:"days"`
	// Monthly is absent until a day has passed since the first run.
	Monthly *Monthly `json:"monthly,omitempty"`
}

// Day is one day's runs.
type Day struct {
	Date        civil.Date `json:"date"`
	Runs        int        `json:"runs"`
	BytesBilled int64      `json:"bytes_billed"`
}

// Monthly is a month at the rate of those days.
type Monthly struct {
	BytesBilled int64   `json:"bytes_billed"`
	USD         float64 `json:"usd"`
}
