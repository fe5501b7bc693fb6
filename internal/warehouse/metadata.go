package warehouse

import (
	"context"
	"strings"

	"cloud.google.com/go/bigquery"
	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func (c *Client) dataset(ref schema.Ref) *bigquery.Dataset {
	return c.bq.DatasetInProject(ref.Project, ref.Dataset)
}

func (c *Client) table(ref schema.Ref) *bigquery.Table { return c.dataset(ref).Table(ref.Name) }

// Location returns the location of the dataset that ref is in. It keeps trying for as long as ctx allows,
// up to 90 seconds, and so also tells whether BigQuery can be reached.
func (c *Client) Location(ctx context.Context, ref schema.Ref) (string, error) {
	md, err := call(ctx, c.dataset(ref).Metadata)
	if err != nil {
		return "", err
	}
	return md.Location, nil
}

// Table describes a table or a view.
func (c *Client) Table(ctx context.Context, ref schema.Ref) (schema.Object, error) {
	t, err := send(ctx, c, c.api.Tables.Get(ref.Project, ref.Dataset, ref.Name))
	if err != nil {
		return schema.Object{}, err
	}
	return tableObject(ref, t), nil
}

// Tables lists the tables and views of the dataset that ref is in.
func (c *Client) Tables(ctx context.Context, ref schema.Ref) ([]string, error) {
	return c.listTables(ctx, ref, "")
}

// listTables lists those whose type, as the API spells it, has a suffix.
func (c *Client) listTables(ctx context.Context, ref schema.Ref, typeSuffix string) ([]string, error) {
	const pageSize = 1000
	return rest(ctx, c, func(ctx context.Context) (names []string, err error) {
		err = c.api.Tables.List(ref.Project, ref.Dataset).MaxResults(pageSize).Pages(ctx, func(page *api.TableList) error {
			for _, t := range page.Tables {
				if strings.HasSuffix(t.Type, typeSuffix) {
					names = append(names, t.TableReference.TableId)
				}
			}
			return nil
		})
		return names, err
	})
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

// Procedure describes a routine of any kind.
func (c *Client) Procedure(ctx context.Context, ref schema.Ref) (schema.Object, error) {
	r, err := send(ctx, c, c.api.Routines.Get(ref.Project, ref.Dataset, ref.Name))
	if err != nil {
		return schema.Object{}, err
	}
	return routineObject(ref, r), nil
}

// Object describes what a name in SQL stands for: a table or a view, or else a routine.
func (c *Client) Object(ctx context.Context, ref schema.Ref) (schema.Object, error) {
	object, err := c.Table(ctx, ref)
	if IsNotFound(err) {
		return c.Procedure(ctx, ref)
	}
	return object, err
}

// CopyProcedure saves a routine under another name, unless that name exists.
func (c *Client) CopyProcedure(ctx context.Context, from schema.Ref, to string) error {
	o, err := c.Procedure(ctx, from)
	if err != nil {
		return err
	}
	o.Ref.Name = to
	o.Description = "A copy of " + from.Name + ", saved by bqflat before it replaced that."
	err = c.saveRoutine(ctx, o, false)
	if IsDuplicate(err) {
		return nil
	}
	return err
}

// Estimate is what a dry run tells.
type Estimate struct {
	Bytes  int64
	Fields schema.Fields
	// StatementType is BigQuery's word, such as SELECT. Tables are those that are read, also through views.
	StatementType string
	Tables        []schema.Ref
}

// DryRun compiles one SELECT without running it. It is free.
func (c *Client) DryRun(ctx context.Context, sql string) (Estimate, error) {
	q := c.query(sql)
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
		estimate.Fields, estimate.StatementType = fieldsOf(query.Schema), query.StatementType
		for _, t := range query.ReferencedTables {
			estimate.Tables = append(estimate.Tables, schema.Ref{Project: t.ProjectID, Dataset: t.DatasetID, Name: t.TableID})
		}
	}
	return estimate, nil
}
