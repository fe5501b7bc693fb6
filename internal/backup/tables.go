package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

// savedRows describes the table among the backups that has a table's saved rows.
func (r *restore) savedRows(t tableRestore) schema.Object {
	return schema.Object{Ref: r.source.rowsOf(t.next.Ref.Name), Fields: t.saved.Fields}
}

// rebuiltRows describes the table among the backups in which a table is rebuilt.
func (r *restore) rebuiltRows(t tableRestore) schema.Object {
	ref := r.store.cloneRef("restoring_"+r.source.scratchID, t.next.Ref.Name)
	return schema.Object{Ref: ref, Fields: t.next.Fields}
}

// stageTables gets every table's rows ready, so that a damaged copy or a value that does not fit changes nothing.
func (r *restore) stageTables(ctx context.Context) error {
	var saved []schema.Object
	for _, t := range r.tables {
		if t.saved.Ref.Name != manifest.StateTable { // it has been read
			saved = append(saved, r.source.table(t.saved.Ref.Name).Object)
		}
		if t.method == byRebuild {
			r.source.scratch = append(r.source.scratch, r.rebuiltRows(t).Ref)
		}
	}
	if err := r.source.fetch(ctx, saved); err != nil {
		return err
	}
	return cmp.Or(warehouse.Each(r.tables, func(_ int, t tableRestore) error { return r.rebuild(ctx, t) })...)
}

func (r *restore) rebuild(ctx context.Context, t tableRestore) error {
	if t.method != byRebuild {
		return nil
	}
	rebuilt := r.rebuiltRows(t)
	if err := r.store.bq.CreateEmpty(ctx, rebuilt.Ref, t.next.Object, r.source.now.Add(scratchLife)); err != nil {
		return err
	}
	var newer string
	if t.key != nil {
		newer = sqlgen.RefillTable(t.newer.Object, rebuilt, nil, t.newer.StoredAs)
	}
	err := r.store.run(ctx, t.next.Ref.Name, newer, sqlgen.RefillTable(r.savedRows(t), rebuilt, t.key, t.saved.StoredAs))
	if err != nil {
		return fmt.Errorf("nothing was changed, because the rows of %s could not be converted: %w", t.next.Ref.Name, err)
	}
	return nil
}

// statements give a table its rows back. They are safe to repeat.
func (r *restore) statements(t tableRestore) []string {
	from, next := r.savedRows(t), t.next.Object
	switch t.method {
	case byRefill:
		return []string{sqlgen.RefillTable(from, next, t.key, t.saved.StoredAs)}
	case byRebuild:
		from = r.rebuiltRows(t)
	}
	if next.Expires = (time.Time{}); !r.request.InPlace {
		next.Expires = r.besideExpiry()
	}
	var drop string
	if t.present.Kind != "" && !t.present.CanBeReplacedBy(next) {
		drop = sqlgen.DropObject(t.present.Object)
	}
	return []string{drop, sqlgen.CopyTable(from.Ref, next, r.request.InPlace)}
}

// besideExpiry is when a table that was restored beside the dataset expires. No refresh erases a customer from it.
func (r *restore) besideExpiry() time.Time { return r.source.now.Add(r.store.config.Backup.Keep) }

func (r *restore) restoreTables(ctx context.Context) {
	state, hasState := r.present.stateTable()
	if !hasState || !r.request.InPlace {
		r.restoreWithState(ctx)
		return
	}
	isTracked := func(name string) bool { return len(slices.Concat(r.present.state, r.source.state).Rows(name)) > 0 }
	// One at a time: each script writes the state, and BigQuery locks by table.
	for _, t := range r.tables {
		// The state row is given up before, in case the script stops, and after, in case a refresh came between.
		var before, after string
		if name := t.next.Ref.Name; isTracked(name) {
			// No run loads such a table, so its row counts again at once.
			isLoadedByApply := t.next.Node.Kind.Traits().LoadedByApply
			after = r.rewind(state, name, isLoadedByApply)
			// A master table's count stands until its rows are back, so that a failed restore hides no loss.
			if before = after; t.present.IsMaster() || isLoadedByApply {
				before = sqlgen.OweLoads(state.Ref, []string{name})
			}
		}
		r.record(t.next.Object, r.replace(ctx, t, before, after))
	}
	// The state row of a view or a function is what marks it as a model. It goes first, because running the restore
	// again leaves an object alone once it is as the backup has it.
	r.definitions = slices.DeleteFunc(r.definitions, func(o schema.Object) bool {
		if isModel := o.Kind == schema.ViewKind || o.Kind == schema.TableFunctionKind; !isModel || !isTracked(o.Ref.Name) {
			return false
		}
		err := r.store.run(ctx, o.Ref.Name, r.rewind(state, o.Ref.Name, true))
		if err != nil {
			r.record(o, err)
		}
		return err != nil
	})
}

// trustColumn is NULL in a state row that does not count as loaded.
const trustColumn = "bqflat_updated_at"

// rewind gives a name the backup's state row. One that does not count as loaded still has the watermark that a
// hand-written procedure goes on from.
func (r *restore) rewind(live schema.Object, name string, isLoaded bool) string {
	var columns []string
	saved, isSaved := r.source.stateTable()
	for _, f := range saved.Fields {
		_, isShared := live.Fields.Find(f.Name)
		if isSaved && isShared && !strings.EqualFold(f.Name, "table_name") && (isLoaded || f.Name != trustColumn) {
			columns = append(columns, f.Name)
		}
	}
	return sqlgen.RewindState(name, r.source.storedName(name), live.Ref, r.source.rowsOf(manifest.StateTable), columns)
}

// replace runs a table's script. One that stopped after its copy must not leave the state vouching for the table.
func (r *restore) replace(ctx context.Context, t tableRestore, before, after string) error {
	const limit, period = time.Minute, 5 * time.Second
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	name := t.next.Ref.Name
	err := r.store.run(ctx, name, slices.Concat([]string{before}, r.statements(t), []string{after})...)
	if err != nil && before != "" {
		ctx, release := grace.Within(ctx, limit, period)
		defer release()
		_ = r.store.run(ctx, name, before) // the first error already asks for another restore
	}
	return err
}

// restoreWithState is for a dataset without a state table, where no refresh can run. The state comes last. It is of
// the same moment as the tables, so its rows still count for exact copies, and the next run only catches up.
func (r *restore) restoreWithState(ctx context.Context) {
	isState := func(t tableRestore) bool { return t.next.Ref.Name == manifest.StateTable }
	tables := slices.DeleteFunc(slices.Clone(r.tables), isState)
	errs := warehouse.Each(tables, func(_ int, t tableRestore) error { return r.replace(ctx, t, "", "") })
	trusted := append(namesOf(r.definitions), manifest.LockRow)
	for i, t := range tables {
		r.record(t.next.Object, errs[i])
		if errs[i] == nil && t.method == byCopy {
			trusted = append(trusted, t.next.Ref.Name)
		}
	}
	at := slices.IndexFunc(r.tables, isState)
	if at < 0 {
		return
	}
	var owed []string
	for _, row := range r.source.state {
		if row.Ours && r.request.InPlace && !slices.Contains(trusted, row.Table) {
			owed = append(owed, row.Table)
		}
	}
	state, after := r.tables[at], ""
	if owed != nil {
		after = sqlgen.OweLoads(state.next.Ref, owed)
	}
	r.record(state.next.Object, r.replace(ctx, state, "", after))
}
