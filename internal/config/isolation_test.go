package config_test

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestSQLForSeveralMerchantsCannotNameOnesData(t *testing.T) {
	const top = "project: shop\ndataset: flat_{{merchant}}\ncombined: flat_all\nmerchants: [ACME, BOLT, CORE]\n"
	for text, want := range map[string]string{
		"models: {m: {sql: SELECT * FROM flat_acme.orders}}":                                  "write {{dataset}}.orders",
		"models: {m: {sql: 'SELECT * FROM `shop.flat_core.orders`'}}":                         "the rows of CORE",
		"models: {m: {sql: SELECT * FROM flat_all.orders}}":                                   "the rows of every merchant",
		"models: {m: {sql: SELECT * FROM flat_acme.orders, only: BOLT}}":                      "the rows of ACME",
		"models: {m: {sql: 'SELECT * FROM `ultracart-dw-acme.ultracart_dw.uc_items`'}}":       "ultracart-dw-{{merchant}}",
		"models: {m: {sql: 'SELECT * FROM `flat_acme.events_*`'}}":                            "the rows of ACME",
		"steps: {s: {call: 'tidy((SELECT MAX(n) FROM flat_bolt.t))'}}":                        "the rows of BOLT",
		"models: {m: {sql: SELECT * FROM other_flat_acme.orders}}":                            "the rows of ACME",
		"models: {m: {sql: SELECT * FROM restored_flat_acme.orders}}":                         "the rows of ACME",
		"models: {m: {sql: SELECT * FROM flat_acme_backups.orders}}":                          "the rows of ACME",
		"metrics: {t: {measures: {n: COUNT(*) / (SELECT COUNT(*) FROM flat_acme.t)}}}":        "the rows of ACME",
		"steps: {s: {call: flat_bolt.tidy}}":                                                  "the rows of BOLT",
		"tables: {t: {from: uc_orders, checks: {name: c, query: SELECT 1 FROM flat_acme.t}}}": "the rows of ACME",
		"sources: {s: {table: flat_acme.raw, key: id, cursor: at}}\ntables: {t: {from: s}}":   "the rows of ACME",
	} {
		wantMistake(t, top+text, 5, want)
		wantMistake(t, top+text+"\nbranch: try", 5, want)
	}
	parse(t, top+`models:
  own: {sql: SELECT * FROM flat_acme.orders, only: ACME}
  meant: {sql: SELECT * FROM flat_acme.orders, cross_merchant: true}
  shared: {sql: "SELECT 'flat_acme.orders' AS text FROM rates.daily, {{dataset}}.meant, other.flat_acme.t"}
`)
}

func TestMerchantsCannotShareAFileOfAdSpend(t *testing.T) {
	const top = "project: shop\ndataset: flat_{{merchant}}\nuse: store\nmerchants: [ACME, BOLT, CORE]\n"
	wantMistake(t, top+"seeds: {ad_spend: {file: spend.csv}}", 5, "both ACME and BOLT")
	wantMistake(t, top+"seeds: {ad_spend: {file: spend.csv, only: [BOLT, CORE]}}", 5, "both BOLT and CORE")
	parse(t, top+"seeds: {ad_spend: {file: spend.csv, only: BOLT}, rates: {file: rates.csv, columns: {day: DATE}}}")
	parse(t, top+"seeds: {ad_spend: {file: '{{merchant}}.csv'}}")
}

func TestNothingReadsATableThatAStepFillsForEachMerchant(t *testing.T) {
	const text = `project: shop
dataset: flat_{{merchant}}
merchants: [ACME, BOLT]
steps: {fill: {file: %q%s}}
models: {m: {sql: SELECT * FROM shared.x}}`
	path := filepath.Join(t.TempDir(), "fill.sql")
	write(t, path, "DELETE shared.x WHERE TRUE; INSERT shared.x SELECT * FROM {{dataset}}.orders")
	wantMistake(t, fmt.Sprintf(text, path, ""), 5, "write {{dataset}}.x here and in the step fill")
	write(t, path, "INSERT shared.log VALUES ({{merchant}})")
	parse(t, fmt.Sprintf(text, path, ""))
	write(t, path, "INSERT shared.x SELECT * FROM rates.daily")
	parse(t, fmt.Sprintf(text, path, ""))
	write(t, path, "INSERT shared.x SELECT {{merchant}}, rate FROM rates.daily")
	parse(t, fmt.Sprintf(text, path, ", only: ACME"))
}
