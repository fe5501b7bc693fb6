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
	// existing, nodes and metrics are what into held at the start. rowPolicies lists its tables that have such a policy.
	existing    []schema.Object
	nodes       manifest.Nodes
	metrics     manifest.Metrics
	rowPolicies []string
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
	defer r.source.release(ctx)
	for _, step := range []func(context.Context) error{r.open, r.readDataset, r.choose, r.stageTables, r.ensureDataset} {
		if err := step(ctx); err != nil {
			return Result{}, err
		}
	}
	replaced, err := r.protect(ctx)
	if err != nil {
		return Result{}, fmt.Errorf("nothing was changed, because what is there could not be backed up: %w", err)
	}
	if err := r.restoreTables(ctx); err != nil {
		return Result{}, err
	}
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

// open chooses the backup, and reads its records. An export is loaded among the backups, so their access comes first.
func (r *restore) open(ctx context.Context) (err error) {
	s := r.store
	if r.source, err = s.open(ctx, r.request.Backup, r.request.FromExport); err != nil {
		return err
	}
	last, err := s.lastDataset(ctx, r.source.all, r.request.FromExport)
	if err != nil {
		return err
	}
	if err := s.ensureBackups(ctx, last); err != nil {
		return err
	}
	backups, err := s.limitAccess(ctx, s.target.Backups(), last.Access)
	if _, isRefusal := errors.AsType[*outcome.Problem](err); err != nil && !isRefusal {
		return err // a refusal is for the next backup to report
	}
	r.access = backups.Access
	return r.source.readRecords(ctx)
}

// readDataset reads what the dataset to restore into holds, if it exists.
func (r *restore) readDataset(ctx context.Context) (err error) {
	r.existing, err = r.store.bq.Objects(ctx, r.into.Ref(""))
	if warehouse.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	held, err := r.store.held(ctx, r.into, r.existing)
	r.nodes, r.metrics = held.Nodes, held.Metrics
	return err
}

// choose adds to what was asked for whatever it needs and the dataset lacks, and decides what to write.
func (r *restore) choose(ctx context.Context) error {
	names, err := r.source.pick(ctx, r.request.Names)
	if err != nil {
		return err
	}
	if r.request.InPlace && !slices.Contains(namesOf(r.existing), manifest.StateTable) {
		names = append(names, manifest.StateTable) // only their rows there show apply that the tables are its own
	}
	isMissing := func(o schema.Object) bool { _, exists := r.find(o); return !exists }
	picked := withNeeded(r.source.manifest.objects, names, isMissing)
	if err := cmp.Or(r.checkBeside(ctx, picked), r.checkMerchant()); err != nil {
		return err
	}
	hasPolicies := make([]bool, len(picked))
	errs := each(len(picked), func(i int) (err error) {
		if present, _ := r.find(picked[i]); present.Kind == schema.TableKind && r.request.InPlace {
			hasPolicies[i], err = HasRowPolicies(ctx, r.store.bq, present.Ref)
		}
		return err
	})
	for i, o := range picked {
		if hasPolicies[i] {
			r.rowPolicies = append(r.rowPolicies, o.Ref.Name)
		}
	}
	return cmp.Or(cmp.Or(errs...), r.decide(picked))
}

func (r *restore) nextTables() (tables []schema.Object) {
	for _, t := range r.tables {
		tables = append(tables, t.next.Object)
	}
	return tables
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
	if err != nil && item.Error.Kind == outcome.NotFound && o.SQL != "" {
		item.Error.Fix = "This backup lacks what it reads. Restore that first, from another of `bqflat backups`."
	}
	r.items = append(r.items, item)
}

// protect backs up what is about to be replaced, and returns that backup's id.
func (r *restore) protect(ctx context.Context) (string, error) {
	var names []string
	for _, o := range slices.Concat(r.nextTables(), r.definitions) {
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
