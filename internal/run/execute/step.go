package execute

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// step runs a step: once, or once for each company.
func (e Executor) step(ctx context.Context, n manifest.Node) []outcome.Table {
	if n.Step.ForEach {
		return e.forEachCompany(ctx, n, func(company discover.Company) []outcome.Table {
			return e.runCompany(ctx, n, company)
		})
	}
	tables := e.entries(n.Name)
	err := e.checkWindow(n)
	if err == nil && n.Origin == manifest.Unapplied && n.Step.Skip == "" {
		err = e.whyNotApplied(ctx, n)
	}
	e.runStep(ctx, tables, n, nil, err)
	return tables
}

// whyNotApplied names the syntax error that has kept a step from being installed, if it has one.
func (e Executor) whyNotApplied(ctx context.Context, n manifest.Node) error {
	step, err := compile.ResolveStep(e.Target, e.declared(n), e.Target.Vars, nil)
	if err != nil {
		return err
	}
	return cmp.Or(discover.CheckSyntax(ctx, e.BQ, e.declared(n), step), notApplied(n.Name))
}

// runStep runs one step, whose entry is the only one in tables. A company has its own SQL, which is not installed.
func (e Executor) runStep(
	ctx context.Context, tables []outcome.Table, n manifest.Node, company *compile.Step, err error,
) {
	t := &tables[0]
	if err != nil {
		e.fail(tables, err, usersSQL)
		return
	}
	if n.Step.Skip != "" {
		skip(t, n.Step.Skip)
		return
	}
	window, err := e.window(ctx, n, *t)
	if err != nil {
		e.fail(tables, err, generatedSQL)
		return
	}
	if n.Step.Timeout > 0 {
		var cancel context.CancelFunc
		cause := Deadline{Of: "step " + t.Table, Limit: n.Step.Timeout}
		ctx, cancel = context.WithTimeoutCause(ctx, n.Step.Timeout, cause)
		defer cancel()
	}

	// Outside a transaction, a second try could repeat what the first had done.
	tries := retry(n.Step.Transactional)
	call := sqlgen.CallStep(e.Target, t.Table, e.traits().Reloads, window.from, e.Options.To)
	var result warehouse.Result
	if company == nil {
		result, err = e.call(ctx, tables, call, tries)
	} else {
		result, err = e.job(ctx, tables, call.Script(*company), tries)
	}
	rows, err := summary[sqlgen.RefreshRow](ctx, result, err)
	if err == nil && len(rows) == 0 {
		err = notApplied(t.Table)
	}
	var statements []warehouse.Statement
	if err == nil {
		statements, err = e.committed(ctx, result)
	}
	if err != nil {
		e.fail(tables, err, usersSQL)
		t.Error = e.inUsersTerms(*t.Error, n, call.Ref)
		return
	}
	e.record(t, rows[0])
	warnIfAhead(t, n, rows[0].Config)
	countRows(t, statements)
	e.recordWindow(ctx, t, window)
}

var position = regexp.MustCompile(`\[(?:([^\[\]]+):)?(\d+):(\d+)\]`)

// notInTransaction matches BigQuery's refusals of what may work outside one.
var notInTransaction = regexp.MustCompile(`(?i)\b(in|inside|within)( a)? transactions?\b|streaming buffer`)

// inUsersTerms points a step's error at the user's file, not at the procedure.
func (e Executor) inUsersTerms(p outcome.Problem, n manifest.Node, worker schema.Ref) *outcome.Problem {
	if p.Kind == outcome.MissingProcedure && strings.Contains(p.Message, worker.Name) {
		p.Kind = outcome.NotApplied
		p.Fix = diagnose.ApplyFix
	}
	isKnown := n.Origin != manifest.Upgraded || n.Wanted != nil
	if isKnown && !n.Step.Transactional && p.Kind != outcome.NotApplied {
		p.Fix += " This step cannot run in a transaction, so what it did before it stopped was not rolled back."
	}
	if n.Step.Transactional && notInTransaction.MatchString(p.Message) {
		p.Fix += " If BigQuery does not allow this in a transaction, give the step `transaction: false`."
	}
	if n.Step.Transactional && n.Step.HasHandler && p.Kind == outcome.QueryFailed {
		p.Fix += " If its EXCEPTION handler is meant to let it go on, give the step `transaction: false`."
	}
	inline := e.Options.Inline || n.Step.ForEach
	p.Message = position.ReplaceAllStringFunc(p.Message, func(text string) string {
		m := position.FindStringSubmatch(text)
		line, _ := strconv.Atoi(m[2])
		line -= n.Step.LineOffset
		ours := strings.HasSuffix(m[1], "."+worker.Name) || (m[1] == "" && inline)
		if !ours || line < 1 || line > n.Step.Lines {
			return text
		}
		return fmt.Sprintf("%s:%d", n.DefinedIn, line)
	})
	return &p
}
