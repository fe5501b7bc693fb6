package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// local takes the dataset and the backticks off a requested name, as alerts and
// BigQuery print it. It reports false for a name in another dataset.
func (d *dataset) local(requested string) (string, bool) {
	name := strings.ReplaceAll(requested, "`", "")
	dot := strings.LastIndex(name, ".")
	here := []string{d.target.Dataset, d.target.FullDataset(), d.target.Project + ":" + d.target.Dataset}
	return name[dot+1:], dot < 0 || slices.Contains(here, name[:dot])
}

// isAddressed reports whether the request may mean anything in the dataset.
func (d *dataset) isAddressed() bool {
	return len(d.request.Tables) == 0 || slices.ContainsFunc(d.request.Tables, func(requested string) bool {
		_, isHere := d.local(requested)
		return isHere
	})
}

// match finds what a requested name means in the dataset: itself, else the name
// that differs only in letter case, else the table whose procedure it names.
func (d *dataset) match(requested string) (string, bool) {
	name, isHere := d.local(requested)
	if !isHere {
		return "", false
	}
	valid := d.units.Names()
	if slices.Contains(valid, name) {
		return name, true
	}
	for _, prefix := range []string{"", manifest.RefreshPrefix} {
		if i := slices.IndexFunc(valid, func(v string) bool { return strings.EqualFold(prefix+v, name) }); i >= 0 {
			return valid[i], true
		}
	}
	return "", false
}

// wants reports whether the request names a table. Only names from the config
// or from BigQuery are passed here, so a request's own text never reaches SQL.
func (d *dataset) wants(name string) bool {
	return len(d.request.Tables) == 0 || slices.ContainsFunc(d.request.Tables, func(requested string) bool {
		matched, found := d.match(requested)
		return matched == name || (found && d.request.Downstream && slices.Contains(d.units.Downstream(matched), name))
	})
}

// wanted lists the tables of a unit that the request asks for. "All" means all
// that its mode applies to.
func (d *dataset) wanted(u config.Unit) []string {
	if len(d.request.Tables) == 0 && !appliesTo(d.request.Mode.Traits(), u.Kind) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(u.Tables), func(name string) bool { return !d.wants(name) })
}

// discover adds the procedures that the config does not define, unless the request cannot mean one.
func (d *dataset) discover(ctx context.Context) error {
	configured := d.units.Names()
	outsideConfig := func(requested string) bool {
		name, isHere := d.local(requested)
		return !isHere || !slices.Contains(configured, name)
	}
	meansAll := len(d.request.Tables) == 0 && appliesTo(d.request.Mode.Traits(), config.ProcedureUnit)
	if !meansAll && !slices.ContainsFunc(d.request.Tables, outsideConfig) {
		return nil
	}
	d.discovered = true
	var err error
	d.units, err = discover.Units(ctx, d.executor.BQ, d.units, d.target)
	if warehouse.IsNotFound(err) && len(configured) > 0 {
		return nil // each table will say that the dataset is missing
	}
	return err
}

// checkSelection refuses a request that names what does not exist, before anything runs.
func (r *run) checkSelection(datasets []*dataset) *outcome.Problem {
	var valid []string
	for _, d := range datasets {
		if d.problem != nil {
			return nil // what exists there is not known, and that failure is reported
		}
		valid = append(valid, d.units.Names()...)
	}
	valid = slices.Compact(slices.Sorted(slices.Values(valid)))
	for _, name := range r.request.Tables {
		isThere := func(d *dataset) bool {
			_, found := d.match(name)
			return found
		}
		if !slices.ContainsFunc(datasets, isThere) {
			return datasets[0].unknown(name, valid)
		}
	}

	units := r.runner.config.Units
	traits := r.traits()
	applies := func(u config.Unit) bool { return appliesTo(traits, u.Kind) }
	hasWindow := func(u config.Unit) bool {
		return u.Step.WindowDays > 0 && slices.ContainsFunc(datasets, func(d *dataset) bool { return d.wants(u.Name) })
	}
	switch {
	case traits.Verifies && !traits.Refreshes && !slices.ContainsFunc(units, applies):
		return &outcome.Problem{
			Kind:    outcome.BadRequest,
			Message: "the config has no `tables` to verify",
			Fix:     "Describe the tables in bqflat.yaml and run `bqflat apply`.",
		}
	case len(valid) == 0:
		return &outcome.Problem{
			Kind:    outcome.MissingProcedure,
			Message: datasets[0].target.FullDataset() + " has no refresh procedures, so there is nothing to run",
			Fix:     createFix,
		}
	case r.request.HasDates() && !slices.ContainsFunc(units, hasWindow):
		return &outcome.Problem{
			Kind:    outcome.BadRequest,
			Message: "from and to are for steps with a `window`, and this request has none",
			Fix:     "Name such a step, or leave the dates out.",
		}
	}
	return nil
}

const createFix = "Check --project and --dataset. Then create a procedure refresh_<table>(full_reload BOOL), " +
	"or describe the table in bqflat.yaml and run `bqflat apply`."

// unknown refuses a requested name that means nothing in any dataset of the run.
func (d *dataset) unknown(requested string, valid []string) *outcome.Problem {
	problem := &outcome.Problem{Kind: outcome.UnknownTable, Message: fmt.Sprintf("unknown table %.100q", requested)}
	switch name, _ := d.local(requested); {
	case len(valid) == 0:
		problem.Message += ": " + d.target.FullDataset() + " has no refresh procedures"
		problem.Fix = createFix
	case slices.Contains(valid, name):
		problem.Message += ": this run has no such table in that dataset"
		problem.Fix = fmt.Sprintf("Use %q alone, or check --dataset, --branch and merchant. The tables are: %s.",
			name, strings.Join(valid, ", "))
	default:
		if nearest := suggest.Nearest(name, valid); nearest != "" {
			problem.Message += fmt.Sprintf("; did you mean %q?", nearest)
		}
		problem.Fix = "Use one of: " + strings.Join(valid, ", ") + ". If it should be there: " + createFix
	}
	return problem
}
