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
	backup Backup
	// live is the dataset, and saved what the backup has of it.
	live, saved contents
	// missed are the tables that could not be copied, and stale those whose copy is of another moment than the state.
	missed   map[string]error
	stale    []string
	warnings map[string][]outcome.Problem
}

func (t *taken) warn(table string, p outcome.Problem) {
	t.warnings[table] = append(t.warnings[table], p)
}

// take clones the objects that it chooses, and leaves the backup to be finished.
func (s *Store) take(
	ctx context.Context, id string, cause Cause, choose func(contents) []schema.Object,
) (t *taken, err error) {
	t = &taken{missed: map[string]error{}, warnings: map[string][]outcome.Problem{}}
	if t.live, err = s.readDataset(ctx, s.target); err != nil {
		return nil, err
	}
	if _, err := s.limitBackups(ctx, t.live); err != nil {
		return nil, err
	}
	if t.backup, err = s.begin(ctx, id, cause, s.merchantOf(t.live.nodes)); err != nil {
		return nil, err
	}

	objects := choose(t.live)
	clones := make([]cloned, len(objects))
	errs := warehouse.Each(objects, func(i int, o schema.Object) (err error) {
		clones[i], err = s.clone(ctx, t, o)
		return err
	})
	t.saved = contents{dataset: t.live.dataset, nodes: t.live.nodes}
	for i, c := range clones {
		if errs[i] != nil {
			t.missed[objects[i].Ref.Name] = errs[i]
			continue
		}
		t.saved.objects = append(t.saved.objects, c.Object)
		if c.isLate {
			t.stale = append(t.stale, c.Ref.Name)
		}
	}
	return t, context.Cause(ctx)
}

// begin chooses the moment, and records that the backup has begun.
func (s *Store) begin(ctx context.Context, id string, cause Cause, merchant string) (Backup, error) {
	now, err := s.bq.Now(ctx, string(outcome.Backup))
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
	isLate bool
}

// historyDenial matches a refusal of time travel, which a table gets for ever once it has had a row access policy.
var historyDenial = regexp.MustCompile(`(?i)row.?(level|access)|time.?travel`)

func (s *Store) clone(ctx context.Context, t *taken, o schema.Object) (c cloned, err error) {
	if c.Object = o; !o.Kind.HoldsRows() {
		return c, nil
	}
	b := t.backup
	to := s.cloneRef(b.ID, o.Ref.Name)
	err = s.run(ctx, o.Ref.Name, sqlgen.CloneTable(o, to, b.AsOf, b.Expires))
	c.isLate = warehouse.IsDenied(err) && (t.live.hasRowPolicies(o.Ref.Name) || historyDenial.MatchString(err.Error()))
	if c.isLate {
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

// finish writes the manifest. A table that was missed leaves the backup partial.
func (s *Store) finish(ctx context.Context, t *taken) error {
	rows := &warehouse.Upload{Table: s.manifestRef(t.backup.ID), Lines: t.saved.lines(s.target.Dataset)}
	_, err := s.bq.Run(ctx, warehouse.Job{Upload: rows, Mode: string(outcome.Backup)})
	state, _ := t.saved.stateTable()
	if _, hasTrust := state.Fields.Find(trustColumn); err == nil && hasTrust && t.stale != nil {
		err = s.run(ctx, "", sqlgen.OweLoads(s.cloneRef(t.backup.ID, manifest.StateTable), t.stale))
	}
	if err != nil {
		return err
	}
	t.backup.count(t.saved)
	t.backup.Status = Whole
	if len(t.missed) > 0 {
		t.backup.Status = Partial
	}
	return s.describe(ctx, t.backup)
}

// shortfall is the problem of a backup that lacks tables, or nil.
func (s *Store) shortfall(t *taken) error {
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
	choose := func(live contents) []schema.Object {
		wanted := append([]string{manifest.StateTable, manifest.Table}, names...)
		for _, n := range live.nodes {
			if slices.ContainsFunc(append(n.Procedures(), n.Name), isNamed) {
				wanted = append(wanted, n.Procedures()...)
			}
		}
		return withNeeded(live.objects, wanted, func(o schema.Object) bool { return o.Kind.IsRoutine() })
	}
	t, err := s.take(ctx, outcome.NewID(time.Now()), cause, choose)
	if err == nil {
		err = s.finish(ctx, t)
	}
	if err != nil {
		return Backup{}, err
	}
	return t.backup, s.shortfall(t)
}

// withoutScratch leaves out apply's lock, staging tables and old copies. No refresh erases a customer from a copy.
func (c contents) withoutScratch() []schema.Object {
	return slices.DeleteFunc(slices.Clone(c.objects), func(o schema.Object) bool {
		return manifest.IsScratch(o.Ref.Name) || o.Ref.Name == manifest.ApplyLock
	})
}
