package config

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

func TestAConfigThatDoesNotMeanWhatItSeemsToIsRefusedAtItsLine(t *testing.T) {
	r := newShop(t)
	r.Warehouse(sample.Options{Merchant: "BOLT"})
	r.SQL(`CREATE SCHEMA raw; CREATE TABLE raw.lines (id INT64, units INT64, cogs INT64, seen DATETIME,
		payment STRUCT<transactions ARRAY<STRUCT<details ARRAY<STRUCT<name STRING, value STRING>>>>>)`)
	const (
		lines = "sources: {raw: {table: raw.lines, key: [id], cursor: seen}}\ntables:\n  lines:\n"
		days  = `tables:
  orders:
    from: uc_orders
    columns: [{name: day, sql: "DATE(TIMESTAMP(creation_dts), {{vars.time_zone}})"}]
`
		two = "dataset: flat_{{merchant}}\nmerchants:\n  - DEMO\n"
	)
	for _, c := range []struct {
		name, command, config string
		says                  []string
	}{
		{"a name of both a column and a field", "plan",
			lines + "    from: raw\n    columns:\n      - {name: cogs, sql: units * cogs}\n" +
				"      - {name: margin, sql: 9 - cogs}",
			[]string{"bqflat.yaml:7", "lines.cogs", "raw.cogs"}},
		{"a merchant's misspelt variable", "plan",
			two + "  - {id: BOLT, vars: {timezone: Asia/Tokyo}}\nvars: {time_zone: UTC}\n" + days,
			[]string{"bqflat.yaml:4", `did you mean "time_zone"`}},
		{"a misspelt time zone, offline", "files",
			"merchant: DEMO\nvars: {time_zone: America/New_Yrok}\n" + days,
			[]string{"bqflat.yaml:2", "America/New_Yrok"}},
		{"a second merchant", "plan",
			"merchants: [DEMO, BOLT]\ntables: {orders: {from: uc_orders, columns: [current_stage]}}",
			[]string{"{id: DEMO, dataset: ultracart_flat}"}},
		{"a model that names one merchant's dataset", "files",
			two + "  - BOLT\nmodels: {pasted: {sql: SELECT order_id FROM flat_demo.orders}}",
			[]string{"bqflat.yaml:5", "{{dataset}}.orders", "cross_merchant"}},
		{"free text where personal data is denied", "plan",
			lines + "    from: raw.payment.transactions.details\n    columns: [value]\npersonal_data: deny",
			[]string{"bqflat.yaml:5", "personal data"}},
		{"100,000 parentheses", "files",
			"models: {deep: {sql: SELECT " + strings.Repeat("(", 100_000) + "1" + strings.Repeat(")", 100_000) + " AS n}}",
			[]string{"bqflat.yaml:1", "nested too deeply"}},
	} {
		r.Config(c.config)
		result := r.CLI(c.command)
		if result.Code != outcome.ExitUsage {
			t.Errorf("%s: exit code %d\n%.500s%.500s", c.name, result.Code, result.Stdout, result.Stderr)
			continue
		}
		r.WantText(result.Stdout+result.Stderr, c.says...)
	}
}
