package warehouse

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// This file converts between the resources of BigQuery's API and schema.Object.

var kinds = map[string]schema.Kind{
	"TABLE":                 schema.TableKind,
	"SNAPSHOT":              schema.SnapshotKind,
	"VIEW":                  schema.ViewKind,
	"MATERIALIZED_VIEW":     schema.MaterializedKind,
	"PROCEDURE":             schema.ProcedureKind,
	"TABLE_VALUED_FUNCTION": schema.TableFunctionKind,
}

func tableObject(ref schema.Ref, t *api.Table) schema.Object {
	o := schema.Object{
		Ref:            ref,
		Kind:           cmp.Or(kinds[t.Type], schema.ExternalKind),
		Description:    t.Description,
		Created:        timeOf(t.CreationTime),
		Modified:       timeOf(int64(t.LastModifiedTime)),
		ETag:           t.Etag,
		Labels:         labelsOf(t.Labels),
		Location:       t.Location,
		Rows:           int64(t.NumRows),
		Bytes:          t.NumBytes,
		Expires:        timeOf(t.ExpirationTime),
		RequiresFilter: t.RequirePartitionFilter,
		KeyColumns:     keyColumns(t.TableConstraints),
		Streaming:      t.StreamingBuffer != nil,
	}
	if t.Schema != nil {
		o.Fields = fieldsOfColumns(t.Schema.Fields)
	}
	if p := t.TimePartitioning; p != nil {
		o.Partitioning = schema.Partitioning{Column: cmp.Or(p.Field, "_PARTITIONTIME"), Unit: cmp.Or(p.Type, "DAY")}
		o.PartitionExpiration = time.Duration(p.ExpirationMs) * time.Millisecond
		o.RequiresFilter = o.RequiresFilter || p.RequirePartitionFilter
	}
	if p := t.RangePartitioning; p != nil {
		r := cmp.Or(p.Range, &api.RangePartitioningRange{})
		o.Partitioning = schema.Partitioning{Column: p.Field, Unit: "RANGE", Range: [3]int64{r.Start, r.End, r.Interval}}
	}
	if t.Clustering != nil {
		o.Cluster = t.Clustering.Fields
	}
	if view := t.View; view != nil {
		o.SQL, o.OtherLanguage = view.Query, view.UseLegacySql
		view.Query = ""
	}
	if view := t.MaterializedView; view != nil {
		o.SQL = view.Query
		view.Query, view.LastRefreshTime = "", 0
	}
	o.Definition = encode(&api.Table{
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
	})
	return o
}

func routineObject(ref schema.Ref, r *api.Routine) schema.Object {
	o := schema.Object{
		Ref:           ref,
		Kind:          cmp.Or(kinds[r.RoutineType], schema.FunctionKind),
		Description:   r.Description,
		SQL:           r.DefinitionBody,
		OtherLanguage: cmp.Or(r.Language, "SQL") != "SQL",
		Created:       timeOf(r.CreationTime),
		Modified:      timeOf(r.LastModifiedTime),
		ETag:          r.Etag,
		NeedsCaller:   r.RoutineType == "AGGREGATE_FUNCTION",
	}
	for _, a := range r.Arguments {
		isOutput := strings.HasSuffix(a.Mode, "OUT")
		o.Arguments = append(o.Arguments, schema.Argument{Name: a.Name, Type: typeOf(a.DataType), IsOutput: isOutput})
		o.NeedsCaller = o.NeedsCaller || a.DataType == nil
	}
	r.RoutineReference, r.DefinitionBody, r.Etag = nil, "", ""
	r.CreationTime, r.LastModifiedTime, r.StrictMode = 0, 0, false
	o.Definition = encode(r)
	return o
}

// ParseObject completes an object of which only Ref, Kind, SQL, Rows and Definition were stored.
func ParseObject(stored schema.Object) (o schema.Object, err error) {
	if stored.Kind.IsRoutine() {
		var routine api.Routine
		routine, err = decode[api.Routine](stored)
		o = routineObject(stored.Ref, &routine)
	} else {
		var table api.Table
		table, err = decode[api.Table](stored)
		o = tableObject(stored.Ref, &table)
	}
	o.Kind, o.SQL, o.Rows = stored.Kind, stored.SQL, stored.Rows
	return o, err
}

