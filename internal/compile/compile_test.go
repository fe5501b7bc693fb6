package compile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

func text(name string) schema.Field { return schema.Field{Name: name, Type: schema.String} }

func record(name string, fields ...schema.Field) schema.Field {
	return schema.Field{Name: name, Type: schema.Struct, Fields: fields}
}

func array(name string, fields ...schema.Field) schema.Field {
	return schema.Field{Name: name, Type: schema.Struct, Fields: fields, Repeated: true}
}

var orderFields = schema.Fields{
	text("merchant_id"), text("order_id"), {Name: "partition_date", Type: schema.Date},
	{Name: "created", Type: schema.Datetime},
	text("rand"), text("note"), {Name: "extra", Type: "JSON"}, {Name: "weight", Type: schema.Float64},
	array("items", text("note"), text("order_id"), record("cost", text("value")), text("cost_value"),
		array("options", text("label"), text("note")), record("kit", array("items", text("sku")))),
}

// resolveYAML resolves a config's first source, against a log that fits the view.
func resolveYAML(t *testing.T, yaml string, view schema.Fields) (Source, config.Mistakes) {
	t.Helper()
	unset := func(string) string { return "" }
	c, mistakes := config.Parse("bqflat.yaml", "project: your-project\nmerchant: Demo\n"+yaml, unset, unset)
	if mistakes != nil {
		t.Fatal(mistakes)
	}
	log := schema.Fields{{Name: "RecordTime", Type: schema.Datetime}, {Name: "IsDelete", Type: schema.Bool}}
	log = append(log, view...)
	return Resolve(c.Targets[0], c.Sources[0], view, log)
}

func resolveTable(t *testing.T, keys string) (Table, string) {
	t.Helper()
	source, mistakes := resolveYAML(t, "tables:\n  t: {"+keys+"}\n", orderFields)
	if len(source.Tables) == 0 {
		return Table{}, mistakes.Error()
	}
	return source.Tables[0], mistakes.Error()
}

func TestEveryViewResolvesByNameInEveryTier(t *testing.T) {
	if views, tiers := len(ultracart.Views()), len(ultracart.Warehouses()); views != 44 || tiers != 8 {
		t.Fatalf("%d views in %d tiers", views, tiers)
	}
	for _, name := range ultracart.Views() {
		known, _ := ultracart.Lookup(name)
		view := schema.Fields{{Name: "partition_oid", Type: schema.Int64}, text("merchant_id")}
		for _, key := range known.Key {
			view = append(view, text(key))
		}
		for _, tier := range ultracart.Warehouses() {
			source, mistakes := resolveYAML(t, "warehouse: "+tier+"\ntables:\n  t: {from: "+name+"}\n", view)
			if mistakes != nil {
				t.Fatalf("%s in %s: %v", name, tier, mistakes)
			}
			if source.View.String() != "ultracart-dw-demo."+tier+"."+name ||
				strings.Contains(tier, "linked") != strings.Contains(source.Log.Dataset, "linked") {
				t.Errorf("%s in %s reads %s and %s", name, tier, source.View, source.Log)
			}
			want := "merchant_id " + strings.Join(known.Key, " ") + " partition_oid"
			if got := strings.Join(source.Tables[0].Fields().Names(), " "); got != want {
				t.Errorf("%s has the columns %s, want %s", name, got, want)
			}
		}
	}
}

func TestColumnNames(t *testing.T) {
	for _, c := range []struct{ keys, want string }{
		{
			"from: uc_orders.items",
			"item_position note item_order_id item_cost_value cost_value",
		},
		{
			"from: UC_ORDERS.Items, columns: [NOTE, note, Item_Position, merchant_id]",
			"item_position note",
		},
		{
			"from: uc_orders.items, columns: [cost.value, '*']",
			"item_position cost_value note item_order_id item_cost_value",
		},
		{
			"from: uc_orders.items, columns: ['*', {name: price, path: cost.value}]",
			"item_position note item_order_id cost_value price",
		},
		{
			"from: uc_orders.items.options, columns: [uc_orders.*, '*']",
			"item_position option_position created rand uc_orders_note extra weight label note",
		},
		{
			"from: uc_orders.items.kit.items, columns: [sku, item.note]",
			"item_position kit_item_position sku note",
		},
	} {
		table, mistakes := resolveTable(t, c.keys)
		got := strings.Join(table.Fields().Names(), " ")
		if got != "merchant_id order_id partition_date "+c.want || mistakes != "" {
			t.Errorf("%s\n got %s %s\nwant the automatic columns, then %s", c.keys, got, mistakes, c.want)
		}
	}
}

