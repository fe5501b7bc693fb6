package models

import (
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// finder is the query that a failed check offers.
func (w world) finder(p *outcome.Problem) string {
	w.T.Helper()
	_, query, found := strings.Cut(p.Fix, "This query finds the rows: ")
	if !found {
		w.T.Fatalf("no query in %+v", p)
	}
	return query
}

func TestAFailedCheckSaysWhatToDoAndHowToFindTheRows(t *testing.T) {
	w := newWorld(t)
	w.Config(`merchant: DEMO
tables:
  orders:
    from: uc_orders
    columns: [{name: total, path: summary.total.value}]
    checks:
      - {name: big, fail_if: total > 500, message: 'Ask "finance": 100% of these are typos.'}
      - {name: round, query: "SELECT order_id FROM {{dataset}}.orders WHERE total = 100"}
models:
  ` + model("totals", "SELECT order_id, NULLIF(total, 9) AS total FROM @orders",
		"checks: [{not_null: total}, {unique: total, message: Two orders match.}]"))
	w.Apply()
	for _, c := range []struct {
		message string
		at      int
		ids     []string
		cents   sample.Cents
	}{
		{`The check "big" on orders found offending rows: 1. Ask "finance": 100% of these are typos.`, 0, []string{"D"}, 60000},
		{`The check "round" on orders found offending rows: 1.`, 0, []string{"D"}, 10000},
		{`The check "not_null: total" on totals found offending rows: 1.`, 1, []string{"D"}, 900},
		{`The check "unique: total" on totals found offending rows: 2. Two orders match.`, 1, []string{"C", "D"}, 700},
	} {
		w.order("D", 5, c.cents)
		failure := w.Run().Tables[c.at].Error
		if failure == nil || failure.Message != c.message {
			t.Fatalf("got %+v, want %s", failure, c.message)
		}
		w.WantRows("SELECT order_id FROM ("+w.finder(failure)+") ORDER BY 1", c.ids...)
	}
}

func TestACheckThatCanFailByItselfRunsOnEveryRun(t *testing.T) {
	w := newWorld(t)
	w.SQL("CREATE SCHEMA crm; CREATE TABLE crm.banned (id STRING)")
	limit := time.Now().UTC().Add(time.Hour).Format("'2006-01-02 15:04:05'")
	w.models(
		model("a", "SELECT TIMESTAMP "+limit+" AS due", `checks: [{name: late, fail_if: due < CURRENT_TIMESTAMP()}]`),
		model("b", "SELECT TIMESTAMP "+limit+" AS due",
			`checks: [{name: late, severity: warn, query: "SELECT 1 FROM {{dataset}}.b WHERE due < CURRENT_TIMESTAMP()"}]`),
		model("c", "SELECT order_id FROM @orders",
			`checks: [{name: banned, query: "SELECT 1 FROM {{dataset}}.c JOIN crm.banned ON id = order_id"}]`))
	w.Apply()
	w.WantStatuses(w.Run(), "orders unchanged", "a unchanged", "b unchanged", "c unchanged")
	w.Box.Advance(3 * time.Hour)
	w.SQL("INSERT INTO crm.banned VALUES ('A')")
	o := w.Run()
	w.WantStatuses(o, "orders unchanged", "a failed:check_failed", "b unchanged", "c failed:check_failed")
	w.wantWarning(o.Tables[2], outcome.CheckFailed)
}
