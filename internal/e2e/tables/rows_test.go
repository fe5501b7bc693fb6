package tables

import (
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

func TestEditsEmptiedOrdersAndDeletesReachEveryTable(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "xyz"), order("B", week1, noon, "p"), order("C", week2, noon, "q"), order("D", week3, noon, "r"))
	w.WantRows(listItems, "A|0|x", "A|1|y", "A|2|z", "B|0|p", "C|0|q", "D|0|r")

	w.write(order("A", week1, minutes(1), "xz"), order("B", week1, minutes(2), ""), marker("C", week2, minutes(3)))
	o := w.run(outcome.Refreshed)
	w.WantRows(listItems, "A|0|x", "A|1|z", "D|0|r")
	w.WantRows("SELECT order_id FROM ultracart_flat.orders ORDER BY 1", "A", "B", "D")
	w.wantCounts(o.Tables[1], 5, 2) // the third week is left alone
	if got := o.Tables[1].Watermark; got != "2024-04-01T12:03:00" {
		t.Errorf("watermark %s", got)
	}
}

func TestIdleRunsWriteNothingEvenAfterACleanUp(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "x"), order("A", week1, minutes(1), "y"),
		order("B", week1, noon, "p"), marker("B", week1, minutes(2)), order("C", noWeek, noon, "q"))
	for i := range 5 {
		if i == 3 {
			w.Must(w.Demo.Purge(t.Context(), time.Now()))
		}
		for _, sql := range w.statements(func() { w.run(outcome.Unchanged) }) {
			if verb, _, _ := strings.Cut(sql, " "); verb == "DELETE" || verb == "INSERT" || verb == "MERGE" {
				t.Errorf("an idle run ran %s", sql)
			}
		}
	}
	w.WantRows(listItems, "A|0|y", "C|0|q")
}

func TestLateAndFutureStampsAreAllLoaded(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	w.write(order("B", week1, noon.Add(-time.Second), "b"), order("C", week2, minutes(-30), "c"), order("D", week3, time.Now().AddDate(0, 0, 1), "d"))
	w.run(outcome.Refreshed)
	w.WantRows(listItems, "A|0|a", "B|0|b", "C|0|c", "D|0|d")
	w.WantRows("SELECT watermark FROM ultracart_flat.load_state WHERE table_name = 'items'", "2024-04-01T12:00:00")

	w.write(order("E", week2, minutes(5), "e"))
	w.run(outcome.Refreshed)
	w.WantRows(listItems, "A|0|a", "B|0|b", "C|0|c", "D|0|d", "E|0|e")
}

func TestAnOrderLeavesWhenItsMarkerIsClearedBeforeTheRun(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"), order("B", week1, noon, "b"), order("C", week2, noon, "c"))
	w.write(marker("B", week1, minutes(1)), marker("C", week2, minutes(1)))
	w.Must(w.Demo.Purge(t.Context(), time.Now()))
	w.WantRows("SELECT order_id FROM `"+w.Demo.Orders.Log+"`", "A")
	w.run(outcome.Refreshed)
	w.WantRows(listItems, "A|0|a")
}

// The plain sample view keeps a key's newest row in each week, and the linked one its newest of all.
func TestOrdersWithNullOrChangingWeeksFollowTheView(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]string{
		"ultracart_dw":        {"A|0|a", "A|0|m", "B|0|n", "C|0|c", "D|0|d", "D|0|o"},
		"ultracart_dw_linked": {"A|0|m", "B|0|n", "D|0|o"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			shop := w.Warehouse(sample.Options{Merchant: "SHOP", Linked: name == "ultracart_dw_linked"})
			w.Must(shop.Write(t.Context(), order("A", week1, noon, "a"), order("B", noWeek, noon, "b"), order("C", week2, noon, "c"), order("D", noWeek, noon, "d")))
			w.Config(strings.Replace(itemsConfig, "DEMO", "shop\nwarehouse: "+name, 1))
			w.Apply()
			for _, change := range []sample.Order{
				order("A", week3, minutes(1), "m"), order("B", noWeek, minutes(2), "n"), marker("C", week3, minutes(3)), order("D", week1, minutes(4), "o"),
			} {
				w.Must(shop.Write(t.Context(), change))
				w.run(outcome.Refreshed)
				w.wantExact(shop.Orders.View)
			}
			w.WantRows(listItems, want...)
		})
	}
}

