package models

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

func TestAChangeToAnOldOrderReachesEveryKindOfModel(t *testing.T) {
	w := example(t)
	w.WantRows(dailySales, "2024-03-04|2|110", "2024-03-25|1|7")
	w.WantRows("SELECT * FROM ultracart_flat.big_days", "2024-03-04|110")
	md, err := w.BQ.Dataset(rig.Dataset).Table("daily_sales").Metadata(t.Context())
	w.Must(err)
	w.WantText(md.Description+md.Schema[3].Description, "One row for each day", "The total of the day's orders")

	idle := w.Run()
	w.wantExample(idle, "unchanged", "unchanged", "unchanged")
	if idle.BytesBilled != idle.Tables[0].BytesBilled || idle.Tables[1].JobID != "" {
		t.Errorf("an idle run started a job for its models: %+v", idle.Tables)
	}

	w.order("A", 4, 100)
	w.order("D", 26, 300)
	w.wantExample(w.Run("--inline"), "refreshed", "refreshed", "refreshed")
	w.WantRows(dailySales, "2024-03-04|2|51", "2024-03-25|1|7", "2024-03-26|1|3")
	w.WantRows("SELECT * FROM ultracart_flat.big_days")
	w.WantRows("SELECT * FROM ultracart_flat.sales_between('2024-03-25', '2024-03-31')", "10")
	w.WantStatuses(w.Run("--mode", "verify"), "orders matches", "daily_sales matches", "weekly_orders matches")

	w.order("E", 26, 100)
	o := w.Run()
	if weekly := o.Tables[4]; *weekly.RowsDeleted != 1 || *weekly.RowsInserted != 1 {
		t.Errorf("one changed week deleted %d rows and inserted %d", *weekly.RowsDeleted, *weekly.RowsInserted)
	}
	w.WantRows(weeklyOrders, "2024-03-03|2", "2024-03-24|3")
	w.WantText(w.WantExit(0, "status"), "5 tables: 5 ok")
	w.WantExit(0, "doctor")
}

func TestAModelFollowsItsInputHoweverThatWasWritten(t *testing.T) {
	w := example(t)
	w.order("A", 4, 100)
	w.WantStatuses(w.Run("orders"), "orders refreshed")
	w.WantText(w.WantExit(0, "status"), "stale", "does not yet have the last changes to orders")
	if o := w.Run("daily_sales", "--mode", "verify"); o.Tables[0].Status != outcome.Pending || o.Status != outcome.OK {
		t.Errorf("a model that waits for a run is not pending: %+v", o.Tables[0].Comparison)
	}
	w.wantExample(w.Run(), "unchanged", "refreshed", "refreshed")

	// From the console, a model is also left alone until an input has been written.
	const call = "CALL ultracart_flat.refresh_daily_sales(FALSE)"
	w.WantText(w.SQL(call)[0], "daily_sales|false|0|0")
	w.order("B", 4, 200)
	w.SQL("CALL ultracart_flat.refresh_orders(FALSE)")
	w.WantText(w.SQL(call)[0], "daily_sales|true|2|2")
	w.wantExample(w.Run(), "unchanged", "unchanged", "refreshed")

	// An edit by hand is followed while the table itself is not run, and so is its repair, which changes no digest.
	w.SQL("UPDATE ultracart_flat.orders SET total = 0, partition_date = '2024-03-10' WHERE order_id = 'A'")
	w.WantStatuses(w.Run("daily_sales", "weekly_orders"), "daily_sales refreshed", "weekly_orders refreshed")
	w.WantRows(dailySales, "2024-03-04|2|2", "2024-03-25|1|7")
	w.wantExample(w.Run("--mode", "repair"), "refreshed", "refreshed", "refreshed")
	w.WantRows(dailySales, "2024-03-04|2|3", "2024-03-25|1|7")
	w.WantRows(weeklyOrders, "2024-03-03|2", "2024-03-24|1")

	w.order("B", 4, 300)
	w.WantStatuses(w.Run("daily_sales", "--downstream"), "daily_sales unchanged", "big_days unchanged", "sales_between unchanged")
	w.wantExample(w.Run("orders", "--downstream"), "refreshed", "refreshed", "refreshed")

	w.order("B", 4, 400)
	w.Setenv("BQFLAT_CONFIG", "")
	w.wantExample(w.Run(), "refreshed", "refreshed", "refreshed")
	w.WantRows(dailySales, "2024-03-04|2|5", "2024-03-25|1|7")
	if idle := w.Run(); idle.BytesBilled != idle.Tables[0].BytesBilled {
		t.Errorf("an idle run without a config billed for its models: %+v", idle.Tables)
	}
	w.SQL("UPDATE ultracart_flat.orders SET total = 0 WHERE order_id = 'A'")
	w.WantStatuses(w.Run("daily_sales"), "daily_sales refreshed")
	w.WantRows(dailySales, "2024-03-04|2|4", "2024-03-25|1|7")
}

