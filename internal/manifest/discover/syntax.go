package discover

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/warehouse"
)

var errorPosition = regexp.MustCompile(`\s*at \[(\d+):\d+\]`)

// CheckSyntax lets BigQuery judge a step that our parser gave up on, by a free dry
// run. Only a syntax error counts: the step may read what has yet to be made.
func CheckSyntax(ctx context.Context, bq *warehouse.Client, declared config.Step, step compile.Step) error {
	if step.Script.Unparsed == nil {
		return nil
	}
	_, err := bq.DryRun(ctx, sqlgen.TryStep(step))
	refusal, isRefusal := errors.AsType[*warehouse.Error](err)
	if !isRefusal || !strings.Contains(refusal.Message, "Syntax error") {
		return nil
	}
	line := step.Script.Unparsed.Line
	if m := errorPosition.FindStringSubmatch(refusal.Message); m != nil {
		inProcedure, _ := strconv.Atoi(m[1])
		lastLine := strings.Count(strings.TrimRight(declared.SQL, " \t\n"), "\n") + 1
		line = min(max(inProcedure-sqlgen.StepLineOffset(step), 1), lastLine)
	}
	var ms config.Mistakes
	ms.Add(declared.Line(line), "step %s: %s", declared.Name.Value, errorPosition.ReplaceAllString(refusal.Message, ""))
	return ms
}
