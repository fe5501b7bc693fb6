package report

import (
	"slices"
	"testing"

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
