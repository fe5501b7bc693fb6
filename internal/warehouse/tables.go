package warehouse

import (
	"context"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Nothing in this file runs a job, so nothing here bills query bytes.

// List reads a small table whole, into structs with bigquery tags.
func List[T any](ctx context.Context, c *Client, ref schema.Ref) ([]T, error) {
	return call(ctx, func(ctx context.Context) ([]T, error) { return collectRows[T](c.table(ref).Read(ctx)) })
}

// Create makes a table with the columns of T, unless it exists. If partitionBy
// names a column, the table is partitioned by its days.
func Create[T any](ctx context.Context, c *Client, ref schema.Ref, description, partitionBy string) error {
	var row T
	columns, err := bigquery.InferSchema(row)
	if err != nil {
		return err
	}
	md := &bigquery.TableMetadata{Schema: columns.Relax(), Description: description}
	if partitionBy != "" {
		md.TimePartitioning = &bigquery.TimePartitioning{Type: bigquery.DayPartitioningType, Field: partitionBy}
	}
	if err := do(ctx, func(ctx context.Context) error { return c.table(ref).Create(ctx, md) }); !IsDuplicate(err) {
		return err
	}
	return nil
}

// AddColumns gives a table the columns of T that it lacks, at any depth.
func AddColumns[T any](ctx context.Context, c *Client, ref schema.Ref) error {
	var row T
	wanted, err := bigquery.InferSchema(row)
	if err != nil {
		return err
	}
	md, err := c.metadata(ctx, ref)
	if err != nil {
		return err
	}
	columns, grew := withColumns(md.Schema, wanted.Relax())
	if !grew {
		return nil
	}
	return c.update(ctx, ref, bigquery.TableMetadataToUpdate{Schema: columns}, md.ETag)
}

func columnIndex(columns bigquery.Schema, name string) int {
	return slices.IndexFunc(columns, func(f *bigquery.FieldSchema) bool { return strings.EqualFold(f.Name, name) })
}

func withColumns(columns, wanted bigquery.Schema) (_ bigquery.Schema, grew bool) {
	for _, want := range wanted {
		i := columnIndex(columns, want.Name)
		if i < 0 {
			columns = append(columns, want)
			grew = true
		} else if fields, more := withColumns(columns[i].Schema, want.Schema); more {
			columns[i].Schema = fields
			grew = true
		}
	}
	return columns, grew
}

// Append streams one row into a table. BigQuery drops most repeats of an id. With
// lenient set, values for which the table has no column are dropped; without, see IsUnknownColumn.
func Append[T any](ctx context.Context, c *Client, ref schema.Ref, id string, row T, lenient bool) error {
	inserter := c.table(ref).Inserter()
	inserter.IgnoreUnknownValues = lenient
	return do(ctx, func(ctx context.Context) error {
		return inserter.Put(ctx, &bigquery.StructSaver{Struct: row, InsertID: id})
	})
}

// IsUnknownColumn reports that Append had a value for which the table has no column.
func IsUnknownColumn(err error) bool {
	return err != nil && strings.Contains(err.Error(), "no such field")
}

// SetDescriptions sets the description of a table and of some columns, if the table
// still has the ETag. It adds any of those columns that the table lacks.
func (c *Client) SetDescriptions(
	ctx context.Context, ref schema.Ref, description string, columns schema.Fields, etag string,
) error {
	update := bigquery.TableMetadataToUpdate{Description: description}
	if len(columns) > 0 {
		md, err := c.metadata(ctx, ref)
		if err != nil {
			return err
		}
		update.Schema = md.Schema
	}
	for _, column := range columns {
		wanted := bigquery.Schema{{Name: column.Name, Type: bigquery.FieldType(column.Type)}}
		update.Schema, _ = withColumns(update.Schema, wanted)
		update.Schema[columnIndex(update.Schema, column.Name)].Description = column.Description
	}
	return c.update(ctx, ref, update, etag)
}

func (c *Client) metadata(ctx context.Context, ref schema.Ref) (*bigquery.TableMetadata, error) {
	return call(ctx, func(ctx context.Context) (*bigquery.TableMetadata, error) { return c.table(ref).Metadata(ctx) })
}

func (c *Client) update(ctx context.Context, ref schema.Ref, update bigquery.TableMetadataToUpdate, etag string) error {
	return do(ctx, func(ctx context.Context) error {
		_, err := c.table(ref).Update(ctx, update, etag)
		return err
	})
}
