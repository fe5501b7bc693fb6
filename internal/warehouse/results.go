package warehouse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

// readGrace lets a job that committed at the last moment still be reported.
const readGrace = time.Second

// Rows reads the result of a job that succeeded, into structs with bigquery tags.
func Rows[T any](ctx context.Context, result Result) ([]T, error) {
	ctx, release := grace.After(ctx, readGrace)
	defer release()
	return call(ctx, func(ctx context.Context) ([]T, error) {
		rows, err := result.job.Read(ctx)
		if err != nil {
			return nil, err
		}
		return collectRows[T](rows)
	})
}

// Query runs a job and reads its result.
func Query[T any](ctx context.Context, c *Client, job Job) ([]T, Result, error) {
	result, err := c.Run(ctx, job)
	if err != nil {
		return nil, result, err
	}
	rows, err := Rows[T](ctx, result)
	return rows, result, err
}

// Now reads BigQuery's own clock, by which tables expire and jobs are dated. The mode labels the job, which is free.
func (c *Client) Now(ctx context.Context, mode string) (time.Time, error) {
	rows, _, err := Query[struct{ Now time.Time }](ctx, c, Job{SQL: "SELECT CURRENT_TIMESTAMP() AS now;", Mode: mode})
	if err != nil {
		return time.Time{}, err
	}
	return rows[0].Now.UTC(), nil
}

// JobEnd is when a job ended, or the zero time while it runs. Another account's job needs bigquery.jobs.get.
func (c *Client) JobEnd(ctx context.Context, id string) (time.Time, error) {
	job, err := c.job(ctx, id)
	if err != nil || job.LastStatus().Statistics == nil {
		return time.Time{}, err
	}
	return job.LastStatus().Statistics.EndTime, nil
}

// Statement is one statement that a script ran.
type Statement struct {
	SQL string
	// Type is BigQuery's name for it, such as MERGE.
	Type string
	// Counted is false when BigQuery gave no row counts.
	Counted                    bool
	Deleted, Inserted, Updated int64

	job *bigquery.Job
}

// Statements lists what a script ran, newest first. That needs bigquery.jobs.list, which the
// runtime account may lack, so callers must do without it when it fails. With an error, it may list some.
func (r Result) Statements(ctx context.Context) ([]Statement, error) {
	ctx, release := grace.Within(ctx, 10*time.Second, readGrace)
	defer release()
	children, err := call(ctx, func(ctx context.Context) ([]*bigquery.Job, error) {
		return collect(r.job.Children(ctx).Next)
	})
	ran := r.childJobs()
	if err == nil && int64(len(children)) < ran {
		err = fmt.Errorf("BigQuery lists only %d of the script's %d statements", len(children), ran)
	}
	var statements []Statement
	for _, child := range children {
		s := Statement{job: child}
		config, _ := child.Config()
		if query, ok := config.(*bigquery.QueryConfig); ok {
			s.SQL = query.Q
		}
		status := child.LastStatus()
		if status == nil || status.Statistics == nil || status.Err() != nil {
			continue
		}
		if query, ok := status.Statistics.Details.(*bigquery.QueryStatistics); ok {
			s.Type = query.StatementType
			if query.DMLStats != nil {
				s.Counted = true
				s.Deleted = query.DMLStats.DeletedRowCount
				s.Inserted = query.DMLStats.InsertedRowCount
				s.Updated = query.DMLStats.UpdatedRowCount
			}
		}
		statements = append(statements, s)
	}
	return statements, err
}

// Selects returns the result of each SELECT that a script ran, in order. It needs what Statements needs.
func (r Result) Selects(ctx context.Context) ([]Result, error) {
	statements, err := r.Statements(ctx)
	var results []Result
	for _, s := range slices.Backward(statements) {
		if s.Type == "SELECT" {
			results = append(results, Result{JobID: s.job.ID(), job: s.job})
		}
	}
	return results, err
}

func (r Result) childJobs() int64 {
	status := r.job.LastStatus()
	if status == nil || status.Statistics == nil {
		return 0
	}
	return status.Statistics.NumChildJobs
}
