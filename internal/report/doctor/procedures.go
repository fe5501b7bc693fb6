package doctor

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
)

// position is in a script that the user has not seen.
var position = regexp.MustCompile(` at \[\d+:\d+\]`)

// compile dry-runs a procedure's statements. The tables in toBeMade need not exist yet.
func (e *exam) compile(ctx context.Context, name string, p schema.Procedure, fix string, toBeMade []string) {
	body, err := routine.Parse(p)
	if err != nil {
		e.note("%s was not compiled, because bqflat cannot parse it: %v", name, err)
		return
	}
	if body.Partial {
		e.note("%s was compiled only as far as its first CALL, DDL or dynamic SQL, where a dry run stops.", name)
	}
	if len(body.Statements) == 0 {
		return
	}
	_, err = e.bq.DryRun(ctx, sqlgen.TryStatements(p.Arguments, slices.Concat(body.Declarations, body.Statements)))
	if err == nil {
		return
	}
	problem := e.explain(err, false)
	message := position.ReplaceAllString(problem.Message, "")
	names := func(table string) bool { return strings.Contains(strings.ReplaceAll(message, ":", "."), table+" ") }
	switch {
	case problem.Kind == outcome.NotFound && slices.ContainsFunc(toBeMade, names):
		e.note("%s was not compiled, because it needs a table that a step has yet to make.", name)
	case problem.Kind == outcome.QueryFailed, problem.Kind == outcome.NotFound:
		e.find(BrokenProcedure, fix, "%s does not compile: %s", name, message)
	default:
		e.find(problem.Kind, problem.Fix, "%s", message)
	}
}

// standalone checks the procedures that the config does not define, and what they read.
func (e *exam) standalone(ctx context.Context, existing plan.Existing) {
	const createFix = "Check --project and --dataset. Then create a procedure refresh_<table>(full_reload BOOL), " +
		"or write a config with `bqflat init` and apply it."
	var held manifest.Nodes
	if existing.Dataset.Location != "" {
		m, err := discover.Manifest(ctx, e.bq, e.Config, e.target)
		if e.failed(err) {
			return
		}
		held = m.Nodes
	}
	procedures := held.Where(func(n manifest.Node) bool { return n.Wanted == nil })
	switch {
	case len(e.Config.Units.Names()) > 0:
	case existing.Dataset.Location == "":
		e.find(outcome.NotFound, createFix, "The dataset %s does not exist.", e.target.FullDataset())
	case len(procedures) == 0:
		e.find(outcome.MissingProcedure, createFix, "%s has no refresh procedures, so there is nothing to run.",
			e.target.FullDataset())
	}

	e.unrunnable(existing, held)
	queryable := e.configured()
	var generated []string
	for _, n := range procedures {
		if n.Kind == config.ProcedureKind {
			e.handWritten(ctx, existing.Procedures[manifest.RefreshPrefix+n.Name], existing, queryable)
		} else if !n.Kind.IsVirtual() {
			generated = append(generated, manifest.RefreshPrefix+n.Name)
		}
	}
	if generated == nil || e.Config.File != "" {
		return // with a config, the plan has dealt with them
	}
	e.note("Without the config that they came from, %s could not be compared with it: pass --config.", some(generated))
	for _, name := range slices.Sorted(maps.Keys(existing.Procedures)) {
		if p := existing.Procedures[name]; strings.HasPrefix(name, manifest.SourcePrefix) {
			e.handWritten(ctx, p, existing, queryable)
		}
	}
}

// unrunnable names the routines that look like refresh procedures, and that a run passes over.
func (e *exam) unrunnable(existing plan.Existing, nodes manifest.Nodes) {
	for _, name := range slices.Sorted(maps.Keys(existing.Procedures)) {
		p := existing.Procedures[name]
		table, isRefresh := strings.CutPrefix(name, manifest.RefreshPrefix)
		role, _ := manifest.RoleOf(p)
		isCalled := func(n manifest.Node) bool { return n.Name == table || n.Step.Calls == p.Ref }
		if isRefresh && role == manifest.HandWritten && !slices.ContainsFunc(nodes, isCalled) {
			e.note("%s is never run, because it does not take one BOOL. Make it %[1]s(full_reload BOOL), "+
				"or `call` it from a step.", name)
		}
	}
}

// configured marks the config's views and logs as seen, since they have had their checks.
func (e *exam) configured() map[schema.Ref]bool {
	seen := map[schema.Ref]bool{}
	for _, s := range e.Config.Sources {
		view, log, _ := e.target.Locate(s)
		seen[view], seen[log] = true, true
	}
	return seen
}

// handWritten checks a procedure from its text alone. queryable remembers each
// table that has been checked, so that none is paid for twice.
func (e *exam) handWritten(
	ctx context.Context, p schema.Procedure, existing plan.Existing, queryable map[schema.Ref]bool,
) {
	body, _ := routine.Parse(p) // compile says so if it cannot be parsed
	reachable := true
	for _, ref := range body.Reads {
		if ref == e.target.Ref(ref.Name) {
			continue // the procedure may make it
		}
		if _, seen := queryable[ref]; !seen {
			var table schema.Table
			table, _, queryable[ref] = e.reach(ctx, ref)
			if queryable[ref] {
				e.warehouseView(ctx, ref, table)
			}
		}
		reachable = reachable && queryable[ref]
	}
	fix := "Correct the procedure, or describe the table in bqflat.yaml and run `bqflat apply`."
	if reachable {
		e.compile(ctx, p.Ref.Name, p, fix, nil)
	}

	table := strings.TrimPrefix(p.Ref.Name, manifest.RefreshPrefix)
	hasRow := slices.ContainsFunc(existing.State, func(row manifest.StateRow) bool { return row.Table == table })
	if !hasRow && strings.Contains(p.SQL, table+" has never been loaded") {
		e.find(outcome.NeverLoaded, fmt.Sprintf("Load it once with `bqflat run %s --mode full`.", table),
			"%s has no row in load_state, so %s will refuse to run.", table, p.Ref.Name)
	}
}

// steps reads the rows of each for_each step, and compiles the steps if their inputs are there.
func (e *exam) steps(ctx context.Context, resolved []compile.Step, inputsExist bool) {
	type named struct {
		compile.Step
		name string
	}
	var steps []named
	for _, step := range resolved {
		steps = append(steps, named{step, "The step " + step.Ref.Name})
	}
	for _, u := range e.Config.Units {
		for _, company := range e.companies(ctx, u.Step) {
			if !e.failed(company.Err) {
				steps = append(steps, named{company.Step, fmt.Sprintf("The step %s for %s", u.Name, company.Name)})
			}
		}
	}
	steps = slices.DeleteFunc(steps, func(step named) bool { return step.Skip != "" })
	if len(steps) > 0 && !inputsExist {
		e.note("The steps were not compiled, because the tables that they read have yet to be applied.")
		return
	}
	var written []string
	for _, step := range steps {
		if !step.Script.Transactional { // one that is has no DDL, so it makes no table
			written = append(written, step.Script.Writes...)
		}
	}
	for _, step := range steps {
		p := schema.Procedure{Arguments: step.Declarations(), SQL: step.Script.Embed(bqsql.Hooks{})}
		e.compile(ctx, step.name, p, "Correct the step's file, then run `bqflat apply`.", written)
	}
}

func (e *exam) companies(ctx context.Context, declared config.Step) []discover.Company {
	if !declared.HasCompanies() {
		return nil
	}
	companies, result, err := discover.Companies(ctx, e.bq, e.target, declared)
	e.report.BytesBilled += result.BytesBilled
	e.failed(err)
	return companies
}
