package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/config"
)

const usesStore = "project: shop\nmerchant: DEMO\nuse: store\n"

func tableOf(t *testing.T, c *config.Config, name string) config.Table {
	t.Helper()
	u, _ := c.Units.Find(name)
	if u.Kind != config.FlatTable {
		t.Fatalf("there is no table %s", name)
	}
	return u.Source.Tables[slices.Index(u.Tables, name)]
}

func columnAt(table config.Table, name string) int {
	return slices.IndexFunc(table.Columns, func(c config.Column) bool { return c.Name.Value == name })
}

func TestThePackageNeedsNoFileOfTheUsers(t *testing.T) {
	c := parse(t, usesStore)
	if _, found := c.Units.Find("daily_sales"); !found || !tableOf(t, c, "orders").DenyPersonalData {
		t.Errorf("the package gives %v", c.Units.Names())
	}
	for _, u := range c.Units {
		if u.File() != "" {
			t.Errorf("%s would upload %s", u.Name, u.File())
		}
	}
}

func TestColumnsAreAddedReplacedAndLeftOutByName(t *testing.T) {
	before := tableOf(t, parse(t, usesStore), "orders")
	after := tableOf(t, parse(t, usesStore+`tables:
  ORDERS:
    from: uc_orders
    columns:
      - {name: local, sql: "creation_dts"}
      - {name: Day, sql: DATE(local)}
      - {name: is_sale, description: Mine}
      - payment_method: false
      - {name: gift_wrap, path: gift.gift_wrap_title}
    checks: [{name: few, fail_if: day IS NULL}]
`), "orders")
	day := columnAt(before, "day")
	if got := after.Columns[day+1]; columnAt(after, "local") != day || got.SQL.Value != "DATE(local)" ||
		got.Description != before.Columns[day].Description || got.SQL.Pos.String() != "bqflat.yaml:9" {
		t.Errorf("day became %+v", got)
	}
	sale := after.Columns[columnAt(after, "is_sale")]
	if sale.Description != "Mine" || sale.SQL.Value != before.Columns[columnAt(before, "is_sale")].SQL.Value {
		t.Errorf("is_sale became %+v", sale)
	}
	if columnAt(after, "payment_method") >= 0 || columnAt(after, "gift_wrap") != len(before.Columns) ||
		len(after.Checks) != len(before.Checks)+1 || after.Description != before.Description {
		t.Errorf("orders became %+v", after)
	}
}

func TestAModelIsOverriddenByKeyUnlessItHasSQLOfItsOwn(t *testing.T) {
	model := func(override string) config.Model {
		u, _ := parse(t, usesStore+"models: {daily_sales: "+override+"}").Units.Find("daily_sales")
		return u.Model
	}
	packaged := model("{}")
	if m := model("{labels: {team: a}}"); m.SQL.Value != packaged.SQL.Value || m.Checks == nil || m.Labels == nil {
		t.Errorf("with a label: %+v", m)
	}
	for _, override := range []string{"{checks: false}", "{materialized: view}"} {
		if m := model(override); m.SQL.Value != packaged.SQL.Value || m.Checks != nil {
			t.Errorf("with %s: %+v", override, m)
		}
	}
	if m := model("{sql: SELECT 1 AS n}"); m.SQL.Value != "SELECT 1 AS n" || m.Checks != nil ||
		m.Description != packaged.Description {
		t.Errorf("with its own SQL: %+v", m)
	}
	if c := parse(t, usesStore+"models: {coupon_sales: false}"); !c.LeftOut("coupon_sales") ||
		slices.Contains(c.Units.Names(), "coupon_sales") {
		t.Errorf("coupon_sales is still among %v", c.Units.Names())
	}
}

// wantMistake fails unless the first mistake in a config is at a line, and has some text.
func wantMistake(t *testing.T, text string, line int, want string) {
	t.Helper()
	_, mistakes := parseWithSQL(text)
	if len(mistakes) == 0 || !strings.HasPrefix(mistakes[0].String(), fmt.Sprintf("bqflat.yaml:%d: ", line)) ||
		!strings.Contains(mistakes[0].Message, want) {
		t.Errorf("for %s\nwant %q at line %d, and got: %v", text, want, line, mistakes)
	}
}

