package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

const defaultWaitMs = 10_000

// queryResults answers both jobs.query and jobs.getQueryResults. The API's own types would leave out NULL cells.
type queryResults struct {
	JobReference        *api.JobReference  `json:"jobReference"`
	JobComplete         bool               `json:"jobComplete"`
	Schema              *api.TableSchema   `json:"schema,omitempty"`
	Rows                []json.RawMessage  `json:"rows,omitempty"`
	PageToken           string             `json:"pageToken,omitempty"`
	TotalRows           int                `json:"totalRows,string"`
	TotalBytesProcessed int64              `json:"totalBytesProcessed,string"`
	TotalBytesBilled    int64              `json:"totalBytesBilled,string"`
	NumDMLAffectedRows  int64              `json:"numDmlAffectedRows,omitempty,string"`
	DMLStats            *api.DmlStatistics `json:"dmlStats,omitempty"`
}

func (s *Sandbox) query(r *http.Request, in *api.QueryRequest) (*queryResults, error) {
	ref := api.JobReference{Location: in.Location}
	if in.RequestId != "" {
		ref.JobId = "job_" + in.RequestId
	}
	j, err := s.submit(r.PathValue("project"), ref, &api.JobConfiguration{
		DryRun: in.DryRun, Labels: in.Labels, JobTimeoutMs: in.JobTimeoutMs,
		Query: &api.JobConfigurationQuery{
			Query: in.Query, DefaultDataset: in.DefaultDataset, MaximumBytesBilled: in.MaximumBytesBilled,
			UseLegacySql: in.UseLegacySql, QueryParameters: in.QueryParameters,
			CreateSession: in.CreateSession, ConnectionProperties: in.ConnectionProperties,
		},
	}, nil)
	// A request that is sent again follows the job that it started the first time.
	if e, ok := errors.AsType[*bq.Error](err); err != nil && (!ok || e.Reason != bq.Duplicate || in.DryRun) {
		return nil, err
	}
	first := page{limit: min(cmp.Or(max(in.MaxResults, 0), maxPage), maxPage)}
	return results(r.Context(), j, cmp.Or(in.TimeoutMs, defaultWaitMs), first, in.FormatOptions != nil && in.FormatOptions.UseInt64Timestamp)
}

func (s *Sandbox) getQueryResults(r *http.Request) (*queryResults, error) {
	j, jobErr := s.requestedJob(r)
	p, pageErr := pageOf(r)
	waitMs, waitErr := number(r, "timeoutMs", defaultWaitMs)
	if err := cmp.Or(jobErr, pageErr, waitErr); err != nil {
		return nil, err
	}
	if j.config.Query == nil {
		return nil, bq.Errorf(bq.Invalid, "Job %s is not a query job.", j.id)
	}
	return results(r.Context(), j, waitMs, p, wantsInt64Timestamps(r))
}

// results waits for a job, and gives its failure as the request's own.
func results(ctx context.Context, j *job, waitMs int64, p page, int64Timestamps bool) (*queryResults, error) {
	select {
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(time.Duration(waitMs) * time.Millisecond):
	}
	if !j.finished() {
		return &queryResults{JobReference: j.reference()}, nil
	}
	stats, statsErr := queryStatistics(j.result.Result, j.config.DryRun)
	schema, schemaErr := restSchema(j.result.Schema)
	if err := cmp.Or(j.err, statsErr, schemaErr); err != nil {
		return nil, err
	}
	rows, next := cut(p, j.result.Rows)
	return &queryResults{
		JobReference: j.reference(), JobComplete: true,
		Schema: schema, Rows: restRows(rows, int64Timestamps), PageToken: next, TotalRows: len(j.result.Rows),
		TotalBytesProcessed: stats.TotalBytesProcessed, TotalBytesBilled: stats.TotalBytesBilled,
		NumDMLAffectedRows: stats.NumDmlAffectedRows, DMLStats: stats.DmlStats,
	}, nil
}

func wantsInt64Timestamps(r *http.Request) bool {
	return r.URL.Query().Get("formatOptions.useInt64Timestamp") == "true"
}

func restRows(rows []bq.Row, int64Timestamps bool) []json.RawMessage {
	encoded := make([]json.RawMessage, len(rows))
	for i, row := range rows {
		encoded[i] = row.REST(int64Timestamps)
	}
	return encoded
}

func restSchema(schema bq.Schema) (*api.TableSchema, error) {
	if len(schema) == 0 {
		return nil, nil
	}
	fields, err := convert[[]*api.TableFieldSchema](schema)
	return &api.TableSchema{Fields: fields}, err
}
