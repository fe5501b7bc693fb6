// Package steps_test covers what goes beyond one merchant's flat tables: steps,
// checks, cursor sources, many merchants, for_each and branches.
package steps_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

var today = time.Now().UTC()

// order has one item for each price, and is saved now.
func order(id string, daysAgo int, prices ...sample.Cents) sample.Order {
	created := today.AddDate(0, 0, -daysAgo)
	o := sample.Order{ID: id, Created: created, Week: sample.Week(created), RecordTime: time.Now()}
	for _, price := range prices {
		o.Items = append(o.Items, sample.Item{SKU: fmt.Sprint("sku", int(price)), Quantity: 1, Price: price})
	}
	return o
}

func day(daysAgo int) string { return today.AddDate(0, 0, -daysAgo).Format(time.DateOnly) }

func example(t *testing.T, name string, orders ...sample.Order) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.Example(name)
	if orders != nil {
		r.Must(r.Demo.Write(t.Context(), orders...))
	}
	return r
}

// windowed has the config in testdata/window, whose step rewrites the last days of a table.
func windowed(t *testing.T, orders ...sample.Order) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.CopyConfig("testdata/window")
	if orders != nil {
		r.Must(r.Demo.Write(t.Context(), orders...))
	}
	return r
}

func TestTheExampleStepKeepsEarlierDaysAndReplacesToday(t *testing.T) {
	r := example(t, "steps", order("A", 1, 100))
	r.Apply()
	r.Run()
	r.SQL("UPDATE ultracart_flat.stage_history SET day = DATE '2001-01-01' WHERE TRUE")
	r.Must(r.Demo.Write(t.Context(), order("B", 0, 100)))
	r.Run()
	r.Run()
	r.WantRows("SELECT merchant_id, orders FROM ultracart_flat.stage_history ORDER BY day", "DEMO|1", "DEMO|2")
}

// withSteps applies a config of steps, over a table `log` that they can write.
func withSteps(t *testing.T, steps string, files ...string) *rig.Rig {
	t.Parallel()
	r := rig.New(t)
	r.SQL("CREATE SCHEMA `your-project.ultracart_flat`; CREATE TABLE ultracart_flat.log (note STRING)")
	r.Config("steps:\n" + steps)
	for ; len(files) > 1; files = files[2:] {
		r.File(files[0], files[1])
	}
	return r
}

const notes = "SELECT note FROM ultracart_flat.log ORDER BY note"

func TestAWindowReachesBackToTheStepsLastSuccess(t *testing.T) {
	r := withSteps(t, "  s: {file: s.sql, window: 3d}\n", "s.sql",
		"DELETE FROM {{dataset}}.log WHERE TRUE;\nINSERT INTO {{dataset}}.log VALUES (CAST(start_date AS STRING))")
	r.Apply()
	wantStart := func(daysAgo int, args ...string) {
		t.Helper()
		r.WantStatuses(r.Run(args...), "s refreshed")
		r.WantRows(notes, day(daysAgo))
	}
	lastRan := func(daysAgo int) {
		r.SQL("UPDATE ultracart_flat.load_state SET watermark = '" + day(daysAgo) + "' WHERE table_name = '(window of s)'")
	}
	wantStart(3)
	lastRan(2)
	wantStart(3)
	lastRan(10)
	wantStart(1, "--from", day(1)) // a backfill closes no gap
	wantStart(10)
	wantStart(3)
}

func TestAWindowRepeatsSafelyAndBackfillsAnyRange(t *testing.T) {
	r := windowed(t, order("A", 1, 1000), order("B", 1, 250), order("C", 30, 700), order("D", 60, 900))
	r.Apply()
	if _, err := r.TrySQL(t.Context(), "SELECT 1 FROM ultracart_flat.daily_sales"); err == nil {
		t.Fatal("apply ran a step")
	}
	const sales = "SELECT * FROM ultracart_flat.daily_sales ORDER BY day"
	for _, inline := range []string{"--inline=false", "--inline"} {
		r.WantStatuses(r.Run(inline), "orders unchanged", "make_tables refreshed", "daily_sales refreshed")
		r.WantRows(sales, day(1)+"|DEMO|2|12.5")
	}

	function := r.Serve()
	_, o := function.Post("", fmt.Sprintf(`{"table": "daily_sales", "from": %q, "to": %q}`, day(40), day(20)))
	r.WantStatuses(o, "daily_sales refreshed")
	if rows := o.Tables[0].RowsInserted; rows == nil || *rows != 1 {
		t.Errorf("rows inserted: %v", rows)
	}
	r.WantRows(sales, day(30)+"|DEMO|1|7", day(1)+"|DEMO|2|12.5")

	r.SQL("CALL ultracart_flat.refresh_daily_sales(TRUE)")
	r.WantRows(sales, day(60)+"|DEMO|1|9", day(30)+"|DEMO|1|7", day(1)+"|DEMO|2|12.5")

	for _, query := range []string{"table=orders&from=" + day(3), "table=daily_sales&from=" + day(-5)} {
		if status, o := function.Post(query, ""); status != http.StatusBadRequest {
			t.Errorf("%s: status %d, %+v", query, status, o)
		}
	}
}

