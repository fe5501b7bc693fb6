// Package script runs the text of a BigQuery query job: one statement, or a script with variables, control flow,
// transactions and stored procedures. Queries, DML, DDL and expressions go to the engine one at a time.
package script

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// BigQuery's limits.
const (
	maxQueryBytes        = 1 << 20
	maxVariableBytes     = 1 << 20
	maxAllVariablesBytes = 10 << 20
	maxCallDepth         = 50
)

// Runner runs jobs on one engine and stores their procedures. It is safe for concurrent use.
type Runner struct {
	engine *engine.Engine

	mu         sync.Mutex
	procedures map[ProcedureID]*Procedure
}

// NewRunner returns a Runner that has no procedures yet.
func NewRunner(e *engine.Engine) *Runner {
	return &Runner{engine: e, procedures: map[ProcedureID]*Procedure{}}
}

// Job is the work of one query job.
type Job struct {
	ID             string
	SQL            string
	Parameters     map[string]bq.Value // by name, in lower case
	Session        engine.SessionConfig
	DryRun         bool
	MaxBytesBilled int64 // for the whole job; 0 is no cap
	// Before, if set, is called with the text of each statement about to run, other than blocks, IF, loops and
	// jumps, and never in a dry run. An error from it becomes that statement's.
	Before func(ctx context.Context, statement string) error
	// Child, if set, is called as each child job of a script ends.
	Child func(Child)
}

// Child is a statement of a script, or an expression that read tables.
type Child struct {
	engine.Result
	SQL          string
	Expression   bool
	Procedure    string // project.dataset.procedure; empty in the job's own script
	Line, Column int
	Start, End   time.Time
	Err          error
}

// Result is the outcome of a job. A script's has the rows of its last child and the bytes of them all.
type Result struct {
	engine.Result
	Location string // empty if none was given and no dataset was touched
}

// Run runs a job to its end and rolls back any transaction that it leaves open. The error is a *bq.Error or the
// context's. Even then, the Result has the bytes billed so far.
func (r *Runner) Run(ctx context.Context, job Job) (result Result, err error) {
	if len(job.SQL) > maxQueryBytes {
		return Result{}, invalid("The query is too large. The maximum standard SQL query length is 1024.00K characters, including comments and white space characters.")
	}
	p, err := parse("", job.SQL, nil)
	if err != nil {
		return Result{}, report(err, false)
	}
	if len(p.statements) == 0 {
		return Result{}, invalid("Syntax error: Unexpected end of script")
	}
	x := r.start(job)
	defer func() { err = errors.Join(err, x.session.Close()) }()
	if !p.isScript() {
		x.job.Child = nil
	}
	top := x.newFrame(p)
	top.parameters = job.Parameters
	err = top.run(ctx)

	result = Result{Result: x.last, Location: x.session.Location()}
	if p.isScript() {
		result.Result = engine.Result{StatementType: "SCRIPT", Schema: x.last.Schema, Rows: x.last.Rows}
	}
	result.BytesProcessed, result.BytesBilled = x.processed, x.billed
	return result, report(err, p.isScript())
}

// execution is the state that a job keeps across procedure calls.
type execution struct {
	runner  *Runner
	job     Job
	session *engine.Session

	last              engine.Result
	processed, billed int64
	rowCount          bq.Value
	variableBytes     int64
	depth             int
}

func (r *Runner) start(job Job) *execution {
	job.Session.IsProcedure = r.isProcedure
	return &execution{runner: r, job: job, session: r.engine.NewSession(job.Session), rowCount: bq.Null(bq.Type{Kind: bq.Int64})}
}
