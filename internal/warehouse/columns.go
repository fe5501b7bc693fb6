package warehouse

import (
	"slices"
	"strings"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// WithFields returns a table's description with other columns. One that keeps its type keeps its other options too.
// The layout is written again, since its columns may have new names.
func WithFields(o schema.Object, fields schema.Fields) (schema.Object, error) {
	table, err := decode[api.Table](o)
	if err != nil {
		return o, err
	}
	table.Schema = &api.TableSchema{Fields: apiColumns(fields, o.Fields, table.Schema.Fields)}
	if table.Clustering != nil {
		table.Clustering.Fields = o.Cluster
	}
	if p := table.TimePartitioning; p != nil && p.Field != "" {
		p.Field = o.Partitioning.Column
	}
	if p := table.RangePartitioning; p != nil {
		p.Field = o.Partitioning.Column
	}
	o.Fields, o.Definition = fields, encode(&table)
	return o, nil
}

// apiColumns converts fields. had and described are the same earlier columns, in both forms.
func apiColumns(fields, had schema.Fields, described []*api.TableFieldSchema) []*api.TableFieldSchema {
	var columns []*api.TableFieldSchema
	for _, f := range fields {
		column := &api.TableFieldSchema{Type: string(f.Type)}
		var earlier schema.Field
		if at := slices.IndexFunc(had, func(h schema.Field) bool {
			return strings.EqualFold(h.Name, f.Name) && h.Type == f.Type && h.Parameters == f.Parameters
		}); at >= 0 {
			column, earlier = described[at], had[at]
		}
		column.Name, column.Description, column.Mode = f.Name, f.Description, "NULLABLE"
		column.Fields = apiColumns(f.Fields, earlier.Fields, column.Fields)
		if f.Repeated {
			column.Mode = "REPEATED"
		} else if f.Required {
			column.Mode = "REQUIRED"
		}
		if f.PolicyTag != "" {
			column.PolicyTags = &api.TableFieldSchemaPolicyTags{Names: []string{f.PolicyTag}}
		}
		columns = append(columns, column)
	}
	return columns
}
