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
	facts := make([]Facts, len(targets))
	billed := r.each(ctx, targets, func(ctx context.Context, i int, d *datasetReader) {
		d.run(ctx, id)
		facts[i] = d.facts
	})

	record := RunRecord{ReadBytes: billed}
	if len(targets) == 1 && len(r.Config.Targets) > 1 {
		record.merchant = targets[0].Merchant
	}
	for _, f := range facts {
		record.Unread = append(record.Unread, f.Unread...)
		for _, part := range f.Runs {
			record.add(part.Outcome)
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

// run reads the dataset's row of a run, if it has one.
func (r *datasetReader) run(ctx context.Context, id string) {
	first := firstDay(r.Now)
	last := civil.DateOf(r.Now)
	prefix, _, _ := strings.Cut(id, "_")
	if day, err := time.Parse("20060102", prefix); err == nil && day.Year() > 1 && day.Before(r.Now) {
		first = civil.DateOf(day)
		last = first
	}
	ref := r.target.Ref(history.Table)
	_, err := r.BQ.Table(ctx, ref)
	r.facts.Missing = warehouse.IsMissingDataset(err)
	if warehouse.IsNotFound(err) && !r.facts.Missing {
		return
	}
	if err == nil {
		r.facts.Runs, err = r.runs(ctx, sqlgen.OneRun(ref, id, first, last))
	}
	r.failed("the history of "+r.target.Dataset, err)
}

// add takes in one dataset's part of the run.
func (record *RunRecord) add(part outcome.Outcome) {
	if record.RunID == "" {
		record.Outcome = part
		return
	}
	record.BytesBilled += part.BytesBilled
	record.Error = diagnose.Join(record.Error, part.Error)
	record.Warnings = append(record.Warnings, part.Warnings...)
	record.Tables = append(record.Tables, part.Tables...)
	record.Status = record.Verdict()
}
