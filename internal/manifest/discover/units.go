// Package discover reads from a dataset what the config alone cannot tell: the
// procedures that it has, its state, and the companies of a for_each step.
package discover

import (
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Units lists all that a run can be asked for in a dataset: the config's sources,
// then the procedures that it does not define, then the rest of the config. With
// an error, it still lists the config's.
func Units(
	ctx context.Context, bq *warehouse.Client, configured config.Units, target config.Target,
) (config.Units, error) {
	procedures, err := standalone(ctx, bq, configured, target)
	if err != nil {
		return configured, err
	}
	sources := len(configured.Of(config.SourceUnit))
	return slices.Concat(configured[:sources], procedures, configured[sources:]), nil
}

// standalone finds the refresh_*(BOOL) procedures that the config does not
// define: hand-written ones, and ones from a newer config.
func standalone(
	ctx context.Context, bq *warehouse.Client, configured config.Units, target config.Target,
) (config.Units, error) {
	routines, err := bq.Routines(ctx, target.Ref(""))
	if err != nil {
		return nil, err
	}
	covered := configured.Names()
	for _, u := range configured.Of(config.StepUnit) {
		callee, _, err := compile.Callee(target, u.Step)
		if err == nil && callee == target.Ref(callee.Name) {
			covered = append(covered, strings.TrimPrefix(callee.Name, manifest.RefreshPrefix))
		}
	}
	var found config.Units
	for _, routine := range slices.Sorted(slices.Values(routines)) {
		name, isRefresh := strings.CutPrefix(routine, manifest.RefreshPrefix)
		if !isRefresh || name == "" || slices.Contains(covered, name) {
			continue
		}
		p, err := bq.Procedure(ctx, target.Ref(routine))
		if warehouse.IsNotFound(err) {
			continue // dropped since it was listed
		}
		if err != nil {
			return nil, err
		}
		role, _ := manifest.RoleOf(p)
		takesBool := len(p.Arguments) == 1 && p.Arguments[0].Type == schema.Bool && !p.Arguments[0].IsOutput
		if role != manifest.RetiredRole && p.Kind == schema.ProcedureKind && takesBool {
			unit := config.Unit{Kind: config.ProcedureUnit, Name: name, Tables: []string{name}, Procedure: p}
			found = append(found, unit)
		}
	}
	return inOrder(found), nil
}

// inOrder puts the procedures that run after others behind them. An earlier
// release's step does not say which those are, so it runs after every table.
func inOrder(procedures config.Units) config.Units {
	var tables, derived, unknown config.Units
	for _, u := range procedures {
		role, _ := manifest.RoleOf(u.Procedure)
		inputs, known := manifest.Upstream(u.Procedure)
		switch {
		case !role.IsDerived():
			tables = append(tables, u)
		case known:
			u.Inputs = inputs
			derived = append(derived, u)
		default:
			unknown = append(unknown, u)
		}
	}
	// Each lists more than any that it runs after, since it lists all of theirs too.
	slices.SortStableFunc(derived, func(a, b config.Unit) int { return len(a.Inputs) - len(b.Inputs) })
	for i := range unknown {
		unknown[i].Inputs = tables.Names()
		unknown[i].Unordered = len(unknown)+len(derived) > 1
	}
	return slices.Concat(tables, derived, unknown)
}
