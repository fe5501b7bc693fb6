package compile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// AbortVariable is the variable that a step sets to stop with a message.
const AbortVariable = "ABORT_TRANSFORMATION"

// WindowDates are the variables that a window gives.
var WindowDates = []string{"start_date", "end_date"}

// Step is the user's own SQL, ready to be wrapped in a procedure.
type Step struct {
	// Ref is also the table that the step's fail_if checks read.
	Ref        schema.Ref
	Script     *bqsql.Script
	WindowDays int
	Checks     []Check
	// UsesFullReload is true if it has the {{variable}} of that name.
	UsesFullReload bool
	// Calls is the procedure of a `call` step.
	Calls schema.Ref
	// Skip says why the step must not run on this branch, or is "".
	Skip string
	// Fingerprint identifies the config that the step was resolved from.
	Fingerprint string
}

// ResolveStep fills in and parses a step's SQL. The vars are the target's, or a
// company's. For a `call` without arguments, parameters are the procedure's.
func ResolveStep(
	target config.Target, step config.Step, vars bqsql.Vars, parameters []schema.Argument,
) (Step, error) {
	vars = maps.Clone(vars)
	for _, name := range givenVariables(step.WindowDays) {
		vars[name] = bqsql.Binding{SQL: "bqflat_" + name}
	}
	var ms config.Mistakes
	s := Step{Ref: target.Ref(step.Name.Value), WindowDays: step.WindowDays}
	s.Checks = resolveChecks(step.Checks, step.Name.Value, nil, vars, &ms)
	s.UsesFullReload = slices.Contains(mentioned(step), "full_reload")
	sql := step.SQL
	err := step.Unreadable
	if step.Call.Value != "" {
		sql, err = callStatement(target, step, parameters)
	}
	if err == nil {
		sql, err = bqsql.Fill(sql, vars)
	}
	if err == nil {
		s.Script, err = bqsql.ParseScript(sql)
	}
	if err == nil {
		err = s.check(step)
	}
	if err == nil && step.Call.Value != "" {
		err = checkArguments(step, s.Script, parameters)
	}
	if err != nil {
		at := step.Name.Pos
		if located, ok := errors.AsType[*bqsql.Error](err); ok {
			at = step.Line(located.Line)
		}
		ms.Add(at, "step %s: %v", step.Name.Value, err)
	}
	if ms != nil {
		return Step{}, ms.Err()
	}

	if step.Call.Value != "" {
		s.Calls, _, _ = Callee(target, step)
		sql = step.Call.Value // a run does not look the parameters up
	}
	parts := []string{sql, fmt.Sprint(step.WindowDays)}
	for _, c := range s.Checks {
		parts = append(parts, c.Name, c.FailIf, c.Query, fmt.Sprint(c.Warn))
		parts = slices.Concat(parts, c.Unique, c.NotNull)
	}
	if step.Transaction != config.WherePossible {
		s.Script.Transactional = step.Transaction == config.Always
		parts = append(parts, "transaction", string(step.Transaction))
	}
	s.Fingerprint = config.Hash(parts...)
	s.Skip = branchSkipReason(target, s.Script)
	return s, nil
}

// Variables are those that bqflat declares for the step. A column of the same name
// would win over them, so each is also a {{variable}} that no column can hide.
func (s Step) Variables() []string { return givenVariables(s.WindowDays) }

func givenVariables(windowDays int) []string {
	if windowDays > 0 {
		return append([]string{"full_reload"}, WindowDates...)
	}
	return []string{"full_reload"}
}

// IsShared reports whether a for_each step is the same work for every merchant,
// so that it must be done once and not once for each.
func IsShared(targets []config.Target, step config.Step) bool {
	if len(targets) < 2 || step.ForEach.Value == "" {
		return false
	}
	first, _ := targets[0].ParseRef(step.ForEach.Value, targets[0].Ref(""))
	return areAlike(mentioned(step), targets) && !slices.ContainsFunc(targets, func(t config.Target) bool {
		table, _ := t.ParseRef(step.ForEach.Value, t.Ref(""))
		return table != first
	})
}

// areAlike reports whether each of some variables is the same for all the targets.
func areAlike(variables []string, targets []config.Target) bool {
	for _, name := range variables {
		if slices.ContainsFunc(targets, func(t config.Target) bool { return t.Vars[name] != targets[0].Vars[name] }) {
			return false
		}
	}
	return true
}

// mentioned lists the variables that a step's file and checks use.
func mentioned(step config.Step) []string {
	text := step.SQL + " " + step.Call.Value
	for _, c := range step.Checks {
		text += " " + c.FailIf.Value + " " + c.Query.Value
	}
	return bqsql.Mentioned(text)
}

// ownVariables are those of a step's procedure that the step has no use for.
var ownVariables = []string{"bqflat_from", "bqflat_to", "bqflat_offending", "bqflat_warnings"}

// check refuses what would break the procedure around a step's SQL, or defeat its purpose.
func (s Step) check(declared config.Step) error {
	own := slices.Clone(ownVariables)
	if s.WindowDays > 0 {
		own = append(own, "bqflat_start_date", "bqflat_end_date")
	}
	if s.Script.BeginsTransaction() {
		own = append(own, "bqflat_in_transaction")
	}
	for _, name := range slices.Concat(givenVariables(s.WindowDays), []string{AbortVariable}, own) {
		line, found := s.Script.Declares(name)
		switch {
		case found && slices.Contains(own, name):
			return &bqsql.Error{Line: line, Message: "bqflat has a variable " + name + ": give yours another name"}
		case found:
			return &bqsql.Error{Line: line, Message: "bqflat declares " + name + " for you: remove this DECLARE"}
		}
	}
	if declared.Transaction == config.Always && s.Script.Forbidden != "" {
		return fmt.Errorf("it has %s, which BigQuery forbids in a transaction: remove `transaction: true`",
			s.Script.Forbidden)
	}
	return s.Script.CheckTransaction()
}

// Writes lists the permanent objects that the step is seen to change.
func (s Step) Writes() []schema.Ref { return s.Script.Access(s.Ref.Project).Writes }

// Declarations are all the variables that the step's SQL finds declared, with their types.
func (s Step) Declarations() []schema.Argument {
	variables := []schema.Argument{{Name: AbortVariable, Type: schema.String}}
	for _, name := range s.Variables() {
		kind := schema.Bool
		if slices.Contains(WindowDates, name) {
			kind = schema.Date
		}
		variables = append(variables, schema.Argument{Name: name, Type: kind})
		variables = append(variables, schema.Argument{Name: "bqflat_" + name, Type: kind})
	}
	return variables
}

// Note tells of a step that runs to no effect, or is "".
func (s Step) Note() string {
	if len(s.Checks) > 0 || !s.Script.IsIdle(AbortVariable) {
		return ""
	}
	return fmt.Sprintf("Step %s writes nothing: the rows of a SELECT are thrown away. "+
		"To keep them as a table, move it from `steps` to `models`.", s.Ref.Name)
}

// branchSkipReason says why a script could write to production from a branch.
func branchSkipReason(target config.Target, script *bqsql.Script) string {
	if target.Branch == "" {
		return ""
	}
	if script.Opaque != "" {
		return fmt.Sprintf("what %q writes cannot be seen, and a branch never writes to production", script.Opaque)
	}
	for _, name := range script.Writes {
		if ref, err := schema.ParseRef(name, target.Ref("")); err != nil || ref != target.Ref(ref.Name) {
			return fmt.Sprintf("it writes to %s, outside {{dataset}}, and a branch never writes to production", name)
		}
	}
	return ""
}
