package warehouse

import (
	"bytes"
	"context"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// This file keeps a user's rows out of the SQL of jobs, which is in the project's job history and audit log.

// slowestUpload is the bytes a second below which an upload counts as stalled.
const slowestUpload = 50_000

// Upload is rows that a load job adds to a table: all of them, or none.
type Upload struct {
	Table schema.Ref
	// Lines has a JSON object for each row.
	Lines []byte
}

// upload starts a load job. Each try reads the rows from their start.
func (c *Client) upload(ctx context.Context, u Upload, like *bigquery.Query) (*bigquery.Job, error) {
	limit := requestTimeout + time.Duration(len(u.Lines)/slowestUpload)*time.Second
	return callWithin(ctx, limit, func(ctx context.Context) (*bigquery.Job, error) {
		source := bigquery.NewReaderSource(bytes.NewReader(u.Lines))
		source.SourceFormat = bigquery.JSON
		loader := c.bq.DatasetInProject(u.Table.Project, u.Table.Dataset).Table(u.Table.Name).LoaderFrom(source)
		loader.JobIDConfig, loader.Labels = like.JobIDConfig, like.Labels
		// Appending keeps the table's schema, policy tags and row access policies.
		loader.CreateDisposition, loader.WriteDisposition = bigquery.CreateNever, bigquery.WriteAppend
		loader.MediaOptions = []googleapi.MediaOption{googleapi.ChunkSize(0)} // one request, which is safe to repeat
		return loader.Run(ctx)
	})
}

// WithParameters returns a client that sends each query those of the parameters that it names.
func (c *Client) WithParameters(parameters []schema.Parameter) *Client {
	with := *c
	with.parameters = parameters
	return &with
}

func (c *Client) query(sql string) *bigquery.Query {
	q := c.bq.Query(sql)
	for _, p := range c.parameters {
		if strings.Contains(sql, "@"+p.Name) {
			q.Parameters = append(q.Parameters, bigquery.QueryParameter{Name: p.Name, Value: p.Text})
		}
	}
	return q
}
