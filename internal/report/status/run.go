package status

import (
	"context"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// RunRecord is a past run, in the shape of its outcome.
type RunRecord struct {
	outcome.Outcome
	// Unread names the datasets whose part of the run is missing.
	Unread []Unread `json:"unread,omitempty"`
	// ReadBytes is what reading the record billed.
	ReadBytes int64 `json:"read_bytes_billed"`

	// merchant is the one that the record is narrowed to, of several.
	merchant string
}

// Run reads a run from the history of some targets.
func (r Reader) Run(ctx context.Context, targets []config.Target, id string) (RunRecord, error) {
	rows := make([][]history.Run, len(targets))
	facts := make([]Facts, len(targets))
	billed := r.each(ctx, targets, func(ctx context.Context, i int, d *datasetReader) {
		rows[i] = d.run(ctx, id)
		facts[i] = d.facts
	})

	record := RunRecord{ReadBytes: billed}
	if len(targets) == 1 && len(r.Config.Targets) > 1 {
		record.merchant = targets[0].Merchant
	}
	for i, target := range targets {
		record.Unread = append(record.Unread, facts[i].Unread...)
		for _, row := range rows[i] {
			record.add(row, target)
		}
	}
	record.Project = r.Config.Project
	record.Location = r.Config.Location
	record.Branch = r.Config.Branch
	if record.RunID == "" {
		return RunRecord{}, whyNoRun(id, facts)
	}
	return record, nil
}

// whyNoRun is a NoSuchPage, unless a history that could not be read may have the run.
func whyNoRun(id string, facts []Facts) error {
	var missing []string
	for _, f := range facts {
		switch {
		case f.Missing:
			missing = append(missing, f.Dataset)
		case len(f.Unread) > 0:
			return &f.Unread[0].Problem
		}
	}
	if len(missing) == len(facts) {
		return outcome.NoSuchPage{Problem: &outcome.Problem{
			Kind:    outcome.NotFound,
			Message: fmt.Sprintf("The dataset %s does not exist, so it has no run %.100q.", missing[0], id),
			Fix:     missingDatasetFix + " Such a run is only in the log: search that for its id.",
		}}
	}
	return outcome.NoSuchPage{Problem: &outcome.Problem{
		Kind:    outcome.NotFound,
		Message: fmt.Sprintf("%s has no run %.100q.", history.Table, id),
		Fix: "A run is recorded a few seconds after it ends, so try again. One that could not write to its " +
			"dataset is only in the log: search that for its id.",
	}}
}

// run returns the dataset's row of a run, if it has one.
func (r *datasetReader) run(ctx context.Context, id string) []history.Run {
	first := firstDay(r.now)
	last := civil.DateOf(r.now)
	prefix, _, _ := strings.Cut(id, "_")
	if day, err := time.Parse("20060102", prefix); err == nil && day.Year() > 1 && day.Before(r.now) {
		first = civil.DateOf(day)
		last = first
	}
	ref := r.target.Ref(history.Table)
	_, err := r.bq.Table(ctx, ref)
	r.facts.Missing = warehouse.IsMissingDataset(err)
	if warehouse.IsNotFound(err) && !r.facts.Missing {
		return nil
	}
	var rows []history.Run
	if err == nil {
		rows, err = r.runs(ctx, sqlgen.OneRun(ref, id, first, last))
	}
	r.failed("the history of "+r.target.Dataset, err)
	return rows
}

// add takes in one dataset's part of the run.
func (record *RunRecord) add(row history.Run, target config.Target) {
	o := &record.Outcome
	if o.RunID == "" {
		*o = outcome.Outcome{
			Version:       outcome.Version,
			RunID:         row.RunID,
			Trigger:       outcome.Trigger(row.Trigger),
			Mode:          outcome.Mode(row.Mode),
			Status:        outcome.OK,
			Alert:         outcome.Alert(row.Alert),
			StartedAt:     row.StartedAt.UTC(),
			Seconds:       row.Seconds,
			BqflatVersion: row.Version.StringVal,
			Tables:        []outcome.Table{},
		}
	}
	o.BytesBilled += row.BytesBilled
	o.Error = diagnose.Join(o.Error, row.Problem())
	o.Warnings = append(o.Warnings, row.RunWarnings()...)
	for _, t := range row.Tables {
		result := row.Result(t)
		result.Dataset = target.Dataset
		o.Tables = append(o.Tables, result)
	}
	if outcome.Status(row.Status) == outcome.Failed {
		o.Status = outcome.Failed
	}
}
