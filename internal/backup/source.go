package backup

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// source is a backup that has been opened for a restore.
type source struct {
	contents
	store  *Store
	backup Backup
	// storedAs maps each table that has been renamed since to its name in the backup.
	storedAs map[string]string
	// all are the backups that it was chosen from.
	all Backups
	// now is BigQuery's time as the restore began.
	now time.Time
	// passedOver is the id of a newer, partial backup that "latest" or a day did not mean, or "".
	passedOver string
	// suffix ends the names of its tables in the dataset of the backups: the clones, or what is loaded from files.
	suffix   string
	isExport bool
	// scratch lists the tables to drop at the end. Their names have the scratchID.
	scratch   []schema.Ref
	scratchID string
}

func (s *Store) open(ctx context.Context, wanted string, fromExport bool) (source, error) {
	wanted = strings.ToLower(strings.TrimSpace(wanted))
	src := source{store: s, isExport: fromExport, storedAs: map[string]string{}, scratchID: outcome.NewID(time.Now())}
	list := s.List
	if fromExport {
		list = s.ListExports
	}
	all, err := list(ctx)
	if err != nil {
		return src, err
	}
	src.backup, err = s.choose(all, wanted, fromExport)
	if err != nil {
		return src, err
	}

	newer, _ := all.first(func(b Backup) bool {
		return b.Status == Partial && b.Cause == ByRun && b.AsOf.After(src.backup.AsOf) && b.isMeantBy(wanted)
	})
	src.passedOver = newer.ID

	src.all, src.suffix = all, src.backup.ID
	if fromExport {
		src.suffix = "loaded_" + src.scratchID
	}
	if src.now, err = s.bq.Now(ctx, string(outcome.Backup)); err != nil {
		return src, err
	}
	src.contents, err = s.readManifest(ctx, src.backup, fromExport)
	return src, err
}

// origin is the dataset that the backup was made of.
func (src *source) origin() schema.Ref {
	return schema.Ref{Project: src.backup.Project, Dataset: src.backup.Dataset}
}

func (src *source) storedName(table string) string { return cmp.Or(src.storedAs[table], table) }

// rowsOf is the table among the backups that has a table's saved rows.
func (src *source) rowsOf(table string) schema.Ref {
	return src.store.cloneRef(src.suffix, src.storedName(table))
}

// fetchRecords reads the backup's state and nodes.
func (src *source) fetchRecords(ctx context.Context) error {
	records := slices.DeleteFunc(slices.Clone(src.objects), func(o schema.Object) bool {
		return !o.Kind.HoldsRows() || (o.Ref.Name != manifest.StateTable && o.Ref.Name != manifest.Table)
	})
	if err := src.fetch(ctx, records); err != nil {
		return err
	}
	return src.readRecords(ctx, src.store.bq, src.rowsOf)
}

// followRename gives a master table in the backup the name that it has now, if the user asks for it by that.
func (src *source) followRename(name string, live contents) {
	old := src.store.copyOf(name, live, src.contents)
	if old.Kind == "" || old.Ref.Name == name {
		return
	}
	src.storedAs[name] = old.Ref.Name
	table, node := old.Object, old.Node
	table.Ref.Name, node.Name = name, name
	src.put(table, src.hasRowPolicies(old.Ref.Name))
	src.nodes = append(src.nodes.Where(func(n manifest.Node) bool { return n.Name != name }), node)
}

// pick returns the names of the objects that the user means, or of all when there are none.
func (src *source) pick(ctx context.Context, names []string, live contents) ([]string, error) {
	if len(names) == 0 {
		return namesOf(src.withoutScratch()), nil
	}
	var picked []string
	for _, requested := range names {
		name := strings.TrimSpace(requested)
		here := src.store.target.Ref("")
		if ref, err := schema.ParseRef(name, here); err == nil && ref.Sibling("") == here {
			name = ref.Name
		}
		name = spelledAs(name, slices.Concat(namesOf(src.objects), live.nodes.Names()))
		src.followRename(name, live)
		if valid := namesOf(src.objects); !slices.Contains(valid, name) {
			return nil, refuse(outcome.UnknownTable, src.elsewhere(ctx, name, live),
				"the backup %s has no %.100q; %s", src.backup.ID, requested, suggest.Hint(name, valid))
		}
		if src.isUnexported(name) {
			return nil, outcome.Refusal("Restore it without --from-export.",
				"the export of %s leaves out %s, because files cannot keep its access rules", src.backup.ID, name)
		}
		picked = append(picked, name)
	}
	return picked, nil
}

