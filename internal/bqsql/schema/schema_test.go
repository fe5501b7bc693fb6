package schema_test

import (
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

var here = schema.Ref{Project: "shop", Dataset: "flat"}

func TestParseRef(t *testing.T) {
	for text, want := range map[string]string{
		"orders":                       "shop.flat.orders",
		" raw.orders ":                 "shop.raw.orders",
		"`my-shop.raw.orders`":         "my-shop.raw.orders",
		"`my-shop`.`raw`.`ad spend`":   "my-shop.raw.ad spend",
		"my-shop:raw.orders":           "my-shop.raw.orders",
		"example.com:shop.raw.größen":  "example.com:shop.raw.größen",
		"":                             "",
		"a.b.c.d":                      "",
		"raw.orders; DROP TABLE other": "",
	} {
		ref, err := schema.ParseRef(text, here)
		if (err != nil) != (want == "") || (err == nil && ref.String() != want) {
			t.Errorf("%q gave %s, %v; want %q", text, ref, err, want)
		}
	}
	if ref, err := schema.ParseRef("orders", schema.Ref{Project: "shop"}); err == nil {
		t.Errorf("without a dataset, orders is %s", ref)
	}
}

func TestAWildcardCoversOnlyItsOwnDataset(t *testing.T) {
	wildcard := here.Sibling("events_*")
	for table, want := range map[schema.Ref]bool{
		here.Sibling("events_2026"):                            true,
		here.Sibling("events"):                                 false,
		{Project: "shop", Dataset: "raw", Name: "events_2026"}: false,
	} {
		if wildcard.Covers(table) != want {
			t.Errorf("%s covers %s: want %v", wildcard, table, want)
		}
	}
}
