package jobs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/e2e/alerttest"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

var (
	stateReads = faults.Match{Method: http.MethodGet, Path: incident.Table}
	storedTime = regexp.MustCompile(`\b\d{10}\b`)
)

func (w world) editState(edit func(string) string) {
	w.T.Helper()
	table := w.BQ.Dataset(rig.Dataset).Table(incident.Table)
	md, err := table.Metadata(w.T.Context())
	w.Must(err)
	_, err = table.Update(w.T.Context(), bigquery.TableMetadataToUpdate{Description: edit(md.Description)}, "")
	w.Must(err)
}

// age moves everything that the alert state remembers into the past.
func (w world) age(by time.Duration) {
	w.T.Helper()
	w.editState(func(state string) string {
		return storedTime.ReplaceAllStringFunc(state, func(text string) string {
			seconds, _ := strconv.Atoi(text)
			return strconv.Itoa(seconds - int(by.Seconds()))
		})
	})
}

func TestADayOfFailuresIsOneAlertItsRemindersAndOneRecovery(t *testing.T) {
	t.Parallel()
	for name, define := range map[string]func(world, []string){
		"without a config": func(w world, tables []string) {
			w.Setenv("BQFLAT_REMIND", "10h")
			for _, table := range tables {
				w.procedure(table, "SELECT 1")
			}
		},
		"with a config": func(w world, tables []string) {
			w.Config("merchant: DEMO\nremind: 10h\ntables:\n  " + strings.Join(tables, ": {from: uc_orders, columns: [current_stage]}\n  ") + ": {from: uc_orders.coupons}\n")
			w.WantExit(0, "apply")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := stocked(t)
			var tables []string
			for n := range 10 {
				tables = append(tables, fmt.Sprint("table_", n))
			}
			define(w, tables)
			w.Run()

			mend := w.Proxy.On(jobInserts, faults.Fail(faults.AccessDenied("Project your-project", "bigquery.jobs.create")))
			want := []outcome.Alert{outcome.AlertNone}
			for hour := range 24 {
				w.age(time.Hour)
				o := w.Run()
				equal(t, "failed tables", 10, len(o.Problems()))
				if since, fresh := o.StartedAt.Sub(o.Tables[9].FailingSince), o.StartedAt.Sub(o.Tables[9].LastSuccess); int(since.Hours()) != hour || int(fresh.Hours()) != hour+1 {
					t.Errorf("in hour %d: failing for %s, and last refreshed %s ago", hour, since, fresh)
				}
				want = append(want, outcome.AlertNone)
			}
			want[1], want[11], want[21] = outcome.AlertFailure, outcome.AlertReminder, outcome.AlertReminder

			mend()
			for _, table := range w.Run().Tables {
				equal(t, table.Table+" recovered", true, table.Recovered)
			}
			w.Run()
			w.wantAlerts(append(want, outcome.AlertRecovery, outcome.AlertNone)...)
		})
	}
}

func TestANewKindOrANewTableAlertsAgain(t *testing.T) {
	w := empty(t)
	w.procedure("sales", "SELECT ERROR('one thing')")
	w.procedure("stock", "SELECT 1")
	w.Run()
	w.procedure("sales", "SELECT ERROR('other words, same kind')")
	w.Run()
	w.Run("stock")
	w.procedure("sales", "SELECT ERROR('Access Denied: no')")
	w.Run()
	w.procedure("stock", "SELECT ERROR('Access Denied: no')")
	w.Run()
	w.Run()
	w.wantAlerts("failure", "none", "none", "failure", "failure", "none")
}

func TestRefreshingDoesNotRecoverVerifying(t *testing.T) {
	w := stocked(t)
	w.Config(itemsConfig)
	w.Apply()
	w.SQL(unseenEdit)
	w.WantStatuses(w.post(w.Serve(), http.StatusConflict, "mode=verify", ""), "items differs:mismatch")
	w.WantStatuses(w.Run(), "items unchanged")
	w.WantStatuses(w.Run("--mode", "verify", "--counts-only"), "items matches")
	w.Run("--mode", "verify")
	w.Run("--mode", "repair")
	w.wantAlerts("failure", "none", "none", "none", "recovery")

	w.failOn("", "invalidQuery", "no luck")
	w.Run()
	w.Box.SetHook(nil)
	w.WantStatuses(w.Run("--mode", "verify"), "items matches")
	w.Run()
	w.wantAlerts("failure", "none", "none", "none", "recovery", "failure", "none", "recovery")
}

func TestAStateThatCannotBeReadAlerts(t *testing.T) {
	w := tally(t)
	w.failOn(insertTally, "invalidQuery", "no luck")
	w.Run()
	deny := faults.Fail(faults.AccessDenied("Table your-project:ultracart_flat."+incident.Table, "bigquery.tables.get"))
	allow := w.Proxy.On(stateReads, deny)
	w.Run()
	allow()

	// The state is back in time to be saved. The recovery, which nobody has heard of, must not be lost in it.
	w.Box.SetHook(nil)
	once := stateReads
	once.Nth = 1
	w.Proxy.On(once, deny)
	o := w.Run()
	equal(t, "status", outcome.OK, o.Status)
	equal(t, "warning", outcome.StateUnreadable, o.Warnings[0].Kind)
	w.Run()

	w.editState(func(string) string { return "Somebody's notes" })
	w.Run()
	w.Run()
	w.wantAlerts("failure", "failure", "warning", "recovery", "warning", "none")
}

