package warehouse

import (
	"cmp"
	"context"
	"fmt"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func (c *Client) dataset(ref schema.Ref) *bigquery.Dataset {
	return c.bq.DatasetInProject(ref.Project, ref.Dataset)
}

func (c *Client) table(ref schema.Ref) *bigquery.Table { return c.dataset(ref).Table(ref.Name) }

// Location returns the location of the dataset that ref is in.
func (c *Client) Location(ctx context.Context, ref schema.Ref) (string, error) {
	dataset, err := c.DatasetOptions(ctx, ref)
	return dataset.Location, err
}

// DatasetOptions returns the location and the defaults of the dataset that ref is in.
func (c *Client) DatasetOptions(ctx context.Context, ref schema.Ref) (schema.Dataset, error) {
	md, err := call(ctx, c.dataset(ref).Metadata)
	if err != nil {
		return schema.Dataset{}, err
	}
	return schema.Dataset{
		Location:            md.Location,
		TableExpiration:     md.DefaultTableExpiration,
		PartitionExpiration: md.DefaultPartitionExpiration,
	}, nil
}

// Table describes a table or a view.
func (c *Client) Table(ctx context.Context, ref schema.Ref) (schema.Table, error) {
	md, err := call(ctx, func(ctx context.Context) (*bigquery.TableMetadata, error) {
		return c.table(ref).Metadata(ctx)
	})
	if err != nil {
		return schema.Table{}, err
	}
	t := schema.Table{
		Fields: fieldsOf(md.Schema), IsView: md.Type != bigquery.RegularTable, Description: md.Description,
		Location: md.Location, Rows: int64(md.NumRows), Bytes: md.NumBytes, Created: md.CreationTime, ETag: md.ETag,
		Modified: md.LastModifiedTime, Expires: md.ExpirationTime, RequiresFilter: md.RequirePartitionFilter,
		KeyColumns: keyColumns(md.TableConstraints), Streaming: md.StreamingBuffer != nil,
		Labels: labelsOf(md.Labels), Query: md.ViewQuery,
	}
	if p := md.TimePartitioning; p != nil {
		t.PartitionExpiration = p.Expiration
		t.Partitioning = schema.Partitioning{
			Column: cmp.Or(p.Field, "_PARTITIONTIME"),
			Unit:   cmp.Or(string(p.Type), "DAY"),
		}
	}
	if p := md.RangePartitioning; p != nil {
		t.Partitioning = schema.Partitioning{Column: p.Field, Unit: "RANGE"}
	}
	if md.Clustering != nil {
		t.Cluster = md.Clustering.Fields
	}
	return t, nil
}

func keyColumns(constraints *bigquery.TableConstraints) []string {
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
var sqlTypes = map[bigquery.FieldType]schema.Type{
	bigquery.IntegerFieldType: schema.Int64, bigquery.FloatFieldType: schema.Float64,
	bigquery.BooleanFieldType: schema.Bool, bigquery.RecordFieldType: schema.Struct,
}

func fieldsOf(s bigquery.Schema) schema.Fields {
	var fields schema.Fields
	for _, f := range s {
		field := schema.Field{
			Name: f.Name, Type: cmp.Or(sqlTypes[f.Type], schema.Type(f.Type)),
			Repeated: f.Repeated, Required: f.Required, Description: f.Description, Fields: fieldsOf(f.Schema),
		}
		if f.Precision > 0 {
			field.Parameters = fmt.Sprintf("(%d, %d)", f.Precision, f.Scale)
		}
		if f.MaxLength > 0 {
			field.Parameters = fmt.Sprintf("(%d)", f.MaxLength)
		}
		if f.RangeElementType != nil {
			field.Type = schema.Type("RANGE<" + f.RangeElementType.Type + ">")
		}
		fields = append(fields, field)
	}
	return fields
}

// Tables lists the tables and views of the dataset that ref is in.
func (c *Client) Tables(ctx context.Context, ref schema.Ref) ([]string, error) {
	tables, err := call(ctx, func(ctx context.Context) ([]*bigquery.Table, error) {
		return collect(c.dataset(ref).Tables(ctx).Next)
	})
	var names []string
	for _, t := range tables {
		names = append(names, t.TableID)
	}
	return names, err
}

// Routines lists the procedures and functions of the dataset that ref is in.
func (c *Client) Routines(ctx context.Context, ref schema.Ref) ([]string, error) {
	routines, err := call(ctx, func(ctx context.Context) ([]*bigquery.Routine, error) {
		return collect(c.dataset(ref).Routines(ctx).Next)
	})
	var names []string
	for _, r := range routines {
		names = append(names, r.RoutineID)
	}
	return names, err
}

// Procedure describes a routine. An argument that is not a plain input has no
// Type, and a routine that is not a procedure has no Arguments.
func (c *Client) Procedure(ctx context.Context, ref schema.Ref) (schema.Procedure, error) {
	md, err := call(ctx, c.dataset(ref).Routine(ref.Name).Metadata)
	if err != nil {
		return schema.Procedure{}, err
	}
	p := schema.Procedure{Ref: ref, Description: md.Description, Body: md.Body}
	if md.Type != bigquery.ProcedureRoutine {
		return p, nil
	}
	for _, a := range md.Arguments {
		argument := schema.Argument{Name: a.Name}
		if a.Mode != "OUT" && a.Mode != "INOUT" {
			argument.Type = typeOf(a.DataType)
		}
		p.Arguments = append(p.Arguments, argument)
	}
	return p, nil
}

func typeOf(t *bigquery.StandardSQLDataType) schema.Type {
	switch {
	case t == nil:
		return ""
	case t.ArrayElementType != nil:
		return "ARRAY<" + typeOf(t.ArrayElementType) + ">"
	}
	return schema.Type(t.TypeKind)
}

// CopyProcedure saves a routine under another name, unless that name exists.
func (c *Client) CopyProcedure(ctx context.Context, from schema.Ref, to string) error {
	o, err := c.routineObject(ctx, from)
	if err != nil {
		return err
	}
	o.Ref.Name = to
	o.routine.Description = "A copy of " + from.Name + ", saved by bqflat before it replaced that."
	err = c.saveRoutine(ctx, o, false)
	if isDuplicate(err) {
		return nil
	}
	return err
}

// Estimate is what a dry run tells.
type Estimate struct {
	Bytes  int64
	Fields schema.Fields
}

// DryRun compiles one SELECT without running it. It is free.
func (c *Client) DryRun(ctx context.Context, sql string) (Estimate, error) {
	q := c.bq.Query(sql)
	q.DryRun = true
	job, err := call(ctx, q.Run)
	if err != nil {
		return Estimate{}, c.locate(ctx, err)
	}
	status := job.LastStatus()
	if err := status.Err(); err != nil {
		return Estimate{}, c.locate(ctx, convert(err))
	}
	estimate := Estimate{Bytes: status.Statistics.TotalBytesProcessed}
	if query, ok := status.Statistics.Details.(*bigquery.QueryStatistics); ok {
		estimate.Fields = fieldsOf(query.Schema)
	}
	return estimate, nil
}
