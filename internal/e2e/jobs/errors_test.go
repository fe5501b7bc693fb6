package jobs_test

import (
	"net/http"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

func TestEachFailureHasAKindAFixAndAStatus(t *testing.T) {
	t.Parallel()
	const lostRace = "Transaction is aborted due to concurrent update against table your-project:ultracart_flat.order_lines."
	denied := func(table string) func(world) {
		return func(w world) {
			w.failOn(insertLines, "accessDenied", "Access Denied: Table "+table+": User does not have permission to query table "+table+".")
		}
	}
	for _, c := range []struct {
		name, query string
		arrange     func(world)
		status      int
		kind        outcome.Kind
		jobs        int
		message     string
		fix         []string
	}{
		{"never loaded", "", func(world) {}, 409, outcome.NeverLoaded, 1, "never been loaded", []string{"table=order_lines", "mode=full"}},
		{"never loaded, inline", "inline=true", func(world) {}, 409, outcome.NeverLoaded, 1, "never been loaded", []string{"mode=full"}},
		{"locked through every retry", "mode=full", func(w world) { w.failOn(insertLines, "invalidQuery", lostRace) },
			409, outcome.Conflict, 9, lostRace, []string{"scheduled query"}},
		{"denied the warehouse", "mode=full", denied("ultracart-dw-demo:ultracart_dw.uc_orders"),
			500, outcome.AccessDenied, 1, "Access Denied", []string{sandbox.UserEmail, "ultracart-dw-demo.ultracart_dw", "UltraCart"}},
		{"denied the flat table", "mode=full", denied("your-project:ultracart_flat.order_lines"),
			500, outcome.AccessDenied, 1, "Access Denied", []string{sandbox.UserEmail, "roles/bigquery.dataEditor", "your-project.ultracart_flat"}},
		{"denied jobs", "mode=full", func(w world) {
			w.Proxy.On(jobInserts, faults.Fail(faults.AccessDenied("Project your-project", "bigquery.jobs.create")))
		}, 500, outcome.AccessDenied, 1, "bigquery.jobs.create", []string{"roles/bigquery.jobUser", "your-project"}},
		{"dataset outside US", "mode=full", func(w world) {
			w.SQL("CREATE SCHEMA abroad OPTIONS (location = 'EU')")
			w.SQL("CREATE PROCEDURE abroad.refresh_order_lines(full_reload BOOL) BEGIN SELECT 1; END")
			w.Setenv("BQFLAT_DATASET", "abroad")
		}, 500, outcome.NotFound, 1, "not found in location US", []string{"your-project.abroad", "--location"}},
		{"no dataset", "", func(w world) { w.Setenv("BQFLAT_DATASET", "nowhere") },
			500, outcome.NotFound, 2 /* notes of the alert state */, "nowhere", []string{"your-project.nowhere"}},
		{"over the byte cap", "mode=full", func(w world) { w.Setenv("BQFLAT_MAX_BYTES", "1000") },
			500, outcome.ByteCap, 1, "bytes billed", []string{"1000 bytes", "BQFLAT_MAX_BYTES"}},
		{"procedure dropped meanwhile", "mode=full", func(w world) {
			w.Proxy.On(jobInserts, faults.Before(func(faults.Request) {
				if _, err := w.TrySQL(w.T.Context(), "DROP PROCEDURE ultracart_flat.refresh_order_lines"); err != nil {
					w.T.Error(err)
				}
			}))
		}, 500, outcome.MissingProcedure, 1, "refresh_order_lines", []string{"your-project.ultracart_flat"}},
		{"BigQuery's own timeout", "mode=full", func(w world) { w.failOn(insertLines, "timeout", "Job timed out after 6h") },
			504, outcome.Timeout, 1, "timed out", []string{"BQFLAT_TIMEOUT"}},
		{"a fault that lasts", "mode=full", func(w world) { w.failOn(insertLines, "internalError", "An internal error occurred") },
			503, outcome.Unavailable, 9, "internal error", []string{"next run"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := handwritten(t)
			w.Setenv("BQFLAT_RETRY_WAIT", "1ms")
			c.arrange(w)
			o := w.post(w.Serve(), c.status, c.query, "")
			problem := w.problem(o, c.kind)
			w.WantText(problem.Message, c.message)
			w.WantText(problem.Fix, c.fix...)
			equal(w.T, "jobs", c.jobs, len(w.jobIDs()))
			equal(w.T, "published", []outcome.Outcome{o}, w.Published())
			equal(w.T, "alert", outcome.AlertFailure, o.Alert)
			for _, table := range o.Tables {
				equal(w.T, "failing since", o.StartedAt, table.FailingSince)
			}
			w.WantRows(linesSQL)
		})
	}
}

func TestAPanicIsPublishedAndTheNextTableRuns(t *testing.T) {
	w := empty(t)
	w.procedure("first", "SELECT 1")
	w.procedure("second", "SELECT 1")
	once := jobInserts
	once.Nth = 1
	// The client library panics on a job that has no reference.
	w.Proxy.On(once, func(*faults.Exchange) faults.Reply { return faults.Reply{Status: http.StatusOK, Body: []byte("{}")} })
	i := w.Serve()
	o := w.post(i, http.StatusInternalServerError, "", "")
	w.WantStatuses(o, "first failed:internal", "second unchanged")
	w.WantText(o.Tables[0].Error.Message, "panic")
	equal(t, "published", []outcome.Outcome{o}, w.Published())
	w.WantText(i.Log.String(), `"stack_trace":"goroutine`)
	w.post(i, http.StatusOK, "", "") // the dataset's turn was given back
}

func TestAFailedPublishSaysThatTheDataIsCommitted(t *testing.T) {
	w := handwritten(t)
	w.Setenv("BQFLAT_TOPIC", "gone")
	i := w.Serve()
	o := w.post(i, http.StatusInternalServerError, "mode=full", "")
	problem := w.problem(o, outcome.PublishFailed)
	w.WantText(problem.Message, "is committed")
	w.WantText(problem.Fix, "gone", "roles/pubsub.publisher")
	w.WantStatuses(o, "order_lines refreshed")
	w.WantRows(linesSQL, firstLines...)
	lines := w.logLines(i.Log.String())
	equal(t, "logged outcome", &o, lines[len(lines)-2].Outcome)
	equal(t, "severity", "ERROR", lines[len(lines)-1].Severity)
	w.WantRows("SELECT status, error_kind FROM ultracart_flat.refresh_runs", "failed|publish_failed")
}

func TestAConfigWithMistakesFailsEachScheduledRunAloud(t *testing.T) {
	w := empty(t)
	w.Config("merchant: DEMO\ntabels: {}\n")
	i := w.Serve()
	for range 2 {
		w.WantText(w.problem(w.post(i, http.StatusInternalServerError, "", "", scheduler("hourly", opening)...), outcome.BadConfig).Message, "bqflat.yaml:2", "tables")
	}
	w.wantAlerts(outcome.AlertFailure, outcome.AlertNone)
}

func TestOneMerchantsFailureIsNotAnothers(t *testing.T) {
	w := empty(t)
	w.Config("dataset: flat_{{merchant}}\nmerchants: [ACME, BOLT, CORE]\n")
	w.SQL("CREATE SCHEMA flat_bolt; CREATE PROCEDURE flat_bolt.refresh_sales(full_reload BOOL) BEGIN SELECT 1; END")
	o := w.Run()
	w.WantStatuses(o, "sales unchanged")
	w.WantText(w.problem(o, outcome.NotFound).Message, "flat_acme", "flat_core")
	w.WantRows("SELECT merchant, status, error_kind FROM flat_bolt.refresh_runs", "BOLT|ok|NULL")
}
