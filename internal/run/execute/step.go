package execute

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// step runs a step: once, or once for each company.
func (e Executor) step(ctx context.Context, declared config.Step) []outcome.Table {
	if declared.HasCompanies() {
		return e.forEachCompany(ctx, declared, func(company discover.Company) []outcome.Table {
			return e.runCompany(ctx, declared, company)
		})
	}
	tables := e.entries(declared.Name.Value)
	step, err := compile.ResolveStep(e.Target, declared, e.Target.Vars, nil)
	if err == nil {
		err = discover.CheckSyntax(ctx, e.BQ, declared, step)
	}
	e.runStep(ctx, tables, declared, step, cmp.Or(e.checkWindow(declared), err))
	return tables
}

func (e Executor) checkWindow(declared config.Step) error {
	today := civil.DateOf(e.Caller.Started.UTC())
	if declared.WindowDays == 0 || !e.Options.To.IsZero() || !e.Options.From.After(today) {
		return nil
	}
	return &outcome.Problem{
		Kind:    outcome.BadRequest,
		Message: fmt.Sprintf("from (%s) is after today (%s), where the window ends", e.Options.From, today),
		Fix:     "Correct from, or pass to as well.",
	}
}

// runStep runs one resolved step, whose entry is the only one in tables.
func (e Executor) runStep(
	ctx context.Context, tables []outcome.Table, declared config.Step, step compile.Step, err error,
) {
	t := &tables[0]
	if err != nil {
		e.fail(tables, err, usersSQL)
		return
	}
	if step.Skip != "" {
		skip(t, step.Skip)
		return
	}
	if declared.Timeout > 0 {
		var cancel context.CancelFunc
		cause := Deadline{Of: "step " + t.Table, Limit: declared.Timeout}
		ctx, cancel = context.WithTimeoutCause(ctx, declared.Timeout, cause)
		defer cancel()
	}

	// Outside a transaction, a second try could repeat what the first had done.
	tries := retry(step.Script.Transactional)
	call := sqlgen.CallStep(e.Target, t.Table, e.traits().Reloads, e.Options.From, e.Options.To)
	var result warehouse.Result
	if t.Company == "" {
		result, err = e.call(ctx, tables, call, tries)
	} else {
		result, err = e.job(ctx, tables, call.Script(step), tries)
	}
	rows, err := summary[sqlgen.RefreshRow](ctx, result, err)
	if err == nil && len(rows) == 0 {
		err = notApplied(*t)
	}
	var statements []warehouse.Statement
	if err == nil {
		statements, err = e.committed(ctx, result)
	}
	if err != nil {
		e.fail(tables, err, usersSQL)
		t.Error = e.inUsersTerms(*t.Error, declared, step, call.Ref)
		return
	}
	e.record(t, rows[0])
	warnIfAhead(t, step.Fingerprint, rows[0].Config)
	countRows(t, statements)
}

var position = regexp.MustCompile(`\[(?:([^\[\]]+):)?(\d+):(\d+)\]`)

// notInTransaction matches BigQuery's refusals of what may work outside one.
var notInTransaction = regexp.MustCompile(`(?i)\b(in|inside|within)( a)? transactions?\b|streaming buffer`)

// inUsersTerms points a step's error at the user's file, not at the procedure.
func (e Executor) inUsersTerms(
	p outcome.Problem, declared config.Step, step compile.Step, worker schema.Ref,
) *outcome.Problem {
	if p.Kind == outcome.MissingProcedure && strings.Contains(p.Message, worker.Name) {
		p.Kind = outcome.NotApplied
		p.Fix = diagnose.ApplyFix
	}
	if !step.Script.Transactional && p.Kind != outcome.NotApplied {
		p.Fix += " This step cannot run in a transaction, so what it did before it stopped was not rolled back."
	}
	if step.Script.Transactional && notInTransaction.MatchString(p.Message) {
		p.Fix += " If BigQuery does not allow this in a transaction, give the step `transaction: false`."
	}
	if step.Script.Transactional && step.Script.HasHandler && p.Kind == outcome.QueryFailed {
		p.Fix += " If its EXCEPTION handler is meant to let it go on, give the step `transaction: false`."
	}
	inline := e.Options.Inline || declared.ForEach.Value != ""
	lastLine := strings.Count(strings.TrimRight(declared.SQL, " \t\n"), "\n") + 1
	p.Message = position.ReplaceAllStringFunc(p.Message, func(text string) string {
		m := position.FindStringSubmatch(text)
		line, _ := strconv.Atoi(m[2])
		line -= sqlgen.StepLineOffset(step)
		ours := strings.HasSuffix(m[1], "."+worker.Name) || (m[1] == "" && inline)
		if !ours || declared.File.Value == "" || line < 1 || line > lastLine {
			return text
		}
		return fmt.Sprintf("%s:%d", declared.File.Value, line)
	})
	return &p
}