func TestLinkedMerchantsMayShareAnOrderID(t *testing.T) {
	w := newWorld(t)
	parent := w.Warehouse(sample.Options{Merchant: "PARENT", Linked: true})
	of := func(merchant string, o sample.Order) sample.Order { o.Merchant = merchant; return o }
	w.Must(parent.Write(t.Context(), of("ONE", order("A", week1, minutes(9), "x")), of("TWO", order("A", week1, noon, "y"))))
	w.Config(strings.Replace(itemsConfig, "DEMO", "PARENT\nwarehouse: ultracart_dw_linked", 1))
	w.Apply()
	w.Must(parent.Write(t.Context(), of("TWO", order("A", week1, minutes(1), "z"))))
	w.run(outcome.Refreshed)
	w.WantRows("SELECT merchant_id, merchant_item_id FROM ultracart_flat.items ORDER BY 1", "ONE|x", "TWO|z")
}

func TestAnEmptySourceLoadsWithAHintAboutTheLinkedDataset(t *testing.T) {
	w := newWorld(t)
	w.Config(itemsConfig)
	w.WantText(w.Apply(), "has no rows", "warehouse: ultracart_dw_linked")
	w.WantRows(listItems)
	w.WantRows("SELECT DISTINCT watermark FROM ultracart_flat.load_state", "1970-01-01T00:00:00")
	w.run(outcome.Unchanged)

	w.write(order("A", week1, noon, "a"))
	w.run(outcome.Refreshed)
	w.WantRows(listItems, "A|0|a")
}

func TestTwoHundredThousandChangedOrdersAreOneOrdinaryRun(t *testing.T) {
	rig.OnlyInFull(t)
	const count = 200_000
	w := loaded(t, "merchant: DEMO\ntables:\n  orders: {from: uc_orders, columns: [current_stage]}\n")
	save := func(stage, at string) {
		w.SQL("INSERT INTO `" + w.Demo.Orders.Log + "` (merchant_id, order_id, partition_date, current_stage, RecordTime, IsDelete) " +
			"SELECT 'DEMO', FORMAT('DEMO-%d', 1000000000 + n), DATE_ADD(DATE '2021-01-03', INTERVAL 7 * MOD(n, 150) DAY), '" + stage + "', DATETIME '" + at + "', FALSE " +
			"FROM UNNEST(GENERATE_ARRAY(1, 200000)) AS n")
	}
	save("Pending", "2024-04-01 12:00:00")
	w.run(outcome.Refreshed)
	save("Shipped", "2024-04-01 12:30:00")
	w.wantCounts(w.run(outcome.Refreshed).Tables[0], count, count)
	w.WantRows("SELECT current_stage, COUNT(*) FROM ultracart_flat.orders GROUP BY 1", "Shipped|200000")
}

func TestAnOrderThatStopsPassingWhereLeavesTheTable(t *testing.T) {
	w := loaded(t, itemsConfig+"    where: uc_orders.payment.test_order IS NOT TRUE OR merchant_item_id = 'k'\n",
		order("A", week1, noon, "ak"), order("B", week2, noon, "k"))
	test := order("A", week1, minutes(1), "ak")
	test.Test = true
	w.write(test)
	w.run(outcome.Refreshed)
	w.WantRows(listItems, "A|1|k", "B|0|k") // B once: the OR does not escape the filter on weeks
}

func TestARunThatWouldLoseMostRowsRollsBackUntilItIsMeant(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, strings.Repeat("x", 1000)), order("B", week2, noon, "b"))
	w.write(order("A", week1, minutes(1), strings.Repeat("x", 499)), order("C", week3, minutes(1), ""))
	for _, mode := range []string{"incremental", "repair"} {
		o := w.Run("--mode", mode)
		w.WantStatuses(o, "orders failed:row_guard", "items failed:row_guard")
		w.WantText(o.Tables[1].Error.Message+o.Tables[1].Error.Fix, "items would lose 1000 rows and get 499 back", "mode=full")
	}
	if alert := w.Published()[0].Alert; alert != outcome.AlertFailure {
		t.Errorf("alert %s", alert)
	}
	const counts = "SELECT (SELECT COUNT(*) FROM ultracart_flat.orders), (SELECT COUNT(*) FROM ultracart_flat.items)"
	w.WantRows(counts, "2|1001")
	w.run(outcome.Refreshed, "--mode", "full")
	w.WantRows(counts, "3|500")
	w.run(outcome.Unchanged)
}

