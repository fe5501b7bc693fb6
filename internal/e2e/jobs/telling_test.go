package jobs_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/notify"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

// loud lists the published alerts that people heard.
func (w world) loud() []outcome.Alert {
	var alerts []outcome.Alert
	for _, o := range w.Published() {
		if o.Alert != outcome.AlertNone {
			alerts = append(alerts, o.Alert)
		}
	}
	return alerts
}

func TestASecondCheckThatWarnsAlertsToo(t *testing.T) {
	w := stocked(t)
	w.Config(`merchant: DEMO
tables:
  items:
    from: uc_orders.items
    columns: [merchant_item_id]
    checks:
      - {name: no bad, fail_if: "merchant_item_id = 'bad'", severity: warn}
      - {name: no worse, fail_if: "merchant_item_id = 'worse'", severity: warn}
`)
	w.Apply()
	for hour, skus := range [][]string{{"bad"}, {"bad", "bad"}, {"bad", "worse"}} {
		w.write(order("B", hour+1, skus...))
		w.Run()
	}
	w.wantAlerts("warning", "none", "warning")
	w.WantRows(`SELECT w.table_name, COUNT(*) FROM ultracart_flat.refresh_runs, UNNEST(warnings) AS w
		WHERE w.kind = 'check_failed' GROUP BY 1`, "items|4")
}

// The names are random, so that they do not compress.
func TestAnIncidentAtEveryLimitIsOneFailureAndOneRecovery(t *testing.T) {
	w := empty(t)
	c, _ := config.Load(func(string) string { return "" }, w.Getenv)
	log := slog.New(slog.DiscardHandler)
	clients := run.NewClients(c.Settings, w.Getenv, log)
	defer clients.Close()

	random := rand.New(rand.NewPCG(1, 2))
	name := func() string { return fmt.Sprintf("%015x%015x", random.Uint64()>>4, random.Uint64()>>4) }
	var healthy []outcome.Table
	for range 2*config.MaxTablesPerSource + config.MaxModels {
		healthy = append(healthy, outcome.Table{Table: name(), Dataset: rig.Dataset, Status: outcome.Refreshed})
	}
	for n := range 3 * 500 {
		step := fmt.Sprint("step_", n/500)
		company := outcome.Table{Table: step, Company: name(), Dataset: rig.Dataset, Status: outcome.Refreshed}
		healthy = append(healthy, company)
	}
	failing := slices.Clone(healthy)
	for i := range failing {
		failing[i].Status = outcome.TableFailed
		failing[i].Error = &outcome.Problem{Kind: outcome.AccessDenied, Message: strings.Repeat("denied ", 100)}
	}

	var last outcome.Outcome
	for n, tables := range [][]outcome.Table{failing, failing, failing, healthy, healthy, healthy[1:]} {
		report := incident.Report{Dataset: rig.Dataset, Mode: outcome.Incremental, AllTablesKnown: true, Tables: tables}
		last = notify.NewReporter(c.Settings, clients, log).Report(t.Context(), notify.Run{
			Outcome:  outcome.Outcome{RunID: fmt.Sprint(n), StartedAt: time.Now()},
			Datasets: []notify.Dataset{{Target: c.Targets[0], Report: report}},
		})
	}
	w.wantAlerts("failure", "none", "none", "recovery", "none", "warning")
	w.WantText(last.Warnings[0].Message, healthy[0].Table)
	first := w.Published()[0]
	equal(t, "failures, listed or counted", len(failing), len(first.Tables)+first.Omitted.Failing)
	if size := len(w.Box.Messages(rig.Topic)[0].Data); size > 1_000_000 {
		t.Errorf("the message has %d bytes", size)
	}
}

func TestTwoDeliveriesThatStartAnIncidentAlertOnce(t *testing.T) {
	w := tally(t)
	w.Run()
	w.failOn(insertTally, "invalidQuery", "no luck")
	// The second comes and goes when the first has decided to alert, and has not yet published.
	claimed := make(chan struct{})
	ended := make(chan struct{})
	writes := faults.Match{Method: http.MethodPatch, Path: incident.Table, Nth: 1}
	w.Proxy.On(writes, faults.After(func(faults.Request, faults.Reply) {
		close(claimed)
		<-ended
	}))
	first := w.start(w.Serve(), http.StatusInternalServerError, "", scheduler("hourly", opening)...)
	w.await(claimed, "the first delivery's claim")
	second := w.post(w.Serve(), http.StatusInternalServerError, "", "", scheduler("hourly", opening)...)
	close(ended)
	equal(t, "alerts", []outcome.Alert{"failure", "none"}, []outcome.Alert{first().Alert, second.Alert})

	w.Run()
	w.Box.SetHook(nil)
	w.Run()
	equal(t, "alerts heard", []outcome.Alert{"failure", "recovery"}, w.loud())
}

