package backup

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// source is a backup that has been opened for a restore.
type source struct {
	store    *Store
	backup   Backup
	manifest contents
	state    manifest.State
	nodes    manifest.Nodes
	// metrics is nil if the backup does not record any, as one by an earlier release does not.
	metrics *manifest.Metrics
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
	src := source{store: s, isExport: fromExport, scratchID: outcome.NewID(time.Now())}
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
	if src.now, err = s.now(ctx); err != nil {
		return src, err
	}
	src.manifest, err = s.contents(ctx, src.backup, fromExport)
	return src, err
}

// dataset is the one that the backup was made of.
func (src *source) dataset() schema.Ref {
	return schema.Ref{Project: src.backup.Project, Dataset: src.backup.Dataset}
}

func (src *source) rowsOf(table string) schema.Ref { return src.store.cloneRef(src.suffix, table) }

func stateIn(objects []schema.Object) (schema.Object, bool) {
	for _, o := range objects {
		if o.Ref.Name == manifest.StateTable && o.Kind.HoldsRows() {
			return o, manifest.IsState(o)
		}
	}
	return schema.Object{}, false
}

// pick returns the names of the objects that the user means, or of all when there are none.
func (src *source) pick(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return namesOf(withoutScratch(src.manifest.objects)), nil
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
	return picked, nil
}

// elsewhere names the newest backup that has a table. One that was dropped last week is not in the latest.
func (src *source) elsewhere(ctx context.Context, table string) string {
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
func (src *source) fetch(ctx context.Context, tables []schema.Object) error {
	for _, o := range tables {
		if src.isExport {
			src.scratch = append(src.scratch, src.rowsOf(o.Ref.Name))
		}
	}
	return cmp.Or(each(len(tables), func(i int) error {
		o := tables[i]
		ref := src.rowsOf(o.Ref.Name)
		if src.isExport {
			if err := src.store.load(ctx, src.backup, o, ref, src.now.Add(scratchLife)); err != nil {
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

// release drops the tables that the restore worked in.
func (src *source) release(ctx context.Context) {
	each(len(src.scratch), func(i int) error {
		src.store.discard(ctx, src.scratch[i])
		return nil
	})
}
