package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// lookLimit is the time for a free look that only adds to what a job has told.
const lookLimit = 5 * time.Second

// source serves some tables of one source. A table that has been dropped, has lost a column, or is a master table
// that must not be written, fails alone.
func (e Executor) source(ctx context.Context, nodes manifest.Nodes) []outcome.Table {
	tables := e.together(ctx, nodes)
	problem := tables[0].Error
	if problem == nil || problem != tables[len(tables)-1].Error {
		return tables
	}
	refused := refusedMaster.FindStringSubmatch(problem.Message)
	mayBeDamage := []outcome.Kind{outcome.NotFound, outcome.SchemaChanged, outcome.QueryFailed}
	var sound manifest.Nodes
	for i, n := range nodes {
		var own *outcome.Problem
		if slices.Contains(mayBeDamage, problem.Kind) {
			own = e.damage(ctx, n)
		} else if refused != nil && refused[1] == n.Name {
			own = problem
		}
		if own != nil {
			tables[i].Error = own
		} else {
			sound = append(sound, n)
		}
	}
	if len(sound) == 0 || len(sound) == len(nodes) {
		return tables
	}
	for _, t := range e.source(ctx, sound) {
		i := slices.Index(nodes.Names(), t.Table)
		t.BytesBilled += tables[i].BytesBilled
		tables[i] = t
	}
	return tables
}

// together refreshes some tables of one source in one job, and verifies them in another, as the mode asks.
func (e Executor) together(ctx context.Context, nodes manifest.Nodes) []outcome.Table {
	names := nodes.Names()
	tables := e.entries(names...)
	traits := e.traits()
	for i, n := range nodes {
		if err := e.checkMaster(ctx, n, &tables[i]); err != nil {
			e.fail(tables, err, generatedSQL)
			return tables
		}
	}
	if traits.Refreshes && !e.refreshEdited(ctx, nodes, tables) {
		return tables
	}
	call := sqlgen.CallVerify(e.Target, nodes[0].Source.Name, names, e.Options.Since, e.Options.CountsOnly)
	if traits.Repairs {
		e.repair(ctx, call, nodes, tables)
	} else if traits.Verifies {
		e.verify(ctx, call, tables, nodes)
	}
	return tables
}

// refresh loads some tables of one source, and rewrites the partitions in redo whether or not they have changed.
func (e Executor) refresh(
	ctx context.Context, nodes manifest.Nodes, tables []outcome.Table, found inspection, redo []string,
) (ok bool) {
	source := nodes[0].Source
	result, err := e.load(ctx, source, tables, found, redo)
	rows, err := summary[sqlgen.RefreshRow](ctx, result, err)
	if err != nil {
		e.fail(tables, err, generatedSQL)
		problem := tables[0].Error
		if refused := refusedMaster.FindStringSubmatch(problem.Message); refused != nil && problem.Kind == outcome.RowGuard {
			problem.Fix = master.EditFix(refused[1])
		}
		return false
	}
	for i := range tables {
		t := &tables[i]
		at := slices.IndexFunc(rows, func(row sqlgen.RefreshRow) bool { return row.Table == t.Table })
		if at < 0 {
			e.fail(tables[i:i+1], notApplied(t.Table), generatedSQL)
			continue
		}
		row := rows[at]
		e.record(t, row)
		if source.KeepsDeleted && row.Missing > 0 {
			lost := slices.Index(t.Warnings, e.rowsChanged(row.Missing))
			t.Warnings[lost].Fix += " The rows that only this master table had are still missing: " +
				"`bqflat restore` can bring them back from a backup."
		}
		if row.Drift != "" {
			warn(t, outcome.Problem{
				Kind:    outcome.RowGuard,
				Message: row.Drift,
				Fix: "The table follows the view, and will be right again when the view is. " +
					"If the view is meant to be so, run that table with mode=full.",
			})
		}
		warnIfAhead(t, nodes[i], row.Config)
		if row.Reloaded && row.Inserted == 0 && row.Watermark == manifest.Epoch {
			warn(t, e.emptySource(source))
		}
	}
	return true
}

// load runs a source's procedure, and gives it what the inspection has read for free.
func (e Executor) load(
	ctx context.Context, source manifest.Source, tables []outcome.Table, found inspection, redo []string,
) (warehouse.Result, error) {
	load := sqlgen.Load{
		Target: e.Target, Source: source.Name, Tables: namesOf(tables), Full: e.traits().Reloads, Redo: redo,
		State: found.state, ViewVersion: found.viewVersion, WasVerified: found.wasVerified, Edited: found.edited,
		IsInspected: found.state != nil && len(found.suspects) == 0,
	}
	switch {
	case found.err != nil:
		return warehouse.Result{}, found.err
	case source.Routines == nil: // an earlier release installed it
		return e.call(ctx, tables, load.Documented(), mayRetry)
	case load.State == nil || e.Options.Inline:
		return e.call(ctx, tables, load.Reading(), mayRetry)
	}
	return e.jobWithState(ctx, tables, load.Listing().SQL(), load.Reading().SQL())
}

func (e Executor) emptySource(source manifest.Source) outcome.Problem {
	view := source.View
	problem := outcome.Problem{
		Kind:    outcome.EmptySource,
		Message: view.String() + " has no rows.",
		Fix:     "Nothing, if it is new. Otherwise check that this is the right source.",
	}
	if _, isUltraCart := ultracart.MerchantOf(view.Project); isUltraCart && !ultracart.IsLinked(view.Dataset) {
		problem.Fix = fmt.Sprintf("A parent account's data is in the linked dataset: if this is one, "+
			"set `warehouse: %s` and run `bqflat apply`.", ultracart.Linked(view.Dataset))
	}
	return problem
}
