package backup

import (
	"cmp"
	"context"
	"errors"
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
	// AllowLoss gives a master table exactly the backup's rows and procedures.
	AllowLoss bool
	// WithoutRowPolicies lets a table come back without its row access policies.
	WithoutRowPolicies bool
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
	// live is the real dataset, and present what into held at the start. In place they are the same.
	live, present contents
	// rules has each table with the row access policies and policy tags that it must come back with.
	rules contents
	// access is the most that a dataset of restored data may give.
	access warehouse.Access
	// tables and definitions are to be written. The rest of what was asked for is in items already.
	tables      []tableRestore
	definitions []schema.Object
	items       []Item
}

// Restore brings objects back from a backup. An error means that nothing was changed. After that, an object that
// fails is in the Result, and the rest go on. Running it again finishes what was cut short.
func (s *Store) Restore(ctx context.Context, request Request) (Result, error) {
	r := &restore{store: s, request: request, into: s.target.Restored()}
	if request.InPlace {
		r.into = s.target
	}
	defer r.source.dropScratch(ctx)
	for _, step := range []func(context.Context) error{r.open, r.choose, r.stageTables, r.ensureDataset} {
		if err := step(ctx); err != nil {
			return Result{}, err
		}
	}
	replaced, err := r.protect(ctx)
	if err != nil {
		return Result{}, fmt.Errorf("nothing was changed, because what is there could not be backed up: %w", err)
	}
	r.restoreTables(ctx)
	r.restoreDefinitions(ctx)
	r.restoreNodes(ctx)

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

// open chooses the backup, and reads the datasets. An export is loaded among the backups, so their access comes first.
func (r *restore) open(ctx context.Context) (err error) {
	s := r.store
	if r.source, err = s.open(ctx, r.request.Backup, r.request.FromExport); err != nil {
		return err
	}
	r.live, err = s.readDataset(ctx, s.target)
	last := r.live
	if warehouse.IsNotFound(err) {
		last, err = s.lastKnown(ctx, r.source.all, r.request.FromExport)
	}
	if err != nil {
		return err
	}
	r.access, err = s.limitBackups(ctx, last)
	if _, isRefusal := errors.AsType[*outcome.Problem](err); err != nil && !isRefusal {
		return err // a refusal is for the next backup to report
	}
	if r.present = r.live; !r.request.InPlace {
		if r.present, err = s.readDataset(ctx, r.into); err != nil && !warehouse.IsNotFound(err) {
			return err
		}
	}
	return r.source.fetchRecords(ctx)
}

// choose adds to what was asked for whatever it needs and the dataset lacks, and decides what to write.
func (r *restore) choose(ctx context.Context) error {
	names, err := r.source.pick(ctx, r.request.Names, r.live)
	if err != nil {
		return err
	}
	if r.request.InPlace && !r.present.hasTable(manifest.StateTable) {
		names = append(names, manifest.StateTable) // only their rows there show apply that the tables are its own
	}
	isMissing := func(o schema.Object) bool { _, exists := r.present.find(o); return !exists }
	picked := withNeeded(r.source.objects, names, isMissing)
	if err := cmp.Or(r.checkBeside(ctx, picked), r.checkMerchant(), r.readRules(ctx, picked)); err != nil {
		return err
	}
	return r.decide(picked)
}

func (r *restore) nextTables() (tables []schema.Object) {
	for _, t := range r.tables {
		tables = append(tables, t.next.Object)
	}
	return tables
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
	if err != nil && item.Error.Kind == outcome.NotFound && o.SQL != "" {
		item.Error.Fix = "This backup lacks what it reads. Restore that first, from another of `bqflat backups`."
	}
	r.items = append(r.items, item)
}

// protect backs up what is about to be replaced, and returns that backup's id.
func (r *restore) protect(ctx context.Context) (string, error) {
	var names []string
	for _, o := range slices.Concat(r.nextTables(), r.definitions) {
		if _, exists := r.present.find(o); exists {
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
