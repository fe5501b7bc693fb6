// Package outcome defines the result of a run. One value is the HTTP response,
// the Pub/Sub message and the --json output, so its JSON names are a public
// contract: fields may be added, and none is renamed or removed.
package outcome

import "time"

// Version is the format version that every outcome carries.
const Version = 1

// Trigger is what started a run.
type Trigger string

// The triggers of a run.
const (
	Scheduler Trigger = "scheduler"
	HTTP      Trigger = "http"
	Job       Trigger = "job"
	CLI       Trigger = "cli"
	// Apply appears only in the history.
	Apply Trigger = "apply"
)

// Status is the verdict on a whole run.
type Status string

// The statuses of a run.
const (
	OK     Status = "ok"
	Failed Status = "failed"
)

// TableStatus is the verdict on one table or step.
type TableStatus string

// The statuses of a table. Matches, Differs and Pending appear only under Verify, and BackedUp under Backup.
// Pending means that nothing was compared, because all of the table has changes waiting.
const (
	Refreshed   TableStatus = "refreshed"
	Unchanged   TableStatus = "unchanged"
	TableFailed TableStatus = "failed"
	Skipped     TableStatus = "skipped"
	Matches     TableStatus = "matches"
	Differs     TableStatus = "differs"
	Pending     TableStatus = "pending"
	BackedUp    TableStatus = "backed_up"
)

// Alert says whether people should hear about a run, and why.
type Alert string

// The alerts, from the quietest to the loudest.
const (
	AlertNone     Alert = "none"
	AlertDigest   Alert = "digest"
	AlertWatch    Alert = "watch"
	AlertWarning  Alert = "warning"
	AlertRecovery Alert = "recovery"
	AlertReminder Alert = "reminder"
	AlertFailure  Alert = "failure"
)

// IsAboutTables reports whether the run itself has news, apart from any Figures.
func (a Alert) IsAboutTables() bool { return a != AlertNone && a != AlertDigest && a != AlertWatch }

// Outcome is the result of one run.
type Outcome struct {
	Version     int       `json:"version"`
	RunID       string    `json:"run_id"`
	Trigger     Trigger   `json:"trigger"`
	Mode        Mode      `json:"mode"`
	Status      Status    `json:"status"`
	Alert       Alert     `json:"alert"`
	StartedAt   time.Time `json:"started_at"`
	Seconds     float64   `json:"seconds"`
	BytesBilled int64     `json:"bytes_billed"`
	// Project and Location are where the jobs ran. A link to a job needs both.
	Project  string  `json:"project,omitempty"`
	Location string  `json:"location,omitempty"`
	Branch   string  `json:"branch,omitempty"`
	Tables   []Table `json:"tables"`
	// Error is a failure of the run itself, such as a refused request.
	Error *Problem `json:"error,omitempty"`
	// Warnings are about the whole run. A table carries its own.
	Warnings []Problem `json:"warnings,omitempty"`
	// BqflatVersion is the release that ran.
	BqflatVersion string `json:"bqflat_version,omitempty"`
	// URL is the run's page, if the deployment's address is known.
	URL string `json:"url,omitempty"`
	Figures
	// Omitted is set only in an outcome that was too large for where it went.
	Omitted Omitted `json:"omitted,omitzero"`
}

// Table is the result for one table, one step, or one company of a step.
type Table struct {
	Table    string      `json:"table"`
	Dataset  string      `json:"dataset"`
	Merchant string      `json:"merchant,omitempty"`
	Company  string      `json:"company,omitempty"`
	Status   TableStatus `json:"status"`
	// RowsDeleted and RowsInserted are absent when BigQuery did not say.
	RowsDeleted  *int64 `json:"rows_deleted,omitempty"`
	RowsInserted *int64 `json:"rows_inserted,omitempty"`
	// Reloaded means that the run wrote every row anew, whatever its mode.
	Reloaded bool `json:"reloaded,omitempty"`
	// Watermark is the newest change loaded, as a DATETIME in UTC.
	Watermark string `json:"watermark,omitempty"`
	JobID     string `json:"job_id,omitempty"`
	// BytesBilled is this table's equal share of the jobs that served it.
	BytesBilled int64 `json:"bytes_billed,omitempty"`
	// Error is set when the table failed or differs.
	Error *Problem `json:"error,omitempty"`
	// Reason says why the table was skipped.
	Reason   string    `json:"reason,omitempty"`
	Warnings []Problem `json:"warnings,omitempty"`
	// Comparison is set under Verify and Repair, and by a refresh that looked for an edit by hand.
	Comparison *Comparison `json:"comparison,omitempty"`
	// LastSuccess is when a failing table was last refreshed, if that is known.
	LastSuccess time.Time `json:"last_success,omitzero"`
	// FailingSince is when the present failure, or the one just ended, began.
	FailingSince time.Time `json:"failing_since,omitzero"`
	// Recovered marks the first success after a failure.
	Recovered bool `json:"recovered,omitempty"`
}

// Comparison is what verifying one table found. The counts are complete; the
// lists stop at MaxListed partitions.
type Comparison struct {
	Partitions  int64        `json:"partitions"`
	Differing   int64        `json:"differing"`
	Pending     int64        `json:"pending"`
	Differences []Difference `json:"differences,omitempty"`
	// PendingPartitions have changes waiting for the next refresh.
	PendingPartitions []string `json:"pending_partitions,omitempty"`
}

// MaxListed is the most partitions that a Comparison names in each list.
const MaxListed = 50

// Difference is one partition that does not equal its source. Equal counts
// mean that values differ.
type Difference struct {
	Partition  string `json:"partition"`
	SourceRows int64  `json:"source_rows"`
	FlatRows   int64  `json:"flat_rows"`
}

// Name is how messages refer to the table.
func (t Table) Name() string {
	if t.Company != "" {
		return t.Dataset + "." + t.Table + " (" + t.Company + ")"
	}
	return t.Dataset + "." + t.Table
}

// Attributes are the Pub/Sub message attributes that subscriptions filter on.
func (o Outcome) Attributes() map[string]string {
	return map[string]string{"status": string(o.Status), "mode": string(o.Mode), "alert": string(o.Alert)}
}
