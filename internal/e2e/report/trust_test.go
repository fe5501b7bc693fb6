package report

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/report/status"
)

func TestAReportThatIsReloadedOverABadInputIsBehind(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+"    checks: [{name: No z, fail_if: merchant_item_id = 'z'}]\n"+totalsModel)
	wantBehind := func(because string) {
		t.Helper()
		r.WantStatuses(r.Run("totals", "--mode", "full"), "totals refreshed")
		got := statusOf(r).Datasets[0].Tables[1]
		if got.State != status.Stale || !strings.Contains(got.Cause.Message, because) {
			t.Errorf("totals is %s (%+v), want stale because %s", got.State, got.Cause, because)
		}
	}
	r.SQL("UPDATE ultracart_flat.items SET quantity = 9 WHERE order_id = 'B'")
	verify(r)
	wantBehind("its input items differs")

	write(r, order("A", week(0), ago(time.Minute), "z"))
	r.Run()
	wantBehind("its input items is failing")
	_, page := get(r, r.Serve().URL+"/tables/totals", "text/html", http.StatusOK)
	r.WantText(page, `<span class="state failing">failing</span>`)
}

func TestATruncatedTableIsNotOK(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	r.SQL("TRUNCATE TABLE ultracart_flat.items")
	wantTables(r, statusOf(r), "items warning rows=0 waiting=0")
}

func TestATruncatedMasterTableIsFailingBeforeAnyRun(t *testing.T) {
	r := withOrders(t)
	r.SQL("CREATE SCHEMA raw; CREATE TABLE raw.costs AS SELECT 1 AS id, CURRENT_TIMESTAMP() AS updated_at")
	apply(r, `sources: {costs: {table: raw.costs, key: [id], cursor: updated_at, deletes: keep}}
tables: {history: {from: costs}}`)
	r.SQL("TRUNCATE TABLE ultracart_flat.history")
	s := statusOf(r)
	if table := s.Datasets[0].Tables[0]; table.State != status.Failing || table.Warnings != nil {
		t.Fatalf("got %+v", table)
	}
	r.WantText(s.String(), "It has 0 rows, and its last refresh left 1.", "bqflat restore history")
}

func TestAScheduleThatHasStoppedIsLateEvenIfABackupRan(t *testing.T) {
	r := withOrders(t)
	r.File("one.sql", "CREATE OR REPLACE TABLE {{dataset}}.one AS SELECT 1 AS n")
	apply(r, "merchants: [DEMO, BOLT]\ndataset: flat_{{merchant}}\nsteps: {one: {file: one.sql}}")
	r.Run("--mode", "backup")
	r.SQL(`INSERT INTO flat_demo.refresh_runs
			(run_id, started_at, trigger, mode, status, alert, seconds, bytes_billed, tables)
		SELECT FORMAT('%d', n), TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL n HOUR),
			'scheduler', 'incremental', 'ok', 'none', 1, 0,
			ARRAY(SELECT AS STRUCT t.* REPLACE ('one' AS table_name, 'unchanged' AS status)
				FROM UNNEST(tables) AS t LIMIT 1)
		FROM flat_demo.refresh_runs, UNNEST([170, 290]) AS n`)
	if got := statusOf(r, "--merchant", "DEMO").State; got != status.Late {
		t.Errorf("after a week without a refresh, the state is %s", got)
	}
	_, page := get(r, r.Serve().URL, "text/html", http.StatusOK)
	if !strings.Contains(page, `refresh">7 days ago`) {
		t.Errorf("the list does not date the last refresh:\n%s", page)
	}
}

func TestTheListOfMerchantsAgreesWithTheirPages(t *testing.T) {
	r, _ := failing(t)
	site := r.Serve().URL
	page := func(path string) string {
		_, body := get(r, site+path, "text/html", http.StatusOK)
		before, rest, _ := strings.Cut(body, "<style>")
		_, after, _ := strings.Cut(rest, "</style>")
		return before + after
	}
	r.WantText(page("/"), "2 of 2 merchants in trouble", "items: The check")
	r.WantText(page("/?merchant=BOLT"), "<title>not loaded · BOLT")
	if got := statusOf(r, "--merchant", "BOLT").Datasets[0].State; got != status.NotLoaded {
		t.Errorf("the merchant that was never applied is %s", got)
	}
}

func TestAFailedCheckGivesAQueryThatFindsItsRowsInTheSource(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+"    checks: [{name: No z, fail_if: merchant_item_id = 'z'}]\n")
	write(r, order("B", week(1), ago(time.Minute), "z"))
	fix := r.Run().Tables[0].Error.Fix
	_, query, found := strings.Cut(fix, "This query finds the rows: ")
	if !found {
		t.Fatalf("no query is in: %s", fix)
	}
	r.WantRows("SELECT order_id FROM ("+query+")", "B")
}

func TestTheListCutsALongReasonBetweenWords(t *testing.T) {
	r := withOrders(t)
	r.File("stop.sql", "SET ABORT_TRANSFORMATION = '"+strings.Repeat("unaccountably ", 30)+"';")
	apply(r, "merchants: [DEMO, BOLT]\ndataset: flat_{{merchant}}\nsteps: {stop: {file: stop.sql}}")
	r.Run()
	_, page := get(r, r.Serve().URL, "text/html", http.StatusOK)
	reason := regexp.MustCompile(`unaccountably [^<]*`).FindString(page)
	if !strings.HasSuffix(reason, " unaccountably…") {
		t.Errorf("the reason is %q", reason)
	}
}
