package sqlgen

import (
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// step is a compile.Step as its template sees it.
type step struct{ compile.Step }

func (s step) Abort() string     { return compile.AbortVariable }
func (s step) State() schema.Ref { return s.Ref.Sibling(manifest.StateTable) }
func (s step) LockRow() string   { return manifest.LockRow }
func (s step) Checks() checkList { return checksOn(s.Ref, s.Step.Checks) }

// Statements are the user's. An abort leaves their block without an error, which their own handler could catch.
func (s step) Statements() string {
	hooks := bqsql.Hooks{
		OnReturn: "LEAVE bqflat_step",
		Variable: s.Abort(),
		OnSet:    "IF " + s.Abort() + " != '' THEN LEAVE bqflat_step; END IF",
	}
	if s.Script.BeginsTransaction() {
		hooks.OnBegin = "SET bqflat_in_transaction = TRUE"
		hooks.OnEnd = "SET bqflat_in_transaction = FALSE"
	}
	return s.Script.Embed(hooks)
}

// StepProcedures are the procedure that holds a step's SQL, and refresh_<step>.
func StepProcedures(s compile.Step) (worker, refresh schema.Object) {
	body := render("step", step{s})
	worker = procedure(s.Ref.Sibling(manifest.StepPrefix+s.Ref.Name), manifest.WorkerRole, stepArguments, body)
	body = render("refresh step", worker.Ref)
	refresh = procedure(s.Ref.Sibling(manifest.RefreshPrefix+s.Ref.Name), manifest.StepRole, refreshArguments, body)
	return worker, refresh
}

// RecordWindow stores, in a row of the state table, the last day that a step has covered.
func RecordWindow(target config.Target, row string, day civil.Date) string {
	return render("record_window", struct {
		State    schema.Ref
		Row, Day string
	}{target.Ref(manifest.StateTable), row, bqsql.Value(day)})
}

// StepLineOffset is how many lines of a step's procedure come before the user's first.
func StepLineOffset(s compile.Step) int {
	opening, _, _ := strings.Cut(render("step", step{s}), "bqflat_step: BEGIN\n")
	return strings.Count(opening, "\n") + 1
}

// TryStep is a script whose dry run shows whether BigQuery can parse a step. It must never be run.
func TryStep(s compile.Step) string {
	return Call{Values: slices.Repeat([]string{"NULL"}, len(stepArguments))}.Script(s)
}
