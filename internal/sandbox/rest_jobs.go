package sandbox

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// UserEmail is the account that every job reports as its creator.
const UserEmail = "sandbox@example.com"

func (s *Sandbox) insertJob(r *http.Request, in *api.Job) (*api.Job, error) {
	j, err := s.submit(r.PathValue("project"), *cmp.Or(in.JobReference, &api.JobReference{}), in.Configuration, nil)
	if err != nil {
		return nil, err
	}
	return s.describe(j)
}

func (s *Sandbox) requestedJob(r *http.Request) (*job, error) {
	return s.findJob(jobKey{r.PathValue("project"), r.PathValue("job")}, r.URL.Query().Get("location"))
}

func (s *Sandbox) getJob(r *http.Request) (*api.Job, error) {
	j, err := s.requestedJob(r)
	if err != nil {
		return nil, err
	}
	return s.describe(j)
}

// cancelJob returns at once, like BigQuery's: the job may still be running, and may yet succeed.
func (s *Sandbox) cancelJob(r *http.Request) (*api.JobCancelResponse, error) {
	j, err := s.requestedJob(r)
	if err != nil {
		return nil, err
	}
	j.cancel(bq.Errorf(stopped, "Job execution was cancelled: User requested cancellation"))
	described, err := s.describe(j)
	return &api.JobCancelResponse{Job: described}, err
}

func (s *Sandbox) listJobs(r *http.Request) (*api.JobList, error) {
	p, pageErr := pageOf(r)
	earliest, earliestErr := number(r, "minCreationTime", 0)
	latest, latestErr := number(r, "maxCreationTime", math.MaxInt64)
	if err := cmp.Or(pageErr, earliestErr, latestErr); err != nil {
		return nil, err
	}
	parent, states := r.URL.Query().Get("parentJobId"), r.URL.Query()["stateFilter"]
	s.mu.Lock()
	jobs := slices.Clone(s.order)
	s.mu.Unlock()
	jobs = slices.DeleteFunc(jobs, func(j *job) bool {
		created := j.created.UnixMilli()
		return j.project != r.PathValue("project") || j.parentID() != parent || created < earliest || created > latest ||
			len(states) > 0 && !slices.Contains(states, strings.ToLower(state(j.finished())))
	})
	slices.Reverse(jobs)
	list := &api.JobList{}
	jobs, list.NextPageToken = cut(p, jobs)
	for _, j := range jobs {
		d, err := s.describe(j)
		if err != nil {
			return nil, err
		}
		list.Jobs = append(list.Jobs, &api.JobListJobs{
			Id: d.Id, JobReference: d.JobReference, Configuration: d.Configuration, UserEmail: d.UserEmail,
			State: d.Status.State, Status: d.Status, ErrorResult: d.Status.ErrorResult, Statistics: d.Statistics,
		})
	}
	return list, nil
}

func (j *job) parentID() string {
	if j.parent == nil {
		return ""
	}
	return j.parent.id
}

func (j *job) kind() string {
	if j.config.Load != nil {
		return "LOAD"
	}
	return "QUERY"
}

func state(finished bool) string {
	if finished {
		return "DONE"
	}
	return "RUNNING"
}

func (j *job) reference() *api.JobReference {
	ref := &api.JobReference{ProjectId: j.project, JobId: j.id, Location: j.location}
	if j.location == "" && j.finished() {
		ref.Location = cmp.Or(j.result.Location, "US")
	}
	return ref
}

func (s *Sandbox) describe(j *job) (*api.Job, error) {
	finished, config := j.finished(), *j.config
	config.JobType = j.kind()
	s.mu.Lock()
	stats := &api.JobStatistics{
		CreationTime: j.created.UnixMilli(), StartTime: j.created.UnixMilli(), NumChildJobs: j.children, ParentJobId: j.parentID(),
	}
	s.mu.Unlock()
	described := &api.Job{
		Kind: "bigquery#job", Id: j.project + ":" + j.id, JobReference: j.reference(), Configuration: &config,
		UserEmail: UserEmail, Status: &api.JobStatus{State: state(finished)}, Statistics: stats,
	}
	if !finished {
		return described, nil
	}
	if j.err != nil {
		described.Status.ErrorResult = errorProto(j.err)
		described.Status.Errors = []*api.ErrorProto{described.Status.ErrorResult}
	}
	if c := j.child; c != nil {
		stats.ScriptStatistics = &api.ScriptStatistics{EvaluationKind: "STATEMENT", StackFrames: []*api.ScriptStackFrame{
			{ProcedureId: c.Procedure, StartLine: int64(c.Line), StartColumn: int64(c.Column), Text: c.SQL},
		}}
		if c.Expression {
			stats.ScriptStatistics.EvaluationKind = "EXPRESSION"
		}
	}
	stats.EndTime, stats.TotalBytesProcessed = j.ended.UnixMilli(), j.result.BytesProcessed
	var err error
	if config.Query != nil {
		stats.Query, err = queryStatistics(j.result.Result, config.DryRun)
	}
	return described, err
}

func queryStatistics(result engine.Result, dryRun bool) (*api.JobStatistics2, error) {
	stats := &api.JobStatistics2{
		StatementType: result.StatementType, TotalBytesProcessed: result.BytesProcessed,
		ForceSendFields: []string{"TotalBytesProcessed", "TotalBytesBilled"},
	}
	for _, id := range result.Tables {
		stats.ReferencedTables = append(stats.ReferencedTables, tableReference(id))
	}
	if dryRun {
		var err error
		stats.Schema, err = restSchema(result.Schema)
		return stats, err
	}
	stats.TotalBytesBilled = result.BytesBilled
	if dml := result.DML; dml != nil {
		stats.NumDmlAffectedRows = dml.Affected()
		stats.DmlStats = &api.DmlStatistics{InsertedRowCount: dml.Inserted, UpdatedRowCount: dml.Updated, DeletedRowCount: dml.Deleted}
	}
	return stats, nil
}

// jobRecords lists a project's jobs for INFORMATION_SCHEMA.JOBS.
func (s *Sandbox) jobRecords(project string) (records []engine.JobRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.order {
		if j.project != project {
			continue
		}
		finished := j.finished()
		record := engine.JobRecord{
			ID: j.id, ParentID: j.parentID(), User: UserEmail, Type: j.kind(), State: state(finished),
			Location: cmp.Or(cmp.Or(j.parent, j).reference().Location, "US"), Created: j.created, Labels: j.config.Labels,
		}
		if j.config.Query != nil {
			record.SQL = j.config.Query.Query
		}
		if finished {
			record.Result = j.result.Result
			record.Err, _ = errors.AsType[*bq.Error](j.err)
		}
		records = append(records, record)
	}
	return records
}
