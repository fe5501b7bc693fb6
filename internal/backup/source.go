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
	store    *Store
	backup   Backup
	manifest contents
	// passedOver is the id of a newer, partial backup that "latest" or a day did not mean, or "".
	passedOver string
	// suffix ends the names of its tables in the dataset of the backups: the clones, or what is loaded from files.
	suffix   string
	isExport bool
}

func (s *Store) open(ctx context.Context, wanted string, fromExport bool) (source, error) {
	wanted = strings.ToLower(strings.TrimSpace(wanted))
	src := source{store: s, isExport: fromExport}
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

	var rows []sqlgen.ManifestRow
	if fromExport {
		src.suffix = "loaded_" + outcome.NewID(time.Now())
		rows, err = readFiles[sqlgen.ManifestRow](ctx, s, s.manifestFiles(src.backup.ID))
	} else {
		src.suffix = src.backup.ID
		rows, err = warehouse.List[sqlgen.ManifestRow](ctx, s.bq, s.manifestRef(src.backup.ID))
	}
	if err != nil && !warehouse.IsMissingFiles(err) {
		return src, err
	}
	src.manifest, err = parseManifest(src.backup, rows)
	return src, err
}

func (src source) rowsOf(table string) schema.Ref { return src.store.cloneRef(src.suffix, table) }

// state returns the backup's state table, if it has one.
func (src source) state() (schema.Object, bool) { return stateIn(src.manifest.objects) }

func stateIn(objects []schema.Object) (schema.Object, bool) {
	for _, o := range objects {
		if o.Ref.Name == manifest.StateTable && o.Kind.HoldsRows() {
			return o, manifest.IsState(o)
		}
	}
	return schema.Object{}, false
}

// pick returns the objects that the names mean, or all when there are none.
func (src source) pick(ctx context.Context, names []string) ([]schema.Object, error) {
	if len(names) == 0 {
		return src.manifest.objects, nil
	}
	valid := namesOf(src.manifest.objects)
	var picked []string
	for _, requested := range names {
		name := strings.TrimSpace(requested)
		here := src.store.target.Ref("")
		if ref, err := schema.ParseRef(name, here); err == nil && ref.Sibling("") == here {
			name = ref.Name
		}
		at := slices.Index(valid, name)
		if at < 0 {
			at = slices.IndexFunc(valid, func(v string) bool { return strings.EqualFold(v, name) })
		}
		if at < 0 {
			return nil, refuse(outcome.UnknownTable, src.elsewhere(ctx, name)+"It has: "+strings.Join(valid, ", ")+".",
				"the backup %s has no %.100q; %s", src.backup.ID, requested, suggest.Hint(name, valid))
		}
		picked = append(picked, valid[at])
	}
	isOther := func(o schema.Object) bool { return !slices.Contains(picked, o.Ref.Name) }
	return slices.DeleteFunc(slices.Clone(src.manifest.objects), isOther), nil
}

// elsewhere names the newest backup that has a table. One that was dropped last week is not in the latest.
func (src source) elsewhere(ctx context.Context, table string) string {
	holders, _ := src.store.holders(ctx) // this only adds to a refusal
	b, found := holders(table).first(func(b Backup) bool { return b.ID != src.backup.ID })
	if !found {
		return ""
	}
	return "For that table, use --backup " + b.ID + ". Or choose from this one. "
}

func namesOf(objects []schema.Object) []string {
	var names []string
	for _, o := range objects {
		names = append(names, o.Ref.Name)
	}
	return names
}

// fetch makes sure that the rows of the tables are all there, before anything is replaced by them.
func (src source) fetch(ctx context.Context, tables []schema.Object) error {
	return cmp.Or(each(len(tables), func(i int) error {
		o := tables[i]
		ref := src.rowsOf(o.Ref.Name)
		if src.isExport {
			if err := src.store.load(ctx, src.backup, o, ref); err != nil {
				return err
			}
		}
		copied, err := src.store.bq.Table(ctx, ref)
		switch {
		case warehouse.IsNotFound(err):
			return damaged(src.backup, "its copy of %s is gone", o.Ref.Name)
		case err == nil && copied.Rows != o.Rows:
			return damaged(src.backup, "%s had %d rows, and its copy has %d", o.Ref.Name, o.Rows, copied.Rows)
		}
		return err
	})...)
}

// release drops what fetch loaded.
func (src source) release(ctx context.Context, tables []schema.Object) {
	if src.isExport {
		each(len(tables), func(i int) error {
			src.store.discard(ctx, src.rowsOf(tables[i].Ref.Name))
			return nil
		})
	}
}
