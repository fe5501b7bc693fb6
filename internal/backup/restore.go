package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Request is what a restore is to do.
type Request struct {
	// Backup is an id, a day or "latest".
	Backup string
	// Names are as the user spelled them. Empty means all.
	Names      []string
	InPlace    bool
	FromExport bool
	// Protected is told of the backup of what is about to be replaced, before any of it is.
	Protected func(Backup)
}

// Verdict is what became of one object.
type Verdict string

// The verdicts of a restore.
const (
	Restored  Verdict = "restored"
	Unchanged Verdict = "unchanged"
	Skipped   Verdict = "skipped"
	Failed    Verdict = "failed"
)

// Item is the result for one object.
type Item struct {
	Name   string           `json:"name"`
	Kind   schema.Kind      `json:"kind"`
	Status Verdict          `json:"status"`
	Reason string           `json:"reason,omitempty"`
	Error  *outcome.Problem `json:"error,omitempty"`
}

// Result is what a restore did.
type Result struct {
	Backup  Backup `json:"backup"`
	Project string `json:"project"`
	Dataset string `json:"dataset"`
	Objects []Item `json:"objects"`
	// Replaced is the id of the backup of what was replaced, or "".
	Replaced string `json:"replaced,omitempty"`
	// Notes say what the next run will not put right.
	Notes       []string `json:"notes,omitempty"`
	BytesBilled int64    `json:"bytes_billed"`
}

// OK reports whether nothing failed.
func (r Result) OK() bool {
	return !slices.ContainsFunc(r.Objects, func(item Item) bool { return item.Status == Failed })
}

// restore is one Request on its way.
type restore struct {
	store   *Store
	request Request
	source  source
	into    config.Target
	// existing is what into held at the start.
	existing []schema.Object
	// tables and definitions are to be written. The rest of what was asked for is in items already.
	tables, definitions []schema.Object
	items               []Item
}

