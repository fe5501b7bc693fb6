package models

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/release"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

const shopConfig = `merchant: DEMO
tables:
  orders:
    from: uc_orders
    columns:
      - {name: day, sql: DATE(creation_dts)}
      - {name: net, sql: summary.total.value}
  items: {from: uc_orders.items, columns: [quantity]}
models:
  between_days:
    materialized: function
    sql: SELECT * FROM {{dataset}}.orders WHERE day BETWEEN start_date AND end_date
  daily:
    sql: SELECT day, COUNT(*) AS orders, SUM(net) AS net FROM {{dataset}}.between_days('2024-01-01', '2024-12-31') GROUP BY day
  counted: {sql: "SELECT COUNT(*) AS n FROM {{dataset}}.orders"}
metrics:
  sales:
    table: daily
    date: day
    measures:
      net_sales: {sql: SUM(net), format: money}
      order_count: {sql: SUM(orders)}
`

// shop has the orders of newWorld in March, and one of 20 in May.
func shop(t *testing.T) world {
	t.Helper()
	w := newWorld(t)
	w.Config(shopConfig)
	w.Apply()
	may := time.Date(2024, time.May, 2, 12, 0, 0, 0, time.UTC)
	w.Must(w.Demo.Write(t.Context(), sample.Order{
		ID: "M", Created: may, Week: sample.Week(may), RecordTime: time.Now(),
		Items: []sample.Item{{SKU: "x", Quantity: 1, Price: 2000}},
	}))
	return w
}

// wantLines looks for lines whatever their spacing.
func (w world) wantLines(text string, lines ...string) {
	w.T.Helper()
	w.WantText(strings.Join(strings.Fields(text), " "), lines...)
}

func TestDiffShowsWhatAFormulaMovesOverTodaysSource(t *testing.T) {
	w := shop(t)
	w.wantLines(w.WantExit(0, "diff"), "No number would move.", "billed 0")

	w.edit("bqflat.yaml", "sql: summary.total.value", `sql: "IF(summary.total.value > 55, 30, summary.total.value)"`)
	text := w.WantExit(0, "diff")
	w.wantLines(text,
		"table orders: 0 added, 0 removed, 1 changed. Rows: 4 before, 4 after. sum of before after change % net 137 107 -30 -21.9%",
		"table daily: 0 added, 0 removed, 1 changed. Rows: 3 before, 3 after.", "orders 4 4 net 137 107",
		"measure net_sales: moves in these months. month before after change % 2024-03 117.00 87.00 -30.00 -25.6% total 137.00",
		"Tables with the same rows: counted.", "Measures with the same figures: order_count.")
	if strings.Contains(text, "items") {
		t.Errorf("a table that the change cannot reach was compared:\n%s", text)
	}
	w.WantText(w.WantExit(0, "diff", "--format", "markdown"), "**table orders**: 0 added", "|---|--:|", "| 2024-03 | 117.00 | 87.00 |")
	w.WantRows("SELECT SUM(net) FROM ultracart_flat.orders", "117")

	w.Apply()
	w.WantRows("SELECT SUM(net) FROM ultracart_flat.daily", "107")
	w.wantLines(w.WantExit(0, "diff"), "No number would move.")
}

func TestDiffCountsRowsTablesAndColumnsThatComeAndGo(t *testing.T) {
	w := shop(t)
	w.edit("bqflat.yaml", "    from: uc_orders\n", "    from: uc_orders\n    where: order_id NOT IN ('C', 'M')\n")
	w.edit("bqflat.yaml", "columns: [quantity]", "columns: [cost.value]")
	w.edit("bqflat.yaml", "counted:", "tally:")
	w.edit("bqflat.yaml", "order_count: {sql: SUM(orders)}", "order_count: {sql: COUNT(*)}\n      days: {sql: COUNT(day)}")
	var report struct {
		Datasets []struct {
			Tables []struct {
				Table, Status string
				Added         int `json:"rows_added"`
				Removed       int `json:"rows_removed"`
				Changed       int `json:"rows_changed"`
				Sums          []struct{ Column, Before, After any }
			}
			Measures []struct {
				Measure, Status string
				Months          []struct{ Month, Before, After any }
			}
		}
	}
	w.Must(json.Unmarshal([]byte(w.CLI("diff", "--json").Stdout), &report))
	w.WantText(fmt.Sprint(report.Datasets),
		"{orders changed 0 2 0 [{net 137 110}]}", "{items changed 0 0 0 [{cost_value <nil> 137} {quantity 4 <nil>}]}",
		"{daily changed 0 2 0 ", "{tally added 1 0 0 [{n <nil> 2}]}", "{counted removed 0 1 0 [{n 4 <nil>}]}",
		"{net_sales changed [{2024-03 117 110} {2024-05 20 0}]}", "{order_count changed [{2024-03 3 1} {2024-05 1 0}]}",
		"{days added []}")
}

