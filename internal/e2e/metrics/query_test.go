package metrics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

func TestQueryListsAndExplainsMistakes(t *testing.T) {
	r, _ := world(t, "")
	r.WantText(r.WantExit(0, "query"), "net_sales", "Sales less returns", "refunds / net_sales", "product", "America/New_York")
	for question, want := range map[string]string{
		"net_sale":                            `(did you mean "net_sales"?). The measures are: net_sales, orders, customers`,
		"refund_rate --by product":            `refund_rate has no dimension "product". Its dimensions are: day, week, month, quarter, year, kind, method`,
		"mrr --where method=Card":             `mrr has no dimension "method"`,
		"orders --where kind":                 "is not a filter",
		"orders --period 2024-02-30":          "is not a period",
		"orders --from 2024-03 --to 2023":     "before it starts",
		"orders --compare previous":           "has no earlier one",
		"orders --by day,month":               "only one of",
		"orders --period 2024 --to 2024":      "both a period",
		"orders --format pdf":                 "is not a format",
		"--by month":                          "at least one measure",
		"orders --sql SELECT":                 "--sql does not go with",
		"orders --by day --period 1800..2020": "more than 50000 rows",
	} {
		r.WantText(r.WantExit(2, append([]string{"query"}, strings.Fields(question)...)...), want)
	}
	r.WantText(r.WantExit(0, "query", "net_sales", "--by", "product", "--top", "2"), "cut to the top 2", "Total")
	r.WantText(r.WantExit(0, "query", "orders", "--period", "this_year"), "(unfinished)")
	if result := r.CLI("query", "net_sales", "--max-bytes", "1MiB"); result.Code == 0 || !strings.Contains(result.Stderr, "byte_cap") {
		t.Errorf("past max_bytes: %+v", result)
	}
}

func TestTextStaysTextInSpreadsheets(t *testing.T) {
	r, _ := world(t, "")
	csv := r.CLI("query", "net_sales", "--by", "product", "--format", "csv").Stdout
	r.WantText(csv, "\n\"'=HYPERLINK(", `"Mug, large"`)
	r.WantText(r.CLI("query", "--format", "csv", "--sql", "SELECT -5 AS n, '-5' AS t, ' @x' AS u").Stdout, "\n-5,'-5,' @x\n")

	book, err := excelize.OpenReader(strings.NewReader(
		r.CLI("query", "net_sales", "--by", "product", "--where", "product="+formula, "--format", "xlsx").Stdout))
	r.Must(err)
	text, err := book.GetCellValue("Figures", "A2")
	r.Must(err)
	isFormula, err := book.GetCellFormula("Figures", "A2")
	r.Must(err)
	amount, err := book.GetCellValue("Figures", "B2", excelize.Options{RawCellValue: true})
	r.Must(err)
	if text != formula || isFormula != "" || !strings.Contains(csv, ","+amount+"\n") {
		t.Errorf("the cells hold %q (formula %q) and %s, and the CSV file is:\n%s", text, isFormula, amount, csv)
	}
}

