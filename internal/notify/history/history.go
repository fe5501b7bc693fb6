// Package history keeps each outcome in the refresh_runs table.
package history

import (
	"slices"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Table is partitioned by the day of started_at.
const Table = manifest.HistoryTable

// Run is a row of Table: what one run did in one dataset. Dashboards read these
// columns, so they may be added to but never renamed or removed.
type Run struct {
	RunID       string              `bigquery:"run_id"`
	StartedAt   time.Time           `bigquery:"started_at"`
	Trigger     string              `bigquery:"trigger"`
	Mode        string              `bigquery:"mode"`
	Status      string              `bigquery:"status"`
	Alert       string              `bigquery:"alert"`
	Seconds     float64             `bigquery:"seconds"`
	BytesBilled int64               `bigquery:"bytes_billed"`
	Merchant    bigquery.NullString `bigquery:"merchant"`
	Failure
	Tables []RunTable `bigquery:"tables"`
	// Narrowed marks a verify or repair that looked at less than everything.
	Narrowed bigquery.NullBool   `bigquery:"narrowed"`
	Version  bigquery.NullString `bigquery:"bqflat_version"`
	Warnings []Warning           `bigquery:"warnings"`
	Skips    []Skip              `bigquery:"skips"`
	// Reloaded names the tables whose every row was written anew.
	Reloaded    []string     `bigquery:"reloaded"`
	Comparisons []Comparison `bigquery:"comparisons"`
}

// Comparison counts the partitions of a table that a verify or repair looked at.
type Comparison struct {
	Table      string `bigquery:"table_name"`
	Partitions int64  `bigquery:"partitions"`
	Differing  int64  `bigquery:"differing"`
	Pending    int64  `bigquery:"pending"`
}

// Warning is about one table, or with no Table about the whole run.
type Warning struct {
	Table   bigquery.NullString `bigquery:"table_name"`
	Company bigquery.NullString `bigquery:"company"`
	Kind    string              `bigquery:"kind"`
	Message string              `bigquery:"message"`
	Fix     string              `bigquery:"fix"`
}

// Skip says why a table was not run.
type Skip struct {
	Table   string              `bigquery:"table_name"`
	Company bigquery.NullString `bigquery:"company"`
	Reason  string              `bigquery:"reason"`
}

// Failure is an outcome.Problem as columns, all NULL when there is none.
type Failure struct {
	ErrorKind    bigquery.NullString `bigquery:"error_kind"`
	ErrorMessage bigquery.NullString `bigquery:"error_message"`
	ErrorFix     bigquery.NullString `bigquery:"error_fix"`
}

// RunTable is what a run did to one table.
type RunTable struct {
	Table        string                `bigquery:"table_name"`
	Company      bigquery.NullString   `bigquery:"company"`
	Status       string                `bigquery:"status"`
	RowsDeleted  bigquery.NullInt64    `bigquery:"rows_deleted"`
	RowsInserted bigquery.NullInt64    `bigquery:"rows_inserted"`
	BytesBilled  int64                 `bigquery:"bytes_billed"`
	Watermark    bigquery.NullDateTime `bigquery:"watermark"`
	JobID        bigquery.NullString   `bigquery:"job_id"`
	Failure
}

func text(s string) bigquery.NullString { return bigquery.NullString{StringVal: s, Valid: s != ""} }

func count(n *int64) bigquery.NullInt64 {
	if n == nil {
		return bigquery.NullInt64{}
	}
	return bigquery.NullInt64{Int64: *n, Valid: true}
}

func failureOf(p *outcome.Problem) Failure {
	if p == nil {
		return Failure{}
	}
	return Failure{text(string(p.Kind)), text(p.Message), text(p.Fix)}
}

func (run *Run) addWarnings(t outcome.Table, warnings []outcome.Problem) {
	for _, w := range warnings {
		run.Warnings = append(run.Warnings, Warning{text(t.Table), text(t.Company), string(w.Kind), w.Message, w.Fix})
	}
}

// rowOf is the part of an outcome that concerns one dataset.
func rowOf(o outcome.Outcome, target config.Target) Run {
	isOthers := func(t outcome.Table) bool { return t.Dataset != target.Dataset }
	o.Tables = slices.DeleteFunc(slices.Clone(o.Tables), isOthers)
	run := Run{
		RunID:       o.RunID,
		StartedAt:   o.StartedAt,
		Trigger:     string(o.Trigger),
		Mode:        string(o.Mode),
		Status:      string(o.Verdict()),
		Alert:       string(o.Alert),
		Seconds:     o.Seconds,
		Merchant:    text(target.Merchant),
		BytesBilled: o.FiguresBytesBilled,
		Failure:     failureOf(o.Error),
		Version:     text(o.BqflatVersion),
	}
	run.addWarnings(outcome.Table{}, o.Warnings)
	for _, t := range o.Tables {
		run.addWarnings(t, t.Warnings)
		if t.Reason != "" {
			run.Skips = append(run.Skips, Skip{t.Table, text(t.Company), t.Reason})
		}
		if t.Reloaded {
			run.Reloaded = append(run.Reloaded, t.Table)
		}
		if c := t.Comparison; c != nil {
			run.Comparisons = append(run.Comparisons, Comparison{t.Table, c.Partitions, c.Differing, c.Pending})
		}
		watermark, err := civil.ParseDateTime(t.Watermark)
		run.BytesBilled += t.BytesBilled
		run.Tables = append(run.Tables, RunTable{
			Table: t.Table, Company: text(t.Company), Status: string(t.Status), JobID: text(t.JobID),
			RowsDeleted: count(t.RowsDeleted), RowsInserted: count(t.RowsInserted), BytesBilled: t.BytesBilled,
			Watermark: bigquery.NullDateTime{DateTime: watermark, Valid: err == nil}, Failure: failureOf(t.Error),
		})
	}
	return run
}