func TestAnAlertThatWasNotPublishedIsNotRemembered(t *testing.T) {
	w := tally(t)
	w.failOn(insertTally, "invalidQuery", "no luck")
	w.problem(w.Run("--topic", "gone"), outcome.PublishFailed)
	w.Setenv("BQFLAT_TOPIC", "")
	w.problem(w.Run(), outcome.QueryFailed)
	w.Run("--topic", rig.Topic)
	w.Box.SetHook(nil)
	w.problem(w.Run("--topic", "gone"), outcome.PublishFailed)
	w.Run("--topic", rig.Topic)
	w.wantAlerts("failure", "recovery")
}

func TestTwoRunsThatSaveAtOnceKeepEachOthersNews(t *testing.T) {
	w := empty(t)
	w.procedure("sales", "SELECT ERROR('no luck')")
	w.procedure("stock", "SELECT ERROR('no luck')")
	w.Proxy.On(faults.Match{Method: http.MethodPatch, Path: incident.Table, Nth: 1}, faults.Before(func(faults.Request) { w.CLI("run", "stock") }))
	w.Run("sales")
	w.Run()
	w.wantAlerts("failure", "failure", "none")
}

func TestHistoryAndStateRunNoQuery(t *testing.T) {
	w := handwritten(t)
	failed, loaded := w.Run(), w.Run("--mode", "full")
	w.Run()
	equal(t, "jobs in three runs", 3, len(w.sent()))
	equal(t, "queries", 0, len(w.Proxy.Requests(faults.Match{Path: "/queries"})))

	w.WantRows(`SELECT run_id, trigger, mode, r.status, alert, r.bytes_billed, table_name, t.status, rows_inserted, watermark, job_id, t.error_kind
		FROM ultracart_flat.refresh_runs AS r, UNNEST(r.tables) AS t ORDER BY started_at LIMIT 2`,
		fmt.Sprintf("%s|cli|incremental|failed|failure|%d|order_lines|failed|NULL|NULL|%s|never_loaded", failed.RunID, failed.BytesBilled, failed.Tables[0].JobID),
		fmt.Sprintf("%s|cli|full|ok|recovery|%d|order_lines|refreshed|5|2026-03-02T10:00:00|%s|NULL", loaded.RunID, loaded.BytesBilled, loaded.Tables[0].JobID))
	md, err := w.BQ.Dataset(rig.Dataset).Table("refresh_runs").Metadata(t.Context())
	w.Must(err)
	equal(t, "partitioning", &bigquery.TimePartitioning{Type: bigquery.DayPartitioningType, Field: "started_at"}, md.TimePartitioning)
}

func TestFailingToRecordDoesNotFailTheRun(t *testing.T) {
	w := tally(t)
	deny := faults.Fail(faults.AccessDenied("Dataset your-project:ultracart_flat", "bigquery.tables.create"))
	w.Proxy.On(faults.Match{Method: http.MethodPost, Path: "/tables"}, deny)
	i := w.Serve()
	w.WantStatuses(w.post(i, http.StatusOK, "", ""), "tally refreshed")
	w.wantAlerts("none")
	w.logLines(i.Log.String())
	w.WantText(i.Log.String(), `"severity":"WARNING","message":"could not save the history"`, "could not save the alert state")
}

// failAndRecover follows outcomes from the topic, through the program's /alert, to people.
func failAndRecover(w world, program string) {
	slack := alerttest.NewSlack()
	defer slack.Close()
	inbox, err := alerttest.NewInbox(alerttest.Plain)
	w.Must(err)
	defer inbox.Close()
	w.Setenv("SLACK_WEBHOOK_URL", slack.URL)
	w.Setenv("SMTP_URL", inbox.URL)
	w.Setenv("ALERT_EMAIL_FROM", "bqflat@example.com")
	w.Setenv("ALERT_EMAIL_TO", "ops@example.com")
	p, client := w.serve(program)

	// Pushes go through a relay, which signals when one is acknowledged.
	target, err := url.Parse(client.URL)
	w.Must(err)
	acknowledged, relay := make(chan struct{}, 10), httputil.NewSingleHostReverseProxy(target)
	relay.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusNoContent {
			acknowledged <- struct{}{}
		}
		return nil
	}
	server := httptest.NewServer(relay)
	defer server.Close()
	w.Must(w.Box.Push(rig.Topic, server.URL+"/alert", ""))
	run := func(status int) outcome.Outcome {
		o := w.post(client, status, "", "")
		w.await(acknowledged, "the push")
		return o
	}

	w.failOn(insertTally, "invalidQuery", "no luck <!channel>")
	failed := run(http.StatusInternalServerError).Tables[0]
	run(http.StatusInternalServerError)
	w.Box.SetHook(nil)
	run(http.StatusOK)

	posts, mails := slack.Messages(), inbox.Messages()
	if len(posts) != 2 || len(mails) != 2 {
		w.T.Fatalf("%d Slack messages and %d emails, want a failure and a recovery in each", len(posts), len(mails))
	}
	for _, text := range []string{posts[0].Body, mails[0].Text} {
		w.WantText(text, "ultracart_flat.tally", "no luck <!channel>", failed.Error.Fix, failed.JobID)
	}
	equal(w.T, "people pinged", 0, len(posts[0].Mentions))
	w.WantText(posts[1].Text, "recovered")
	w.WantText(mails[1].Subject, "recovered")
	if log := p.Stderr.String(); strings.Contains(log, slack.URL) || strings.Contains(log, "p@ss") {
		w.T.Errorf("a secret is in the log:\n%s", log)
	}
}
