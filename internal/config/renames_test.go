package config

import (
	"strings"
	"testing"
)

func TestAnEarlierNameMustMeanOneThing(t *testing.T) {
	unset := func(string) string { return "" }
	for tables, want := range map[string]string{
		"a: {from: uc_orders, renamed_from: b}, b: {from: uc_orders}":                  "b, which the config still uses",
		"a: {from: uc_orders, renamed_from: c}, b: {from: uc_orders, renamed_from: c}": "c, which the config still uses",
		"a: {from: uc_orders, renamed_from: flat.b}":                                   "write only the earlier name",
		"a: {from: uc_orders, columns: [{path: x, renamed_from: y}]}":                  "needs a `name:`",
		"a: {from: uc_orders, columns: [{name: x, path: x, renamed_from: X}]}":         "x, which the config still uses",
	} {
		_, mistakes := Parse("bqflat.yaml", "project: p\nmerchant: DEMO\ntables: {"+tables+"}", unset, unset)
		if err := mistakes.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", tables, err, want)
		}
	}
}
