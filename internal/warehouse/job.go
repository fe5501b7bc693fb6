package warehouse

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"

	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

// JobPrefix starts the id of every job that bqflat runs.
const JobPrefix = "bqflat_"

// Job is SQL to run, or rows to load.
type Job struct {
	// ID begins the job's id, and a number for each try ends it. Callers that
	// choose the same ID share one job. If it is "", it is random.
	ID  string
	SQL string
	// Upload, if set, takes the place of SQL.
	Upload *Upload
	// First, if set, stands in for SQL in the first try: a cheaper form, which a rival's write would outdate.
	First string
	// Table and Mode become labels, which show in billing exports.
	Table, Mode string
	// Once forbids a second try, for SQL that may be half done when it fails.
	Once bool
	// Asked is when the caller was asked. A job of the same ID that had failed by
	// then is run again; one that fails later has failed for both callers.
	Asked time.Time
}

// Result is what is known of a job, also when it failed.
type Result struct {
	JobID string
	// BytesBilled covers every try, but no job that another caller started.
	BytesBilled int64
	job         *bigquery.Job
}

// Interrupted is the error of a job whose caller's time ran out, or who was told to stop.
type Interrupted struct {
	Cause error
	// State says what became of the job.
	State string
}

func (e *Interrupted) Error() string { return e.Cause.Error() + "; " + e.State }
func (e *Interrupted) Unwrap() error { return e.Cause }

const (
	maxTries     = 9
	maxRetryWait = 8 * time.Minute
	firstPoll    = 50 * time.Millisecond
	slowestPoll  = 750 * time.Millisecond
	ownerLabel   = "bqflat_caller"
	// A cancel usually takes under a minute. After SIGTERM there is only the grace.
	cancelLimit = time.Minute
	cancelGrace = 4 * time.Second
)

// Run runs a job to its end. It tries again, under a new id, after a conflict
// or a transient fault, and it cancels the job if ctx ends first. Without a
// deadline in ctx, the timeout setting is the job's own.
func (c *Client) Run(ctx context.Context, job Job) (Result, error) {
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(grace.AllowOvertime(ctx), c.settings.Timeout)
		defer cancel()
	}
	owner := strings.ToLower(rand.Text())
	if job.ID == "" {
		job.ID = JobPrefix + owner
	}
	var result Result
	backoff := c.backoff()
	for number, tries := 1, 0; ; number++ {
		if ctx.Err() != nil {
			return result, &Interrupted{context.Cause(ctx), "no job was started"}
		}
		try := attempt{client: c, spec: job, id: fmt.Sprintf("%s_%d", job.ID, number), owner: owner}
		err := try.run(ctx)
		if errors.Is(err, errJobIDUsed) {
			continue
		}
		result = Result{JobID: result.JobID, BytesBilled: result.BytesBilled + try.billed, job: try.job}
		if try.job != nil || try.unconfirmed {
			result.JobID = try.id
		}

		tries++
		job.First = ""
		failure, _ := errors.AsType[*Error](err)
		// Only a job that is known to have ended may be followed by another.
		retryable := failure != nil && (failure.IsConflict() || failure.IsTransient())
		if !retryable || !try.done() || job.Once || tries == maxTries {
			return result, c.locate(ctx, err)
		}
		pause := backoff.Pause()
		if deadline, _ := ctx.Deadline(); time.Until(deadline) < pause {
			return result, err
		}
		c.log.WarnContext(ctx, "job failed and will be tried again",
			"job_id", try.id, "error", failure.Message, "wait", pause.String())
		if gax.Sleep(ctx, pause) != nil {
			return result, &Interrupted{context.Cause(ctx), "the last job had failed: " + failure.Message}
		}
	}
}

// backoff gives random pauses, so that rival runs do not come back together. Each is up to twice the retry_wait
// setting at first, and that limit doubles.
func (c *Client) backoff() *gax.Backoff {
	return &gax.Backoff{Initial: 2 * c.settings.RetryWait, Max: maxRetryWait}
}

// errJobIDUsed means that another caller used the id for a job which had failed
// before this one came, or which that caller gave up. The work is still to do.
var errJobIDUsed = errors.New("job id is already used")

// attempt is one job id.
type attempt struct {
	client *Client
	spec   Job
	id     string
	owner  string

	job *bigquery.Job
	// foreign marks a job that another caller started, and unconfirmed one that
	// was sent without an answer.
	foreign, unconfirmed bool
	billed               int64
}

