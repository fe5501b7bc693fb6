package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// Patch lists changes to the metadata of a table or a dataset. A nil field changes nothing, and a zero value clears.
type Patch struct {
	Description *string
	// A nil value deletes its label. ClearLabels first deletes them all.
	Labels      map[string]*string
	ClearLabels bool
	// PartitionExpiration is a table's own, or a dataset's default.
	PartitionExpiration *time.Duration
	// IfMatch, if set, must be the ETag.
	IfMatch string

	// TableExpiration and Access are for a dataset.
	TableExpiration *time.Duration
	Access          *[]Grant

	// The rest are for a table. Schema may change descriptions, relax columns, and add columns at the end.
	Schema                 bq.Schema
	ViewQuery              *string
	Expires                *time.Time
	RequirePartitionFilter *bool
	Clustering, PrimaryKey *[]string
	RowPolicies            *[]RowPolicy
	Bindings               *[]Binding
	// Partitioning must be the one that the table has.
	Partitioning *Partitioning
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (p Patch) precondition(etag string) error {
	if p.IfMatch != "" && p.IfMatch != etag {
		return bq.Errorf(bq.ConditionNotMet, "Precondition check failed.")
	}
	return nil
}

func (p Patch) labels(labels map[string]string) map[string]string {
	if p.ClearLabels {
		labels = nil
	}
	for key, value := range p.Labels {
		labels = with(labels, key, *cmp.Or(value, new("")), value != nil)
	}
	return labels
}

func (p Patch) dataset(d Dataset) Dataset {
	d.Labels = p.labels(d.Labels)
	set(&d.Description, p.Description)
	set(&d.Access, p.Access)
	set(&d.TableExpiration, p.TableExpiration)
	set(&d.PartitionExpiration, p.PartitionExpiration)
	return d
}

// table applies all but the schema and the query.
func (p Patch) table(t Table) Table {
	t.Labels = p.labels(t.Labels)
	set(&t.Description, p.Description)
	set(&t.Expires, p.Expires)
	set(&t.PartitionExpiration, p.PartitionExpiration)
	set(&t.RequirePartitionFilter, p.RequirePartitionFilter)
	set(&t.Clustering, p.Clustering)
	set(&t.RowPolicies, p.RowPolicies)
	set(&t.Bindings, p.Bindings)
	set(&t.PrimaryKey, p.PrimaryKey)
	return t
}

// PatchTable changes a table's metadata.
func (e *Engine) PatchTable(ctx context.Context, id TableID, patch Patch) (Table, error) {
	err := e.onExisting(ctx, id, func(s *Session, t *entry) error {
		if err := patch.precondition(e.describe(t).ETag); err != nil {
			return err
		}
		if p := patch.Partitioning; p != nil && *p != *cmp.Or(t.meta.Partitioning, &Partitioning{}) {
			return bq.Errorf(bq.Invalid, "Cannot change the partitioning of table %s.", id)
		}
		r := revisionOf(t)
		r.meta = patch.table(r.meta)
		if patch.ViewQuery != nil && *patch.ViewQuery != t.meta.ViewQuery {
			if t.meta.Kind() != "VIEW" {
				return wrongKind(t.meta)
			}
			r.meta.ViewQuery, r.meta.NamedColumns = *patch.ViewQuery, false
			_, err := s.create(ctx, r.meta, nil)
			return err
		}
		if err := r.reshape(patch.Schema); err != nil {
			return err
		}
		return s.revise(ctx, t, r)
	})
	if err != nil {
		return Table{}, err
	}
	return e.Table(ctx, id)
}

func (r *revision) reshape(schema bq.Schema) error {
	if schema == nil {
		return nil
	}
	kept := len(r.meta.Schema)
	if len(schema) < kept || !relaxes(bq.StructOf(r.meta.Schema...), bq.StructOf(schema[:kept]...)) {
		return bq.Unsupported("a patch that does more to a schema than describe, relax and append columns")
	}
	copy(r.meta.Schema, schema)
	for _, f := range schema[kept:] {
		if r.meta.Kind() != "TABLE" {
			return wrongKind(r.meta)
		}
		if err := r.add(f); err != nil {
			return err
		}
	}
	return nil
}

// relaxes reports whether b is a, but for descriptions, policy tags and fields that are no longer required.
func relaxes(a, b bq.Type) bool {
	if a.Kind == bq.Array && b.Kind == bq.Array {
		return relaxes(*a.Elem, *b.Elem)
	}
	return a.Kind == b.Kind && slices.EqualFunc(a.Fields, b.Fields, func(f, next bq.Field) bool {
		return f.Name == next.Name && (f.Required || !next.Required) && f.Limits == next.Limits &&
			relaxes(f.Type, next.Type)
	})
}
