package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/notify"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/version"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// report ends a run. A refusal that its caller will read goes to nobody else.
func (r *run) report(ctx context.Context) outcome.Outcome {
	finished := notify.Run{Outcome: r.outcome(), Started: r.started, Datasets: r.byDataset()}
	if r.isAnswered() {
		return r.runner.reporter.Answer(ctx, finished)
	}
	r.addFigures(ctx, finished)
	return r.runner.reporter.Report(ctx, finished)
}

func (r *run) isAnswered() bool {
	if r.problem == nil || r.origin.Unattended() {
		return false
	}
	return r.problem.Kind.IsRefusal() || (r.problem.Kind == outcome.BadConfig && r.origin.Trigger == outcome.CLI)
}

// outcome is what the run knows of itself, apart from its tables.
func (r *run) outcome() outcome.Outcome {
	c := r.runner.config
	o := outcome.Outcome{
		Version:       outcome.Version,
		RunID:         r.id,
		Trigger:       r.origin.Trigger,
		Mode:          r.request.Mode,
		StartedAt:     r.started.UTC().Truncate(time.Millisecond),
		Project:       c.Project,
		Location:      c.Location,
		Branch:        c.Branch,
		BqflatVersion: version.Version,
		Error:         r.problem,
	}
	if c.URL != "" && !r.isAnswered() && !c.DatasetUnknown {
		o.URL = c.URL + "/runs/" + r.id
	}
	for _, d := range r.datasets {
		o.Error = diagnose.Join(o.Error, d.problem)
	}
	return o
}

// byDataset sorts the run's results by dataset. What concerns no one dataset is
// kept with the config's first.
func (r *run) byDataset() []notify.Dataset {
	if r.runner.config.DatasetUnknown {
		return nil // the default may be another deployment's
	}
	var all []notify.Dataset
	for i, target := range r.runner.config.Targets {
		part := notify.Dataset{
			Target:  target,
			Problem: r.problem,
			Report: incident.Report{
				Dataset:            target.Dataset,
				Mode:               r.request.Mode,
				Narrowed:           r.request.IsNarrowed(),
				AllTablesRequested: len(r.request.Tables) == 0,
			},
		}
		if i == 0 {
			part.Report.Conditions = r.conditions()
			part.Involved = r.problem != nil
		} else if r.problem == nil { // a mistake may have hidden the merchants before this one
			part.Report.Conditions = []incident.Condition{{Name: runCondition}}
		}
		at := slices.IndexFunc(r.datasets, func(d *dataset) bool { return d.target.Dataset == target.Dataset })
		if at >= 0 {
			r.datasets[at].addTo(&part)
		}
		if part.Involved || i == 0 {
			all = append(all, part)
		}
	}
	return all
}

func (d *dataset) addTo(part *notify.Dataset) {
	part.Involved = true
	part.Problem = cmp.Or(part.Problem, d.problem)
	part.Report.Tables = d.results
	part.Report.AllTablesRequested = part.Report.AllTablesRequested && !d.sharedStepsOnly
	part.Report.AllTablesKnown = part.Report.AllTablesRequested &&
		d.request.Mode.Traits().RunsSteps && d.discovered && d.problem == nil
	condition := incident.Condition{Name: "(dataset)", Problem: d.problem}
	backsUp := d.request.Mode.Traits().BacksUp
	if backsUp {
		condition.Name = "(backup)" // only another backup ends its failure
	}
	if backsUp || d.discovered || d.problem != nil {
		part.Report.Conditions = append(part.Report.Conditions, condition)
	}
}

const runCondition = "(run)"

// conditions keeps each schedule's refusals apart, so that a sound schedule does
// not "recover" a mistyped one every hour.
func (r *run) conditions() []incident.Condition {
	schedule := incident.Condition{Name: fmt.Sprintf("(schedule %.100s %s)", r.origin.Schedule, r.origin.Trigger)}
	if r.problem != nil && r.problem.Kind.IsRefusal() {
		schedule.Problem = r.problem
		return []incident.Condition{schedule}
	}
	return []incident.Condition{schedule, {Name: runCondition, Problem: r.problem}}
}