func TestSQLReadsOnlyItsOwnMerchant(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SQL(`CREATE SCHEMA flat_a; CREATE SCHEMA flat_b; CREATE SCHEMA shared;
		CREATE TABLE flat_a.sales AS SELECT NUMERIC '10.10' AS amount, 'USD' AS code;
		CREATE TABLE flat_b.sales AS SELECT NUMERIC '777' AS amount, 'EUR' AS code UNION ALL SELECT 5, 'JPY';
		CREATE TABLE shared.rates AS SELECT 3 AS rate;
		CREATE VIEW flat_a.rates AS SELECT * FROM shared.rates;
		CREATE FUNCTION flat_b.total() AS ((SELECT SUM(amount) FROM flat_b.sales));
		CREATE TABLE FUNCTION flat_b.everything() AS SELECT * FROM flat_b.sales`)
	r.Config(`
merchants: [A, B]
dataset: flat_{{merchant}}
metrics:
  sales: {currency: code, measures: {net_sales: {sql: SUM(amount), format: money}, orders: COUNT(*)}}`)
	r.Apply()
	sql := func(code int, text string) string { return r.WantExit(code, "query", "--merchant", "A", "--sql", text) }
	r.WantText(sql(0, "SELECT amount, rate, [STRUCT(1 AS n)] AS list FROM {{dataset}}.sales, {{dataset}}.rates;"), "10.1", `[{"n":"1"}]`)
	for _, text := range []string{
		"SELECT * FROM flat_b.sales",
		"SELECT (SELECT MAX(amount) FROM `" + rig.Project + ".flat_b.sales`)",
		"WITH flat_b AS (SELECT 1 AS n) SELECT * FROM flat_b.sales",
		"SELECT * FROM {{dataset}}.rates, shared.rates AS r",
		"SELECT * FROM `flat_b.*`",
		"SELECT flat_b.total()",
		"SELECT SAFE.flat_b.total()",
		"SELECT * FROM flat_b.everything()",
		"SELECT * FROM EXTERNAL_QUERY('us.other', 'SELECT 1')",
		"SELECT query FROM `region-us`.INFORMATION_SCHEMA.JOBS",
		"SELECT * FROM `ultracart-dw-demo.ultracart_dw.uc_orders`",
	} {
		r.WantText(sql(2, text), "is outside the dataset")
	}
	for _, text := range []string{
		"DELETE FROM {{dataset}}.sales WHERE TRUE",
		"SELECT 1; DELETE FROM {{dataset}}.sales WHERE TRUE",
		"CREATE TABLE {{dataset}}.copy AS SELECT 1 AS n",
		"BEGIN DELETE FROM {{dataset}}.sales WHERE TRUE; END",
		"EXECUTE IMMEDIATE 'DELETE FROM flat_a.sales WHERE TRUE'",
		"EXPORT DATA OPTIONS (uri = 'gs://b/*', format = 'CSV') AS SELECT 1 AS n",
	} {
		r.WantText(sql(2, text), "Write a single SELECT")
	}
	r.WantRows("SELECT COUNT(*) FROM flat_a.sales", "1")
	r.WantText(sql(0, "SELECT n FROM UNNEST(GENERATE_ARRAY(1, 50001)) AS n"), "cut to its first 50000 rows")

	// Money of different currencies is never added, within a merchant or across them.
	r.WantText(r.WantExit(2, "query", "net_sales", "--merchant", "B"), "EUR and JPY, which cannot be added")
	r.WantText(r.WantExit(0, "query", "net_sales", "orders", "--by", "currency", "--merchant", "B"), "€777.00", "¥5", "Money has no total")
	if got, want := r.CLI("query", "net_sales", "--where", "currency!=JPY", "--format", "csv").Stdout,
		"merchant,net_sales,currency\nA,10.1,USD\nB,777,EUR\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestPlanCompilesEveryMeasureAndBlock(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config(`merchant: DEMO
tables:
  orders: {from: uc_orders, columns: [creation_dts, {name: total, path: summary.total.value}]}
metrics:
  orders:
    date: creation_dts
    measures: {latest: MAX(order_id), orders: COUNT(*)}
  slips:
    table: orders
    dimensions: [colour]
    measures:
      sales: SUM(totl)
      each_total: total
  elsewhere: {table: ordrs, measures: {n: COUNT(*)}}
dashboards:
  main:
    blocks:
      - {tiles: [order]}
      - {heatmap: orders, by: month}
      - {line: latest, cumulative: true}
`)
	output := r.WantExit(2, "plan")
	for line, want := range map[int]string{
		5: "the date of metrics orders is of type DATETIME", 7: "measure latest is of type STRING", 10: "dimension colour: Unrecognized name",
		12: "measure sales: Unrecognized name: totl", 13: "measure each_total:", 14: "metrics elsewhere: ordrs is no table",
		18: `dashboard main: there is no measure "order"`, 19: "dashboard main: a heatmap", 20: "dashboard main: `cumulative`",
	} {
		r.WantText(output, fmt.Sprintf("bqflat.yaml:%d: %s", line, want))
	}
	r.Config("merchant: DEMO\n")
	r.WantText(r.CLI("query").Stderr, "has no metrics", "bqflat apply")
}
