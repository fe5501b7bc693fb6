package models

import (
	"strings"
	"testing"
)

func TestPlanShowsAFormulaAsItWasWritten(t *testing.T) {
	w := newWorld(t)
	w.Config(`merchant: DEMO
tables:
  orders:
    from: uc_orders
    columns:
      - {name: gross, sql: "IFNULL(summary.total.value, 0)"}
      - {name: net, sql: gross - 1}
      - {name: doubled, sql: net * 2}
`)
	w.Apply()
	w.edit("bqflat.yaml", "gross - 1", "gross - 2")
	plan := w.WantExit(0, "plan")
	w.WantText(plan, "orders.net\n            was: gross - 1\n            now: gross - 2\n", "which --verbose lists")
	if strings.Contains(plan, "doubled") || strings.Contains(plan, "stage ") {
		t.Errorf("the plan has more than the user wrote:\n%s", plan)
	}
	w.WantText(w.WantExit(0, "plan", "--verbose"), "stage   table orders")
}