func TestDiffKeepsToMaxBytesAndQuotesNoRow(t *testing.T) {
	w := shop(t)
	w.order("someone@example.com", 5, 100)
	w.edit("bqflat.yaml", "sql: summary.total.value", `sql: "IF(order_id LIKE '%@%', CAST(order_id AS NUMERIC), 1)"`)
	w.WantText(w.WantExit(outcome.ExitFailed, "diff", "--max-bytes", "1000"), "table orders: could not be compared. byte_cap")
	text := w.WantExit(outcome.ExitFailed, "diff")
	if w.WantText(text, "fails on today's rows"); strings.Contains(text, "someone") {
		t.Errorf("a row is quoted:\n%s", text)
	}
	w.WantText(w.WantExit(outcome.ExitUsage, "diff", "--format", "html"), "text, markdown or json")
}

func TestDiffSeesThroughSomeoneElsesViewAndBeforeTheFirstApply(t *testing.T) {
	w := newWorld(t)
	w.models(model("a", "SELECT SUM(total) AS total FROM @orders"))
	w.wantLines(w.WantExit(0, "diff"), "table a: new. Rows: 1 added.", "total – 117")
	w.Apply()
	w.SQL("CREATE VIEW ultracart_flat.mine AS SELECT * FROM `your-project.ultracart_flat.a`")
	board := model("board", "SELECT total FROM @mine")
	w.models(model("a", "SELECT SUM(total) AS total FROM @orders"), board)
	w.Apply()
	w.models(model("a", "SELECT MAX(total) AS total FROM @orders"), board)
	w.wantLines(w.WantExit(0, "diff"), "table board: 0 added, 0 removed, 1 changed. Rows: 1 before, 1 after. sum of before after change % total 117 60")
}

func TestDiffFollowsRenames(t *testing.T) {
	w := newWorld(t)
	w.models(model("a", "SELECT order_id, total FROM @orders"))
	w.Apply()
	w.models(model("b", "SELECT order_id, IF(total = 7, 8, total) AS amount FROM @orders",
		"renamed_from: a", "columns: {amount: {renamed_from: total}}"))
	text := w.WantExit(0, "diff")
	w.wantLines(text, "table b (was a): 0 added, 0 removed, 1 changed.", "amount 117 118")
	if strings.Contains(text, "table a") {
		t.Errorf("the old name is shown as a table of its own:\n%s", text)
	}
}

func TestDiffReadsTheDefinitionsOfAnEarlierRelease(t *testing.T) {
	t.Parallel()
	w := world{release.Store.Restore(t)}
	w.wantLines(w.WantExit(0, "diff"), "No number would move.")
	w.edit("bqflat.yaml", "sql: gross_sales - refunds", "sql: gross_sales - refunds - 1")
	text := w.WantExit(0, "diff")
	w.wantLines(text, "table orders:", "table daily_sales:", "table product_sales:", "0 added, 0 removed")
}

func TestDiffShowsWhatAnOverrideOfTheStorePackageMoves(t *testing.T) {
	rig.OnlyInFull(t)
	t.Parallel()
	w := world{rig.New(t)}
	w.Must(w.Warehouse(sample.Options{Merchant: "SHOP", Store: true}).FillStore(t.Context(), 60, time.Now().Add(-time.Hour)))
	const store = "merchant: SHOP\nuse: store\n"
	w.Config(store)
	w.Apply()
	w.wantLines(w.WantExit(0, "diff"), "No number would move.")
	w.Config(store + "tables:\n  order_coupons: {where: 'FALSE'}\n")
	w.wantLines(w.WantExit(0, "diff"), "table coupon_sales: 0 added", "measure coupon_uses: moves in these months.")

	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if strings.HasPrefix(s.SQL, "WITH bqflat_") {
			t.Errorf("a query works the definitions out again for itself: %.100s", s.SQL)
		}
		return nil
	})
	w.Config(store + "vars: {time_zone: Asia/Tokyo}\n")
	w.wantLines(w.WantExit(0, "diff"), "table orders: 0 added, 0 removed, ", "table daily_sales: ")
}

