package execute

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Caller is the run that jobs are started for.
type Caller struct {
	RunID   string
	Started time.Time
	// Schedule and Slot are Cloud Scheduler's job and the time that it meant, if it is the caller.
	Schedule string
	Slot     time.Time
}

// jobID is the same for two deliveries of one Scheduler slot, so that BigQuery
// runs one job for both. A forced run can carry the next slot's time; it gets
// an id of its own, or it would swallow that slot's real run.
func (e Executor) jobID(first outcome.Table, sql string) string {
	c := e.Caller
	if c.RunID == "" {
		return ""
	}
	run := c.RunID
	if !c.Slot.IsZero() && !c.Slot.After(c.Started) {
		run = c.Slot.UTC().Format("20060102_150405")
	}
	work := config.Hash(c.Schedule, c.Slot.UTC().Format(time.RFC3339Nano), string(e.Options.Mode), first.Name(), sql)
	return warehouse.JobPrefix + run + "_" + work
}

// retry says whether a job that failed for a transient reason may be run again.
type retry bool

const (
	mayRetry retry = true
	onlyOnce retry = false
)

// call runs a procedure for some tables, by CALL or inline as the options ask.
func (e Executor) call(
	ctx context.Context, tables []outcome.Table, call sqlgen.Call, r retry,
) (warehouse.Result, error) {
	if !e.Options.Inline {
		return e.job(ctx, tables, call.SQL(), r)
	}
	p, err := e.BQ.Procedure(ctx, call.Ref)
	if err != nil {
		return warehouse.Result{}, err
	}
	sql, err := call.Inline(p)
	if err != nil {
		problem := &outcome.Problem{Kind: outcome.NotApplied, Message: err.Error(), Fix: diagnose.ApplyFix}
		return warehouse.Result{}, problem
	}
	return e.job(ctx, tables, sql, r)
}

// job runs SQL, and books the job and its cost to the tables that it serves.
func (e Executor) job(ctx context.Context, tables []outcome.Table, sql string, r retry) (warehouse.Result, error) {
	return e.runJob(ctx, tables, warehouse.Job{SQL: sql, Once: r == onlyOnce})
}

// jobWithState runs listed, which holds the state as it was listed for free. If that has changed
// since, or is too long for a query, it runs sql, which does the same and reads the state itself.
func (e Executor) jobWithState(
	ctx context.Context, tables []outcome.Table, listed, sql string,
) (warehouse.Result, error) {
	if len(listed) > sqlgen.MaxSQLBytes {
		listed = ""
	}
	return e.runJob(ctx, tables, warehouse.Job{First: listed, SQL: sql})
}

func (e Executor) runJob(ctx context.Context, tables []outcome.Table, job warehouse.Job) (warehouse.Result, error) {
	job.ID = e.jobID(tables[0], job.SQL)
	job.Table = strings.Join(namesOf(tables), "-")
	job.Mode = string(e.Options.Mode)
	job.Asked = e.Caller.Started
	result, err := e.BQ.Run(ctx, job)
	count := int64(len(tables))
	for i := range tables {
		tables[i].JobID = result.JobID
		tables[i].BytesBilled += result.BytesBilled / count
	}
	tables[0].BytesBilled += result.BytesBilled % count
	return result, err
}

// summary reads the SELECT that ends a generated procedure, unless its job failed with err.
func summary[T any](ctx context.Context, result warehouse.Result, err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	rows, err := warehouse.Rows[T](ctx, result)
	if err != nil {
		return nil, fmt.Errorf(
			"the job succeeded and any changes are committed, but its summary could not be read: %w", err)
	}
	return rows, nil
}
