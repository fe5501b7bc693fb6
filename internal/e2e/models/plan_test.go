package models

import (
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

func TestPlanNamesWhatARenamedColumnWouldBreak(t *testing.T) {
	w := example(t)
	w.File("sql/top.sql", "DECLARE floor INT64 DEFAULT 5;\nCREATE TEMP TABLE t AS SELECT 1 AS n;\n"+
		"INSERT INTO {{dataset}}.top\nSELECT total FROM {{dataset}}.orders WHERE total > floor;")
	w.edit("bqflat.yaml", "models:", "steps:\n  top: {file: sql/top.sql}\nmodels:")
	w.WantExit(0, "plan", "--check")

	w.edit("bqflat.yaml", "name: total", "name: amount")
	w.WantText(w.WantExit(outcome.ExitFailed, "plan", "--check", "--drop-columns"),
		"daily_sales.sql:5: it would not compile: Unrecognized name: total",
		"bqflat.yaml:17: it reads daily_sales, which would break",
		"top.sql:4: the step top would not compile: Unrecognized name: total")
	w.WantText(w.WantExit(outcome.ExitUsage, "apply", "--drop-columns"), "nothing was changed", "daily_sales.sql:5")

	// A step that would break is only a warning.
	w.edit("sql/daily_sales.sql", "SUM(total)", "SUM(amount) * 2")
	w.edit("bqflat.yaml", "path: summary.total.value}]", "path: summary.total.value}]\n    where: order_id != 'C'")
	w.WantText(w.WantExit(outcome.ExitFailed, "plan", "--check", "--drop-columns"),
		"daily_sales.sales\n            was: SUM(total)\n            now: SUM(amount) * 2",
		"the filter of orders\n            was: none\n            now: order_id != 'C'")
	w.Apply("--drop-columns")
	w.WantRows("SELECT * FROM ultracart_flat.big_days", "2024-03-04|220")
	w.WantRows(weeklyOrders, "2024-03-03|2")

	w.edit("bqflat.yaml", "    where:", "    partition_by: creation_dts\n    where:")
	w.WantText(w.WantExit(0, "plan"), "orders is not partitioned by partition_date")
	w.WantText(w.WantExit(0, "plan", "--graph"), `t_daily_sales[["daily_sales"]]`, "t_orders --> t_daily_sales", "t_daily_sales --> t_big_days")
}

func TestAChangeThatFailsOnTheDataLeavesEveryModelAsItWas(t *testing.T) {
	w := example(t)
	for _, c := range []struct{ file, old, text, says string }{
		{"sql/daily_sales.sql", "SUM(total)", "SUM(total) / (COUNT(*) - 1)", "zero"},
		{"sql/daily_sales.sql", "GROUP BY", "WHERE total < 0 GROUP BY", "daily_sales has rows, and would be left empty"},
		{"bqflat.yaml", "[merchant_id, day]", "[merchant_id]", `"unique: merchant_id"`},
		{"bqflat.yaml", "[creation_dts,", `[{name: creation_dts, sql: "CAST(NULL AS DATETIME)"},`, `"not_null: day"`},
		{"bqflat.yaml", "total.value}]", "total.value}]\n    checks: [{unique: creation_dts}]", `"unique: creation_dts"`},
	} {
		w.edit(c.file, c.old, c.text)
		w.WantText(w.WantExit(outcome.ExitFailed, "apply"), c.says, "No table was changed")
		w.edit(c.file, c.text, c.old)
		w.WantText(w.WantExit(0, "plan"), "No changes")
	}
	w.WantRows(dailySales, "2024-03-04|2|110", "2024-03-25|1|7")
	w.wantExample(w.Run(), "unchanged", "unchanged", "unchanged")
}

func TestAModelChangesItsKindAndLeavesOnlyWhenThatIsMeant(t *testing.T) {
	w := newWorld(t)
	as := func(kind, sql string) {
		w.models(model("n", sql, "materialized: "+kind), model("twice", "SELECT x.n * 2 AS n FROM @n AS x"))
	}
	const twice = "SELECT * FROM ultracart_flat.twice"
	as("table", "SELECT COUNT(*) AS n, 1 AS more FROM @orders")
	w.Apply()
	as("table", "SELECT COUNT(*) + 0.5 AS n FROM @orders")
	w.WantText(w.WantExit(outcome.ExitUsage, "apply"), "--drop-columns")
	w.Apply("--drop-columns")
	w.WantRows(twice, "7")

	as("view", "SELECT 4.0 AS n")
	w.WantText(w.WantExit(outcome.ExitUsage, "apply"), "its rows would go for it to become a view", "--drop-tables")
	w.Apply("--drop-tables")
	w.WantRows(twice, "8")
	as("view", "SELECT 5.0 AS n")
	w.Apply()
	w.WantRows(twice, "10")
	as("table", "SELECT 6.0 AS n")
	w.Apply()
	w.WantRows(twice, "12")

	w.models(model("f", "SELECT start_date, {{end_date}} AS last FROM @orders GROUP BY start_date", "materialized: function"),
		model("v", "SELECT last FROM @f('2024-01-01', '2024-01-02') AS days", "materialized: view"),
		model("t", "SELECT * FROM @f('2024-01-01', '2024-01-03')"))
	w.WantText(w.Apply(), "Kept, but no longer refreshed: n, twice")
	w.WantRows("SELECT v.last, t.last FROM ultracart_flat.v, ultracart_flat.t", "2024-01-02|2024-01-03")
	w.Config(ordersConfig)
	w.WantText(w.Apply("--drop-tables"), "drop    function f", "drop    view v", "drop    table twice")
	w.WantRows("SELECT table_name FROM ultracart_flat.load_state ORDER BY 1", "(bqflat lock)", "orders")

	w.SQL("CREATE VIEW ultracart_flat.mine AS SELECT 1 AS n")
	w.models(model("mine", "SELECT 2 AS n", "materialized: view"))
	w.WantText(w.WantExit(outcome.ExitUsage, "apply"), "something that bqflat did not make has this name")
}

func TestMistakesThatNeedBigQueryAreReportedWithTheirLines(t *testing.T) {
	w := newWorld(t)
	w.models(
		model("a", "SELECT 1 AS n FROM @order"),
		model("b", "SELECT * FROM (SELECT COUNT(*) FROM @orders)"),
		model("c", "SELECT * FROM @orders AS x, @orders AS y"),
		model("d", "SELECT 1 AS n", "columns: {m: Some text}", "checks: [{unique: nn}]", "partition_by: n"),
		model("e", "SELECT 1 AS start_date"),
		model("f", "SELECT 1 AS n FROM @e WHERE start_date IS NULL", "materialized: function"))
	w.WantText(w.WantExit(outcome.ExitUsage, "apply"),
		"bqflat.yaml:5: it reads your-project.ultracart_flat.order, which is no table or model", `did you mean "orders"`,
		"bqflat.yaml:6: model b: a * gives a column without a name", "bqflat.yaml:7: model c: a * gives a column twice",
		`bqflat.yaml:8: model d has no column "m"`, `there is no column "nn"`, "partition_by: n is INT64",
		"bqflat.yaml:10: start_date is also a column of e")
	if _, err := w.BQ.Dataset(rig.Dataset).Metadata(t.Context()); err == nil {
		t.Error("the dataset was made")
	}
}

func TestApplyBringsEveryKindOfModelBackAfterTheStateIsDropped(t *testing.T) {
	w := example(t)
	w.SQL("DROP TABLE ultracart_flat.load_state")
	w.order("D", 25, 10000)
	w.Apply()
	w.WantRows("SELECT day FROM ultracart_flat.big_days ORDER BY day", "2024-03-04", "2024-03-25")
	w.WantText(w.WantExit(0, "plan"), "No changes")
	w.wantExample(w.Run(), "unchanged", "unchanged", "unchanged")
}