func TestDiffUsesTemporaryTablesForWhatIsTooComplexForOneQuery(t *testing.T) {
	w := shop(t)
	w.edit("bqflat.yaml", "sql: summary.total.value", "sql: 2 * summary.total.value")
	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if strings.HasPrefix(s.SQL, "WITH bqflat_") {
			return &sandbox.Error{Reason: "resourcesExceeded", Message: "Resources exceeded during query execution: " +
				"Not enough resources for query planning - too many subqueries or query is too complex."}
		}
		return nil
	})
	text := w.WantExit(0, "diff")
	w.wantLines(text, "table daily: 0 added, 0 removed, 3 changed.", "2024-05 20.00 40.00")
}

const seededConfig = `merchant: DEMO
tables:
  orders: {from: uc_orders, columns: [{name: day, sql: DATE(creation_dts)}, {name: net, sql: summary.total.value}]}
seeds:
  fees: {file: fees.csv, columns: {day: DATE, fee: NUMERIC}, checks: [{unique: day}]}
models:
  profit:
    sql: SELECT (SELECT SUM(net) FROM {{dataset}}.orders) - SUM(fee) AS profit FROM {{dataset}}.fees
metrics:
  sales: {table: orders, date: day, measures: {net_sales: {sql: SUM(net)}}}
  costs: {table: fees, date: day, measures: {fees_paid: {sql: SUM(fee)}}}
`

func TestDiffShowsWhatAChangedSeedMoves(t *testing.T) {
	w := newWorld(t)
	w.Config(seededConfig)
	w.File("fees.csv", "day,fee\n2024-03-01,1\n2024-04-01,2\n")
	w.Apply()
	w.wantLines(w.WantExit(0, "diff"), "No number would move.", "billed 0")

	w.File("fees.csv", "day,fee\n2024-04-01,5\n2024-05-01,10\n")
	w.wantLines(w.WantExit(0, "diff"),
		"table fees: 1 added, 1 removed, 1 changed. Rows: 2 before, 2 after.", "fee 3 15 +12",
		"table profit: 0 added, 0 removed, 1 changed.", "profit 114 102 -12",
		"measure fees_paid: moves in these months.", "2024-04 2 5 +3")

	w.File("fees.csv", "day,fee\n2024-03-01,1\n2024-04-01,2\n")
	w.SQL("UPDATE ultracart_flat.fees SET fee = 9 WHERE fee = 2") // apply would put that right
	w.wantLines(w.WantExit(0, "diff"), "table fees: 0 added, 0 removed, 1 changed.", "fee 10 3 -7")

	w.Config(seededConfig[:strings.Index(seededConfig, "seeds:")])
	w.wantLines(w.WantExit(0, "diff"), "table fees: no longer a table of the config. Rows: 2 removed.")
}

func TestDiffFindsThatARenameMovesNothing(t *testing.T) {
	w := newWorld(t)
	w.Config(seededConfig)
	w.File("fees.csv", "day,fee\n2024-03-01,1\n")
	w.Apply()
	w.Config(strings.NewReplacer(
		"orders: {from", "sales: {renamed_from: orders, from", ".orders", ".sales", "table: orders", "table: sales",
		"name: net,", "name: amount, renamed_from: net,", "SUM(net)", "SUM(amount)",
	).Replace(seededConfig))
	w.wantLines(w.WantExit(0, "diff"), "No number would move.",
		"Tables with the same rows: sales, profit.", "Measures with the same figures: net_sales.")
	w.Apply()
	w.wantLines(w.WantExit(0, "diff"), "No number would move.", "billed 0")
}

func TestDiffAnswersManyQueriesInOneJobAndKeepsCurrenciesApart(t *testing.T) {
	w := newWorld(t)
	config := func(factor int) {
		models := []string{model("m0", fmt.Sprintf(
			"SELECT DATE '2024-03-01' AS day, IF(total = 7, 'EUR', 'USD') AS code, %d * total AS total FROM @orders", factor))}
		for i := 1; i < 9; i++ {
			models = append(models, model(fmt.Sprint("m", i), "SELECT SUM(total) AS total FROM @m0", "materialized: view"))
		}
		w.Config(ordersConfig + "models:\n  " + strings.Join(models, "\n  ") +
			"\nmetrics: {s: {table: m0, date: day, currency: code, measures: {sales: {sql: SUM(total), format: money}}}}\n")
	}
	config(1)
	w.Apply()
	config(2)
	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if strings.HasPrefix(s.SQL, "WITH bqflat_") && strings.Contains(s.SQL, "rows_before") {
			t.Errorf("a table's query works the definitions out again for itself: %.100s", s.SQL)
		}
		return nil
	})
	w.wantLines(w.WantExit(0, "diff"), "table m8: 0 added, 0 removed, 1 changed.", "total 117 234",
		"2024-03 EUR €7.00 €14.00", "2024-03 USD $110.00 $220.00")
}

