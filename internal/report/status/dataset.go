package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/civil"
	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// changeColumn is the column that tells when a source's rows changed.
type changeColumn struct {
	table  schema.Ref
	column string
}

// datasetReader reads one dataset.
type datasetReader struct {
	Reader
	target config.Target
	billed *atomic.Int64
	// nodes are all that a run of everything would run, if nodesKnown.
	nodes      manifest.Nodes
	nodesKnown bool

	mu    sync.Mutex
	facts Facts
}

// overview reads which tables there are, their state and the runs.
func (r *datasetReader) overview(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { r.tables(ctx) })
	wg.Go(func() { r.history(ctx) })
	wg.Go(func() { r.state(ctx) })
	wg.Go(func() {
		stored, _ := incident.Read(ctx, r.BQ, r.target) // a run warns if it cannot be read
		r.facts.Alerts = stored.State
	})
	wg.Wait()
	for _, row := range r.facts.State {
		isListed := slices.ContainsFunc(r.facts.Tables, func(t TableFacts) bool { return t.Name == row.Table })
		if r.nodesKnown && row.Definition != "" && !isListed && !manifest.IsScratch(row.Table) {
			r.facts.Tables = append(r.facts.Tables, TableFacts{Name: row.Table, Retired: true})
		}
	}
}

func (r *datasetReader) state(ctx context.Context) {
	var err error
	r.facts.State, err = discover.State(ctx, r.BQ, r.target)
	if !warehouse.IsNotFound(err) {
		r.facts.NoState = r.failed(manifest.StateTable, err)
	}
}

// keepWithInputs forgets the tables that are not needed to judge the named ones.
func (r *datasetReader) keepWithInputs(names []string) {
	needed := r.nodes.Feeding(r.target.Ref(""), names)
	r.facts.Tables = slices.DeleteFunc(r.facts.Tables, func(t TableFacts) bool {
		return !needed.Has(t.Name) && !slices.Contains(names, t.Name)
	})
}

// details reads the size of those tables, which is free. It bills for their checks that warn,
// and for how far behind some of them are.
func (r *datasetReader) details(ctx context.Context, wantsBehind func(table string) bool) {
	if ctx.Err() != nil && len(r.facts.Unread) > 0 {
		return // Unread already has the cause
	}
	var group errgroup.Group
	group.SetLimit(parallel)
	sources := map[changeColumn][]*TableFacts{}
	for i := range r.facts.Tables {
		t := &r.facts.Tables[i]
		n, _ := r.nodes.Find(t.Name)
		group.Go(func() error {
			r.rows(ctx, n, t)
			r.recount(ctx, n, t)
			return nil
		})
		source := changeColumnOf(n)
		if source != (changeColumn{}) && !r.ReadOnly && wantsBehind(t.Name) && !r.facts.watermark(t.Name).IsZero() {
			sources[source] = append(sources[source], t)
		}
	}
	for source, tables := range sources {
		group.Go(func() error { r.behind(ctx, source, tables); return nil })
	}
	_ = group.Wait() // each failure is in Unread
	r.findEdits(ctx)
	slices.SortFunc(r.facts.Unread, func(a, b Unread) int { return strings.Compare(a.Part, b.Part) })
}

// failed records the part that an error leaves unread, if there is an error.
func (r *datasetReader) failed(part string, err error) bool {
	if err == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	problem := diagnose.Problem(err, diagnose.Subject{Settings: r.Config.Settings, Dataset: r.target.Dataset})
	r.facts.Unread = append(r.facts.Unread, Unread{part, *problem})
	return true
}

func query[T any](ctx context.Context, r *datasetReader, table, sql string) ([]T, error) {
	rows, result, err := warehouse.Query[T](ctx, r.BQ, warehouse.Job{SQL: sql, Table: table, Mode: "status"})
	r.billed.Add(result.BytesBilled)
	return rows, err
}

// tables lists what a run of everything would refresh.
func (r *datasetReader) tables(ctx context.Context) {
	m, err := discover.Manifest(ctx, r.BQ, r.Config, r.target)
	r.nodes = m.Nodes
	r.nodesKnown = err == nil
	r.facts.Missing = warehouse.IsNotFound(err)
	if !r.facts.Missing || len(m.Nodes) == 0 { // otherwise each table's cause names the missing dataset
		r.failed("the list of procedures", err)
	}
	for _, n := range m.Nodes {
		r.facts.Tables = append(r.facts.Tables, TableFacts{
			Name:          n.Name,
			Generated:     n.Kind.FillsTables(),
			IsMaster:      n.Source.KeepsDeleted,
			MadeByApply:   n.Kind.IsMadeByApply(),
			Inputs:        n.Inputs,
			HasOtherOwner: n.HasOtherOwner(),
		})
	}
}

