package backup

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// taken is a backup that has been made.
type taken struct {
	backup   Backup
	manifest contents
	nodes    manifest.Nodes
	// missed are the tables that could not be copied, and stale those whose copy is of another moment than the state.
	missed   map[string]error
	stale    []string
	warnings map[string]outcome.Problem
}

// take backs up the objects that it chooses. A table that cannot be copied leaves the backup partial.
func (s *Store) take(
	ctx context.Context, id string, cause Cause, choose func([]schema.Object, manifest.Nodes) []schema.Object,
) (taken, error) {
	t := taken{missed: map[string]error{}, warnings: map[string]outcome.Problem{}}
	dataset, err := s.bq.Dataset(ctx, s.target.Ref(""))
	if err != nil {
		return t, err
	}
	objects, err := s.bq.Objects(ctx, s.target.Ref(""))
	if err != nil {
		return t, err
	}
	t.manifest.dataset.Dataset = dataset
	held, err := s.held(ctx, s.target, objects)
	if err != nil {
		return t, err
	}
	t.nodes = held.Nodes
	if err := s.ensureBackups(ctx, dataset); err != nil {
		return t, err
	}
	if _, err := s.limitAccess(ctx, s.target.Backups(), dataset.Access); err != nil {
		return t, err
	}
	if t.backup, err = s.begin(ctx, id, cause, s.merchantOf(t.nodes)); err != nil {
		return t, err
	}

	objects = choose(objects, t.nodes)
	clones := make([]cloned, len(objects))
	errs := each(len(objects), func(i int) (err error) {
		clones[i], err = s.clone(ctx, t.backup, objects[i])
		return err
	})
	if ctx.Err() != nil {
		return t, context.Cause(ctx)
	}
	for i, c := range clones {
		name := objects[i].Ref.Name
		if errs[i] != nil {
			t.missed[name] = errs[i]
			continue
		}
		t.manifest.objects = append(t.manifest.objects, c.Object)
		if c.hasRowPolicies {
			t.manifest.dataset.RowPolicies = append(t.manifest.dataset.RowPolicies, name)
		}
		if c.isLate {
			t.stale = append(t.stale, name)
		}
	}
	if cause == ByRun {
		if err := s.keepGoodCopies(ctx, &t); err != nil {
			return t, err
		}
	}
	return t, s.finish(ctx, &t)
}

// now reads BigQuery's clock, by which tables expire.
func (s *Store) now(ctx context.Context) (time.Time, error) {
	job := warehouse.Job{SQL: sqlgen.Now(), Mode: string(outcome.Backup)}
	rows, _, err := warehouse.Query[sqlgen.NowRow](ctx, s.bq, job)
	if err != nil {
		return time.Time{}, err
	}
	return rows[0].Now.UTC(), nil
}

// begin chooses the moment, and records that the backup has begun.
func (s *Store) begin(ctx context.Context, id string, cause Cause, merchant string) (Backup, error) {
	now, err := s.now(ctx)
	if err != nil {
		return Backup{}, err
	}
	b := Backup{
		Version:  formatVersion,
		ID:       id,
		Project:  s.target.Project,
		Dataset:  s.target.Dataset,
		Merchant: merchant,
		Cause:    cause,
		Status:   Unfinished,
		AsOf:     now,
		Expires:  now.Add(s.config.Backup.Keep).Truncate(time.Second),
	}
	return b, s.run(ctx, "", sqlgen.CreateManifest(s.manifestRef(id), b.encode(), b.Expires))
}

// cloned is an object as a backup has it. A late clone is of some seconds after the backup's moment.
type cloned struct {
	schema.Object
	hasRowPolicies, isLate bool
}

// historyDenial matches a refusal of time travel, which a table gets for ever once it has had a row access policy.
var historyDenial = regexp.MustCompile(`(?i)row.?(level|access)|time.?travel`)

func (s *Store) clone(ctx context.Context, b Backup, o schema.Object) (c cloned, err error) {
	if c.Object = o; !o.Kind.HoldsRows() {
		return c, nil
	}
	if c.hasRowPolicies, err = HasRowPolicies(ctx, s.bq, o.Ref); err != nil {
		return c, err
	}
	to := s.cloneRef(b.ID, o.Ref.Name)
	err = s.run(ctx, o.Ref.Name, sqlgen.CloneTable(o, to, b.AsOf, b.Expires))
	if c.isLate = warehouse.IsDenied(err) && (c.hasRowPolicies || historyDenial.MatchString(err.Error())); c.isLate {
		err = s.run(ctx, o.Ref.Name, sqlgen.CloneTable(o, to, time.Time{}, b.Expires))
	}
	if err != nil {
		return c, err
	}
	clone, err := s.bq.Table(ctx, to)
	if err == nil {
		c.Object, err = warehouse.WithRowsOf(o, clone)
	}
	return c, err
}

func (s *Store) finish(ctx context.Context, t *taken) error {
	statements := sqlgen.FillManifest(s.manifestRef(t.backup.ID), t.manifest.rows(s.target.Dataset))
	state, _ := stateIn(t.manifest.objects)
	if _, hasTrust := state.Fields.Find(trustColumn); hasTrust && t.stale != nil {
		statements = append(statements, sqlgen.OweLoads(s.cloneRef(t.backup.ID, manifest.StateTable), t.stale))
	}
	for _, sql := range statements {
		if err := s.run(ctx, "", sql); err != nil {
			return err
		}
	}
	t.backup.count(t.manifest)
	t.backup.Status = Whole
	if len(t.missed) > 0 {
		t.backup.Status = Partial
	}
	return s.describe(ctx, t.backup)
}

// shortfall is the problem of a backup that lacks tables, or nil.
func (s *Store) shortfall(t taken) error {
	if len(t.missed) == 0 {
		return nil
	}
	name := slices.Min(slices.Collect(maps.Keys(t.missed)))
	first := s.problem(t.missed[name])
	return refuse(first.Kind, first.Fix, "the backup %s lacks %d of its tables. %s could not be copied: %s",
		t.backup.ID, len(t.missed), name, first.Message)
}

// Protect backs up the tables, views and routines of some names, before they are changed. It fails unless it has
// all of those that exist. Their state, their nodes and the routines that those need go with them.
func (s *Store) Protect(ctx context.Context, cause Cause, names []string) (Backup, error) {
	isNamed := func(name string) bool { return slices.Contains(names, name) }
	choose := func(objects []schema.Object, nodes manifest.Nodes) []schema.Object {
		wanted := append([]string{manifest.StateTable, manifest.Table}, names...)
		for _, n := range nodes {
			if slices.ContainsFunc(append(n.Procedures(), n.Name), isNamed) {
				wanted = append(wanted, n.Procedures()...)
			}
		}
		return withNeeded(objects, wanted, func(o schema.Object) bool { return o.Kind.IsRoutine() })
	}
	t, err := s.take(ctx, outcome.NewID(time.Now()), cause, choose)
	if err != nil {
		return Backup{}, err
	}
	return t.backup, s.shortfall(t)
}

// withoutScratch leaves out apply's lock, staging tables and old copies. No refresh erases a customer from a copy.
func withoutScratch(objects []schema.Object) []schema.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o schema.Object) bool {
		return manifest.IsScratch(o.Ref.Name) || o.Ref.Name == manifest.ApplyLock
	})
}
