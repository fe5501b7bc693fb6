package sqlgen

import (
	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/compile"
)

func (s step) Statements() string {
	hooks := bqsql.Hooks{OnReturn: "LEAVE bqflat_step", Variable: s.Abort, OnSet: render("leave on abort", s.Abort)}
	if s.Script.BeginsTransaction() {
		hooks.OnBegin = render("note transaction", bqsql.Value(true))
		hooks.OnEnd = render("note transaction", bqsql.Value(false))
	}
	return s.Script.Embed(hooks)
}

// TryStep is a script whose dry run shows whether BigQuery can parse a step. It must never be run.
func TryStep(s compile.Step) string {
	unset := make([]string, len(stepArguments))
	for i := range unset {
		unset[i] = "NULL"
	}
	return Call{Values: unset}.Script(s)
}