// Restore brings objects back from a backup. An error means that nothing was changed. After that, an object that
// fails is in the Result, and the rest go on. Running it again finishes what was cut short.
func (s *Store) Restore(ctx context.Context, request Request) (Result, error) {
	r := &restore{store: s, request: request, into: s.target.Restored()}
	if request.InPlace {
		r.into = s.target
	}
	if err := r.prepare(ctx); err != nil {
		return Result{}, err
	}
	needed := r.neededRows()
	defer r.source.release(ctx, needed)
	if err := r.source.fetch(ctx, needed); err != nil {
		return Result{}, err
	}
	if err := r.ensureDataset(ctx); err != nil {
		return Result{}, err
	}
	replaced, err := r.protect(ctx)
	if err != nil {
		return Result{}, fmt.Errorf("nothing was changed, because what is there could not be backed up: %w", err)
	}
	if err := r.restoreTables(ctx); err != nil {
		return Result{}, err
	}
	r.restoreDefinitions(ctx)

	slices.SortStableFunc(r.items, func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	return Result{
		Backup:      r.source.backup,
		Project:     r.into.Project,
		Dataset:     r.into.Dataset,
		Objects:     append([]Item{}, r.items...),
		Replaced:    replaced,
		Notes:       r.notes(ctx, replaced),
		BytesBilled: s.BytesBilled(),
	}, nil
}

// prepare opens the backup and decides what to write.
func (r *restore) prepare(ctx context.Context) (err error) {
	r.source, err = r.store.open(ctx, r.request.Backup, r.request.FromExport)
	if err != nil {
		return err
	}
	picked, err := r.source.pick(ctx, r.request.Names)
	if err != nil {
		return err
	}
	r.existing, err = r.store.bq.Objects(ctx, r.into.Ref(""))
	if err != nil && !warehouse.IsNotFound(err) {
		return err
	}
	if err == nil && !r.request.InPlace {
		if err := r.checkBeside(ctx, picked); err != nil {
			return err
		}
	}
	for _, o := range picked {
		r.decide(o)
	}
	if state, isNeeded := r.missingState(); isNeeded {
		r.decide(state)
	}
	return r.checkMerchant()
}

func (r *restore) decide(saved schema.Object) {
	o, err := r.moved(saved)
	present, exists := r.find(o)
	switch {
	case exists && !r.request.InPlace:
		r.note(o, Unchanged, "it was restored from this backup before")
	case exists && manifest.IsRecord(o.Ref.Name):
		r.note(o, Skipped, "bqflat's own records are restored only when they are missing")
	case err != nil:
		r.note(o, Skipped, err.Error())
	case present.Streaming:
		r.record(o, refuse(outcome.Conflict, "Stop what streams into it, and restore it when its buffer is empty.",
			"it has rows in its streaming buffer, which cannot be backed up, and so it was not replaced"))
	case o.Kind.HoldsRows():
		r.tables = append(r.tables, o)
	case exists && present.Kind == o.Kind && present.SQL == o.SQL && present.Definition == o.Definition:
		r.note(o, Unchanged, "")
	default:
		r.definitions = append(r.definitions, o)
	}
}

// find returns the object that now has another's name.
func (r *restore) find(o schema.Object) (schema.Object, bool) {
	for _, present := range r.existing {
		if present.Ref.Name == o.Ref.Name && present.Kind.IsRoutine() == o.Kind.IsRoutine() {
			return present, true
		}
	}
	return schema.Object{}, false
}

func (r *restore) note(o schema.Object, status Verdict, reason string) {
	r.items = append(r.items, Item{Name: o.Ref.Name, Kind: o.Kind, Status: status, Reason: reason})
}

func (r *restore) record(o schema.Object, err error) {
	item := Item{Name: o.Ref.Name, Kind: o.Kind, Status: Restored, Error: r.store.problem(err)}
	if err != nil {
		item.Status = Failed
	}
	if err != nil && item.Error.Kind == outcome.Cancelled {
		item.Error.Fix = "Run the same command again. No refresh finishes a restore."
	}
	r.items = append(r.items, item)
}

// backupLabel is on a dataset that a restore made beside the real one. Its value is the backup's id.
const backupLabel = "bqflat_backup"

// checkBeside lets a restore go on with its own work, and never lets it mix two backups or replace anything.
func (r *restore) checkBeside(ctx context.Context, picked []schema.Object) error {
	dataset, err := r.store.bq.Dataset(ctx, r.into.Ref(""))
	if err != nil {
		return err
	}
	fix := fmt.Sprintf("When you have done with it, run this SQL, and then restore again: DROP SCHEMA `%s` CASCADE",
		r.into.FullDataset())
	switch from := dataset.Labels[backupLabel]; {
	case from == r.source.backup.ID:
		return nil
	case from != "":
		return refuse(outcome.BadRequest, fix, "%s holds what was restored from the backup %s", r.into.Dataset, from)
	}
	for _, o := range picked {
		if _, exists := r.find(o); exists {
			return refuse(outcome.BadRequest, "Rename or drop it there: only --in-place replaces anything.",
				"%s already has %s", r.into.Dataset, o.Ref.Name)
		}
	}
	return nil
}

// ensureDataset makes the dataset to restore into, open to the same people as the backups.
func (r *restore) ensureDataset(ctx context.Context) error {
	s := r.store
	dataset, err := s.bq.Dataset(ctx, s.target.Backups().Ref(""))
	if err != nil {
		return err
	}
	dataset.Description = r.source.manifest.dataset.Description
	dataset.Labels = r.source.manifest.dataset.Labels
	if !r.request.InPlace {
		dataset.Description = fmt.Sprintf("%s as the backup %s has it.", s.target.Dataset, r.source.backup.ID)
		dataset.Labels = map[string]string{backupLabel: r.source.backup.ID}
	}
	return s.bq.EnsureDataset(ctx, r.into.Ref(""), dataset)
}

// protect backs up what is about to be replaced, and returns that backup's id.
func (r *restore) protect(ctx context.Context) (string, error) {
	var names []string
	for _, o := range slices.Concat(r.tables, r.definitions) {
		if _, exists := r.find(o); exists {
			names = append(names, o.Ref.Name)
		}
	}
	if names == nil {
		return "", nil
	}
	b, err := r.store.Protect(ctx, ByRestore, names)
	if err != nil {
		return "", err
	}
	r.request.Protected(b)
	return b.ID, nil
}