func TestSingular(t *testing.T) {
	for plural, want := range map[string]string{
		"items": "item", "Tags": "tag", "properties": "property", "addresses": "address", "taxes": "tax",
		"statuses": "status", "status": "status",
		"matches": "match", "caches": "cache", "series": "series", "billing": "billing", "s": "s",
	} {
		if got := singular(plural); got != want {
			t.Errorf("singular(%q) = %q, want %q", plural, got, want)
		}
	}
}

func whereOnItems(sql string) string { return `from: uc_orders.items, where: "` + sql + `"` }

func TestAnExpressionMeansWhatAPathMeans(t *testing.T) {
	for sql, want := range map[string]string{
		"note = uc_orders.note -- why":                   "item.note = uc_orders.note",
		"Cost.Value = 'note' AND item_position = 0":      "item.cost.Value = 'note' AND item_position = 0",
		"DATE_TRUNC(uc_orders.created, WEEK(MONDAY))":    "DATE_TRUNC(uc_orders.created, WEEK(MONDAY))",
		"EXTRACT(YEAR FROM DATE(note) + INTERVAL 1 DAY)": "EXTRACT(YEAR FROM DATE(item.note) + INTERVAL 1 DAY)",
		"uc_orders.extra.a.b IS NULL":                    "uc_orders.extra.a.b IS NULL",
		// Inside a subquery, its own element comes first.
		"(SELECT MAX(note || cost_value) FROM UNNEST(options))": "(SELECT MAX(note || item.cost_value) " +
			"FROM UNNEST(item.options))",
		"(SELECT RANK() OVER (ORDER BY o.label) FROM item.options o)": "(SELECT RANK() OVER (ORDER BY o.label) " +
			"FROM item.options o)",
	} {
		table, mistakes := resolveTable(t, whereOnItems(sql))
		if diff := cmp.Diff(want, table.Where+mistakes); diff != "" {
			t.Errorf("%s (-want +got):\n%s", sql, diff)
		}
	}
	table, mistakes := resolveTable(t, "from: uc_orders, where: rand IS NULL")
	if table.Where != "uc_orders.rand IS NULL" {
		t.Errorf("a field named like a function gave %q %s", table.Where, mistakes)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for keys, want := range map[string]string{
		whereOnItems("SUM(1) OVER () > 0"):                           "depends on other rows",
		whereOnItems("current_timestamp IS NULL"):                    "changes from run to run",
		whereOnItems("EXISTS(SELECT SAFE.RAND() FROM item.options)"): "changes from run to run",
		whereOnItems("@@time_zone = ''"):                             "changes from run to run",
		whereOnItems("note IN (SELECT code FROM banned)"):            "the table banned can change",
		whereOnItems("note IN (SELECT fx.code FROM fx.rates AS fx)"): "the table fx.rates can change",
		whereOnItems("lib.is_test(note)"):                            "a stored function",
		whereOnItems("TRUE) OR (TRUE"):                               "not one SQL expression",
		whereOnItems("cost.valu = ''"):                               `did you mean "value"`,

		"from: uc_orders.items.cost":                 "write `from: uc_orders.items` and list cost",
		"from: uc_orders.items, columns: [order_id]": "the automatic column order_id",

		"from: uc_orders.items, columns: [{name: n, path: cost.*}]":                       "cannot take a `name`",
		"from: uc_orders, columns: [{name: _TABLE_x, path: note}]":                        "cannot start with _table_",
		"from: uc_orders, columns: [{name: my note, path: note}]":                         "cannot name a column",
		"from: uc_orders, partition_by: note":                                             "note is STRING",
		"from: uc_orders, partition_by: 'DATE_TRUNC(created, WEEK)'":                      "write a date column",
		"from: uc_orders, cluster_by: weight":                                             "cannot cluster by weight",
		"from: uc_orders, cluster_by: 'note, rand, created, order_id, note, merchant_id'": "allows 4 columns",
	} {
		if _, mistakes := resolveTable(t, keys); !strings.Contains(mistakes, want) {
			t.Errorf("%s\ngave %q, want %q", keys, mistakes, want)
		}
	}
}
