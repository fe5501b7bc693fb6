package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
	"github.com/bqflat/bqflat/internal/sandbox/script"
)

// stopped is the reason of a job that was cancelled or ran out of time.
const stopped = "stopped"

var (
	jobID      = regexp.MustCompile(`^[\w-]+$`)
	labelKey   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$`)
	labelValue = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$`)
)

type jobKey struct{ project, id string }

// job is a load job, a query job, or a child of one.
type job struct {
	jobKey
	config   *api.JobConfiguration
	upload   []byte // the data of a load job
	location string // as requested; empty leaves it to the datasets that the job touches
	created  time.Time
	parent   *job
	child    *script.Child
	cancel   context.CancelCauseFunc
	done     chan struct{}

	children int64 // guarded by Sandbox.mu

	// Set before done is closed.
	ended  time.Time
	result script.Result
	err    error
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// submit starts a job. A dry run has finished when it returns, and leaves no record.
func (s *Sandbox) submit(project string, ref api.JobReference, config *api.JobConfiguration, upload []byte) (*job, error) {
	j := &job{
		jobKey: jobKey{project, cmp.Or(ref.JobId, "job_"+rand.Text())},
		config: config, upload: upload, location: ref.Location, created: s.engine.Now(), done: make(chan struct{}),
	}
	if err := j.validate(); err != nil {
		return nil, err
	}
	if config.DryRun {
		s.run(s.open, j)
		return j, j.err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.jobs[j.jobKey]; earlier != nil {
		return earlier, bq.Errorf(bq.Duplicate, "Already Exists: Job %s:%s.%s", project, cmp.Or(j.location, "US"), j.id)
	}
	ctx, cancel := context.WithCancelCause(s.open)
	j.cancel = cancel
	s.jobs[j.jobKey], s.order = j, append(s.order, j)
	s.workers.Go(func() {
		defer cancel(nil)
		s.run(ctx, j)
	})
	return j, nil
}

func (j *job) validate() error {
	if j.config == nil || (j.config.Query == nil) == (j.config.Load == nil) {
		return bq.Unsupported("jobs other than queries and loads")
	}
	switch q := j.config.Query; {
	case !jobID.MatchString(j.id) || len(j.id) > 1024:
		return bq.Errorf(bq.Invalid, "Invalid job ID %q. Job IDs must be alphanumeric (plus underscores and dashes) and must be at most 1024 characters long.", j.id)
	case q == nil:
		return cmp.Or(j.validateLoad(), checkLabels(j.config.Labels))
	case j.upload != nil:
		return bq.Unsupported("an upload with a query")
	case q.UseLegacySql != nil && *q.UseLegacySql:
		return bq.Unsupported("legacy SQL")
	case slices.ContainsFunc(q.QueryParameters, func(p *api.QueryParameter) bool { return !isNamedText(p) }):
		return bq.Unsupported("query parameters other than named STRINGs that are not empty")
	case q.DestinationTable != nil:
		return bq.Unsupported("destination tables")
	case q.CreateSession || len(q.ConnectionProperties) > 0:
		return bq.Unsupported("sessions and connection properties")
	case q.ScriptOptions != nil:
		return bq.Unsupported("scriptOptions")
	case len(q.TableDefinitions) > 0:
		return bq.Unsupported("external tables")
	}
	return checkLabels(j.config.Labels)
}

func isNamedText(p *api.QueryParameter) bool {
	return p != nil && p.Name != "" && p.ParameterType != nil && p.ParameterType.Type == "STRING" &&
		p.ParameterValue != nil && p.ParameterValue.Value != ""
}

func checkLabels(labels map[string]string) error {
	if len(labels) > 64 {
		return bq.Errorf(bq.Invalid, "Too many labels: %d. The limit is 64.", len(labels))
	}
	for key, value := range labels {
		if !labelKey.MatchString(key) || !labelValue.MatchString(value) {
			return bq.Errorf(bq.Invalid, "Invalid label %q: %q. Keys and values hold up to 63 lowercase letters, digits, underscores and dashes, and a key starts with a letter.", key, value)
		}
	}
	return nil
}

func (s *Sandbox) run(ctx context.Context, j *job) {
	defer func() {
		if r := recover(); r != nil { // the analyzer traps on some input; that must cost one job, not all the data
			j.err = fmt.Errorf("%v", r)
		}
		j.ended = s.engine.Now()
		close(j.done)
	}()
	if limit := time.Duration(j.config.JobTimeoutMs) * time.Millisecond; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit,
			bq.Errorf(stopped, "Job execution was cancelled: Job timed out after %s", limit))
		defer cancel()
	}
	query := j.config.Query
	if query == nil {
		j.err = explain(ctx, s.load(ctx, j))
		return
	}
	parameters := map[string]bq.Value{}
	for _, p := range query.QueryParameters {
		parameters[strings.ToLower(p.Name)] = bq.NewString(p.ParameterValue.Value)
	}
	session := engine.SessionConfig{Project: j.project, Location: j.location, Jobs: s.jobRecords}
	if d := query.DefaultDataset; d != nil {
		session.DefaultDataset = engine.DatasetID{Project: cmp.Or(d.ProjectId, j.project), Dataset: d.DatasetId}
	}
	j.result, j.err = s.runner.Run(ctx, script.Job{
		ID: j.id, SQL: query.Query, Session: session, DryRun: j.config.DryRun, MaxBytesBilled: query.MaximumBytesBilled,
		Parameters: parameters,
		Before: func(ctx context.Context, sql string) error {
			return s.callHook(ctx, Statement{JobID: j.id, Labels: j.config.Labels, SQL: sql})
		},
		Child: func(child script.Child) {
			child.Err = explain(ctx, child.Err)
			s.addChild(j, child)
		},
	})
	j.err = explain(ctx, j.err)
}

// explain replaces the context's error with the reason for which the job was stopped.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return context.Cause(ctx)
	}
	return err
}

func (s *Sandbox) callHook(ctx context.Context, statement Statement) error {
	s.mu.Lock()
	hook := s.hook
	s.mu.Unlock()
	if hook == nil {
		return nil
	}
	err := hook(ctx, statement)
	if _, ok := errors.AsType[*Error](err); ok || err == nil {
		return err
	}
	return bq.Errorf(bq.InvalidQuery, "%v", err)
}

func (s *Sandbox) addChild(parent *job, child script.Child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := &job{
		jobKey: jobKey{parent.project, fmt.Sprintf("script_job_%s_%d", parent.id, parent.children)},
		config: &api.JobConfiguration{Labels: parent.config.Labels, Query: &api.JobConfigurationQuery{Query: child.SQL}},
		parent: parent, child: &child, location: parent.location,
		created: child.Start, ended: child.End, result: script.Result{Result: child.Result}, err: child.Err,
		cancel: func(error) {}, done: make(chan struct{}),
	}
	close(j.done)
	parent.children++
	s.jobs[j.jobKey], s.order = j, append(s.order, j)
}

// findJob needs the location unless the job runs in a multi-region, as BigQuery does.
func (s *Sandbox) findJob(key jobKey, location string) (*job, error) {
	s.mu.Lock()
	j := s.jobs[key]
	s.mu.Unlock()
	if j != nil && (strings.EqualFold(location, j.location) || j.location == "" ||
		location == "" && slices.Contains([]string{"US", "EU"}, strings.ToUpper(j.location))) {
		return j, nil
	}
	return nil, bq.Errorf(bq.NotFound, "Not found: Job %s:%s.%s", key.project, cmp.Or(location, "US"), key.id)
}
