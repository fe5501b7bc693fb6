package report

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bqflat/bqflat/internal/e2e/browser"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

const checkedItems = "merchants: [DEMO, BOLT]\ndataset: flat_{{merchant}}" + itemsTable + `    checks:
      - {name: No <b>z</b>, fail_if: merchant_item_id = 'z'}
      - {name: No w, fail_if: merchant_item_id = 'w', severity: warn}
steps:
  totals: {file: totals.sql, after: [items]}
`

// failing has a table whose last run failed a check, and a second merchant that was never applied.
func failing(t *testing.T) (*rig.Rig, outcome.Outcome) {
	r := withOrders(t)
	r.Setenv("BQFLAT_URL", "flat.example.com/")
	r.File("totals.sql", "SELECT SUM(quantity) FROM {{dataset}}.items;")
	r.Config(checkedItems)
	r.WantExit(0, "apply", "--merchant", "DEMO")
	write(r, order("A", week(0), ago(time.Minute), "z"))
	return r, r.Run("--merchant", "DEMO")
}

// jobPage stands in for the console. It finds a job as the console would, by its project, location and id.
func jobPage(r *rig.Rig) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		location, id, _ := strings.Cut(strings.TrimPrefix(request.FormValue("j"), "bq:"), ":")
		job, err := r.BQ.JobFromProject(request.Context(), request.FormValue("project"), id, location)
		if err == nil {
			err = fmt.Errorf("the job ended with: %w", job.LastStatus().Err())
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, `<body style="overflow-wrap: anywhere">`, html.EscapeString(err.Error()))
	}
}

func TestABrowserGoesFromAFailureToItsJobAndBackAndReloadsATable(t *testing.T) {
	r, _ := failing(t)
	write(r, order("A", week(0), ago(time.Second), "x"))
	site := http.NewServeMux()
	site.Handle("/behind/proxy/", http.StripPrefix("/behind/proxy", r.Serve()))
	site.Handle(browser.Console, jobPage(r))
	browser.Play(t, site, `
		for (const width of [320, 1100]) {
			await visit(width, "/behind/proxy/");
			see("The dataset flat_bolt does not exist", 'The check "No <b>z</b>"', "it runs after items");
			await follow("DEMO");
			await follow("Open the run");
			see("failed", 'The check "No <b>z</b>"', "Correct the rows");
			await follow("Open the job in BigQuery");
			see("the job ended with", "No <b>z</b>");
			await back();
			await follow("flat_demo.items");
			see("items: failing", "uc_orders.items", "item_position");
			must(drawn(".graph circle").length === 3, "the graph lacks a node");
			await follow("totals");
			see("totals: skipped");
			await follow("All merchants");
			see("BOLT");

			await visit(width, "/behind/proxy/tables/items?merchant=nobody");
			see("unknown merchant", "DEMO, BOLT");
			await follow("Go to the status");
			await follow("items");
			await follow("Reload in full…");
			await follow("Cancel");
			see("items: failing");
		}
		await follow("Reload in full…");
		await follow("Reload in full");
		see("The full run of", "succeeded", "refreshed");
		await follow("items");
		see("items: ok");`)

	var runs []string
	for _, o := range r.Published() {
		runs = append(runs, fmt.Sprint(o.Mode, " ", o.Status, " ", len(o.Tables)))
	}
	if diff := cmp.Diff([]string{"incremental failed 2", "full ok 1"}, runs); diff != "" {
		t.Errorf("runs (-want +got):\n%s", diff)
	}
	r.WantRows("SELECT merchant_item_id FROM flat_demo.items WHERE order_id = 'A'", "x")
}

func getJSON[T any](r *rig.Rig, url string) (value T) {
	r.T.Helper()
	_, body := get(r, url, "*/*", http.StatusOK)
	r.Must(json.Unmarshal([]byte(body), &value))
	return value
}

