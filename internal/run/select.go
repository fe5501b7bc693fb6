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
	valid := d.nodes.Names()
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
		return matched == name || (found && d.request.Downstream && slices.Contains(d.nodes.Graph().Downstream(matched), name))
	})
}

// wanted lists the nodes that the request asks for. "All" means all that its mode applies to.
func (d *dataset) wanted(nodes manifest.Nodes) manifest.Nodes {
	return nodes.Where(func(n manifest.Node) bool {
		return d.wants(n.Name) && (len(d.request.Tables) > 0 || appliesTo(d.request.Mode.Traits(), n.Kind))
	})
}

// discover reads the dataset's nodes.
func (d *dataset) discover(ctx context.Context, c *config.Config) error {
	m, err := discover.Manifest(ctx, d.executor.BQ, c, d.target)
	d.nodes = m.Nodes
	d.discovered = true
	if warehouse.IsNotFound(err) && len(d.nodes) > 0 {
		d.missing = err
		return nil
	}
	return err
}

// checkSelection refuses a request that names what does not exist, before anything runs.
func (r *run) checkSelection(datasets []*dataset) *outcome.Problem {
	var nodes manifest.Nodes
	for _, d := range datasets {
		if d.problem != nil {
			return nil // what exists there is not known, and that failure is reported
		}
		nodes = append(nodes, d.nodes...)
	}
	valid := slices.Compact(slices.Sorted(slices.Values(nodes.Names())))
	for _, name := range r.request.Tables {
		isThere := func(d *dataset) bool {
			_, found := d.match(name)
			return found
		}
		if !slices.ContainsFunc(datasets, isThere) {
			return datasets[0].unknown(name, valid)
		}
	}

	traits := r.traits()
	verifiable := func(n manifest.Node) bool { return n.Kind.Traits().Verifiable }
	hasWindow := func(n manifest.Node) bool {
		return n.Step.WindowDays > 0 && slices.ContainsFunc(datasets, func(d *dataset) bool { return d.wants(n.Name) })
	}
	switch {
	case traits.Verifies && !slices.ContainsFunc(nodes, verifiable) && (!traits.Refreshes || r.runner.config.File == ""):
		return &outcome.Problem{
			Kind: outcome.BadRequest,
			Message: fmt.Sprintf("mode=%s has no `tables` to verify: it needs a config file, "+
				"to know what each table should hold", r.request.Mode),
			Fix: "Describe the tables in bqflat.yaml and run `bqflat apply`, or use mode incremental or full.",
		}
	case len(valid) == 0:
		return &outcome.Problem{
			Kind:    outcome.MissingProcedure,
			Message: datasets[0].target.FullDataset() + " has no refresh procedures, so there is nothing to run",
			Fix:     createFix,
		}
	case r.request.HasDates() && !slices.ContainsFunc(nodes, hasWindow):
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
