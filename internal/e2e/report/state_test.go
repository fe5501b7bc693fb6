package report

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

const totalsModel = `models:
  totals: {sql: "SELECT order_id, SUM(quantity) AS units FROM {{dataset}}.items GROUP BY order_id"}
`

func TestALoadByApplyCountsLikeARun(t *testing.T) {
	r := withOrders(t)
	r.Config(itemsConfig + "    checks: [{name: No x, fail_if: merchant_item_id = 'x'}]\n")
	r.WantExit(outcome.ExitFailed, "apply")
	if got := statusOf(r).Datasets[0].Tables[0]; got.State != "failing" || got.Error.Kind != outcome.CheckFailed {
		t.Errorf("after a failed check: %+v", got)
	}
	apply(r, itemsConfig+"    checks: [{name: No x, fail_if: merchant_item_id = 'x', severity: warn}]\n")
	r.WantText(wantTables(r, statusOf(r), "items warning rows=6 waiting=0").String(), `"No x"`)

	r.SQL("UPDATE ultracart_flat.items SET quantity = 9 WHERE order_id = 'B'")
	verify(r)
	apply(r, itemsConfig+"    where: quantity > 0\n")
	wantTables(r, statusOf(r), "items ok rows=6 waiting=0")
	r.Run()
	r.Run()
	var alerts []outcome.Alert
	for _, o := range r.Published() {
		alerts = append(alerts, o.Alert)
	}
	if want := []outcome.Alert{"failure", "recovery", "none"}; !slices.Equal(alerts, want) {
		t.Errorf("the alerts are %q, want %q", alerts, want)
	}
}

func TestAnOrdinaryRunEndsAModelsDifferenceAndATruncationShows(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+totalsModel)
	r.SQL("UPDATE ultracart_flat.totals SET units = 9 WHERE order_id = 'B'")
	verify(r)
	wantTables(r, statusOf(r), "items ok rows=6 waiting=0", "totals differs rows=4")
	write(r, order("D", week(2), ago(0), "d"))
	if o := r.Run(); !o.Tables[1].Recovered {
		t.Errorf("the rewritten model has not recovered: %+v", o.Tables[1])
	}
	wantTables(r, statusOf(r), "items ok rows=7 waiting=0", "totals ok rows=5")

	r.SQL("TRUNCATE TABLE ultracart_flat.items")
	s := wantTables(r, statusOf(r), "items warning rows=0 waiting=0", "totals ok rows=5")
	r.WantText(s.String(), "It has 0 rows, and its last refresh left 7.")
}

func TestAChecksWarningLastsAsLongAsItsRows(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+"    checks: [{name: No x, fail_if: merchant_item_id = 'x', severity: warn}]\n")
	write(r, order("D", week(2), ago(2*time.Second), "d"))
	r.Run() // which writes another week
	s := wantTables(r, statusOf(r), "items warning rows=7 waiting=0")
	r.WantText(s.String(), `The check "No x" on items found offending rows: 1.`)

	write(r, order("A", week(0), ago(time.Second), "y", "y"))
	r.Run()
	wantTables(r, statusOf(r), "items ok rows=7 waiting=0")
}

func TestAModelWithoutADescriptionIsDescribedInASentence(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+totalsModel)
	_, page := get(r, r.Serve().URL+"/tables/totals", "text/html", http.StatusOK)
	r.WantText(page, "The rows of its SELECT. Kept up to date by bqflat.")
	if strings.Contains(page, "One row for each") {
		t.Errorf("a model has no grain, but its page gives one:\n%s", page)
	}
}

func TestAFormThatReachesTwoInstancesStartsOneRun(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	press := func(i *rig.Instance, token string) string {
		request := httptest.NewRequest(http.MethodPost, "/runs/?form="+token, strings.NewReader("table=items&mode=full"))
		request.Header.Set("Accept", "text/html")
		w := httptest.NewRecorder()
		i.ServeHTTP(w, request)
		if w.Code != http.StatusSeeOther {
			t.Errorf("got %d %s", w.Code, w.Body)
		}
		return w.Header().Get("Location")
	}
	one := r.Serve()
	instances, pages := []*rig.Instance{one, one, r.Serve()}, make([]string, 3)
	var clicks sync.WaitGroup
	for i := range instances {
		clicks.Go(func() { pages[i] = press(instances[i], "a") })
	}
	clicks.Wait()
	pages = append(pages, press(r.Serve(), "a")) // after the run has ended
	if runs := r.Published(); len(runs) != 1 || !slices.Equal(slices.Compact(pages), []string{runs[0].RunID}) {
		t.Errorf("%d runs, and the pages %q", len(runs), pages)
	}
	if press(one, "b") == pages[0] {
		t.Error("another form started no run")
	}
}

func TestAnEditThatKeepsTheRowCountShowsUntilARun(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+totalsModel)
	r.Run()
	apply(r, itemsConfig+"    description: One row for each item\n"+totalsModel)
	wantTables(r, statusOf(r), "items ok rows=6 waiting=0", "totals ok rows=4")
	r.SQL("UPDATE ultracart_flat.totals SET units = 0 WHERE TRUE")
	r.WantText(wantTables(r, statusOf(r), "items ok rows=6 waiting=0", "totals warning rows=4").String(), "other than a refresh")
	r.Run()
	r.Run()
	wantTables(r, statusOf(r), "items ok rows=6 waiting=0", "totals ok rows=4")
}

func TestAnotherMerchantsDatasetIsFailingBeforeAnyRun(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	r.Config("merchant: BOLT" + itemsTable)
	if got := statusOf(r).Datasets[0].Tables[0]; got.State != "failing" || got.Error.Kind != outcome.WrongSource {
		t.Errorf("got %+v", got)
	}
}

func TestARunWithoutATopicStartsAndEndsADifferenceForGood(t *testing.T) {
	r := withOrders(t)
	r.Setenv("BQFLAT_TOPIC", "")
	apply(r, itemsConfig+totalsModel)
	r.SQL("UPDATE ultracart_flat.totals SET units = 9 WHERE order_id = 'B'")
	afterAFortnight := func() string {
		r.SQL("DROP TABLE ultracart_flat.refresh_runs") // the status reads no older run
		return string(statusOf(r).Datasets[0].Tables[1].State)
	}
	verify(r)
	if got := afterAFortnight(); got != "differs" {
		t.Errorf("nothing has put the table right, and it is %s", got)
	}
	r.Run("--mode", "repair")
	if got := afterAFortnight(); got != "ok" {
		t.Errorf("after a repair, the table is %s", got)
	}
}
