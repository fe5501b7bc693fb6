package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/migrate/inspect"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
)

// survey is the combined dataset, and what each of the config's merchants holds for its views.
type survey struct {
	existing plan.Existing
	names    []string
	tables   []plan.TablesByName
}

// survey fails if any merchant's dataset cannot be read. A view without that merchant would look whole.
func (a Applier) survey(ctx context.Context) (survey, *outcome.Problem) {
	combined, targets := a.Config.CombinedTarget(), a.Config.Targets
	existing, err := inspect.Combined(ctx, a.BQ, combined)
	if err := cmp.Or(err, a.checkLocation(existing, combined)); err != nil {
		return survey{}, a.problem(err, combined)
	}
	s := survey{existing: existing, names: plan.CombinedNames(a.Config, existing)}
	s.tables = make([]plan.TablesByName, len(targets))
	errs := make([]error, len(targets))
	a.Config.InParallel(len(targets), func(i int) {
		s.tables[i], errs[i] = inspect.TablesByName(ctx, a.BQ, a.Config, targets[i], s.names)
	})
	for i, err := range errs {
		if err != nil {
			problem := *a.problem(err, targets[i])
			problem.Message = fmt.Sprintf("its views stay as they are, because %s cannot be read: %s",
				targets[i].Dataset, problem.Message)
			return survey{}, &problem
		}
	}
	return s, nil
}

// tablesAfterPlan gives the tables that the plans lead to. Merchants without a plan keep theirs.
func (a Applier) tablesAfterPlan(
	s survey, datasets []Dataset, result func(plan.TablesByName, plan.Desired, plan.Plan) plan.TablesByName,
) []plan.TablesByName {
	tables := slices.Clone(s.tables)
	for i, target := range a.Config.Targets {
		at := slices.IndexFunc(datasets, func(d Dataset) bool { return d.Dataset == target.Dataset })
		if at >= 0 {
			tables[i] = result(tables[i], datasets[at].desired, datasets[at].Plan)
		}
	}
	return tables
}

// planCombined plans the views over all merchants, as they will be if every plan succeeds.
func (a Applier) planCombined(ctx context.Context, datasets []Dataset, fresh bool) Dataset {
	target := a.Config.CombinedTarget()
	d := Dataset{Plan: plan.Empty(target), target: target}
	s := survey{names: a.Config.Units.Relations(), tables: make([]plan.TablesByName, len(a.Config.Targets))}
	if !fresh {
		s, d.Error = a.survey(ctx)
	}
	if d.Error == nil {
		d.Plan = plan.Combine(a.Config, s.existing, a.tablesAfterPlan(s, datasets, plan.TablesByName.After), s.names)
	}
	return d
}

// applyCombined applies the merchants' plans between two passes over the views. The first lets go
// of what is about to be dropped. The second goes by what the datasets then hold, not by the plans.
func (a Applier) applyCombined(ctx context.Context, merchants []Dataset, d *Dataset, progress Progress) {
	d.Changes = []plan.Change{}
	d.Error = nil
	if slices.ContainsFunc(merchants, func(m Dataset) bool { return m.shrinks }) {
		a.narrowViews(ctx, merchants, d, progress)
	}
	if d.Error != nil {
		d.Error.Fix = "No table was changed, because a drop could have broken a view. " + d.Error.Fix
		return
	}
	a.applyEach(ctx, merchants, progress)
	var s survey
	s, d.Error = a.survey(ctx)
	if d.Error == nil {
		a.changeViews(ctx, d, plan.Combine(a.Config, s.existing, s.tables, s.names), progress)
	}
}

func (a Applier) narrowViews(ctx context.Context, merchants []Dataset, d *Dataset, progress Progress) {
	var s survey
	s, d.Error = a.survey(ctx)
	if d.Error != nil {
		return
	}
	surviving := a.tablesAfterPlan(s, merchants, plan.TablesByName.Surviving)
	var shrinking []string
	for _, name := range s.existing.Names {
		sameWidth := func(x, y plan.TablesByName) bool { return len(x[name].Fields) == len(y[name].Fields) }
		if !slices.EqualFunc(s.tables, surviving, sameWidth) {
			shrinking = append(shrinking, name)
		}
	}
	if shrinking != nil {
		a.changeViews(ctx, d, plan.Combine(a.Config, s.existing, surviving, shrinking), progress)
	}
}

// changeViews goes on after a view has failed, and keeps the first failure.
func (a Applier) changeViews(ctx context.Context, d *Dataset, views plan.Plan, progress Progress) {
	d.Notes = views.Notes
	var first *outcome.Problem
	if blocked := views.Blocked(); blocked != nil {
		first = &outcome.Problem{
			Kind:    outcome.BadConfig,
			Message: strings.Join(blocked, "\n"),
			Fix:     "Then run `bqflat apply` again.",
		}
	}
	start := len(d.Changes)
	d.Changes = append(d.Changes, views.Changes...)
	for n, change := range views.Changes {
		if change.Blocked != "" {
			continue
		}
		progress(d, start+n)
		if a.make(ctx, d, change) {
			d.Done++
		}
		first = cmp.Or(first, d.Error)
	}
	d.Error = first
}
