package sandbox_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

const (
	minimumBill = 10 << 20
	emptyTable  = "BEGIN TRANSACTION; DELETE d.t WHERE TRUE; COMMIT TRANSACTION"
)

func startWithTable(t *testing.T) fixture {
	t.Helper()
	f := start(t)
	f.expect("CREATE TABLE d.t AS SELECT n FROM UNNEST([1, 2, 3]) AS n", "")
	return f
}

func TestScriptHasChildJobs(t *testing.T) {
	f := startWithTable(t)
	job := f.submit(f.client.Query("DECLARE top DEFAULT (SELECT MAX(n) FROM d.t); SET top = top - 1; DELETE d.t WHERE n >= top; SELECT top"))
	stats := f.finish(job).Statistics
	if q := stats.Details.(*bigquery.QueryStatistics); q.StatementType != "SCRIPT" || q.TotalBytesBilled != 2*minimumBill || q.DMLStats != nil || stats.NumChildJobs != 3 {
		t.Errorf("the parent has %d children and %+v", stats.NumChildJobs, q)
	}
	var children []string
	for _, child := range collect(t, job.Children(t.Context()).Next) {
		s := child.LastStatus().Statistics
		q := s.Details.(*bigquery.QueryStatistics)
		children = append(children, fmt.Sprint(s.ScriptStatistics.EvaluationKind, " ", q.StatementType, " ", q.NumDMLAffectedRows))
	}
	if want := []string{"STATEMENT SELECT 0", "STATEMENT DELETE 2", "EXPRESSION SELECT 0"}; !slices.Equal(children, want) {
		t.Errorf("children %q, want %q", children, want)
	}
	if jobs := collect(t, f.client.Jobs(t.Context()).Next); len(jobs) != 2 || jobs[0].ID() != job.ID() || jobs[0].Email() != sandbox.UserEmail {
		t.Errorf("the project lists %v, want its two parent jobs, newest first", jobs)
	}
}

func TestResultsArePaged(t *testing.T) {
	f := start(t)
	rows, err := f.submit(f.client.Query("SELECT n, TIMESTAMP '2026-01-02 03:04:05.000006' FROM UNNEST([1, 2, 3]) AS n ORDER BY n")).Read(t.Context())
	check(t, err)
	rows.PageInfo().MaxSize = 2
	const at = " 2026-01-02 03:04:05.000006 +0000 UTC]"
	if got := text(t, rows); got != "[1"+at+"[2"+at+"[3"+at {
		t.Errorf("got %s", got)
	}
}

func TestJobIDIsUsedOnce(t *testing.T) {
	f := startWithTable(t)
	proxy := faults.Start(f.BigQueryAddr)
	defer proxy.Close()
	proxy.On(faults.Match{Method: http.MethodPost, Path: "/jobs", Nth: 1}, faults.LoseReply())
	proxy.On(faults.Match{Method: http.MethodPost, Path: "/queries", Nth: 1}, func(e *faults.Exchange) faults.Reply {
		e.Forward()
		return e.Forward()
	})
	client, err := sample.NewClient(t.Context(), proxy.Addr(), "my-shop")
	check(t, err)
	defer client.Close()

	q := client.Query("INSERT d.t VALUES (4)")
	_, err = q.Read(t.Context()) // jobs.query arrives twice, under one request id
	check(t, err)
	q.JobID = "once"
	if _, err := q.Run(t.Context()); err == nil {
		t.Error("a job whose reply was lost seemed to start")
	}
	_, err = q.Run(t.Context())
	wantStatus(t, err, http.StatusConflict)
	job, err := f.client.JobFromID(t.Context(), "once")
	check(t, err)
	check(t, f.finish(job).Err())
	f.expect("SELECT COUNTIF(n = 4) FROM d.t", "[2]")
}

func TestStoppedJobRollsBackWithoutItsHandler(t *testing.T) {
	f := startWithTable(t)
	arrived, _ := f.holdAt("COMMIT")
	q := f.client.Query("BEGIN " + emptyTable + "; EXCEPTION WHEN ERROR THEN ROLLBACK; INSERT d.t VALUES (4); END")
	q.Labels = map[string]string{"run": "7"}
	job := f.submit(q)
	if s := <-arrived; s.JobID != job.ID() || s.Labels["run"] != "7" {
		t.Errorf("the hook saw %+v", s)
	}
	if status, err := job.Status(t.Context()); err != nil || status.State != bigquery.Running {
		t.Errorf("a held job has status %v, %v", status, err)
	}
	check(t, job.Cancel(t.Context()))
	wantFailure(t, f.finish(job), "stopped", "User requested cancellation")

	q.JobTimeout = 100 * time.Millisecond
	wantFailure(t, f.finish(f.submit(q)), "stopped", "timed out")
	endless := f.client.Query("LOOP END LOOP")
	endless.JobTimeout = time.Millisecond
	wantFailure(t, f.finish(f.submit(endless)), "stopped", "timed out")
	f.expect("UPDATE d.t SET n = n WHERE TRUE; SELECT COUNT(*) FROM d.t", "[3]")
}

func TestRivalTransactionIsAborted(t *testing.T) {
	f := startWithTable(t)
	arrived, release := f.holdAt("COMMIT")
	first := f.submit(f.client.Query(emptyTable))
	<-arrived
	wantFailure(t, f.finish(f.submit(f.client.Query(emptyTable))), "invalidQuery",
		"Query error: Transaction is aborted due to concurrent update against table my-shop:d.t")
	f.expect("SELECT COUNT(*) FROM d.t", "[3]")
	release()
	check(t, f.finish(first).Err())
	f.expect("SELECT COUNT(*) FROM d.t", "[0]")
}