func TestAStepIsSkippedWhenItsInputFailed(t *testing.T) {
	r := windowed(t, order("A", 1, 1000))
	r.Apply()
	r.SQL("DROP TABLE `" + r.Demo.Orders.Log + "`")
	o := r.Run()
	r.WantStatuses(o, "orders failed:not_found", "make_tables refreshed", "daily_sales skipped")
	r.WantText(o.Tables[2].Reason, "after orders, which failed")
}

func TestAnErrorPointsToTheLineInTheUsersFile(t *testing.T) {
	r := withSteps(t, "  typo: {file: sql/typo.sql, window: 1d}\n  ddl: {file: ddl.sql}\n",
		"sql/typo.sql", "\ufeff-- a comment\r\nINSERT INTO {{dataset}}.log VALUES ('gone');\r\n\r\nSELECT\r\n  nope\r\nFROM {{dataset}}.log;\r\n",
		"ddl.sql", "CREATE OR REPLACE TABLE {{dataset}}.made AS SELECT 1 AS n;\nSELECT 1 / 0;")
	r.Apply()
	for _, inline := range []string{"--inline=false", "--inline"} {
		o := r.Run(inline)
		r.WantStatuses(o, "typo failed:query_failed", "ddl failed:query_failed")
		r.WantText(o.Tables[0].Error.Message, "nope", "at sql/typo.sql:5")
		r.WantText(o.Tables[1].Error.Message+o.Tables[1].Error.Fix, "at ddl.sql:2", "was not rolled back")
	}
	r.WantRows(notes)
}

func TestABrokenStepFailsAloneAndRunsNothing(t *testing.T) {
	r := withSteps(t, "  missing: {file: missing.sql}\n  unknown: {file: unknown.sql}\n  syntax: {file: syntax.sql}\n  sound: {file: sound.sql}\n",
		"unknown.sql", "INSERT INTO {{dataset}}.log VALUES ('unknown');\nSELECT {{datset}};",
		"syntax.sql", "INSERT INTO {{dataset}}.log VALUES ('syntax');\n\nSELECT FROM;",
		"sound.sql", "MERGE {{dataset}}.log AS t USING {{dataset}}.log AS s ON t.note = s.note WHEN MATCHED THEN DELETE;\nINSERT INTO {{dataset}}.log VALUES ('sound');")
	r.WantStatuses(r.Run("sound"), "sound failed:not_applied")
	r.WantStatuses(r.Run("sound", "--inline"), "sound failed:not_applied")
	r.WantText(r.WantExit(1, "apply"), "step missing", "missing.sql", "unknown.sql:2", `did you mean "dataset"?`, "syntax.sql:3")
	r.WantStatuses(r.Run(), "missing failed:bad_config", "unknown failed:bad_config", "syntax failed:bad_config", "sound refreshed")
	r.WantRows(notes, "sound")

	r.File("sound.sql", "INSERT INTO {{dataset}}.log VALUES ('edited');")
	if o := r.Run("sound"); len(o.Tables[0].Warnings) != 1 || o.Tables[0].Warnings[0].Kind != outcome.ConfigAhead {
		t.Errorf("an edit that is not applied gave: %+v", o.Tables[0])
	}
	r.WantRows(notes, "sound")
}