func TestAModelThatSomeoneWritesIsPutRight(t *testing.T) {
	w := example(t)
	w.SQL("DELETE FROM ultracart_flat.daily_sales WHERE orders = 1; UPDATE ultracart_flat.weekly_orders SET orders = 9 WHERE TRUE")
	o := w.Run()
	w.wantExample(o, "unchanged", "refreshed", "refreshed")
	w.wantWarning(o.Tables[1], outcome.RowsChanged)
	w.WantRows(weeklyOrders, "2024-03-03|2", "2024-03-24|1")
	w.wantExample(w.Run(), "unchanged", "unchanged", "unchanged")

	w.SQL("UPDATE ultracart_flat.weekly_orders SET orders = 9 WHERE TRUE")
	w.WantStatuses(w.Run("--mode", "verify"), "orders matches", "daily_sales matches", "weekly_orders differs:mismatch")
	w.wantWarning(w.Run("--mode", "repair").Tables[4], outcome.Repaired)
	w.WantRows(weeklyOrders, "2024-03-03|2", "2024-03-24|1")

	w.SQL("DROP VIEW ultracart_flat.big_days; DROP TABLE ultracart_flat.weekly_orders; DROP TABLE FUNCTION ultracart_flat.sales_between")
	w.WantStatuses(w.Run(), "orders unchanged", "daily_sales unchanged", "big_days failed:not_applied",
		"sales_between failed:not_applied", "weekly_orders failed:not_found")
	w.Apply()
	w.wantExample(w.Run(), "unchanged", "unchanged", "unchanged")
	w.SQL("CREATE OR REPLACE VIEW ultracart_flat.big_days AS SELECT 1 AS day")
	w.wantWarning(w.Run("big_days").Tables[0], outcome.NotApplied)
	w.WantText(w.Apply(), "replace view big_days")
}

func TestAModelThatFailsKeepsItsRowsAndStopsOnlyWhatReadsIt(t *testing.T) {
	w := newWorld(t)
	w.models(
		model("last", "SELECT SUM(total) AS total FROM @seen"),
		model("seen", "SELECT * FROM @totals", "materialized: view"),
		model("totals", "SELECT total FROM @orders", "checks: [{unique: total}, {name: big, fail_if: total > 90, severity: warn}]"),
		model("other", "SELECT COUNT(total) AS n FROM @orders"))
	w.Apply()
	w.order("D", 5, 700)
	o := w.Run()
	w.WantStatuses(o, "orders refreshed", "totals failed:check_failed", "seen skipped", "last skipped", "other refreshed")
	w.WantText(o.Tables[1].Error.Message, `"unique: total"`, "offending rows: 2")
	w.WantRows("SELECT * FROM ultracart_flat.last, ultracart_flat.other", "117|4")
	if o.Alert != outcome.AlertFailure || o.Tables[4].BytesBilled != 2*minimum {
		t.Errorf("alert %s; other billed %d, want its input and the state once each", o.Alert, o.Tables[4].BytesBilled)
	}

	w.order("D", 5, 10000)
	o = w.Run()
	w.WantStatuses(o, "orders refreshed", "totals refreshed", "seen unchanged", "last refreshed", "other refreshed")
	w.wantWarning(o.Tables[1], outcome.CheckFailed)
	w.WantRows("SELECT * FROM ultracart_flat.last", "217")
}