func TestCloseEndsAHeldJob(t *testing.T) {
	f := startWithTable(t)
	arrived, _ := f.holdAt("COMMIT")
	f.submit(f.client.Query(emptyTable))
	<-arrived // the fixture's clean-up fails, or never returns, unless Close stops the job
}

func TestHookFailsAStatementInAProcedure(t *testing.T) {
	f := startWithTable(t)
	f.expect("CREATE PROCEDURE d.p() BEGIN "+emptyTable+"; END", "")
	f.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if strings.HasPrefix(s.SQL, "COMMIT") {
			return &sandbox.Error{Reason: "accessDenied", Message: "Access Denied"}
		}
		return nil
	})
	status := f.finish(f.submit(f.client.Query("CALL d.p()")))
	wantFailure(t, status, "accessDenied", "Access Denied at [my-shop.d.p:1:49]")
	if billed := status.Statistics.Details.(*bigquery.QueryStatistics).TotalBytesBilled; billed != minimumBill {
		t.Errorf("billed %d, want the DELETE's %d", billed, minimumBill)
	}
	f.expect("SELECT COUNT(*) FROM d.t", "[3]")
}

func TestByteCapCoversTheWholeScript(t *testing.T) {
	f := startWithTable(t)
	q := f.client.Query("SELECT n FROM d.t; SELECT n FROM d.t")
	q.MaxBytesBilled = 2 * minimumBill
	check(t, f.finish(f.submit(q)).Err())
	q.MaxBytesBilled--
	wantFailure(t, f.finish(f.submit(q)), "bytesBilledLimitExceeded", "Query exceeded limit for bytes billed")
}

func TestJobStaysInItsLocation(t *testing.T) {
	f := startWithTable(t)
	f.expect("CREATE PROCEDURE d.p() BEGIN END", "")
	for _, sql := range []string{"SELECT n FROM d.t", "CALL d.p()"} {
		q := f.client.Query(sql)
		q.Location = "europe-west2"
		job := f.submit(q)
		wantFailure(t, f.finish(job), "notFound", "was not found in location europe-west2")
		_, err := f.client.JobFromID(t.Context(), job.ID())
		wantStatus(t, err, http.StatusNotFound)
	}
}

func TestBadJobsAreRefused(t *testing.T) {
	f := start(t)
	for name, spoil := range map[string]func(*bigquery.Query){
		"id":          func(q *bigquery.Query) { q.JobID = "a:b" },
		"label":       func(q *bigquery.Query) { q.Labels = map[string]string{"merchant": "DEMO"} },
		"legacy":      func(q *bigquery.Query) { q.UseLegacySQL = true },
		"destination": func(q *bigquery.Query) { q.Dst = f.client.Dataset("d").Table("out") },
		"parameters":  func(q *bigquery.Query) { q.Parameters = []bigquery.QueryParameter{{Name: "a", Value: 1}} },
	} {
		t.Run(name, func(t *testing.T) {
			q := f.client.Query("SELECT 1")
			spoil(q)
			_, err := q.Run(t.Context())
			wantStatus(t, err, http.StatusBadRequest)
		})
	}
}

func TestALoadJobAddsAllOfAnUploadOrNothing(t *testing.T) {
	f := startWithTable(t)
	load := func(lines string, change func(*bigquery.Loader, *bigquery.ReaderSource)) (*bigquery.Job, error) {
		source := bigquery.NewReaderSource(strings.NewReader(lines))
		source.SourceFormat = bigquery.JSON
		loader := f.client.Dataset("d").Table("t").LoaderFrom(source)
		loader.CreateDisposition = bigquery.CreateNever
		change(loader, source)
		return loader.Run(t.Context())
	}
	asItIs := func(*bigquery.Loader, *bigquery.ReaderSource) {}
	finish := func(lines string) *bigquery.JobStatus {
		job, err := load(lines, asItIs)
		check(t, err)
		status, err := job.Wait(t.Context())
		check(t, err)
		return status
	}
	wantFailure(t, finish(`{"n": "4"}`+"\n"+`{"n": "five"}`), "invalid", "field n")
	check(t, finish(`{"n": "4"}`+"\n{}\n").Err())
	f.expect("SELECT COUNT(*), SUM(n) FROM d.t", "[5 10]")
	f.expect("SELECT COUNT(*) FROM `region-us`.INFORMATION_SCHEMA.JOBS WHERE job_type = 'LOAD'", "[2]")

	for name, change := range map[string]func(*bigquery.Loader, *bigquery.ReaderSource){
		"CSV":              func(_ *bigquery.Loader, s *bigquery.ReaderSource) { s.SourceFormat = bigquery.CSV },
		"autodetect":       func(_ *bigquery.Loader, s *bigquery.ReaderSource) { s.AutoDetect = true },
		"WRITE_TRUNCATE":   func(l *bigquery.Loader, _ *bigquery.ReaderSource) { l.WriteDisposition = bigquery.WriteTruncate },
		"CREATE_IF_NEEDED": func(l *bigquery.Loader, _ *bigquery.ReaderSource) { l.CreateDisposition = "" },
	} {
		if _, err := load("{}", change); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAScriptSeesItsJobsParameters(t *testing.T) {
	f := start(t)
	q := f.client.Query("CREATE TEMP TABLE x AS SELECT @Word AS word; SELECT UPPER(word) FROM x")
	q.Parameters = []bigquery.QueryParameter{{Name: "word", Value: "it's"}}
	rows, err := f.submit(q).Read(t.Context())
	check(t, err)
	if got := text(t, rows); got != "[IT'S]" {
		t.Errorf("got %s", got)
	}
}
