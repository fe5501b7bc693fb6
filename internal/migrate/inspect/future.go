package inspect

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// This file compiles the rest of the user's SQL against the tables as they will be.

// tableCheck is a check with its table.
type tableCheck struct {
	compile.Check
	table compile.Table
}

func checksOf(desired plan.Desired) (all []tableCheck) {
	for _, t := range desired.Tables() {
		for _, check := range t.Checks {
			all = append(all, tableCheck{check, t})
		}
	}
	return all
}

// tryChecks compiles the checks of the tables and models.
func (r *resolver) tryChecks(ctx context.Context, planned sqlgen.Planned) error {
	return tryEach(ctx, r, checksOf(r.desired), func(ctx context.Context, c tableCheck) (ms config.Mistakes, _ error) {
		if !canTry(c.table, c.Check, r.mistakes != nil) {
			return nil, nil
		}
		complaint, err := r.tryAhead(ctx, planned.TryCheck(c.table.Ref, c.Check))
		if complaint != "" && c.FailIf != "" {
			complaint += ". It can use the table's columns: " + strings.Join(c.table.Fields().Names(), ", ")
		}
		if complaint != "" {
			ms.Add(c.Pos, "check %q: %s", c.Name, complaint)
		}
		return ms, err
	})
}

// tryAhead is try for SQL that may read a table which a step has yet to make.
func (r *resolver) tryAhead(ctx context.Context, sql string) (complaint string, err error) {
	if _, complaint, err = r.try(ctx, sql); warehouse.IsNotFound(err) {
		return "", nil
	}
	return complaint, err
}

var word = regexp.MustCompile(`\w+`)

// canTry reports whether a check has SQL of the user's, and would not be blamed for another mistake.
func canTry(t compile.Table, check compile.Check, hasMistakes bool) bool {
	if check.FailIf == "" {
		return check.Query != "" && !hasMistakes
	}
	words := word.FindAllString(strings.ToLower(check.FailIf), -1)
	return !slices.ContainsFunc(t.Columns, func(c compile.Column) bool {
		return c.Type == "" && slices.Contains(words, strings.ToLower(c.Name))
	})
}

// trySteps finds the steps that would no longer compile.
func (r *resolver) trySteps(ctx context.Context, planned sqlgen.Planned) error {
	breaks, err := warehouse.Map(ctx, r.desired.Steps, func(ctx context.Context, step compile.Step) (string, error) {
		return r.tryStep(ctx, step, planned)
	})
	r.desired.Breaks = slices.DeleteFunc(breaks, func(reason string) bool { return reason == "" })
	return err
}

// aboutScript is a complaint that comes from trying a statement without those before it.
var aboutScript = regexp.MustCompile(`(?i)must be qualified|not found: table|table not found|function not found|` +
	`already declared|redeclar`)

// tryStep compiles on its own each query of a step that reads a planned table.
func (r *resolver) tryStep(ctx context.Context, step compile.Step, planned sqlgen.Planned) (breaks string, err error) {
	unit, _ := r.desired.Config.Units.Find(step.Ref.Name)
	for _, query := range routine.Queries(step.Script.Text()) {
		sql, readsPlanned := planned.TryQuery(query.SQL, step.Ref.Project)
		if !readsPlanned {
			continue
		}
		var statements []string
		for _, earlier := range query.Preamble {
			earlier, _ = planned.TryQuery(earlier, step.Ref.Project)
			statements = append(statements, earlier)
		}
		statements = append(statements, sql)
		_, complaint, err := r.try(ctx, sqlgen.TryStatements(step.Declarations(), statements))
		if complaint != "" && !aboutScript.MatchString(complaint) {
			at := config.Pos{File: unit.Step.Path, Line: query.Line}
			return fmt.Sprintf("%s: the step %s would not compile: %s", at, step.Ref.Name, complaint), nil
		}
		if err != nil && !warehouse.IsNotFound(err) && ctx.Err() != nil {
			return "", err // whatever else keeps a step from being tried is for its run to report
		}
	}
	return "", nil
}