func (a *attempt) run(ctx context.Context) error {
	err := a.start(ctx)
	if err == nil {
		err = a.follow(ctx)
	}
	failure, _ := errors.AsType[*Error](err)
	failedForAnother := a.done() && a.foreign && failure != nil
	switch {
	case failedForAnother && !a.spec.Once && (a.endedBefore(a.spec.Asked) || failure.isStopped()):
		return errJobIDUsed
	case a.done():
		return err
	case a.job == nil && failure != nil && !failure.IsTransient():
		return err // refused outright
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return a.stop(ctx, err)
}

func (a *attempt) start(ctx context.Context) (err error) {
	q := a.client.query(cmp.Or(a.spec.First, a.spec.SQL))
	q.JobID = a.id
	q.Location = a.client.settings.Location
	q.MaxBytesBilled = a.client.settings.MaxBytes
	q.Labels = map[string]string{
		"app":      "bqflat",
		"table":    label(a.spec.Table),
		"mode":     label(a.spec.Mode),
		ownerLabel: a.owner,
	}
	deadline, _ := ctx.Deadline()
	q.JobTimeout = max(time.Until(deadline), 0) + time.Second // BigQuery stops the job even if this process is killed
	if a.spec.Upload != nil {
		a.job, err = a.client.upload(ctx, *a.spec.Upload, q)
	} else {
		a.job, err = call(ctx, q.Run)
	}
	if !IsDuplicate(err) {
		return err
	}
	// Either our own request was resent after its reply was lost, or another caller got here first.
	return a.fetch(ctx)
}

var notInLabel = regexp.MustCompile(`[^a-z0-9_-]`)

func label(text string) string {
	text = notInLabel.ReplaceAllString(strings.ToLower(text), "_")
	return text[:min(len(text), 63)]
}

func (c *Client) job(ctx context.Context, id string) (*bigquery.Job, error) {
	return call(ctx, func(ctx context.Context) (*bigquery.Job, error) { return c.bq.JobFromID(ctx, id) })
}

func (a *attempt) fetch(ctx context.Context) error {
	job, err := a.client.job(ctx, a.id)
	if err != nil {
		return err
	}
	a.job = job
	switch config, _ := job.Config(); config := config.(type) {
	case *bigquery.QueryConfig:
		a.foreign = config.Labels[ownerLabel] != a.owner
	case *bigquery.LoadConfig:
		a.foreign = config.Labels[ownerLabel] != a.owner
	}
	return nil
}

func (a *attempt) done() bool { return a.job != nil && a.job.LastStatus().Done() }

func (a *attempt) endedBefore(t time.Time) bool {
	statistics := a.job.LastStatus().Statistics
	return statistics == nil || statistics.EndTime.Before(t)
}

// follow polls until the job ends. The library's Wait would spin on a job that
// failed for a transient reason, and lose the status of any other failed job.
func (a *attempt) follow(ctx context.Context) error {
	for pause := firstPoll; !a.done(); pause = min(pause*5/4, slowestPoll) {
		if gax.Sleep(ctx, pause) != nil {
			return context.Cause(ctx)
		}
		err := a.fetch(ctx)
		if failure, _ := errors.AsType[*Error](err); err != nil && (failure == nil || !failure.IsTransient()) {
			return err
		}
	}
	status := a.job.LastStatus()
	if status.Statistics != nil && !a.foreign {
		if query, ok := status.Statistics.Details.(*bigquery.QueryStatistics); ok {
			a.billed = query.TotalBytesBilled
		}
	}
	if status.Err() == nil {
		return nil
	}
	failure := convert(status.Err())
	failure.Account = a.job.Email()
	return failure
}

// stop cancels a job that can no longer be followed, and finds out how it
// ended. A job that committed before the cancel reached it is a success.
func (a *attempt) stop(ctx context.Context, cause error) error {
	overtime, release := grace.Overtime(ctx, cancelLimit, cancelGrace)
	defer release()
	ctx, cancel := context.WithTimeout(overtime, cancelGrace)
	defer cancel()
	unknown := &Interrupted{cause, "the state of job " + a.id + " is unknown, and it may still commit"}
	if a.job == nil {
		if err := a.fetch(ctx); IsNotFound(err) {
			return &Interrupted{cause, "BigQuery has no record of the job"}
		} else if err != nil {
			a.unconfirmed = true
			return unknown
		}
	}
	if a.foreign && !a.done() {
		return unknown // the caller that started it will see to it
	}
	if !a.done() {
		if err := do(ctx, a.job.Cancel); err != nil {
			a.client.log.WarnContext(ctx, "could not cancel the job", "job_id", a.id, "error", err.Error())
		} else {
			ctx = overtime // it will end, so that is worth waiting for
		}
	}
	err := a.follow(ctx)
	failure, _ := errors.AsType[*Error](err)
	switch {
	case !a.done():
		return unknown
	case failure != nil && failure.isStopped():
		return &Interrupted{cause, "the job was cancelled, and any open transaction was rolled back"}
	}
	return err
}
