package discover

import (
	"context"
	"strings"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// CheckSyntax lets BigQuery judge a step that our parser gave up on, by a free dry
// run. Only a syntax error counts: the step may read what has yet to be made.
func CheckSyntax(ctx context.Context, bq *warehouse.Client, declared config.Step, step compile.Step) error {
	if step.Script.Unparsed == nil {
		return nil
	}
	_, err := bq.DryRun(ctx, sqlgen.TryStep(step))
	complaint, inProcedure := diagnose.Complaint(err)
	if !strings.Contains(complaint, "Syntax error") {
		return nil
	}
	line := step.Script.Unparsed.Line
	if inProcedure > 0 {
		lastLine := strings.Count(strings.TrimRight(declared.SQL, " \t\n"), "\n") + 1
		line = min(max(inProcedure-sqlgen.StepLineOffset(step), 1), lastLine)
	}
	var ms config.Mistakes
	ms.Add(declared.Line(line), "step %s: %s", declared.Name.Value, complaint)
	return ms
}