func TestAStepCallsAProcedureThatExists(t *testing.T) {
	r := withSteps(t, `  plain: {call: plain}
  dated: {call: "{{dataset}}.dated", window: 2d, after: plain}
  given: {call: "named(CONCAT('x', 'y'))"}
  legacy: {call: refresh_legacy}
`)
	r.SQL(`CREATE PROCEDURE ultracart_flat.plain() BEGIN INSERT INTO ultracart_flat.log VALUES ('plain'); END;
CREATE PROCEDURE ultracart_flat.dated(end_date DATE, start_date DATE) BEGIN INSERT INTO ultracart_flat.log VALUES (FORMAT('days %d', DATE_DIFF(end_date, start_date, DAY))); END;
CREATE PROCEDURE ultracart_flat.named(text STRING) BEGIN INSERT INTO ultracart_flat.log VALUES (text); END;
CREATE PROCEDURE ultracart_flat.refresh_legacy(everything BOOL) BEGIN INSERT INTO ultracart_flat.log VALUES (IF(everything, 'legacy full', 'legacy')); END;`)
	r.Apply()
	o := r.Run("--mode", "full")
	r.WantStatuses(o, "plain refreshed", "dated refreshed", "given refreshed", "legacy refreshed")
	if o.Alert != outcome.AlertNone {
		t.Errorf("alert %s: %+v", o.Alert, o.Tables)
	}
	r.SQL("DELETE FROM ultracart_flat.log WHERE STARTS_WITH(note, 'days')")
	r.Run("dated")
	r.WantRows(notes, "days 2", "legacy full", "plain", "xy")

	r.Config("steps:\n  wrong: {call: named}\n  absent: {call: nowhere}\n")
	r.WantText(r.WantExit(1, "plan"), "takes text", "no procedure your-project.ultracart_flat.nowhere")
}

func TestPlanShowsWhatIsDownstream(t *testing.T) {
	r := windowed(t)
	r.WantText(r.WantExit(0, "plan", "--verbose"), "from uc_orders\n          downstream: daily_sales", "downstream: daily_sales\n  create  procedure refresh_make_tables")
	r.WantText(r.WantExit(0, "plan", "--graph"), "flowchart LR\n", `s_uc_orders --> t_orders["orders"]`, "t_orders --> t_daily_sales", "t_make_tables --> t_daily_sales")
	sql := r.WantExit(0, "sql", "daily_sales")
	if r.WantText(sql, "bqflat_step_daily_sales", "'DEMO', COUNT(*)"); strings.Contains(sql, "_make_tables") {
		t.Errorf("the SQL of one step has another's:\n%s", sql)
	}
	r.WantText(r.WantExit(0, "files"), "file\tsql/daily_sales.sql\n", "dataset\tultracart_flat\n", "warehouse\tultracart-dw-demo.ultracart_dw_streaming\n")
}

func TestAColumnCannotTakeThePlaceOfAWindowsDate(t *testing.T) {
	r := withSteps(t, "  s: {file: s.sql, window: 1d}\n", "s.sql", "INSERT INTO {{dataset}}.log\nSELECT name FROM raw.offers AS o WHERE o.start_date >= start_date")
	r.SQL("CREATE SCHEMA `your-project.raw`; CREATE TABLE raw.offers AS SELECT 'old' AS name, DATE '2001-01-01' AS start_date UNION ALL SELECT 'new', CURRENT_DATE()")
	r.WantText(r.WantExit(1, "plan"), "s.sql:2", "also a column of your-project.raw.offers", "{{start_date}}")
	r.File("s.sql", "INSERT INTO {{dataset}}.log SELECT name FROM raw.offers AS o WHERE o.start_date >= {{start_date}}")
	r.WantText(r.Apply(), "bqflat run s --mode full")
	r.Run()
	r.WantRows(notes, "new")
}

func TestAnOlderConfigRunsTheStepsThatItLacksInTheirOrder(t *testing.T) {
	r := withSteps(t, "  old: {file: s.sql}\n  added: {file: s.sql, after: old}\n", "s.sql", "SELECT 1")
	r.Apply()
	r.Config("steps:\n  old: {file: s.sql}\n")
	o := r.Run()
	if r.WantStatuses(o, "old refreshed", "added refreshed"); o.Alert != outcome.AlertWarning {
		t.Errorf("alert: %s", o.Alert)
	}
}

func TestWithoutAConfigAStepRunsNeitherBeforeNorDespiteItsInputs(t *testing.T) {
	r := example(t, "checks", order("A", 1, 100))
	r.File("s.sql", "DELETE FROM {{dataset}}.load_state WHERE FALSE")
	r.Config("merchant: DEMO\ntables:\n  orders: {from: uc_orders, columns: [current_stage]}\n" +
		"steps:\n  a_last: {file: s.sql, after: b_first}\n  b_first: {file: s.sql, after: orders}\n")
	r.Apply()
	r.Setenv("BQFLAT_CONFIG", "")
	r.WantStatuses(r.Run(), "orders unchanged", "b_first refreshed", "a_last refreshed")
	r.SQL("DROP TABLE `" + r.Demo.Orders.Log + "`")
	r.WantStatuses(r.Run(), "orders failed:not_found", "b_first skipped", "a_last skipped")
}