// WithRowsOf returns a table with the columns and the size of its copy.
func WithRowsOf(o, copied schema.Object) (schema.Object, error) {
	table, err := decode[api.Table](o)
	if err != nil {
		return o, err
	}
	copiedTable, err := decode[api.Table](copied)
	table.Schema = copiedTable.Schema
	o.Definition = encode(&table)
	o.Fields, o.Rows, o.Bytes = copied.Fields, copied.Rows, copied.Bytes
	return o, err
}

func encode(resource json.Marshaler) string {
	text, _ := json.Marshal(resource) // plain values cannot fail
	return string(text)
}

func decode[T api.Table | api.Routine](o schema.Object) (resource T, err error) {
	if err := json.Unmarshal([]byte(o.Definition), &resource); err != nil {
		return resource, fmt.Errorf("the definition of %s cannot be read: %w", o.Ref.Name, err)
	}
	return resource, nil
}

func timeOf(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}

func keyColumns(constraints *api.TableConstraints) []string {
	if constraints == nil {
		return nil
	}
	var columns []string
	if constraints.PrimaryKey != nil {
		columns = constraints.PrimaryKey.Columns
	}
	for _, key := range constraints.ForeignKeys {
		for _, reference := range key.ColumnReferences {
			columns = append(columns, reference.ReferencingColumn)
		}
	}
	return columns
}

// sqlTypes holds the types that the API still calls by their legacy names.
var sqlTypes = map[string]schema.Type{
	"INTEGER": schema.Int64, "FLOAT": schema.Float64, "BOOLEAN": schema.Bool, "RECORD": schema.Struct,
}

func fieldsOfColumns(columns []*api.TableFieldSchema) schema.Fields {
	var fields schema.Fields
	for _, c := range columns {
		field := schema.Field{
			Name:        c.Name,
			Type:        cmp.Or(sqlTypes[c.Type], schema.Type(c.Type)),
			Repeated:    strings.EqualFold(c.Mode, "REPEATED"),
			Required:    strings.EqualFold(c.Mode, "REQUIRED"),
			Description: c.Description,
			Fields:      fieldsOfColumns(c.Fields),
		}
		if c.PolicyTags != nil && len(c.PolicyTags.Names) > 0 {
			field.PolicyTag = c.PolicyTags.Names[0] // a column has at most one
		}
		if c.Precision > 0 {
			field.Parameters = fmt.Sprintf("(%d, %d)", c.Precision, c.Scale)
		}
		if c.MaxLength > 0 {
			field.Parameters = fmt.Sprintf("(%d)", c.MaxLength)
		}
		if c.RangeElementType != nil {
			field.Type = schema.Type("RANGE<" + c.RangeElementType.Type + ">")
		}
		fields = append(fields, field)
	}
	return fields
}

// fieldsOf converts the client library's form of columns, in which results and inferred schemas come.
func fieldsOf(s bigquery.Schema) schema.Fields {
	var columns []*api.TableFieldSchema
	text, _ := s.ToJSONFields() // the library writes the API's form, so neither step can fail
	_ = json.Unmarshal(text, &columns)
	return fieldsOfColumns(columns)
}

func typeOf(t *api.StandardSqlDataType) schema.Type {
	switch {
	case t == nil:
		return ""
	case t.ArrayElementType != nil:
		return "ARRAY<" + typeOf(t.ArrayElementType) + ">"
	case t.RangeElementType != nil:
		return "RANGE<" + typeOf(t.RangeElementType) + ">"
	case t.StructType != nil:
		var members []string
		for _, f := range t.StructType.Fields {
			member := string(typeOf(f.Type))
			if f.Name != "" {
				member = bqsql.Name(f.Name) + " " + member
			}
			members = append(members, member)
		}
		return schema.Type("STRUCT<" + strings.Join(members, ", ") + ">")
	}
	return schema.Type(t.TypeKind)
}
