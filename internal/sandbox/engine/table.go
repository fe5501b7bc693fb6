package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
	"github.com/bqflat/bqflat/internal/sandbox/engine/duck"
	"github.com/bqflat/bqflat/internal/sandbox/engine/plan"
)

// TableID names a table or a view.
type TableID struct{ Project, Dataset, Table string }

func (id TableID) String() string { return id.dataset().String() + "." + id.Table }

func (id TableID) dataset() DatasetID { return DatasetID{id.Project, id.Dataset} }

// temporary reports whether the ID is that of a session's own table, which has no dataset.
func (id TableID) temporary() bool { return id.dataset() == DatasetID{} }

func idOf(t *plan.Table) TableID { return TableID{t.Project, t.Dataset, t.Name} }

// Partitioning divides a table by time.
type Partitioning = plan.Partitioning

// Table is the metadata of a table or a view.
type Table struct {
	ID     TableID
	Schema bq.Schema
	// ViewQuery makes it a view, whose Schema the engine derives.
	ViewQuery string
	// NamedColumns is set for a view with a column list.
	NamedColumns bool
	// External makes it an external table, which can be listed but not read.
	External     *External
	Description  string
	Labels       map[string]string
	Partitioning *Partitioning
	Clustering   []string
	PrimaryKey   []string
	// RowPolicies are its row access policies, and Bindings the roles that are granted on the table itself.
	RowPolicies []RowPolicy
	Bindings    []Binding
	// Expires and PartitionExpiration are zero for never.
	Expires                time.Time
	PartitionExpiration    time.Duration
	RequirePartitionFilter bool

	// The engine sets the rest.
	Location          string
	Created, Modified time.Time
	ETag              string
	Origin            *Origin
	// NumRows leaves out the rows in Buffer.
	NumRows, NumBytes int64
	Buffer            duck.Buffer
}

// External says where the rows of an external table are.
type External struct {
	Format string
	URIs   []string
}

// Kind is TABLE, VIEW, SNAPSHOT or EXTERNAL.
func (t Table) Kind() string {
	switch {
	case t.ViewQuery != "":
		return "VIEW"
	case t.External != nil:
		return "EXTERNAL"
	case t.Origin != nil && t.Origin.Snapshot:
		return "SNAPSHOT"
	}
	return "TABLE"
}

// entry is one version of a table's definition.
type entry struct {
	meta Table
	plan *plan.Table
	data *storage
}

// redefine returns an entry for the rows under new metadata.
func (e *Engine) redefine(data *storage, meta Table) *entry {
	meta.Modified, meta.ETag = e.Now(), e.unique()
	t := &plan.Table{
		Project: meta.ID.Project, Dataset: meta.ID.Dataset, Name: meta.ID.Table, Schema: meta.Schema,
		Partitioning: meta.Partitioning, View: meta.ViewQuery, NamedColumns: meta.NamedColumns, Storage: data.name,
	}
	if meta.PartitionExpiration != 0 {
		t.ExpiredUntil = func() time.Time { return e.Now().Add(-meta.PartitionExpiration) }
	}
	return &entry{meta: meta, data: data, plan: t}
}

// expired reports whether a table is past its time. It stays in the catalog, where nothing finds it.
func (e *Engine) expired(t *entry) bool {
	return !t.meta.Expires.IsZero() && t.meta.Expires.Before(e.Now())
}

// describe returns the metadata. As in BigQuery, a change of rows changes its time and its ETag.
func (e *Engine) describe(t *entry) Table {
	e.mu.Lock()
	defer e.mu.Unlock()
	meta := t.meta
	meta.ETag = fmt.Sprintf("%s.%d", meta.ETag, t.data.written)
	if t.data.modified.After(meta.Modified) {
		meta.Modified = t.data.modified
	}
	return meta
}

// onTable runs f on a table in a transaction of its own.
func (e *Engine) onTable(ctx context.Context, id TableID, f func(*Session, *entry) error) error {
	s := e.NewSession(SessionConfig{Project: id.Project})
	return cmp.Or(s.atomically(ctx, func() error {
		if err := s.begin(ctx); err != nil {
			return err
		}
		if _, err := s.tx.catalog.dataset(id.dataset()); err != nil {
			return err
		}
		return f(s, s.lookUp(id))
	}), s.Close())
}

// onExisting is onTable for a table that must exist.
func (e *Engine) onExisting(ctx context.Context, id TableID, f func(*Session, *entry) error) error {
	return e.onTable(ctx, id, func(s *Session, t *entry) error {
		if t == nil {
			return bq.Errorf(bq.NotFound, "Not found: Table %s", id)
		}
		return f(s, t)
	})
}

// CreateTable makes a table or a view.
func (e *Engine) CreateTable(ctx context.Context, t Table) (created Table, err error) {
	if p := t.Partitioning; p != nil {
		t.Partitioning = &Partitioning{Field: p.Field, Unit: cmp.Or(p.Unit, "DAY")}
	}
	err = e.onTable(ctx, t.ID, func(s *Session, old *entry) error {
		if old != nil {
			return bq.Errorf(bq.Duplicate, "Already Exists: Table %s", t.ID)
		}
		made, err := s.create(ctx, t, nil)
		if err == nil {
			created = e.describe(made)
		}
		return err
	})
	return created, err
}

// Table returns a table with its number of rows and bytes.
func (e *Engine) Table(ctx context.Context, id TableID) (meta Table, err error) {
	err = e.onExisting(ctx, id, func(s *Session, t *entry) (err error) {
		meta = e.describe(t)
		if meta.Buffer, err = s.buffer(ctx, t); err != nil || meta.ViewQuery != "" {
			return err
		}
		meta.NumRows, meta.NumBytes, err = s.conn.Measure(ctx, t.plan, s.sizes(id))
		meta.NumRows -= meta.Buffer.Rows
		return err
	})
	return meta, err
}

// Tables returns a dataset's tables and views in order of name, without NumRows and NumBytes.
func (e *Engine) Tables(id DatasetID) (list []Table, err error) {
	c := e.current()
	for table, t := range c.tables {
		if table.dataset() == id && !e.expired(t) {
			list = append(list, e.describe(t))
		}
	}
	slices.SortFunc(list, func(a, b Table) int { return cmp.Compare(a.ID.Table, b.ID.Table) })
	_, err = c.dataset(id)
	return list, err
}

// DeleteTable removes a table or a view.
func (e *Engine) DeleteTable(ctx context.Context, id TableID) error {
	return e.onExisting(ctx, id, func(s *Session, _ *entry) error { return s.put(id, nil) })
}