func TestAMistakeAboutThePackageIsAtTheUsersLine(t *testing.T) {
	for text, want := range map[string]string{
		"vars: {timezone: UTC}":                                           `did you mean "time_zone"`,
		"vars: {time_zone: America/New_Yrok}":                             "is no time zone",
		"models: {coupon_sale: false}":                                    `to leave out; did you mean "coupon_sales"`,
		"models: {daily_sale: {description: x}}":                          `to override; did you mean "daily_sales"`,
		"tables: {order: {columns: [a]}}":                                 `to override; did you mean "orders"`,
		"tables: {orders: {columns: [{name: is_salee, description: x}]}}": `did you mean "is_sale"`,
		"tables: {orders: {columns: [is_salee: false]}}":                  `did you mean "is_sale"`,
		"metrics: {sales: {measures: {net_sals: {format: money}}}}":       `did you mean "net_sales"`,
		"metrics: {sale: {measures: {n: COUNT(*)}}}":                      `did you mean "sales"`,
		"tables: {orders: false}":                                         "orders is left out, and the model",
		"tables: {daily_sales: {from: uc_orders}}":                        "(in the store package, at ",
	} {
		wantMistake(t, usesStore+text, 4, want)
	}
	wantMistake(t, "project: shop\nuse: shop", 2, "store")
	wantMistake(t, "project: shop\nuse: store", 2, "add `merchant:`")
}

func TestAVariableThatWouldHaveNoEffectIsAMistake(t *testing.T) {
	const text = `project: shop
dataset: flat_{{merchant}}
vars: {time_zone: UTC, least: 1, spare: 2}
tables: {t: {from: uc_orders, where: "total > {{vars.least}}"}}
merchants:
  - {id: A, vars: {%s: Asia/Tokyo}}
`
	wantMistake(t, fmt.Sprintf(text, "timezone"), 6, `did you mean "time_zone"`)
	wantMistake(t, fmt.Sprintf(text, "tz"), 6, `nothing uses the variable "tz"`)
	c := parse(t, fmt.Sprintf(text, "time_zone"))
	if _, offset := time.Now().In(c.Targets[0].TimeZone()).Zone(); offset != 9*3600 {
		t.Errorf("Tokyo is %d seconds from UTC", offset)
	}
}

func TestOnlyLimitsWhatAMerchantHas(t *testing.T) {
	const text = `project: shop
dataset: flat_{{merchant}}
merchants: [ACME, {id: BOLT, vars: {n: 1}}]
tables:
  orders: {from: uc_orders}
  items: {from: uc_orders.items, only: acme}
  products: {from: uc_items, only: [ACME]}
steps:
  s: {call: p, after: items}
models:
  own: {sql: "SELECT {{vars.n}} AS n", only: [BOLT]}
  m: {sql: "SELECT * FROM {{dataset}}.items"%s}
`
	c := parse(t, fmt.Sprintf(text, ", only: ACME"))
	acme, bolt := c.For(c.Targets[0]), c.For(c.Targets[1])
	got := fmt.Sprint(acme.Units.Names(), bolt.Units.Names(), len(bolt.Sources[0].Tables), bolt.Units.Graph().Upstream("s"))
	if want := "[orders items products m s] [orders own s] 1 []"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantMistake(t, fmt.Sprintf(text, ""), 12, "keeps from merchant BOLT")
	wantMistake(t, fmt.Sprintf(text, ", only: ACMEE"), 12, `did you mean "ACME"`)
	wantMistake(t, fmt.Sprintf(text, ", only: []"), 12, "lists no merchant")
}

func TestASecondMerchantIsToldToLeaveTheFirstDatasetWhereItIs(t *testing.T) {
	const advice = "{id: ACME, dataset: ultracart_flat}"
	wantMistake(t, "project: shop\nmerchants: [ACME, BOLT]", 2, advice)
	c := parse(t, "project: shop\ndataset: flat_{{merchant}}\nmerchants: ["+advice+", BOLT]")
	if c.Targets[0].Dataset != "ultracart_flat" || c.Targets[1].Dataset != "flat_bolt" {
		t.Errorf("the advice gives %+v", c.Targets)
	}
}

func TestAnUnusedVariableCannotBeANearMissOfAUsedOne(t *testing.T) {
	const top = "project: shop\ndataset: flat_{{merchant}}\nmodels: {m: {sql: 'SELECT {{vars.least}} AS n'}}\n"
	wantMistake(t, top+"vars: {least: 1, laest: 2}\nmerchant: A", 4, `did you mean "least"`)
	wantMistake(t, top+"vars: {least: 1, curency: EUR}\nmerchant: A", 4, `did you mean "currency"`)
	wantMistake(t, top+"vars: {least: 1, timezone: UTC}\nmerchants: [A, {id: B, vars: {time_zone: UTC}}]", 4,
		`did you mean "time_zone"`)
	parse(t, top+"vars: {least: 1, spare: 2}\nmerchants: [A, {id: B, vars: {currency: EUR}}]")
}
