package execute

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// checkViews looks at the views and functions that the batch has or reads. One is up to date if it is as
// apply left it. A table is not built from one that someone has edited.
func (r *modelRun) checkViews(ctx context.Context) {
	for _, view := range r.Nodes.Where(func(n manifest.Node) bool { return n.Kind.IsVirtual() }) {
		readers := r.readersOf(view)
		isAsked := r.batch.Has(view.Name) && r.isLive(view)
		if !isAsked && len(readers) == 0 {
			continue
		}
		stored, err := r.storedSQL(ctx, view)
		if err == nil && isAsked && view.Kind == config.ViewModel && view.Model.Volatile != "" {
			_, err = r.BQ.DryRun(ctx, stored) // what it reads outside the config may have gone
		}
		edit := outcome.Problem{
			Kind:    outcome.NotApplied,
			Message: fmt.Sprintf("Someone has changed the %s %s, which is no longer the config's.", view.Kind, view.Name),
			Fix:     "Put what you need of that change into the config, and run `bqflat apply`.",
		}
		isEdited := err == nil && view.SQL != "" && !bqsql.Same(stored, view.SQL)
		switch {
		case isAsked && err != nil:
			r.fail(r.resultOf(view), err, generatedSQL)
		case isAsked:
			t := &r.resultOf(view)[0]
			t.Status = outcome.Unchanged
			warnIfAhead(t, view, view.Config)
			if isEdited {
				warn(t, edit)
			}
		}
		for _, n := range readers {
			if t := &r.resultOf(n)[0]; isEdited {
				skip(t, fmt.Sprintf("it reads %s, which someone has changed", view.Name))
				warn(t, edit)
			}
		}
	}
}

// checkSeeds fails the models that read a seed which someone has edited, even if the run leaves the seed out.
func (r *modelRun) checkSeeds(ctx context.Context) {
	for _, seed := range r.Nodes.Where(func(n manifest.Node) bool { return n.Kind.Traits().LoadedByApply }) {
		if readers := r.readersOf(seed); len(readers) > 0 {
			checked := r.loadedByApply(ctx, seed)[0]
			r.resultOf(readers[0])[0].BytesBilled += checked.BytesBilled
			if checked.Error != nil {
				for _, n := range readers {
					r.fail(r.resultOf(n), checked.Error, generatedSQL)
				}
			}
		}
	}
}

// readersOf lists the batch's tables that are still to be built from a node, directly or not.
func (r *modelRun) readersOf(input manifest.Node) manifest.Nodes {
	downstream := r.Nodes.Graph().Downstream(input.Name)
	return r.batch.Of(config.TableModel).Where(func(n manifest.Node) bool {
		return slices.Contains(downstream, n.Name) && r.isLive(n)
	})
}

// storedSQL is the query of a model's view or function, as BigQuery has it.
func (e Executor) storedSQL(ctx context.Context, n manifest.Node) (string, error) {
	read := e.BQ.Table
	if n.Kind == config.FunctionModel {
		read = e.BQ.Procedure
	}
	object, err := read(ctx, e.Target.Ref(n.Name))
	if warehouse.IsNotFound(err) {
		err = &outcome.Problem{
			Kind:    outcome.NotApplied,
			Message: fmt.Sprintf("The %s %s is in the config, but not in the dataset.", n.Kind, n.Name),
			Fix:     diagnose.ApplyFix,
		}
	}
	return object.SQL, err
}

// compare verifies each model. A repair then rewrites those that differ, and their readers, in one transaction.
func (r *modelRun) compare(ctx context.Context, models manifest.Nodes) {
	for _, n := range models {
		if r.skipReadersOfFailures(); !r.isLive(n) {
			continue
		}
		result := r.resultOf(n)
		t := &result[0]
		if r.verify(ctx, sqlgen.CallCompare(r.Target, n.Name), result, manifest.Nodes{n})[0] == nil {
			continue
		}
		switch {
		case r.hasOtherAnswers(n) && r.readMetadata(ctx).examine(ctx, n).isUntouched:
			t.Comparison = &outcome.Comparison{Partitions: 1}
			if t.Error = nil; !r.traits().Repairs {
				judge(t)
			}
		case r.traits().Repairs:
			r.differing = append(r.differing, n.Name)
		}
	}
	if r.differing == nil {
		return
	}
	graph := r.Nodes.Graph()
	r.refresh(ctx, models.Where(func(n manifest.Node) bool {
		return slices.ContainsFunc(append(graph.Upstream(n.Name), n.Name), func(name string) bool {
			return slices.Contains(r.differing, name)
		})
	}))
	for _, n := range models.Where(r.isLive) {
		if t := &r.resultOf(n)[0]; slices.Contains(r.differing, n.Name) {
			warn(t, repaired(t.Comparison))
		}
	}
}

// hasOtherAnswers reports whether a model's SELECT may rightly give different rows from the same inputs.
func (e Executor) hasOtherAnswers(n manifest.Node) bool {
	names := append(e.Nodes.Graph().Upstream(n.Name), n.Name)
	return n.Model.Varies || slices.ContainsFunc(e.Nodes, func(other manifest.Node) bool {
		return slices.Contains(names, other.Name) && slices.ContainsFunc(other.Fields(), hasFloat)
	})
}

// longestQuery is the most SQL that fits in a message.
const longestQuery = 2500

// explainChecks adds to each failed check the query that finds its offending rows.
func (e Executor) explainChecks(tables []outcome.Table) {
	explained := func(p outcome.Problem) outcome.Problem {
		name, table := p.CheckOn()
		n, _ := e.Nodes.Find(table)
		at := slices.IndexFunc(n.Checks, func(c manifest.Check) bool { return c.Name == name && c.Find != "" })
		switch {
		case at < 0:
		case len(n.Checks[at].Find) > longestQuery:
			p.Fix += " `bqflat sql " + table + "` ends with a query that finds the rows."
		default:
			p.Fix += " This query finds the rows: " + n.Checks[at].Find
		}
		return p
	}
	for i := range tables {
		t := &tables[i]
		if t.Error != nil {
			t.Error = new(explained(*t.Error))
		}
		for j, warning := range t.Warnings {
			t.Warnings[j] = explained(warning)
		}
	}
}
