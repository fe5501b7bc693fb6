package doctor

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/manifest/upgrade"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// position is in a script that the user has not seen.
var position = regexp.MustCompile(` at \[\d+:\d+\]`)

// compile dry-runs a procedure's statements. The tables in toBeMade need not exist yet.
func (e *exam) compile(ctx context.Context, name string, p schema.Object, fix string, toBeMade []string) {
	sql, isPartial, err := sqlgen.TryDefinition(p)
	if err != nil {
		e.note("%s was not compiled, because bqflat cannot parse it: %v", name, err)
		return
	}
	if isPartial {
		e.note("%s was compiled only as far as its first CALL, DDL or dynamic SQL, where a dry run stops.", name)
	}
	if sql == "" {
		return
	}
	if _, err = e.bq.DryRun(ctx, sql); err == nil {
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

// selects compiles the SELECT of each table of a source, as it was applied.
func (e *exam) selects(ctx context.Context, source, fix string) {
	for _, n := range e.nodes.Of(config.FlatTable) {
		if n.Source.Name == source && n.SQL != "" {
			e.compile(ctx, "The SELECT of "+n.Name, schema.Object{SQL: n.SQL}, fix, nil)
		}
	}
}

// standalone checks the procedures that the config does not define, and what they read.
func (e *exam) standalone(ctx context.Context, existing plan.Existing) {
	const createFix = "Check --project and --dataset. Then create a procedure refresh_<table>(full_reload BOOL), " +
		"or write a config with `bqflat init` and apply it."
	others := e.nodes.Where(func(n manifest.Node) bool { return n.Wanted == nil })
	switch {
	case len(others) < len(e.nodes):
	case existing.Dataset.Location == "":
		e.find(outcome.NotFound, createFix, "The dataset %s does not exist.", e.target.FullDataset())
	case len(others) == 0:
		e.find(outcome.MissingProcedure, createFix, "%s has no refresh procedures, so there is nothing to run.",
			e.target.FullDataset())
	}

	e.unrunnable(existing)
	// The config's views and logs have had their checks, and no table is paid for twice.
	queryable := map[schema.Ref]bool{}
	for _, n := range e.nodes {
		if n.Wanted != nil {
			queryable[n.Wanted.Source.View], queryable[n.Wanted.Source.Log] = true, true
		}
	}
	applied := others.Where(func(n manifest.Node) bool { return n.Kind != config.ProcedureKind })
	if e.Config.File != "" {
		others = others.Of(config.ProcedureKind) // the plan has dealt with the rest
	} else if len(applied) > 0 {
		e.note("Without the config that they came from, %s could not be compared with it: pass --config.",
			some(applied.Names()))
	}
	for _, batch := range others.Batches() {
		n := batch[0]
		found := len(e.report.Findings)
		if n.Kind == config.ProcedureKind || n.Kind == config.FlatTable {
			e.procedure(ctx, n, existing, queryable)
		}
		if n.Kind == config.FlatTable && len(e.report.Findings) == found {
			e.rowCounts(ctx, n.Source.Name, existing, nil)
		}
	}
}

// unrunnable names the routines that look like refresh procedures, and that a run passes over.
func (e *exam) unrunnable(existing plan.Existing) {
	for _, name := range slices.Sorted(maps.Keys(existing.Procedures)) {
		p := existing.Procedures[name]
		table, isRefresh := strings.CutPrefix(name, manifest.RefreshPrefix)
		role, _ := manifest.RoleOf(p)
		isCalled := func(n manifest.Node) bool { return n.Name == table || n.Step.Calls == p.Ref }
		if isRefresh && role == manifest.HandWritten && !slices.ContainsFunc(e.nodes, isCalled) {
			e.note("%s is never run, because it does not take one BOOL. Make it %[1]s(full_reload BOOL), "+
				"or `call` it from a step.", name)
		}
	}
}

// procedure checks what fills a node, and what that reads. queryable remembers each table that has been checked.
func (e *exam) procedure(ctx context.Context, n manifest.Node, existing plan.Existing, queryable map[schema.Ref]bool) {
	name := n.Procedures()[0]
	p, exists := existing.Procedures[name]
	needs := upgrade.Needs{Tables: []schema.Ref{n.Source.View, n.Source.Log}}
	if n.Kind == config.ProcedureKind {
		needs = upgrade.NeedsOf(n.Name, p)
	}
	reachable := true
	for _, ref := range needs.Tables {
		if ref.Name == "" || ref == e.target.Ref(ref.Name) {
			continue // the procedure may make it
		}
		if _, seen := queryable[ref]; !seen {
			var table schema.Object
			table, _, queryable[ref] = e.reach(ctx, ref)
			if queryable[ref] {
				e.warehouseView(ctx, ref, table)
			}
		}
		reachable = reachable && queryable[ref]
	}
	fix := "Correct the procedure, or describe the table in bqflat.yaml and run `bqflat apply`."
	if !exists {
		e.find(outcome.MissingProcedure, diagnose.ApplyFix, "The procedure %s has been dropped.", name)
	} else if reachable && n.Kind == config.FlatTable {
		e.selects(ctx, n.Source.Name, fix)
	} else if reachable {
		e.compile(ctx, name, p, fix, nil)
	}
	if needs.FirstLoad && len(existing.State.Rows(n.Name)) == 0 {
		e.find(outcome.NeverLoaded, fmt.Sprintf("Load it once with `bqflat run %s --mode full`.", n.Name),
			"%s has no row in load_state, so %s will refuse to run.", n.Name, name)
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
		p := schema.Object{Arguments: step.Declarations(), SQL: step.Script.Embed(bqsql.Hooks{})}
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