// spelledAs corrects the case of a name that is not among the known ones as it is.
func spelledAs(name string, known []string) string {
	at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
	if at < 0 || slices.Contains(known, name) {
		return name
	}
	return known[at]
}

func (src *source) isUnexported(table string) bool {
	return src.isExport && slices.Contains(src.dataset.Unexported, src.storedName(table))
}

// elsewhere names the newest backup that has a table, a view or a routine. One that was dropped last week is not in the latest.
func (src *source) elsewhere(ctx context.Context, name string, live contents) string {
	all, _ := src.store.List(ctx) // this only adds to a refusal
	if found, _ := src.store.bestCopy(ctx, all, live, name); found.exists() {
		return "For that table, use --backup " + found.backup.ID + "."
	}
	for _, b := range all {
		saved, _ := src.store.readManifest(ctx, b, false)
		isDefinition := func(o schema.Object) bool { return o.Ref.Name == name && !o.Kind.HoldsRows() }
		if b.Status != Unfinished && slices.ContainsFunc(saved.objects, isDefinition) {
			return "For that definition, use --backup " + b.ID + "."
		}
	}
	return "Check the name, or choose another of `bqflat backups`."
}

// fetch makes sure that the rows of the tables are all there, before anything is replaced by them.
func (src *source) fetch(ctx context.Context, tables []schema.Object) error {
	for _, o := range tables {
		if src.isExport {
			src.scratch = append(src.scratch, src.rowsOf(o.Ref.Name), src.filesOf(o.Ref.Name))
		}
	}
	return cmp.Or(warehouse.Each(tables, func(_ int, o schema.Object) error {
		if src.isExport {
			if err := src.load(ctx, o); err != nil {
				return err
			}
		}
		copied, err := src.store.bq.Table(ctx, src.rowsOf(o.Ref.Name))
		switch {
		case warehouse.IsNotFound(err):
			return damaged(src.backup, "its copy of %s is gone", o.Ref.Name)
		case err == nil && copied.Rows != o.Rows:
			return damaged(src.backup, "%s had %d rows, and its copy has %d", o.Ref.Name, o.Rows, copied.Rows)
		}
		return err
	})...)
}

// filesOf is the table that a table's exported files are loaded into, with the types that they have.
func (src *source) filesOf(table string) schema.Ref {
	return src.store.cloneRef(src.suffix+"_files", table)
}

// load makes of a table's files what its clone was: the same columns, layout and rows.
func (src *source) load(ctx context.Context, o schema.Object) error {
	s, name, expires := src.store, o.Ref.Name, src.now.Add(scratchLife)
	if err := s.bq.CreateEmpty(ctx, src.rowsOf(name), o, expires); err != nil || o.Rows == 0 {
		return err
	}
	files := s.tableFiles(src.backup.ID, src.storedName(name))
	err := s.run(ctx, name, sqlgen.LoadFiles(src.filesOf(name), files, expires))
	if warehouse.IsMissingFiles(err) {
		return damaged(src.backup, "the files of %s are gone", name)
	}
	if err != nil {
		return err
	}
	return s.run(ctx, name, sqlgen.MoveLoadedRows(src.filesOf(name), src.rowsOf(name), o.Fields))
}

// dropScratch drops the tables that the restore worked in. They expire in any case.
func (src *source) dropScratch(ctx context.Context) {
	warehouse.Each(src.scratch, func(_ int, ref schema.Ref) error { return src.store.run(ctx, "", sqlgen.DropTable(ref)) })
}
