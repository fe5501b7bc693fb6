package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// The types that the procedures of models pass to each other.
const (
	modelInputsType  = "ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>"
	modelDigestsType = "ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>"
	modelStateType   = "ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, " +
		"written_at TIMESTAMP, reloaded_at TIMESTAMP,\n    inputs " + modelInputsType + ", digests " + modelDigestsType + ">>"
	modelResultsType = "ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, " +
		"config STRING,\n    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>>"
	modelChangesType = "STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, " +
		"null_day BOOL>"
)

var buildArguments = []schema.Argument{
	fullReload,
	{Name: "bqflat_state", Type: modelStateType, IsOutput: true},
	{Name: "bqflat_results", Type: modelResultsType, IsOutput: true},
}

func (dataset) ModelStateType() string   { return modelStateType }
func (dataset) ModelResultsType() string { return modelResultsType }
func (dataset) ModelChangesType() string { return modelChangesType }

// Routine names a procedure that all of a dataset's models share, by its template.
func (d dataset) Routine(template string) schema.Ref { return d.State.Sibling("bqflat_" + template) }

// ModelRoutines are the procedures that all of a dataset's models share.
func ModelRoutines(target config.Target) []schema.Object {
	d := datasetOf(target.Ref(""))
	shared := func(template string, arguments ...schema.Argument) schema.Object {
		return procedure(d.Routine(template), manifest.WorkerRole, arguments, render(template, d))
	}
	state := schema.Argument{Name: "state", Type: modelStateType, IsOutput: true}
	return []schema.Object{
		shared("read_model_state", schema.Argument{Name: "with_digests", Type: stringArray}, state),
		shared("find_model_changes",
			schema.Argument{
				Name: "model", Type: "STRUCT<name STRING, definition STRING, inputs ARRAY<STRING>, is_incremental BOOL>",
			},
			schema.Argument{Name: "rows_now", Type: schema.Int64}, fullReload, state,
			schema.Argument{Name: "changes", Type: modelChangesType, IsOutput: true}),
		shared("save_model_state",
			schema.Argument{Name: "listed", Type: modelStateType}, schema.Argument{Name: "state", Type: modelStateType},
			schema.Argument{Name: "results", Type: modelResultsType}, isInspected),
	}
}

// modelUpdate is one transaction of models.
type modelUpdate struct {
	dataset
	Builds []modelBuild
	// WithDigests names the incremental models and their inputs.
	WithDigests []string
	// Listed is the state as a literal, or "" for the script to read it.
	Listed string
	// IsInspected is true for a run, which has looked for edits by hand.
	IsInspected bool
}

type modelBuild struct {
	Procedure  schema.Ref
	FullReload string
}

// MaxModels is how many models one transaction can write. BigQuery allows it 100 tables, and one is load_state.
const MaxModels = 99

// UpdateModels is a script that brings models up to date in one transaction, and rewrites those in rebuild whole.
// It takes the state as listed, and fails if that has changed. With none, or too much to pass, it reads load_state.
func UpdateModels(target config.Target, models manifest.Nodes, rebuild []string, listed manifest.State) string {
	update := modelUpdate{dataset: datasetOf(target.Ref("")), IsInspected: true}
	for _, n := range models {
		update.Builds = append(update.Builds,
			modelBuild{target.Ref(manifest.BuildPrefix + n.Name), bqsql.Value(slices.Contains(rebuild, n.Name))})
		if n.Model.Incremental != "" {
			update.WithDigests = slices.Concat(update.WithDigests, []string{n.Name}, n.Inputs)
		}
	}
	if literal := modelState(listed, update.WithDigests); listed != nil && len(literal) < MaxSQLBytes/2 {
		update.Listed = literal
	}
	return render("update_models", update) + ";"
}

// modelState spells listed rows as read_model_state would read them.
func modelState(state manifest.State, withDigests []string) string {
	var rows []string
	for _, row := range state {
		if row.Table == manifest.LockRow {
			continue
		}
		var inputs, digests []string
		for _, input := range row.Inputs {
			inputs = append(inputs,
				fmt.Sprintf("(%s, %s, %s)", bqsql.Value(input.Table), instant(input.WrittenAt), instant(input.ReloadedAt)))
		}
		addDigests := func(side string, stored []manifest.Digest) {
			for _, d := range stored {
				digests = append(digests, fmt.Sprintf("(%s, %s, %s)", bqsql.Value(side), bqsql.Value(d.Part), numeric(d.Digest)))
			}
		}
		if slices.Contains(withDigests, row.Table) {
			addDigests("log", row.Digests)
			addDigests("view", row.ViewDigests)
		}
		rows = append(rows, fmt.Sprintf("\n    (%s, %s, %d, %s, %s, %s, %s[%s], %s[%s])", bqsql.Value(row.Table),
			validDefinition(row), row.Rows, instant(row.UpdatedAt), instant(row.WrittenAt), instant(row.ReloadedAt),
			modelInputsType, strings.Join(inputs, ", "), modelDigestsType, strings.Join(digests, ", ")))
	}
	return modelStateType + "[" + strings.Join(rows, ",") + "\n  ]"
}