func TestAFieldThatDisappearsFailsOnlyItsSource(t *testing.T) {
	w := newWorld(t)
	w.source("notes", "id", "id INT64, body STRING")
	w.SQL("INSERT INTO raw.notes_log VALUES (1, 'kept', '2024-04-01', FALSE)")
	w.Config("merchant: DEMO\n" + declare("notes") + "tables:\n  notes: {from: notes, columns: [body]}\n  items: {from: uc_orders.items, columns: [merchant_item_id]}\n")
	w.Apply()

	w.view("notes", "id", ", body")
	w.SQL("INSERT INTO raw.notes_log VALUES (2, 'new', '2024-04-02', FALSE)")
	w.write(order("A", week1, noon, "a"))
	o := w.Run()
	w.WantStatuses(o, "notes failed:schema_changed", "items refreshed")
	w.WantText(o.Tables[0].Error.Message, "body")
	w.WantRows("SELECT * FROM ultracart_flat.notes", "1|kept")
	w.WantRows(listItems, "A|0|a")
	w.WantText(w.wantRefused("plan"), `bqflat.yaml:5: notes has no field "body"`)
}

func TestOneTableRefreshesFromPlainSQLAndTheOthersCatchUp(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"), order("Z", week3, noon, "z"))
	w.write(order("B", week2, minutes(1), "b"))
	w.SQL("CALL ultracart_flat.refresh_items(FALSE)")
	w.WantRows(listItems, "A|0|a", "B|0|b", "Z|0|z")
	w.WantRows("SELECT order_id FROM ultracart_flat.orders ORDER BY 1", "A", "Z")

	// Now only one of the two has stored that week.
	w.write(marker("B", week2, minutes(2)), order("C", week1, minutes(2), "c"))
	ran := w.statements(func() { w.run(outcome.Refreshed, "--inline") })
	if calls := strings.Count(strings.Join(ran, "\n"), "CALL `your-project.ultracart_flat.bqflat_load_"); calls > 0 {
		t.Errorf("an inline run called its procedure %d times", calls)
	}
	w.wantExact(w.Demo.Orders.View)

	w.SQL("DELETE FROM ultracart_flat.items WHERE TRUE; CALL ultracart_flat.refresh_items(TRUE); CALL ultracart_flat.refresh_orders(NULL)")
	w.wantExact(w.Demo.Orders.View)
	w.run(outcome.Unchanged, "--inline")
}

func TestARunStopsWithoutTheLockRowAndApplyRestoresIt(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	w.SQL("DELETE FROM ultracart_flat.load_state WHERE TRUE")
	w.WantStatuses(w.Run(), "orders failed:not_applied", "items failed:not_applied")
	w.Apply()
	w.run(outcome.Unchanged)
	w.WantRows(listItems, "A|0|a")
}

func TestAnEditByHandDoesNotReachAnIncrementalModel(t *testing.T) {
	w := loaded(t, `merchant: DEMO
tables:
  items: {from: uc_orders.items, columns: [quantity]}
models:
  weekly:
    incremental: partition_date
    sql: SELECT partition_date, SUM(quantity) AS units FROM {{dataset}}.items GROUP BY partition_date
`, order("A", week1, noon, "a"))
	const units = "SELECT units FROM ultracart_flat.weekly ORDER BY partition_date"
	w.SQL("UPDATE ultracart_flat.items SET quantity = 70 WHERE TRUE")
	w.run(outcome.Refreshed)
	w.WantRows(units, "2")

	w.write(order("B", week2, minutes(1), "b"))
	w.wantCounts(w.run(outcome.Refreshed).Tables[1], 0, 1)

	w.Setenv("BQFLAT_CONFIG", "")
	w.SQL("UPDATE ultracart_flat.items SET quantity = 5 WHERE order_id = 'A'")
	w.write(order("D", week2, minutes(3), "d"))
	w.run(outcome.Refreshed)
	w.WantRows(units, "2", "4")
}
