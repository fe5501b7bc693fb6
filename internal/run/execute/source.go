package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// lookLimit is the time for a free look that only adds to what a job has told.
const lookLimit = 5 * time.Second

// source serves some tables of one source. A table that has been dropped fails alone.
func (e Executor) source(ctx context.Context, nodes manifest.Nodes) []outcome.Table {
	tables := e.together(ctx, nodes)
	if problem := tables[0].Error; len(nodes) == 1 || problem == nil || problem.Kind != outcome.NotFound {
		return tables
	}
	existing, err := e.BQ.Tables(ctx, e.Target.Ref(""))
	present := nodes.Where(func(n manifest.Node) bool { return slices.Contains(existing, n.Name) })
	if err != nil || len(present) == 0 || len(present) == len(nodes) {
		return tables
	}
	for _, t := range e.together(ctx, present) {
		i := slices.Index(nodes.Names(), t.Table)
		t.BytesBilled += tables[i].BytesBilled
		tables[i] = t
	}
	for i, t := range tables {
		if !present.Has(t.Table) {
			tables[i].Error = &outcome.Problem{
				Kind:    outcome.NotFound,
				Message: "The table " + e.Target.Ref(t.Table).String() + " does not exist.",
				Fix:     "Run `bqflat apply` to make it again.",
			}
		}
	}
	return tables
}

// together refreshes some tables of one source in one job, and verifies them in another, as the mode asks.
func (e Executor) together(ctx context.Context, nodes manifest.Nodes) []outcome.Table {
	names := nodes.Names()
	tables := e.entries(names...)
	traits := e.traits()
	if wanted := nodes[0].Wanted; wanted != nil && wanted.Source.KeepsDeleted && traits.Refreshes {
		if err := e.checkMasters(ctx, names); err != nil {
			e.fail(tables, err, generatedSQL)
			return tables
		}
	}
	if traits.Refreshes && !e.refreshEdited(ctx, nodes, tables) {
		return tables
	}
	if traits.Verifies {
		call := sqlgen.CallVerify(e.Target, nodes[0].Source.Name, names, e.Options.Since, e.Options.CountsOnly)
		redo := e.verify(ctx, call, tables, nodes)
		if traits.Repairs {
			e.repair(ctx, nodes, tables, redo)
		}
	}
	return tables
}

// checkMasters refuses tables that the config makes master tables, and apply has not. Their
// procedure would delete the rows that the source has lost, which no later apply could bring back.
func (e Executor) checkMasters(ctx context.Context, names []string) error {
	for _, name := range names {
		table, err := e.BQ.Table(ctx, e.Target.Ref(name))
		if err != nil && !warehouse.IsNotFound(err) {
			return err
		}
		if held := (master.Table{Object: table}); held.Rows > 0 && !held.IsMaster() {
			return &outcome.Problem{
				Kind: outcome.NotApplied,
				Message: "`deletes: keep` has not been applied to " + name +
					", so this run could delete the rows that its source no longer has.",
				Fix: diagnose.ApplyFix,
			}
		}
	}
	return nil
}

// refreshEdited is refresh for a run. It first verifies the tables that someone else may have written, and so
// rewrites what they changed. A new description looks the same as a write, and then nothing is rewritten.
func (e Executor) refreshEdited(ctx context.Context, nodes manifest.Nodes, tables []outcome.Table) (ok bool) {
	m := e.readMetadata(ctx)
	var edited []string
	if e.traits().Routine && nodes[0].Source.Routines != nil {
		edited = nodes.Where(func(n manifest.Node) bool { return m.isEditedInPlace(ctx, n) }).Names()
	}
	if len(edited) == 0 {
		return e.refresh(ctx, nodes, tables, sqlgen.Load{State: m.state})
	}
	result, err := e.call(ctx, tables,
		sqlgen.CallVerify(e.Target, nodes[0].Source.Name, edited, civil.Date{}, false), mayRetry)
	rows, err := summary[sqlgen.VerifyRow](ctx, result, err)
	if err != nil {
		e.fail(tables, err, generatedSQL)
		return false
	}
	load := sqlgen.Load{State: m.state, WasVerified: true}
	differences := map[string]*outcome.Comparison{}
	for _, row := range rows {
		if c, redo := comparison(row); redo != nil {
			differences[row.Table] = c
			load.Redo = append(load.Redo, redo...)
		}
	}
	ok = e.refresh(ctx, nodes, tables, load)
	for i, t := range tables {
		if c := differences[t.Table]; ok && c != nil {
			warning := repaired(c)
			warning.Kind = outcome.RowsChanged
			warn(&tables[i], warning)
		}
	}
	return ok
}

// isEditedInPlace reports whether a flat table has been modified since its job ended, and has kept its row count.
// Its procedure notices another count by itself. A job that cannot be seen, such as another account's, tells nothing.
func (m *metadata) isEditedInPlace(ctx context.Context, n manifest.Node) bool {
	rows := m.state.Rows(n.Name)
	if len(rows) != 1 || !rows[0].IsValid(n.Definition) || rows[0].Job == "" {
		return false
	}
	table, err := m.table(ctx, n.Name)
	return err == nil && table.Rows == rows[0].Rows &&
		!m.isOwnWrite(ctx, table, rows[0]) && !m.jobEnds[rows[0].Job].IsZero()
}

// refresh loads some tables of one source. The caller need not name those, or the mode, in load.
func (e Executor) refresh(ctx context.Context, nodes manifest.Nodes, tables []outcome.Table, load sqlgen.Load) bool {
	source := nodes[0].Source
	load.Target, load.Source, load.Tables, load.Full = e.Target, source.Name, namesOf(tables), e.traits().Reloads
	result, err := e.load(ctx, source, tables, load)
	rows, err := summary[sqlgen.RefreshRow](ctx, result, err)
	if err != nil {
		e.fail(tables, err, generatedSQL)
		if problem := tables[0].Error; problem.Kind == outcome.RowGuard && source.KeepsDeleted {
			problem.Fix = "If rows were deleted from the table, `bqflat restore TABLE --backup latest --in-place` " +
				"brings them back. To accept the loss, run that table with mode=full."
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
		t.Reloaded = t.Reloaded || row.Reloaded
		if source.KeepsDeleted && row.Missing > 0 {
			t.Warnings[0].Fix += " The rows that only this master table had are still missing: " +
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

// load runs a source's procedure, and gives it what is free to read from here: the state, and the view's SQL.
func (e Executor) load(
	ctx context.Context, source manifest.Source, tables []outcome.Table, load sqlgen.Load,
) (result warehouse.Result, err error) {
	if source.Routines == nil { // an earlier release installed it
		return e.call(ctx, tables, load.Documented(), mayRetry)
	}
	if load.ViewVersion, err = discover.ViewVersion(ctx, e.BQ, source); err != nil {
		return result, err
	}
	if load.State == nil || e.Options.Inline {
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
