package models

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
)

func TestAModelAgreesWithAnEditedInputWhicheverRunsFirst(t *testing.T) {
	w := example(t)
	const (
		move   = "UPDATE ultracart_flat.orders SET partition_date = partition_date + 7 WHERE order_id = 'A'"
		counts = "SELECT partition_date, COUNT(*) FROM ultracart_flat.orders GROUP BY 1 ORDER BY 1"
	)
	w.SQL(move)
	w.order("D", 26, 300)
	w.Run("orders")
	w.Run()
	w.WantRows(weeklyOrders, w.SQL(counts)...)

	w.order("E", 26, 300)
	w.Run("orders")
	w.SQL(move)
	w.Run("weekly_orders")
	w.WantRows(weeklyOrders, "2024-03-03|1", "2024-03-10|1", "2024-03-24|3")
	w.Run()

	// Another account's job cannot be seen, so it vouches for nothing.
	w.SQL(move + "; UPDATE ultracart_flat.load_state SET bqflat_job = 'unseen' WHERE table_name = 'orders'")
	w.order("F", 26, 300)
	w.Run("orders")
	w.Run()
	w.WantRows(weeklyOrders, "2024-03-03|2", "2024-03-24|4")
	w.wantExample(w.Run(), "unchanged", "unchanged", "unchanged")
}

func TestAnEditToAModelDoesNotFlowDownstream(t *testing.T) {
	w := threeTotals(t)
	w.SQL("UPDATE ultracart_flat.a SET total = 1 WHERE TRUE")
	w.WantStatuses(w.Run(), "orders unchanged", "a refreshed", "b unchanged", "c refreshed")
	w.WantRows(totals, "117|117|117")

	w.SQL("UPDATE ultracart_flat.a SET total = 1 WHERE TRUE")
	w.wantWarning(w.Run("--mode", "repair").Tables[1], outcome.Repaired)
	w.WantRows(totals, "117|117|117")
}

func TestNoTableIsBuiltFromAnEditedView(t *testing.T) {
	w := newWorld(t)
	w.models(model("both", "SELECT * FROM @orders UNION ALL SELECT * FROM @orders", "materialized: view"),
		model("n", "SELECT COUNT(total) AS n FROM @both"))
	w.Apply()
	w.WantStatuses(w.Run(), "orders unchanged", "both unchanged", "n unchanged")
	w.SQL("CREATE OR REPLACE VIEW ultracart_flat.both AS SELECT * FROM `your-project.ultracart_flat.orders`")
	o := w.Run()
	w.WantStatuses(o, "orders unchanged", "both unchanged", "n skipped")
	w.wantWarning(o.Tables[1], outcome.NotApplied)
	w.wantWarning(w.Run("n").Tables[0], outcome.NotApplied)
	w.WantRows("SELECT * FROM ultracart_flat.n", "6")
}

func TestAChangeToTheColumnsOfAnOutsideTableFailsTheModel(t *testing.T) {
	w := newWorld(t)
	rates := func(columns string) { w.SQL("CREATE OR REPLACE TABLE fx.rates AS SELECT " + columns) }
	w.SQL("CREATE SCHEMA fx")
	rates("1.5 AS rate")
	w.models(model("seen", "SELECT * FROM `your-project.fx.rates`", "materialized: view"), model("copied", "SELECT * FROM @seen"),
		model("one", "SELECT rate FROM fx.rates"))
	w.Apply()

	rates("2.5 AS rate, 'EUR' AS currency")
	o := w.Run()
	w.WantStatuses(o, "orders unchanged", "seen unchanged", "copied failed:schema_changed", "one refreshed")
	w.WantText(o.Tables[2].Error.Message, "currency is new")

	rates("9007199254740993 AS rate")
	o = w.Run("one")
	w.WantStatuses(o, "one failed:schema_changed")
	w.WantText(o.Tables[0].Error.Message, "rate was FLOAT64 and is INT64")
	w.Apply()
	w.WantStatuses(w.Run("copied", "one"), "copied refreshed", "one refreshed")
	w.WantRows("SELECT * FROM ultracart_flat.one", "9007199254740993")

	w.SQL("DROP TABLE fx.rates")
	w.WantStatuses(w.Run("seen"), "seen failed:not_found")
}

func TestVerifyKeepsADifferenceThatItDidNotCompare(t *testing.T) {
	w := threeTotals(t)
	w.SQL("UPDATE ultracart_flat.b SET total = 1 WHERE TRUE")
	w.WantStatuses(w.Run("b", "--mode", "verify"), "b differs:mismatch")
	w.order("D", 5, 300)
	w.order("E", 26, 300)
	w.WantStatuses(w.Run("orders", "--mode", "verify"), "orders pending")
	w.Run("orders")
	o := w.Run("b", "--mode", "verify")
	if w.WantStatuses(o, "b pending"); o.Tables[0].Recovered {
		t.Error("a verify that compared nothing ended the difference")
	}
	w.WantText(w.CLI("status").Stdout, "differs")
}

func TestVerifyAcceptsAnyRightAnswer(t *testing.T) {
	w := newWorld(t)
	w.models(model("top", "SELECT order_id FROM @orders ORDER BY merchant_id LIMIT 1"),
		model("zero", "SELECT SUM(CAST(total AS FLOAT64)) * 0 + 4e-16 AS total FROM @orders"))
	w.Apply()
	// As if BigQuery had settled the tie, and rounded the sum, in another way while it built the models.
	rebuilt := func(name, from, to string) {
		routine, err := w.BQ.Dataset("ultracart_flat").Routine("bqflat_build_" + name).Metadata(t.Context())
		w.Must(err)
		routine.Body = strings.Replace(routine.Body, from, to, 1)
		w.Must(w.BQ.Dataset("ultracart_flat").Routine("bqflat_build_" + name).Delete(t.Context()))
		w.Must(w.BQ.Dataset("ultracart_flat").Routine("bqflat_build_"+name).Create(t.Context(), routine))
	}
	first := w.SQL("SELECT * FROM ultracart_flat.top")[0]
	rebuilt("top", "ORDER BY merchant_id", "ORDER BY order_id = '"+first+"'")
	rebuilt("zero", "+ 4e-16", "- 4e-16")
	w.Run("top", "zero", "--mode", "full")
	w.WantRows("SELECT order_id = '"+first+"', total < 0 FROM ultracart_flat.top, ultracart_flat.zero", "false|true")
	w.WantStatuses(w.Run("--mode", "verify"), "orders matches", "top matches", "zero matches")

	w.SQL("UPDATE ultracart_flat.top SET order_id = 'Z' WHERE TRUE; UPDATE ultracart_flat.zero SET total = 0.01 WHERE TRUE")
	w.WantStatuses(w.Run("--mode", "verify"), "orders matches", "top differs:mismatch", "zero differs:mismatch")
}

func TestACallFromTheConsoleDoesNotHideAnEditToAnIncrementalModel(t *testing.T) {
	w := example(t)
	w.SQL("UPDATE ultracart_flat.weekly_orders SET orders = 99 WHERE TRUE")
	w.order("D", 26, 300)
	w.Run("orders")
	w.SQL("CALL ultracart_flat.refresh_weekly_orders(FALSE)")
	w.Run()
	w.WantRows(weeklyOrders, w.SQL("SELECT partition_date, COUNT(*) FROM ultracart_flat.orders GROUP BY 1 ORDER BY 1")...)
	w.wantExample(w.Run(), "unchanged", "unchanged", "unchanged")
}