func TestAModelWhoseChangesCannotBeSeenIsRewrittenOnEveryRun(t *testing.T) {
	w := newWorld(t)
	w.SQL("CREATE SCHEMA fx; CREATE TABLE fx.rates AS SELECT 2 AS rate")
	w.File("made.sql", "CREATE OR REPLACE TABLE {{dataset}}.made AS SELECT * FROM fx.rates")
	w.models(
		model("today", "SELECT CURRENT_DATE AS day", "materialized: view"),
		model("aged", "SELECT COUNT(day) AS n FROM @today"),
		model("converted", "SELECT SUM(o.total * rates.rate) AS total FROM @orders AS o, fx.rates"),
		model("of_step", "SELECT rate FROM @made")+"\nsteps:\n  made: {file: made.sql}")
	w.WantText(w.WantExit(outcome.ExitFailed, "apply"), "aged is rewritten on every run, because it uses CURRENT_DATE",
		"bqflat cannot see when fx.rates is written", "Run the step made")
	w.WantStatuses(w.Run("made"), "made refreshed")
	w.Apply()

	w.SQL("UPDATE fx.rates SET rate = 3 WHERE TRUE")
	w.WantStatuses(w.Run(), "orders unchanged", "today unchanged", "aged refreshed", "converted refreshed", "made refreshed", "of_step refreshed")
	w.WantRows("SELECT * FROM ultracart_flat.converted, ultracart_flat.of_step", "351|3")
	w.WantStatuses(w.Run("--mode", "verify"), "orders matches", "aged skipped", "converted skipped", "of_step skipped")
}

func TestEveryKindOfColumnAndTextSurvivesAModel(t *testing.T) {
	w := newWorld(t)
	w.File("odd.sql", "\ufeff-- A comment; with a semicolon\r\nWITH built AS (SELECT * FROM {{dataset}}.orders)\r\n"+
		"SELECT 1 AS odd, '''a\r\n b''' AS `select`, -0.0 * COUNT(*) AS zero, SUM(CAST(total AS FLOAT64) / 3) AS third,\r\n"+
		"  IF(FALSE, [1], NULL) AS nothing, STRUCT({{merchant}} AS id) AS found, 2 AS rows_before\r\nFROM built; -- the end")
	w.models("odd: {file: odd.sql, checks: [{name: one, fail_if: odd != 1}]}", model("reader", "SELECT odd.found.id FROM @odd"))
	w.Apply()
	w.WantRows("SELECT `select`, ROUND(third), rows_before, id FROM ultracart_flat.odd AS o, ultracart_flat.reader", "a\n b|39|2|DEMO")
	w.WantStatuses(w.Run("--mode", "verify"), "orders matches", "odd matches", "reader matches")
}

func TestModelsFollowBranchesAndMerchants(t *testing.T) {
	w := newWorld(t)
	w.Warehouse(sample.Options{Merchant: "BOLT"})
	w.Config(strings.Replace(ordersConfig, "merchant: DEMO", "dataset: flat_{{merchant}}\nmerchants: [DEMO, BOLT]", 1) +
		"models:\n  " + model("n", "SELECT {{merchant}} AS id, COUNT(*) AS n FROM @orders"))
	plan := w.WantExit(0, "plan")
	w.WantText(plan, "The same for: flat_bolt. All 2 are estimated")
	if strings.Count(plan, "create  table n:") != 1 {
		t.Errorf("the merchants are not grouped:\n%s", plan)
	}
	w.Apply()
	w.Apply("--branch", "try", "--merchant", "demo")
	w.order("D", 5, 100)
	w.WantStatuses(w.Run("--branch", "try", "--merchant", "demo"), "orders refreshed", "n refreshed")
	w.WantRows("SELECT * FROM flat_demo.n UNION ALL SELECT * FROM flat_bolt.n UNION ALL SELECT * FROM try_flat_demo.n ORDER BY n",
		"BOLT|0", "DEMO|3", "DEMO|4")
}