func TestEachPageHasItsJSONAndOnlyReads(t *testing.T) {
	r, failed := failing(t)
	write(r, order("A", week(0), ago(time.Second), "w"))
	warned := r.Run("--merchant", "DEMO")
	url := r.Serve().URL
	earlier := len(r.Proxy.Requests(faults.Match{}))

	whole := getJSON[status.Status](r, url+"/?merchant=DEMO")
	wantTables(r, whole, "items warning rows=5 waiting=0", "totals ok")
	fromAlertState := cmpopts.IgnoreFields(outcome.Table{}, "LastSuccess", "FailingSince", "Recovered")
	for _, o := range []outcome.Outcome{failed, warned} {
		path, isOurs := strings.CutPrefix(o.URL, "https://flat.example.com")
		record := getJSON[status.RunRecord](r, url+path)
		o.URL = ""
		if diff := cmp.Diff(o, record.Outcome, fromAlertState); diff != "" || !isOurs || o.BqflatVersion == "" {
			t.Errorf("the record of %+v (-outcome +record):\n%s", o, diff)
		}
		if record.ReadBytes > whole.BytesBilled || len(record.Unread) != 1 {
			t.Errorf("it billed %d bytes, and could not read %+v", record.ReadBytes, record.Unread)
		}
	}

	table := getJSON[status.TableReport](r, url+"/tables/ITEMS?confirm=full")
	got := fmt.Sprint(table.State, " ", table.Grain, table.Key, len(table.Checks), len(table.Runs))
	if want := "warning uc_orders.items[merchant_id order_id item_position] 2 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if table.BytesBilled > whole.BytesBilled {
		t.Errorf("the table billed %d bytes, and the status %d", table.BytesBilled, whole.BytesBilled)
	}

	for path, says := range map[string]string{
		"/tables/itmes": "did you mean",
		"/runs/20200101_000000_gone?merchant=DEMO": "has no run",
		"/runs/it's?merchant=DEMO":                 "has no run",
		"/runs/20200101_000000_gone":               "has no run",
		"/runs/20200101_000000_gone?merchant=BOLT": "The dataset flat_bolt does not exist",
		"/tables/a/b": "there is nothing at",
	} {
		for accept, opening := range map[string]string{"text/html": "<!doctype", "*/*": `"error": {`} {
			_, body := get(r, url+path, accept, http.StatusNotFound)
			r.WantText(body, opening, says)
		}
	}
	wantOnlyReads(r, earlier)
}

func TestATableThatLeftTheConfigIsStaleUntilItIsDropped(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+"  stages: {from: uc_orders, columns: [current_stage]}\n")
	apply(r, itemsConfig)
	s := wantTables(r, statusOf(r), "items ok rows=6 waiting=0", "stages stale rows=4")
	r.WantText(s.String(), "It has left the config", "--drop-tables")
	_, page := get(r, r.Serve().URL+"/tables/stages", "text/html", http.StatusOK)
	if strings.Contains(page, "<button") || !strings.Contains(page, "stages: stale") {
		t.Errorf("want a stale table that offers no run:\n%s", page)
	}

	r.SQL("DROP TABLE ultracart_flat.stages; DROP TABLE ultracart_flat.items")
	r.WantText(wantTables(r, statusOf(r), "items not_loaded").String(), "has since been dropped")
}

func TestAPageSaysThatBigQueryDoesNotAnswer(t *testing.T) {
	r := withOrders(t)
	r.Config(itemsConfig)
	r.Proxy.On(faults.Match{}, faults.Stall(nil))
	_, page := get(r, r.Serve().URL, "text/html", http.StatusOK)
	r.WantText(page, "BigQuery did not answer within 8s", "check the network")
	if n := len(r.Proxy.Requests(faults.Match{})); n != 1 || strings.Contains(page, "--timeout") {
		t.Errorf("after %d requests, the page is:\n%s", n, page)
	}
}

func TestModelsLookLikeAnyOtherTable(t *testing.T) {
	r := withOrders(t)
	r.SQL("CREATE SCHEMA raw; CREATE TABLE raw.goals AS SELECT 5 AS goal")
	r.Config(itemsConfig + `models:
  totals:
    sql: SELECT order_id, SUM(quantity) AS units FROM {{dataset}}.items GROUP BY order_id
    description: Units in each order
    columns: {units: Units sold}
    checks: [{unique: [order_id]}]
  large: {materialized: view, sql: "SELECT order_id FROM {{dataset}}.totals, raw.goals WHERE units > goal"}
  since: {materialized: function, sql: "SELECT order_id, {{start_date}} AS day FROM {{dataset}}.large"}
`)
	wantTables(r, statusOf(r), "items not_loaded", "totals not_loaded", "large not_loaded", "since not_loaded")
	r.Apply()
	wantTables(r, statusOf(r), "items ok rows=6 waiting=0", "totals ok rows=4", "large ok", "since ok")

	url := r.Serve().URL
	table := getJSON[status.TableReport](r, url+"/tables/totals")
	got := fmt.Sprint(table.Key, table.Columns, table.Graph)
	const view = "ultracart-dw-demo.ultracart_dw.uc_orders"
	want := "[order_id] [{order_id STRING } {units NUMERIC Units sold}] [{" + view + " true [] } " +
		"{your-project.raw.goals true [] } {items false [" + view + "] ok} {totals false [items] ok} " +
		"{large false [totals your-project.raw.goals] ok} {since false [large] ok}]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	_, page := get(r, url+"/tables/totals", "text/html", http.StatusOK)
	r.WantText(page, "Units in each order", "two rows have the same</span> <code>order_id</code>", "Verify…", "</html>")
	for mode, want := range map[string]bool{"incremental": false, "repair": false, "full": true, "verify": false} {
		_, page = get(r, url+"/tables/items?confirm="+mode, "text/html", http.StatusOK)
		if got := strings.Contains(page, "Only this table is run"); got != want {
			t.Errorf("before a run in mode %s, the page says that the models wait: %t", mode, got)
		}
	}
	_, page = get(r, url+"/tables/since", "text/html", http.StatusOK)
	r.WantText(page, "A function", "</html>")
}
