package report

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// wantTables checks each table's name and state, and its rows and waiting changes if they are known.
func wantTables(r *rig.Rig, s status.Status, want ...string) status.Status {
	r.T.Helper()
	var got []string
	for _, d := range s.Datasets {
		for _, t := range d.Tables {
			line := t.Table + " " + string(t.State)
			if t.Rows != nil {
				line += fmt.Sprintf(" rows=%d", *t.Rows)
			}
			if t.Behind != nil {
				line += fmt.Sprintf(" waiting=%d", t.Behind.Changes)
			}
			got = append(got, line)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.T.Fatalf("tables (-want +got):\n%s\n%s", diff, s)
	}
	return s
}

func statusOf(r *rig.Rig, args ...string) status.Status {
	r.T.Helper()
	return decode[status.Status](r, 0, append([]string{"status"}, args...)...)
}

func get(r *rig.Rig, url, accept string, wantCode int) (http.Header, string) {
	r.T.Helper()
	request, err := http.NewRequestWithContext(r.T.Context(), http.MethodGet, url, nil)
	r.Must(err)
	request.Header.Set("Accept", accept)
	response, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.Must(err)
	if response.StatusCode != wantCode {
		r.T.Fatalf("GET %s: %d, want %d\n%s", url, response.StatusCode, wantCode, body)
	}
	return response.Header, string(body)
}

func TestStatusFollowsATableThroughItsLife(t *testing.T) {
	r := withOrders(t)
	r.File("totals.sql", "SELECT SUM(quantity) FROM {{dataset}}.items;")
	r.Config(itemsConfig + "    checks: [{name: No z, fail_if: merchant_item_id = 'z'}]\nsteps:\n  totals: {file: totals.sql, after: [items]}\n")
	if s := wantTables(r, statusOf(r), "items not_loaded", "totals not_loaded"); s.BytesBilled != 0 {
		t.Errorf("billed %d bytes with nothing to read", s.BytesBilled)
	}
	r.WantExit(0, "apply")
	wantTables(r, statusOf(r), "items ok rows=6 waiting=0", "totals not_loaded")

	// An order that comes and goes between two runs changes no table, so load_state is not written.
	gone := order("G", week(1), ago(3*time.Hour))
	gone.IsDelete = true
	write(r, gone)
	r.WantStatuses(r.Run(), "items unchanged", "totals refreshed")
	wantTables(r, statusOf(r), "items ok rows=6 waiting=0", "totals ok")

	r.SQL("UPDATE ultracart_flat.items SET quantity = 9 WHERE order_id = 'B'")
	verify(r)
	r.WantStatuses(verify(r, "--counts-only"), "items matches")
	wantTables(r, statusOf(r), "items differs rows=6 waiting=0", "totals stale")
	r.Run() // it mends the edit, and warns of it
	wantTables(r, statusOf(r), "items warning rows=6 waiting=0", "totals ok")

	write(r, order("A", week(0), ago(40*time.Minute), "z"), order("C", week(2), ago(time.Minute), "q"), order("F", week(2), ago(-time.Hour), "f"))
	r.Run()
	s := wantTables(r, statusOf(r), "items failing rows=6 waiting=2", "totals skipped")
	r.WantText(s.String(), "40 min, 2 changes", `check_failed: The check "No z"`, "Fix: Correct the rows", "2 tables: 1 failing, 1 skipped.")
	if s.State != status.Failing || s.Datasets[0].Tables[0].LastSuccess.IsZero() {
		t.Errorf("want a failing status that remembers the last success: %+v", s)
	}
	write(r, order("A", week(0), ago(time.Second), "x"))
	r.Run()
	wantTables(r, statusOf(r), "items ok rows=5 waiting=0", "totals ok")
}

func TestStatusCountsEachRunOnceAndOnlyReads(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	o := r.Run()
	r.SQL(`INSERT INTO ultracart_flat.refresh_runs SELECT * FROM ultracart_flat.refresh_runs;
		INSERT INTO ultracart_flat.refresh_runs (run_id, started_at, trigger, mode, status, alert, seconds, bytes_billed)
		SELECT FORMAT('%d', n), TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL n DAY), 'scheduler', 'incremental', 'ok', 'none', 1, 1000000000000
		FROM UNNEST([10, 10, 30]) AS n`)
	earlier := len(r.Proxy.Requests(faults.Match{}))

	s := statusOf(r)
	var runs int
	var billed int64
	for _, day := range s.Cost.Days {
		runs, billed = runs+day.Runs, billed+day.BytesBilled
	}
	// A terabyte in ten days is 3.04 in a month, which is 2.77 TiB.
	if runs != 2 || billed != 1e12+o.BytesBilled || s.Cost.Monthly == nil || s.Cost.Monthly.USD != 17.29 {
		t.Errorf("got %d runs, %d bytes and %+v a month", runs, billed, s.Cost.Monthly)
	}
	if s.BytesBilled != 20<<20 {
		t.Errorf("the status billed %d bytes, want the minimum for the history and for the log", s.BytesBilled)
	}
	wantOnlyReads(r, earlier)
}

// wantOnlyReads checks the requests that came after some earlier ones.
func wantOnlyReads(r *rig.Rig, earlier int) {
	r.T.Helper()
	for _, request := range r.Proxy.Requests(faults.Match{})[earlier:] {
		isSelect := strings.HasSuffix(request.Path, "/jobs") && strings.Contains(request.Body, `"query":"SELECT `)
		if request.Method != http.MethodGet && !isSelect {
			r.T.Errorf("it sent %s %s %s", request.Method, request.Path, request.Body)
		}
	}
}

func TestStatusWithoutAConfig(t *testing.T) {
	r := withOrders(t)
	r.WantText(r.WantExit(outcome.ExitFailed, "status"), "Could not read the list of procedures", "not_found")
	r.SQL("CREATE SCHEMA ultracart_flat")
	r.WantText(r.WantExit(0, "status"), "Nothing here to refresh", "billed 0 B")
	r.SQL(handWritten)
	wantTables(r, statusOf(r), "stages not_loaded rows=0")

	r.SQL("CALL ultracart_flat.refresh_stages(TRUE)") // as from the console
	write(r, order("D", week(3), ago(time.Minute), "d"))
	wantTables(r, statusOf(r), "stages ok rows=4 waiting=1")
	r.SQL("UPDATE ultracart_flat.load_state SET updated_at = TIMESTAMP '2025-01-01' WHERE TRUE")
	apply(r, itemsConfig)
	wantTables(r, statusOf(r), "items ok rows=7 waiting=0", "stages late rows=4 waiting=1")
	r.Setenv("BQFLAT_CONFIG", "")
	wantTables(r, statusOf(r), "items ok rows=7 waiting=0", "stages late rows=4 waiting=1")
}

func TestStatusOfACursorSource(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SQL("CREATE SCHEMA raw; CREATE TABLE raw.costs AS SELECT 1 AS id, TIMESTAMP '2025-01-01 10:00:00.123456' AS watermark")
	apply(r, "sources:\n  costs: {table: raw.costs, key: [id], cursor: watermark}\ntables:\n  costs: {from: costs}\n")
	wantTables(r, statusOf(r), "costs ok rows=1 waiting=0")
	r.SQL("INSERT INTO raw.costs VALUES (2, TIMESTAMP '2025-01-01 10:00:00.123457')")
	wantTables(r, statusOf(r), "costs ok rows=1 waiting=1")
}

func TestGetShowsEveryMerchantAndNamesWhatItCouldNotRead(t *testing.T) {
	r := withOrders(t)
	r.Must(r.Warehouse(sample.Options{Merchant: "BOLT"}).Write(t.Context(), order("Z", week(0), ago(time.Hour), "z")))
	apply(r, "dataset: flat_{{merchant}}\nmerchants: [DEMO, BOLT]"+itemsTable)
	r.Run()
	url := r.Serve().URL
	read := func(query string) (s status.Status) {
		_, body := get(r, url+query, "*/*", http.StatusOK)
		r.Must(json.Unmarshal([]byte(body), &s))
		return s
	}
	wantTables(r, read("/"), "items ok rows=6 waiting=0", "items ok rows=1 waiting=0")
	wantTables(r, read("/?merchant=bolt"), "items ok rows=1 waiting=0")
	wantTables(r, statusOf(r, "--merchant", "bolt"), "items ok rows=1 waiting=0")
	_, body := get(r, url+"/?merchant=nobody", "*/*", http.StatusBadRequest)
	r.WantText(body, "bad_request", "DEMO, BOLT")

	deny(r, faults.Match{Body: "uc_order_streaming"}, orderLog)
	deny(r, faults.Match{Path: "flat_bolt/tables/refresh_runs"}, "your-project.flat_bolt.refresh_runs")
	wantTables(r, read("/"), "items ok rows=6", "items unknown rows=1")
	header, page := get(r, url, "text/html,application/xhtml+xml", http.StatusOK)
	r.WantText(page, "Not everything could be read", "Could not read the changes in "+orderLog, "Could not read refresh_runs", "roles/bigquery.dataEditor")
	r.WantText(header.Get("Content-Type")+header.Get("Content-Security-Policy"), "text/html", "default-src 'none'")
	r.WantText(r.WantExit(outcome.ExitFailed, "status"), "Could not read refresh_runs")
	if n := len(r.Published()); n != 1 {
		t.Errorf("%d outcomes were published, want only the run's", n)
	}

	r.Config("colour: red")
	_, body = get(r, r.Serve().URL, "text/html", http.StatusInternalServerError)
	r.WantText(body, "bad_config", "colour")
}