func TestQueuedRunsThatAreStoppedAlertOnce(t *testing.T) {
	w := tally(t)
	reached, _ := w.Hold(insertTally)
	const runs = 20
	listed := make(chan struct{}, runs)
	w.Proxy.On(faults.Match{Path: "/routines/"}, faults.After(func(faults.Request, faults.Reply) {
		listed <- struct{}{}
	}))
	i := w.Serve()
	var running []func() outcome.Outcome
	for range runs {
		running = append(running, w.start(i, http.StatusServiceUnavailable, ""))
		w.await(listed, "a run to arrive")
	}
	w.await(reached, "the first run's job")
	i.Shutdown()
	for _, ended := range running {
		ended()
	}
	failures := slices.DeleteFunc(w.loud(), func(a outcome.Alert) bool { return a != outcome.AlertFailure })
	equal(t, "failure alerts", 1, len(failures))
}

func TestABrokenConfigGuessesNoDataset(t *testing.T) {
	w := tally(t) // ultracart_flat is another deployment's
	w.SQL("CREATE SCHEMA shop; CREATE PROCEDURE shop.refresh_a(full_reload BOOL) BEGIN SELECT 1; END")
	scheduled := func(config string, status int) outcome.Outcome {
		w.Config(config)
		return w.post(w.Serve(), status, "", "", scheduler("hourly", time.Time{})...)
	}
	const slip = "dataset: shop\ntables: a: b\n"
	for _, config := range []string{slip, "branch: 'a b'\n"} {
		o := scheduled(config, http.StatusInternalServerError)
		w.problem(o, outcome.BadConfig)
		equal(t, "warnings", 0, len(o.Warnings))
	}
	equal(t, "requests about the default dataset", 0, len(w.Proxy.Requests(faults.Match{Path: rig.Dataset})))

	w.Setenv("BQFLAT_DATASET", "shop")
	for range 3 {
		scheduled(slip, http.StatusInternalServerError)
	}
	scheduled("dataset: shop\n", http.StatusOK)
	w.wantAlerts("failure", "failure", "failure", "none", "none", "recovery")
}

func TestTheFirstRunIsRecordedAlthoughStreamingCannotSeeTheTable(t *testing.T) {
	w := empty(t)
	w.Box.SetRules(sandbox.Rules{NewTableDelay: time.Hour})
	w.procedure("sales", `SELECT ERROR("it's NULL\\n")`)
	w.procedure("stock", "SELECT 1")
	o := w.Run()
	w.WantRows(`SELECT run_id, started_at, merchant, narrowed, table_name, t.error_message
		FROM ultracart_flat.refresh_runs, UNNEST(tables) AS t ORDER BY table_name`,
		fmt.Sprintf("%s|%s|NULL|false|sales|%s", o.RunID, o.StartedAt, o.Tables[0].Error.Message),
		fmt.Sprintf("%s|%s|NULL|false|stock|NULL", o.RunID, o.StartedAt))
}

func TestAnOlderHistoryTableGainsTheNewColumns(t *testing.T) {
	w := tally(t)
	old := w.Run()
	w.SQL(`CREATE TABLE ultracart_flat.older AS
		SELECT * EXCEPT (narrowed, warnings), 'mine' AS note FROM ultracart_flat.refresh_runs;
		DROP TABLE ultracart_flat.refresh_runs;
		ALTER TABLE ultracart_flat.older RENAME TO refresh_runs`)
	o := w.Run()
	w.WantRows("SELECT run_id, narrowed, note FROM ultracart_flat.refresh_runs ORDER BY started_at",
		old.RunID+"|NULL|mine", o.RunID+"|false|NULL")
}

func TestASourceInAnotherLocationIsNamedWithIt(t *testing.T) {
	w := empty(t)
	w.SQL("CREATE SCHEMA abroad OPTIONS (location = 'EU')")
	w.SQL(`CREATE PROCEDURE ultracart_flat.refresh_costs(full_reload BOOL) OPTIONS (strict_mode = FALSE)
		BEGIN SELECT * FROM abroad.costs; END`)
	w.WantText(w.problem(w.Run(), outcome.NotFound).Fix, "your-project.abroad is in EU", "`location: EU`")
}

func TestASlowCancelIsWaitedForWhenThereIsTime(t *testing.T) {
	t.Parallel()
	var w world
	var o outcome.Outcome
	rig.ExpireWhileHeld(t, func(limit time.Duration) <-chan struct{} {
		w = another(t)
		w.procedure("slow", "SELECT 'slow'")
		reached, _ := w.Hold("'slow'")
		w.Proxy.On(jobPolls, faults.Before(func(faults.Request) {
			if len(w.Proxy.Requests(jobCancels)) > 0 {
				time.Sleep(5 * time.Second) // longer than there would be after SIGTERM
			}
		}))
		o = w.Run("--timeout", limit.String())
		return reached
	})
	w.WantText(w.problem(o, outcome.Timeout).Message, "the job was cancelled")
}
