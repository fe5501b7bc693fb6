package store

import (
	"encoding/json"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/migrate/examples"
)

func TestThePackagesWorkedExamplesPassAndBillNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t, useStore+"vars: {time_zone: Pacific/Auckland}\nmodels: {coupon_sales: false}\n")
	result := s.CLI("test", "--json")
	var got struct{ Tests []examples.Result }
	if err := json.Unmarshal([]byte(result.Stdout), &got); err != nil || result.Code != 0 || len(got.Tests) < 13 {
		t.Fatalf("exit code %d\n%s%s", result.Code, examples.Text(got.Tests), result.Stderr)
	}
	s.WantRows("SELECT COUNT(*) >= 13, SUM(total_bytes_billed), SUM(ARRAY_LENGTH(referenced_tables)) "+
		"FROM `region-us`.INFORMATION_SCHEMA.JOBS WHERE query LIKE 'WITH bqflat_test%'", "true|0|0")
}

func TestAnOverrideShowsWhatElseMoves(t *testing.T) {
	t.Parallel()
	s := newShop(t, useStore+`tables:
  orders:
    columns: [{name: is_sale, sql: "excluded_as IS NULL OR excluded_as = 'unpaid'"}]
tests:
  - name: Our day ends at midnight in New York
    given: {uc_orders: [{order_id: A, creation_dts: "2026-03-04 04:59:59", summary: {subtotal: {value: 5}}}]}
    expect: {daily_sales: [{day: 2026-03-03, net_sales: 5}]}
`)
	s.WantText(s.WantExit(1, "test", "not sales", "midnight"),
		"FAIL  Test, unpaid, rejected", "- expected", "+ got", "160", "ok    Our day ends", "1 passed, 1 failed.")
}

const ownConfig = `merchant: DEMO
tables:
  items: {from: uc_orders.items, columns: [merchant_item_id, quantity]}
models:
  units:
    sql: |
      SELECT merchant_item_id AS sku, SUM(quantity) AS units, SUM(quantity * factor) / 3e0 AS third, [1, 2] AS list
      FROM {{dataset}}.items LEFT JOIN other.factors USING (merchant_item_id) GROUP BY 1
  since: {materialized: function, sql: "SELECT start_date AS day, sku FROM {{dataset}}.units"}
  first_day: {materialized: view, sql: "SELECT day FROM {{dataset}}.since('2026-01-02', '2026-01-03')"}
  named: {sql: "SELECT name FROM {{dataset}}.units JOIN {{dataset}}.names USING (sku)"}
seeds:
  names: {file: names.csv, columns: {sku: STRING, name: STRING}}
tests:
`

func TestTestsOfYourOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SQL("CREATE SCHEMA other; CREATE TABLE other.factors AS SELECT 'A' AS merchant_item_id, 100 AS factor")
	r.File("names.csv", "sku,name\nA,From the file\n")
	r.Config(ownConfig + `
  - name: From nested rows
    given:
      uc_orders: [{order_id: X, items: [{merchant_item_id: "007", quantity: 2}, {Merchant_Item_ID: "it's; --"}]}]
    expect:
      items: [{merchant_id: DEMO, item_position: 0}, {order_id: X}]
      units: [{}, {sku: 007, units: 2.00, third: null, list: [1, 2]}]
  - name: From a table and an outside one
    given: {items: [{merchant_item_id: A, quantity: 1}], factors: [{merchant_item_id: A, factor: 1}]}
    expect: {units: [{third: 0.33333333333}]}
  - name: Through a function
    given: {units: [{sku: A}]}
    expect: {first_day: [{day: 2026-01-02}], items: [], named: [{name: From the file}]}
  - name: From a seed
    given: {units: [{sku: A}], names: [{sku: A, name: Given}]}
    expect: {named: [{name: Given}]}
`)
	r.WantText(r.WantExit(0, "test"), "4 passed, 0 failed.")
	r.WantText(r.WantExit(2, "test", "nested", "nsted"), `no test has "nsted"`)

	for _, c := range []struct {
		test string
		code int
		want []string
	}{
		{"given: {units: [{sku: A}, {sku: A}]}, expect: {units: [{sku: A}]}", 1, []string{"+ got", "0 passed"}},
		{"given: {units: [{sku: A}]}, expect: {units: [{sku: A}, {sku: A}]}", 1, []string{"- expected  A"}},
		{"given: {units: [{sku: 'NULL'}]}, expect: {units: [{sku: null}]}", 1, []string{`"NULL"`}},
		{"given: {units: [{sku: A}]}, expect: {units: []}", 1, []string{"+ got  A"}},
		{"given: {uc_orders: [{creation_dts: soon}]}, expect: {items: []}", 2, []string{`"soon" is not`}},
		{"given: {uc_orders: [{items: [{cost: {vlue: 1}}]}]}, expect: {units: []}", 2,
			[]string{"bqflat.yaml:15", `uc_orders.items.cost has no "vlue"; did you mean "value"`}},
		{"given: {uc_orders: [{summary: {total: 1}}]}, expect: {units: []}", 2, []string{"summary.total is a struct"}},
		{"given: {uc_orders: [{items: {quantity: 1}}]}, expect: {units: []}", 2, []string{"items is an array"}},
		{"given: {uc_order: []}, expect: {unit: []}", 2, []string{`did you mean "uc_orders"`, `did you mean "units"`}},
		{"expect: {units: [{unit: 1}, {units: lots}]}", 2, []string{`has no "unit"`, `"lots" is not`}},
		{"expect: {since: []}", 2, []string{"no table or view"}},
		{"expect: {units: }", 2, []string{"[] for none"}},
		{"given: {items: []}", 2, []string{"checks nothing"}},
	} {
		r.Config(ownConfig + "  - {name: Mine, " + c.test + "}\n")
		r.WantText(r.WantExit(c.code, "test"), c.want...)
	}
}