const masterConfig = `sources:
  costs: {table: your-project.raw.costs, key: [ad.id], cursor: updated_at, deletes: keep}
tables:
  costs: {from: costs, columns: [cost]}
models:
  total: {sql: "SELECT SUM(cost) AS spent FROM {{dataset}}.costs"}
`

func TestDiffCountsTheRowsThatOnlyAMasterTableHas(t *testing.T) {
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.costs AS
		SELECT STRUCT(id) AS ad, id AS cost, TIMESTAMP '2024-03-01' AS updated_at FROM UNNEST([1, 2, 3, 4]) AS id`)
	w.Config(masterConfig)
	w.Apply()
	w.SQL("DELETE FROM raw.costs WHERE cost < 4")
	diff := func(edits ...string) string {
		w.Config(strings.NewReplacer(edits...).Replace(masterConfig))
		return w.WantExit(0, "diff")
	}
	w.wantLines(diff("keep", "mirror"), "table costs: 0 added, 3 removed, 0 changed. Rows: 4 before, 1 after.", "spent 10 4 -6")
	w.wantLines(diff("[cost]", "[{name: cost, sql: 100 * cost}, {name: one, sql: '1'}]"),
		"table costs: 0 added, 0 removed, 1 changed. Rows: 4 before, 4 after.", "one – 1", "spent 10 406")
	w.wantLines(diff("[ad.id]", "[ad.id, updated_at]"), "Rows: 4 before, 1 after.")
	w.wantLines(diff("costs: {from", "spend: {renamed_from: costs, from", "}}.costs", "}}.spend",
		"[cost]", "[{name: amount, path: cost, renamed_from: cost}]", "SUM(cost)", "SUM(amount)"), "No number would move.")
	w.wantLines(diff("costs: {from", "spend: {from", "}}.costs", "}}.spend"),
		"table spend: new. Rows: 1 added.", "table costs: no longer a table of the config. Rows: 4 removed.", "spent 10 4 -6")
}

func TestDiffSplitsOnlyMoneyByCurrency(t *testing.T) {
	w := newWorld(t)
	config := func(code, currencyKey string) {
		w.Config(ordersConfig + "models:\n  " +
			model("m", "SELECT DATE '2024-03-01' AS day, IF(total = 7, '"+code+"', 'USD') AS code, total FROM @orders") +
			"\nmetrics: {s: {table: m, date: day, " + currencyKey + "measures: {sales: {sql: SUM(total), format: money}, n: COUNT(*)}}}\n")
	}
	config("EUR", "currency: code, ")
	w.Apply()
	config("GBP", "currency: code, ")
	text := w.WantExit(0, "diff")
	w.wantLines(text, "2024-03 EUR €7.00 €0.00", "2024-03 GBP £0.00 £7.00 +£7.00 – Measures with the same figures: n.")
	config("EUR", "")
	w.wantLines(w.WantExit(0, "diff"), "2024-03 USD $110.00 $0.00", "total – 117.00")
}

func TestDiffSaysWhyRowsDifferWhoseSumsDoNot(t *testing.T) {
	w := newWorld(t)
	w.models(model("a", "SELECT total FROM @orders"))
	w.Apply()
	w.models(model("a", "SELECT CAST(total AS FLOAT64) AS total FROM @orders"))
	w.wantLines(w.WantExit(0, "diff"), "Columns of another type: total. sum of")
}

func TestDiffCountsTheRowsOfATableThatBecomesAFunction(t *testing.T) {
	w := newWorld(t)
	w.models(model("a", "SELECT total FROM @orders"))
	w.Apply()
	w.models(model("a", "SELECT total FROM @orders", "materialized: function"))
	w.wantLines(w.WantExit(0, "diff"), "table a: no longer a table of the config. Rows:")
}
