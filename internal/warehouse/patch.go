package warehouse

import (
	"context"
	"maps"
	"slices"

	"cloud.google.com/go/bigquery"
	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// SetMetadata sets descriptions and labels of a table or a view, in one change, and leaves the rest as they are.
func (c *Client) SetMetadata(ctx context.Context, ref schema.Ref, metadata schema.Metadata) error {
	return do(ctx, func(ctx context.Context) error {
		md, err := c.table(ref).Metadata(ctx)
		if err != nil {
			return err
		}
		var update bigquery.TableMetadataToUpdate
		if metadata.Description != "" {
			update.Description = metadata.Description
		}
		for _, label := range metadata.Labels {
			update.SetLabel(label.Key, label.Value)
		}
		for _, column := range md.Schema {
			if f, found := metadata.Columns.Find(column.Name); found {
				column.Description = f.Description
				update.Schema = md.Schema
			}
		}
		if metadata.Tagged != nil {
			setPolicyTags(md.Schema, metadata.Tagged)
			update.Schema = md.Schema
		}
		// No ETag: every refresh would change it, and only apply changes the columns.
		_, err = c.table(ref).Update(ctx, update, "")
		return err
	})
}

func setPolicyTags(columns bigquery.Schema, tagged schema.Fields) {
	for _, column := range columns {
		f, _ := tagged.Find(column.Name)
		if f.PolicyTag != "" {
			column.PolicyTags = &bigquery.PolicyTagList{Names: []string{f.PolicyTag}}
		}
		setPolicyTags(column.Schema, f.Fields)
	}
}

// Uncluster takes a table's clustering off, and leaves its rows.
func (c *Client) Uncluster(ctx context.Context, ref schema.Ref) error {
	patch := &api.Table{NullFields: []string{"Clustering"}}
	_, err := send(ctx, c, c.api.Tables.Patch(ref.Project, ref.Dataset, ref.Name, patch))
	return err
}

func labelsOf(labels map[string]string) schema.Labels {
	var sorted schema.Labels
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		sorted = append(sorted, schema.Label{Key: key, Value: labels[key]})
	}
	return sorted
}
