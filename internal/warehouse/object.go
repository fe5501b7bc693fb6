package warehouse

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Kind is a kind of object, as a DROP statement names it, in lower case.
type Kind string

// The kinds of object.
const (
	TableKind         Kind = "table"
	SnapshotKind      Kind = "snapshot table"
	ExternalKind      Kind = "external table"
	ViewKind          Kind = "view"
	MaterializedKind  Kind = "materialized view"
	ProcedureKind     Kind = "procedure"
	FunctionKind      Kind = "function"
	TableFunctionKind Kind = "table function"
)

// IsRoutine reports a procedure or a function. A routine and a table may share a name.
func (k Kind) IsRoutine() bool {
	return k == ProcedureKind || k == FunctionKind || k == TableFunctionKind
}

// HoldsRows reports whether an object has rows that its definition cannot bring back.
func (k Kind) HoldsRows() bool { return k == TableKind || k == SnapshotKind }

// Object is a table, view or routine, whoever made it. It keeps BigQuery's whole
// description, so that it can be made again with what bqflat knows nothing of.
type Object struct {
	Ref  schema.Ref
	Kind Kind
	// SQL is a view's query or a routine's body.
	SQL              string
	Rows, Bytes      int64
	Created, Changed time.Time
	// Streaming is true while some rows are still in the streaming buffer.
	Streaming bool

	// One of these is set. Neither has the SQL, or anything that BigQuery fills in by itself.
	table   *api.Table
	routine *api.Routine
}

func tableObject(ref schema.Ref, t *api.Table) Object {
	kinds := map[string]Kind{
		"TABLE": TableKind, "SNAPSHOT": SnapshotKind, "VIEW": ViewKind, "MATERIALIZED_VIEW": MaterializedKind,
	}
	o := Object{
		Ref:       ref,
		Kind:      kinds[t.Type],
		Rows:      int64(t.NumRows),
		Bytes:     t.NumBytes,
		Created:   time.UnixMilli(t.CreationTime),
		Changed:   time.UnixMilli(int64(t.LastModifiedTime)),
		Streaming: t.StreamingBuffer != nil,
		table: &api.Table{
			Clustering:                t.Clustering,
			DefaultCollation:          t.DefaultCollation,
			DefaultRoundingMode:       t.DefaultRoundingMode,
			Description:               t.Description,
			ExternalDataConfiguration: t.ExternalDataConfiguration,
			FriendlyName:              t.FriendlyName,
			Labels:                    t.Labels,
			MaterializedView:          t.MaterializedView,
			MaxStaleness:              t.MaxStaleness,
			RangePartitioning:         t.RangePartitioning,
			RequirePartitionFilter:    t.RequirePartitionFilter,
			Schema:                    t.Schema,
			TimePartitioning:          t.TimePartitioning,
			View:                      t.View,
		},
	}
	switch {
	case t.View != nil:
		o.SQL = t.View.Query
		t.View.Query = ""
	case t.MaterializedView != nil:
		o.SQL = t.MaterializedView.Query
		t.MaterializedView.Query = ""
		t.MaterializedView.LastRefreshTime = 0
	case o.Kind == "":
		o.Kind = ExternalKind
	}
	return o
}

// Description is the object's own, whatever its kind.
func (o Object) Description() string {
	if o.Kind.IsRoutine() {
		return o.routine.Description
	}
	return o.table.Description
}

// Definition is all of the object but its name, its SQL and its rows, as JSON in the form of BigQuery's API.
func (o Object) Definition() string {
	var text []byte
	if o.Kind.IsRoutine() {
		text, _ = json.Marshal(o.routine) // plain values cannot fail
	} else {
		text, _ = json.Marshal(o.table)
	}
	return string(text)
}

// WithDefinition returns the object with a definition that Definition wrote.
func (o Object) WithDefinition(text string) (Object, error) {
	var err error
	if o.Kind.IsRoutine() {
		o.routine = &api.Routine{}
		err = json.Unmarshal([]byte(text), o.routine)
	} else {
		o.table = &api.Table{}
		err = json.Unmarshal([]byte(text), o.table)
	}
	if err != nil {
		return o, fmt.Errorf("the definition of %s cannot be read: %w", o.Ref.Name, err)
	}
	return o, nil
}

// WithRowsOf returns a table with the columns and the size of its copy.
func (o Object) WithRowsOf(copied Object) Object {
	table := *o.table
	table.Schema = copied.table.Schema
	o.table = &table
	o.Rows = copied.Rows
	o.Bytes = copied.Bytes
	return o
}

// HasGoogleSQL is false for a table, a view in legacy SQL, and a routine in another language.
func (o Object) HasGoogleSQL() bool {
	if o.Kind.IsRoutine() {
		return o.SQL != "" && (o.routine.Language == "" || o.routine.Language == "SQL")
	}
	return o.SQL != "" && (o.table.View == nil || !o.table.View.UseLegacySql)
}

// Fields are the columns of a table or view.
func (o Object) Fields() schema.Fields {
	if o.table == nil || o.table.Schema == nil {
		return nil
	}
	return apiFields(o.table.Schema.Fields)
}

func apiFields(columns []*api.TableFieldSchema) schema.Fields {
	return fieldsOf(clientSchema(columns))
}

func clientSchema(columns []*api.TableFieldSchema) bigquery.Schema {
	var fields bigquery.Schema
	for _, c := range columns {
		field := &bigquery.FieldSchema{
			Name:        c.Name,
			Type:        bigquery.FieldType(c.Type),
			Repeated:    strings.EqualFold(c.Mode, "REPEATED"),
			Required:    strings.EqualFold(c.Mode, "REQUIRED"),
			Description: c.Description,
			Schema:      clientSchema(c.Fields),
		}
		if c.RangeElementType != nil {
			field.RangeElementType = &bigquery.RangeElementType{Type: bigquery.FieldType(c.RangeElementType.Type)}
		}
		fields = append(fields, field)
	}
	return fields
}

// Options are those of a table that a copy must be given again.
func (o Object) Options() schema.Options {
	options := schema.Options{
		Description:    o.table.Description,
		Labels:         labelsOf(o.table.Labels),
		RequiresFilter: o.table.RequirePartitionFilter,
	}
	if p := o.table.TimePartitioning; p != nil {
		options.PartitionExpiry = time.Duration(p.ExpirationMs) * time.Millisecond
		options.RequiresFilter = options.RequiresFilter || p.RequirePartitionFilter
	}
	return options
}

// CanBeReplacedBy reports whether BigQuery can put another object in this one's place in one step. It cannot
// change the kind, the partitioning or the clustering.
func (o Object) CanBeReplacedBy(next Object) bool {
	switch {
	case o.Kind.IsRoutine():
		return o.Kind == next.Kind
	case o.Kind == TableKind:
		return next.Kind.HoldsRows() && reflect.DeepEqual(o.layout(), next.layout())
	}
	return o.Kind == next.Kind && (o.Kind == ViewKind || o.Kind == ExternalKind)
}

// layout is the table's partitioning and clustering, without the options that go with them.
func (o Object) layout() api.Table {
	layout := api.Table{Clustering: o.table.Clustering, RangePartitioning: o.table.RangePartitioning}
	if p := o.table.TimePartitioning; p != nil {
		layout.TimePartitioning = &api.TimePartitioning{Field: p.Field, Type: p.Type}
	}
	return layout
}
