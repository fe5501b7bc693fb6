package inspect

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// This file compiles the rest of the user's SQL against the tables as they will be.

// tryChecks compiles the checks of the tables and models.
func (r *resolver) tryChecks(ctx context.Context, planned sqlgen.Planned) error {
	hasMistakes := r.mistakes != nil
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, t := range r.desired.Tables() {
		for _, check := range t.Checks {
			if canTry(t, check, hasMistakes) {
				group.Go(func() error { return r.tryCheck(ctx, t, check, planned) })
			}
		}
	}
	return group.Wait()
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

func (r *resolver) tryCheck(ctx context.Context, t compile.Table, check compile.Check, planned sqlgen.Planned) error {
	_, complaint, err := r.try(ctx, planned.TryCheck(t.Ref, check))
	if warehouse.IsNotFound(err) {
		return nil // it may read a table that a step has yet to make
	}
	if complaint == "" {
		return err
	}
	message := fmt.Sprintf("check %q: %s", check.Name, complaint)
	if check.FailIf != "" {
		message += ". It can use the table's columns: " + strings.Join(t.Fields().Names(), ", ")
	}
	r.report(config.Mistakes{{Pos: check.Pos, Message: message}})
	return nil
}

// trySteps finds the steps that would no longer compile.
func (r *resolver) trySteps(ctx context.Context, planned sqlgen.Planned) error {
	breaks := make([]string, len(r.desired.Steps))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, step := range r.desired.Steps {
		group.Go(func() (err error) {
			breaks[i], err = r.tryStep(ctx, step, planned)
			return err
		})
	}
	err := group.Wait()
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
