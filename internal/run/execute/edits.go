package execute

import (
	"context"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// inspection is what free reads show of a source's tables, which their procedure cannot see.
type inspection struct {
	state       manifest.State
	viewVersion string
	// suspects has the last modification of each table that someone else may have written.
	suspects map[string]time.Time
	// wasVerified means that a former suspect has been compared with the source since.
	wasVerified bool
	// edited names the former suspects whose readers may hold an edit, though the comparison finds none.
	edited []string
	err    error
}

// inspect looks for edits by hand. It passes over a table that its procedure will load in full anyway.
// An earlier inspection's suspects count as verified, so pass one only if a full comparison followed it.
func (e Executor) inspect(ctx context.Context, nodes manifest.Nodes, compared inspection) inspection {
	if nodes[0].Source.Routines == nil { // an earlier release's procedure takes none of this
		return inspection{}
	}
	m := e.readMetadata(ctx)
	found := inspection{state: m.state, suspects: map[string]time.Time{}}
	found.viewVersion, found.err = discover.ViewVersion(ctx, e.BQ, nodes[0].Source)
	for _, n := range nodes {
		row, isBuilt := m.state.Built(n)
		hasNewView := row.ViewVersion != "" && found.viewVersion != "" && row.ViewVersion != found.viewVersion
		if !isBuilt || hasNewView || e.traits().Reloads || row.Job == "" { // earlier releases named no job
			continue
		}
		switch table, err := m.table(ctx, n.Name); {
		case warehouse.IsNotFound(err):
		case err != nil:
			found.err = err
		case table.Rows != row.Rows || m.isOwnWrite(ctx, table, row):
		case table.Modified.Equal(compared.suspects[n.Name]):
			found.wasVerified = true
			// An edit may have been undone, and no comparison covers the rows that only a master table has.
			if m.writers.Last(ctx, table, row) == discover.OtherWriter || n.Source.KeepsDeleted {
				found.edited = append(found.edited, n.Name)
			}
		default:
			found.suspects[n.Name] = table.Modified
		}
	}
	return found
}

// refreshEdited is refresh for a run. It first verifies the tables that someone else may have written, and so
// rewrites what they changed. A new description looks the same as a write, and then nothing is rewritten.
func (e Executor) refreshEdited(ctx context.Context, nodes manifest.Nodes, tables []outcome.Table) (ok bool) {
	found := e.inspect(ctx, nodes, inspection{})
	if len(found.suspects) == 0 || e.traits().Verifies {
		return e.refresh(ctx, nodes, tables, found, nil)
	}
	suspects := slices.Sorted(maps.Keys(found.suspects))
	result, err := e.call(ctx, tables,
		sqlgen.CallVerify(e.Target, nodes[0].Source.Name, suspects, civil.Date{}, false), mayRetry)
	rows, err := summary[sqlgen.VerifyRow](ctx, result, err)
	if err != nil {
		e.fail(tables, err, generatedSQL)
		return false
	}
	var redo []string
	compared := map[string]*outcome.Comparison{}
	for _, row := range rows {
		c, partitions := comparison(row)
		c.Pending, c.PendingPartitions = 0, nil // the refresh loads them
		compared[row.Table] = c
		redo = append(redo, partitions...)
	}
	if !e.refresh(ctx, nodes, tables, e.inspect(ctx, nodes, found), redo) {
		return false
	}
	for i := range tables {
		t := &tables[i]
		if t.Comparison = compared[t.Table]; t.Comparison != nil && t.Comparison.Differing > 0 {
			warning := repaired(t.Comparison)
			warning.Kind = outcome.RowsChanged
			warn(t, warning)
		}
	}
	return true
}

// repair verifies tables of one source, and rewrites, table by table, the partitions that differ.
func (e Executor) repair(ctx context.Context, call sqlgen.Call, nodes manifest.Nodes, tables []outcome.Table) {
	var compared inspection
	if e.Options.Since.IsZero() && !e.Options.CountsOnly {
		compared = e.inspect(ctx, nodes, inspection{})
	}
	for i, redo := range e.verify(ctx, call, tables, nodes) {
		t, node := &tables[i], nodes[i:i+1]
		if _, isSuspect := compared.suspects[t.Table]; t.Error != nil || (redo == nil && !isSuspect) {
			continue
		}
		if e.refresh(ctx, node, tables[i:i+1], e.inspect(ctx, node, compared), redo) && redo != nil {
			warn(t, repaired(t.Comparison))
		}
	}
}
