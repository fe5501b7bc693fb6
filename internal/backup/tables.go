package backup

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/linger"
)

// liveState returns the state table that runs are using, if the restore is in place and there is one.
func (r *restore) liveState() (schema.Object, bool) {
	state, exists := stateIn(r.existing)
	return state, exists && r.request.InPlace
}

// missingState returns the backup's state, if tables would come back without any. Only their rows there show
// apply that they are its own.
func (r *restore) missingState() (schema.Object, bool) {
	saved, isSaved := r.source.state()
	_, exists := r.find(saved)
	isAsked := slices.Contains(namesOf(r.tables), manifest.StateTable)
	return saved, r.request.InPlace && len(r.tables) > 0 && isSaved && !exists && !isAsked
}

// neededRows lists the backup's tables that the restore reads.
func (r *restore) neededRows() []schema.Object {
	saved, isSaved := r.source.state()
	if _, isLive := r.liveState(); isLive && isSaved {
		return append(slices.Clone(r.tables), saved)
	}
	return r.tables
}

func (r *restore) restoreTables(ctx context.Context) error {
	state, isLive := r.liveState()
	if !isLive {
		r.restoreWithState(ctx)
		return nil
	}
	tracked, err := r.tracked(ctx)
	if err != nil {
		return err
	}
	// One at a time: each script writes the state, and BigQuery locks by table.
	for _, o := range r.tables {
		script := r.script(o)
		if slices.Contains(tracked, o.Ref.Name) {
			script.Rewind = r.rewind(state, o)
		}
		r.record(o, r.replace(ctx, script))
	}
	// The state row of a view or a function is what marks it as a model. It goes first, because running the restore
	// again leaves an object alone once it is as the backup has it.
	r.definitions = slices.DeleteFunc(r.definitions, func(o schema.Object) bool {
		isModel := o.Kind == schema.ViewKind || o.Kind == schema.TableFunctionKind
		if !isModel || !slices.Contains(tracked, o.Ref.Name) {
			return false
		}
		err := r.store.run(ctx, o.Ref.Name, r.rewind(state, o).SQL())
		if err != nil {
			r.record(o, err)
		}
		return err != nil
	})
	return nil
}

// tracked lists the tables that have a state row, or had one in the backup.
func (r *restore) tracked(ctx context.Context) ([]string, error) {
	state, err := discover.State(ctx, r.store.bq, r.into)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, row := range state {
		names = append(names, row.Table)
	}
	if _, isSaved := r.source.state(); !isSaved {
		return names, nil
	}
	type row struct {
		Table string `bigquery:"table_name"`
	}
	rows, err := warehouse.List[row](ctx, r.store.bq, r.source.rowsOf(manifest.StateTable))
	for _, row := range rows {
		names = append(names, row.Table)
	}
	return names, err
}

// trustColumn is NULL in a state row that does not count as loaded.
const trustColumn = "bqflat_updated_at"

func (r *restore) rewind(live, o schema.Object) *sqlgen.Rewind {
	rewind := &sqlgen.Rewind{Table: o.Ref.Name, State: live.Ref, Saved: r.source.rowsOf(manifest.StateTable)}
	saved, isSaved := r.source.state()
	for _, f := range saved.Fields {
		_, isShared := live.Fields.Find(f.Name)
		owesLoad := f.Name == trustColumn && o.Kind.HoldsRows()
		if isSaved && isShared && !owesLoad {
			rewind.Columns = append(rewind.Columns, f.Name)
		}
	}
	return rewind
}

// replace runs a table's script. One that stopped after its copy must not leave the state vouching for the table.
func (r *restore) replace(ctx context.Context, script sqlgen.RestoreTable) error {
	const limit, grace = time.Minute, 5 * time.Second
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err := r.store.run(ctx, script.To.Name, script.SQL())
	if err != nil && script.Rewind != nil {
		ctx, release := linger.Within(ctx, limit, grace)
		defer release()
		_ = r.store.run(ctx, script.To.Name, script.Rewind.SQL()) // the first error already asks for another restore
	}
	return err
}

// restoreWithState is for a dataset without a state table, where no refresh can run. The state comes last. It is of
// the same moment as the tables, so its rows still count for those that came back, and the next run only catches up.
func (r *restore) restoreWithState(ctx context.Context) {
	isState := func(o schema.Object) bool { return o.Ref.Name == manifest.StateTable }
	tables := slices.DeleteFunc(slices.Clone(r.tables), isState)
	errs := each(len(tables), func(i int) error { return r.replace(ctx, r.script(tables[i])) })
	trusted := append(namesOf(r.definitions), manifest.LockRow)
	for i, o := range tables {
		r.record(o, errs[i])
		if errs[i] == nil {
			trusted = append(trusted, o.Ref.Name)
		}
	}
	if at := slices.IndexFunc(r.tables, isState); at >= 0 {
		state := r.tables[at]
		script := r.script(state)
		if _, hasTrust := state.Fields.Find(trustColumn); hasTrust && r.request.InPlace {
			script.Then = sqlgen.TrustOnly(state.Ref, trusted)
		}
		r.record(state, r.replace(ctx, script))
	}
}

func (r *restore) script(o schema.Object) sqlgen.RestoreTable {
	script := sqlgen.RestoreTable{
		From:    r.source.rowsOf(o.Ref.Name),
		To:      o.Ref,
		Options: o,
		Replace: r.request.InPlace,
	}
	present, exists := r.find(o)
	if !exists {
		return script
	}
	if !present.CanBeReplacedBy(o) {
		script.Drop = sqlgen.DropObject(string(present.Kind), present.Ref)
	}
	if added := r.addedColumns(o, present); added != nil {
		script.Then = sqlgen.AddColumns(o.Ref, added)
	}
	return script
}

// addedColumns lists the columns that a table has gained since the backup, if the procedure that fills them stays.
func (r *restore) addedColumns(saved, present schema.Object) schema.Fields {
	procedure, isRefreshed := r.fillerOf(saved.Ref.Name)
	isRestoredToo := slices.ContainsFunc(r.items, func(item Item) bool { return item.Name == procedure }) ||
		slices.Contains(namesOf(r.definitions), procedure)
	if !isRefreshed || isRestoredToo {
		return nil
	}
	var added schema.Fields
	for _, f := range present.Fields {
		if _, had := saved.Fields.Find(f.Name); !had {
			added = append(added, f)
		}
	}
	return added
}

// fillerOf names the procedure that now lists a table's columns. For a flat table, that is its source's.
func (r *restore) fillerOf(table string) (name string, exists bool) {
	name = manifest.RefreshPrefix + table
	refresh, exists := r.find(schema.Object{Ref: r.into.Ref(name), Kind: schema.ProcedureKind})
	if !exists {
		return "", false
	}
	paths, _ := bqsql.Paths(refresh.SQL, r.into.Project) // one that cannot be read is not bqflat's
	for _, p := range paths {
		if strings.HasPrefix(p.Ref.Name, manifest.SourcePrefix) || strings.HasPrefix(p.Ref.Name, manifest.StepPrefix) {
			return p.Ref.Name, true
		}
	}
	return name, true
}