// changeColumnOf finds where a node's changes show: in its cursor, or in the one change log that it reads.
func changeColumnOf(n manifest.Node) changeColumn {
	logs := slices.DeleteFunc(slices.Clone(n.Reads), func(ref schema.Ref) bool {
		return ref.Dataset != ultracart.LogDataset(ref.Dataset)
	})
	switch {
	case n.Source.Cursor != "":
		return changeColumn{n.Source.View, n.Source.Cursor}
	case n.Source.Log.Name != "":
		return changeColumn{n.Source.Log, ultracart.RecordTime}
	case n.Kind == config.ProcedureKind && len(logs) == 1:
		return changeColumn{logs[0], ultracart.RecordTime}
	}
	return changeColumn{}
}

// runs is the only reader of the history's rows.
func (r *datasetReader) runs(ctx context.Context, sql string) ([]history.Entry, error) {
	rows, err := query[history.Run](ctx, r, history.Table, sql)
	entries := make([]history.Entry, len(rows))
	for i, row := range rows {
		if r.Redacted {
			row = row.Redacted()
		}
		entries[i] = row.Entry(r.target.Dataset)
	}
	return entries, err
}

func (r *datasetReader) history(ctx context.Context) {
	ref := r.target.Ref(history.Table)
	_, err := r.BQ.Table(ctx, ref)
	if warehouse.IsNotFound(err) {
		return // the first run makes it
	}
	if err == nil {
		r.facts.Runs, err = r.runs(ctx, sqlgen.RecentRuns(ref, firstDay(r.Now), maxRuns))
	}
	r.facts.NoHistory = r.failed(history.Table, err)
	if len(r.facts.Runs) == maxRuns {
		r.failed("the oldest runs", &outcome.Problem{
			Kind:    outcome.Quota,
			Message: fmt.Sprintf("only the newest %d runs of %s were read", maxRuns, ref),
			Fix:     "Query that table for the rest, or run less often.",
		})
	}
}

func (r *datasetReader) rows(ctx context.Context, n manifest.Node, t *TableFacts) {
	read, part := r.BQ.Table, "the rows of "
	if n.Kind == config.FunctionModel {
		read, part = r.BQ.Procedure, "the function "
	}
	object, err := read(ctx, r.target.Ref(t.Name))
	t.Metadata = object
	t.Missing = warehouse.IsNotFound(err)
	if !t.Missing && !r.failed(part+t.Name, err) && !object.IsView() && !object.Kind.IsRoutine() {
		t.Rows = &object.Rows
	}
}

// recount tries the checks that only warn. Their offending rows are committed, and a later refresh that
// does not write those rows cannot tell whether they are still there.
func (r *datasetReader) recount(ctx context.Context, n manifest.Node, t *TableFacts) {
	for _, check := range n.Checks {
		if check.Recount == "" || !t.Generated || t.Missing {
			continue
		}
		rows, err := query[sqlgen.RecountRow](ctx, r, t.Name, check.Recount)
		switch {
		case err != nil && r.ReadOnly: // a check may read a table that the viewers' account may not
		case r.failed(fmt.Sprintf("the check %q on %s", check.Name, t.Name), err):
		case len(rows) == 0:
			t.Passed = append(t.Passed, check.Name)
		default:
			t.Offended = append(t.Offended, offendingRows(t.Name, rows[0].Message))
		}
	}
}

// behind asks a source, in one query, what it has after each table's watermark.
func (r *datasetReader) behind(ctx context.Context, source changeColumn, tables []*TableFacts) {
	byWatermark := map[civil.DateTime][]*TableFacts{}
	for _, t := range tables {
		watermark := civil.DateTimeOf(r.facts.watermark(t.Name))
		byWatermark[watermark] = append(byWatermark[watermark], t)
	}
	table, err := r.BQ.Table(ctx, source.table)
	if r.failed("the changes in "+source.table.String(), err) {
		return
	}
	column, _ := table.Fields.Find(source.column) // if the column has gone, the query fails and names it
	column.Name = source.column
	rows, err := query[sqlgen.WaitingRow](ctx, r, source.table.Name,
		sqlgen.WaitingChanges(source.table, column, slices.SortedFunc(maps.Keys(byWatermark), civil.DateTime.Compare)))
	if r.failed("the changes in "+source.table.String(), err) {
		return
	}
	for _, t := range tables {
		t.Behind = &Behind{} // a watermark with nothing after it has no row
	}
	for _, row := range rows {
		for _, t := range byWatermark[row.Watermark] {
			t.Behind = &Behind{row.Changes, max(int64(r.Now.Sub(row.Oldest.In(time.UTC)).Seconds()), 0)}
		}
	}
}
