// Package doctor looks for what would make scheduled runs fail, go wrong or cost
// too much, and says how to fix each. It changes nothing. Each check stands
// alone, so that one fault does not hide another.
package doctor

import (
	"fmt"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// The kinds that only doctor finds. It also uses those of a run.
const (
	WrongLocation     outcome.Kind = "wrong_location"
	MissingTopic      outcome.Kind = "missing_topic"
	ProcedureDiffers  outcome.Kind = "procedure_differs"
	BrokenProcedure   outcome.Kind = "broken_procedure"
	MissingPartitions outcome.Kind = "missing_partitions"
	OddPartitions     outcome.Kind = "odd_partitions"
	UnevenPartitions  outcome.Kind = "uneven_partitions"
	FutureWatermark   outcome.Kind = "future_watermark"
	NoBackup          outcome.Kind = "no_backup"
	NoPruning         outcome.Kind = "no_pruning"
)

// Report is the result of all the checks.
type Report struct {
	Findings []Finding `json:"findings"`
	// Notes say what was not checked, and why. They are not faults.
	Notes []Note `json:"notes,omitempty"`
	// Datasets are those examined, with their projects.
	Datasets    []string `json:"datasets"`
	BytesBilled int64    `json:"bytes_billed"`
}

// Finding is one fault. Dataset is "" when it concerns them all.
type Finding struct {
	Dataset string `json:"dataset,omitempty"`
	outcome.Problem
}

// Note is something to know about the checks.
type Note struct {
	Dataset string `json:"dataset,omitempty"`
	Message string `json:"message"`
}

// String is the report as a terminal shows it.
func (r Report) String() string {
	var b strings.Builder
	in := func(dataset string) string {
		if dataset == "" || len(r.Datasets) == 1 {
			return ""
		}
		return " (" + dataset + ")"
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "%s%s\n  %s\n  Fix: %s\n\n", f.Kind, in(f.Dataset),
			strings.ReplaceAll(f.Message, "\n", "\n  "), f.Fix)
	}
	for _, n := range r.Notes {
		fmt.Fprintf(&b, "note%s: %s\n", in(n.Dataset), n.Message)
	}
	verdict := "No findings"
	if len(r.Findings) > 0 {
		verdict = fmt.Sprintf("Findings: %d", len(r.Findings))
	}
	fmt.Fprintf(&b, "%s. Checking %s billed %s.\n", verdict, some(r.Datasets), outcome.FormatBytes(r.BytesBilled))
	return b.String()
}

// some names the first few.
func some(names []string) string { return suggest.Some(names, 6) }
