package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/bqflat/bqflat/internal/config"
)

// lookup serves name, value pairs.
func lookup(pairs ...string) config.Lookup {
	return func(name string) string {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1]
			}
		}
		return ""
	}
}

// parseWithSQL also finds the mistakes in what the config's SQL reads.
func parseWithSQL(text string) (*config.Config, config.Mistakes) {
	c, mistakes := config.Parse("bqflat.yaml", text, lookup(), lookup())
	for _, target := range c.Targets {
		_, more := c.ParseSQL(target)
		mistakes.Join(more)
	}
	return c, mistakes
}

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, mistakes := parseWithSQL(text)
	if mistakes != nil {
		t.Fatal(mistakes)
	}
	return c
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	c, mistakes := config.Parse("bqflat.yaml",
		"project: from-file\ndataset: from_file\nlocation: eu\ntimeout: 10 minutes\n",
		lookup("project", "from-flag"), lookup("BQFLAT_PROJECT", "from-env", "BQFLAT_DATASET", " from_env\n",
			"BQFLAT_MAX_BYTES", "1.5 GB"))
	want := config.Settings{
		Project: "from-flag", Dataset: "from_env", Location: "EU", Timeout: 10 * time.Minute, MaxBytes: 1_500_000_000,
		Remind: 24 * time.Hour, RetryWait: 2 * time.Second, Parallel: 10,
	}
	if diff := cmp.Diff(want, c.Settings); diff != "" || mistakes != nil {
		t.Errorf("%s%v", diff, mistakes)
	}
}

func TestAProjectAloneIsEnough(t *testing.T) {
	t.Chdir(t.TempDir())
	c, mistakes := config.Load(lookup("project", "shop"), lookup())
	if mistakes != nil || c.File != "" || len(c.Targets) != 1 ||
		c.Targets[0].Ref("t").String() != "shop.ultracart_flat.t" {
		t.Errorf("%+v, %v", c, mistakes)
	}
	c, mistakes = config.Load(lookup("config", "typo.yaml"), lookup("BQFLAT_PROJECT", "shop", "BQFLAT_TOPIC",
		"results"))
	if len(mistakes) != 1 || !strings.Contains(mistakes.Error(), "typo.yaml") || c.Topic != "results" {
		t.Errorf("a missing config must be a mistake that can still be published: %v, topic %q", mistakes, c.Topic)
	}
}

func TestTheConfigIsFoundWhereGooglesBuildPutsIt(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "serverless_function_source_code/bqflat.yaml", "project: shop\nsteps:\n  s: {file: sql\\s.sql}\n")
	write(t, "serverless_function_source_code/sql/s.sql", "\ufeffSELECT 1;\r\n")
	c, mistakes := config.Load(lookup(), lookup())
	if mistakes != nil || len(c.Units) != 1 || c.Units[0].Step.SQL != "SELECT 1;\n" {
		t.Errorf("%+v, %v", c.Units, mistakes)
	}
}

const clean = `project: shop
merchant: DEMO
tables:
  items:
    from: uc_orders.items
    where: |
      quantity > 0
      AND NOT kit
    columns: [quantity, cost.value]
`

func TestYAMLAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	meaning := func(text string) string {
		path := filepath.Join(t.TempDir(), "bqflat.yaml")
		write(t, path, text)
		c, mistakes := config.Load(lookup("config", path), lookup())
		if mistakes != nil {
			return mistakes.Error()
		}
		target, source := c.Targets[0], c.Sources[0]
		return fmt.Sprint(target.Ref(c.Units.Names()[0]), target.Merchant, target.Fingerprint(source, source.Tables[0]))
	}
	want := meaning(clean)
	if !strings.HasPrefix(want, "shop.ultracart_flat.items") ||
		meaning(strings.Replace(clean, "cost.value", "cogs", 1)) == want {
		t.Fatalf("the clean file means %q, and another must not", want)
	}
	for name, text := range map[string]string{
		"byte order mark":     "\ufeff" + clean,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":              utf16,
		"lower-case merchant": strings.Replace(clean, "DEMO", "demo", 1),
		"other letter case": strings.NewReplacer("cost.value", "Cost.Value", "uc_orders.items", "UC_Orders.Items",
			"tables", "Tables").Replace(clean),
		"document markers": "%YAML 1.2\n---\n" + clean + "...\n",
		"no brackets":      strings.NewReplacer("[", "", "]", "").Replace(clean),
		"trailing comma":   strings.Replace(clean, "]", ",]", 1),
		"trailing spaces":  strings.ReplaceAll(clean, "\n", "  \n"),
		"no-break spaces":  strings.NewReplacer("  ", "\u00a0\u00a0", ": ", ":\u00a0").Replace(clean),
		"merged anchor":    strings.Replace(clean, "from: uc_orders.items", "<<: &base {from: uc_orders.items}", 1),
	} {
		if got := meaning(text); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	_, mistakes := config.Parse("bqflat.yaml", `project: shop
merchant: DEMO
warehouse: ultracart_dw_med
timeout: 600
tables:
  items:
    from: uc_order.items
  orders:
    form: uc_orders
    columns:
      - {sql: 1 + 1}
  load_state: {from: uc_orders}
  orders: {from: uc_orders}
sources:
  uc_orders: {detect: digets}
  costs: {table: ads.raw.costs}
steps:
  a: {file: a.sql, after: [b], window: 36h}
  b: {call: rebuild, after: [a, order]}
  c: {}
`, lookup(), lookup())
	want := []string{
		`3: warehouse is "ultracart_dw_med"; did you mean "ultracart_dw_`,
		`4: timeout is "600": write a time with its unit`,
		`7: "uc_order" is neither an UltraCart view nor under ` + "`sources`" + `; did you mean "uc_orders"?`,
		`9: unknown key "form"; did you mean "from"?`,
		"11: a column with `sql:` needs a `name:`",
		`12: "load_state" is kept for bqflat's own use`,
		`13: "orders" is already given on line 8`,
		`15: detect is "digets"; did you mean "digest"?`,
		"16: source costs needs `cursor:`",
		`18: window is "36h"`,
		`19: step b runs after "order", which is no table, model or step; did you mean "orders"?`,
		`19: steps wait for each other in a cycle (a after b after a)`,
		"20: step c needs either `file:` or `call:`",
	}
	got := strings.Split(mistakes.Err().Error(), "\n")
	if len(got) != len(want) {
		t.Fatalf("got %d mistakes, want %d:\n%v", len(got), len(want), mistakes.Err())
	}
	for i, line := range got {
		if !strings.HasPrefix(line, "bqflat.yaml:"+want[i]) {
			t.Errorf("got  %s\nwant bqflat.yaml:%s", line, want[i])
		}
	}
}

func TestRefusals(t *testing.T) {
	var many strings.Builder
	for i := range config.MaxTablesPerSource + 1 {
		fmt.Fprintf(&many, "  t%d: {from: uc_orders}\n", i)
	}
	for text, want := range map[string]string{
		"merchant: A\ntables:\n" + many.String():     "more than 60 tables",
		"tables: {t: {from: uc_orders}}":             "add `merchant:`",
		"merchants: [A, B]":                          "would share the dataset",
		"merchants: [a, A]\ndataset: f_{{merchant}}": "would share the dataset",
		"merchant: A\nmerchants: [B]":                "keep one",
		"dataset: f_{{merchnt}}\nmerchant: A":        `did you mean "merchant"?`,
		"dataset: shop.flat":                         "write its name alone",
		"merchant: A'B":                              "is not a merchant id",
		"vars: {zip: 01234}":                         "put it in quotes",
		"max_bytes: lots":                            "such as 500MB",
		"tables:\n\tt: {from: uc_orders}":            "Indent with spaces",
		"merchant: A\ntables:\n  t:\n    from: uc_orders\n    where: !payment.test_order":  "write NOT",
		"merchant: A\ntables:\n  t:\n    where: ! payment.test_order\n    from: uc_orders": "write NOT",
		"merchant: A\ntables: {t: {from: uc_orders, columns: []}}":                         "empty list of columns",
		"branch: b\nmerchants: [{id: A, dataset: f}, {id: B, dataset: b_f}]":               "the dataset of B",
		"tables: [a, b]":                                          "expected indented",
		"merchant: A\n---\nmerchant: B":                           "a second YAML document",
		"tables: " + strings.Repeat("[", 100_000):                 "nested too deeply",
		"tables: &t {<<: *t}":                                     "refers to no &t",
		"steps:\n  s:\n    call: {{dataset}}.p\n":                 "quotes",
		"sources: {uc_orders: {lookback: 1h}}":                    "only a source with a `cursor` takes a `lookback`",
		"sources: {uc_orders: {detect: watermark, lookback: 1h}}": "remove the line and any `lookback`",
		"sources: {c: {table: a.b.c, cursor: updated_at}}":        "needs `key:`",
		"steps: {s: {call: p, for_each: a.b.c}}":                  "give step s a `file:`",
		"merchant: A\ntables: {'a b': {from: uc_orders}}":         "cannot name a table",
		"steps: {s: {call: p, checks: [{fail_if: a < 0}]}}":       "a check needs a `name:`",
		"tables:\n  t:\n    columns:\n      - *\n    from: x":     "quotes",
	} {
		_, mistakes := config.Parse("bqflat.yaml", "project: shop\n"+text, lookup(), lookup())
		if !strings.Contains(mistakes.Error(), want) {
			t.Errorf("%.80q: %q is not in:\n%v", text, want, mistakes)
		}
	}
	path := filepath.Join(t.TempDir(), "big.yaml")
	write(t, path, strings.Repeat("#", config.MaxFileBytes+1))
	_, mistakes := config.Load(lookup("config", path), lookup())
	if !strings.Contains(mistakes.Error(), "over the limit") {
		t.Errorf("a file past the limit gave: %v", mistakes)
	}
}

func TestEachMerchantGetsItsOwnTarget(t *testing.T) {
	c, mistakes := config.Parse("bqflat.yaml", `project: shop
dataset: flat_{{merchant}}
vars: {min_total: 1, note: " it's"}
merchants:
  - 007
  - {id: bolt, warehouse: ultracart_dw_linked_medium, vars: {min_total: 10}}
  - {id: NO, dataset: other}
tables: {orders: {from: uc_orders}}
`, lookup("branch", "try/it"), lookup())
	var got []string
	for _, target := range c.Targets {
		view, log, _ := target.Locate(c.Sources[0])
		got = append(got, strings.Join([]string{
			target.Dataset, view.String(), log.Dataset, target.Vars["merchant"].SQL, target.Vars["vars.min_total"].SQL,
			target.Vars["vars.note"].SQL,
		}, " "))
	}
	want := []string{
		`try_it_flat_007 ultracart-dw-007.ultracart_dw.uc_orders ultracart_dw_streaming '007' 1 ' it\'s'`,
		`try_it_flat_bolt ultracart-dw-bolt.ultracart_dw_linked_medium.uc_orders ` +
			`ultracart_dw_linked_streaming 'BOLT' 10 ' it\'s'`,
		`try_it_other ultracart-dw-no.ultracart_dw.uc_orders ultracart_dw_streaming 'NO' 1 ' it\'s'`,
	}
	if diff := cmp.Diff(want, got); diff != "" || mistakes != nil {
		t.Errorf("%s%v", diff, mistakes)
	}
	if _, err := c.Select([]string{"bolt", "acme"}); err == nil || !strings.Contains(err.Error(), "007, BOLT, NO") {
		t.Errorf("an unknown merchant gave: %v", err)
	}
}

func TestStepsAreOrderedByAfter(t *testing.T) {
	c := parse(t, `project: shop
merchant: A
tables: {orders: {from: uc_orders}}
steps:
  monthly: {call: p, after: Daily}
  alone: {call: p}
  daily: {call: p, after: [orders]}
`)
	if diff := cmp.Diff([]string{"orders", "daily", "monthly", "alone"}, c.Units.Names()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"daily", "monthly"}, c.Units.Graph().Downstream("orders")); diff != "" {
		t.Error(diff)
	}
}

const everyModelKey = `merchant: DEMO
tables:
  t: {from: uc_orders, checks: [{unique: order_id}, {not_null: [order_id], severity: warn}]}
steps:
  s: {call: p}
models:
  m:
    sql: SELECT p, COUNT(*) AS n FROM {{dataset}}.t GROUP BY p
    materialized: table
    incremental: p
    after: [s]
    description: Orders by week
    labels: {team: sales}
    columns: {n: How many}
    partition_by: p
    cluster_by: [n]
    personal_data: deny
    checks: [{unique: [p, n]}, {not_null: n}, {name: few, fail_if: n < 0}]
  v: {materialized: view, sql: "SELECT * FROM {{dataset}}.m"}
  f: {materialized: function, sql: "SELECT start_date, {{end_date}} AS e FROM {{dataset}}.v"}
`

func FuzzParse(f *testing.F) {
	examples, _ := filepath.Glob("../../testdata/examples/*/bqflat.yaml")
	for _, path := range append(examples, "../store/store.yaml") {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add(everyModelKey)
	f.Add(usesStore + "tables: {orders: {columns: [day: false, {name: n, sql: 1}]}}\nmodels: {daily_sales: false}")
	f.Add("merchant: DEMO\nbackup: {keep: 12w, export: gs://acme-backups/bqflat/}\ntables: {t: {from: uc_orders}}")
	f.Add("merchants: [A, B]\ndataset: f_{{merchant}}\nbackup: true\nmodels: {m: {sql: SELECT 1 AS n}}")
	for _, seed := range []string{clean, "", "a: &a [*a]", "? [a]\n: b", "tables: !!map", "merchants: [{}, ~, []]",
		"- a", "steps: {s: {file: .}}"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "bqflat.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `/\`) && strings.Contains(strings.ToLower(text), "file") {
			text = strings.NewReplacer("/", "_", `\`, "_").Replace(text) // read nothing outside the test's folder
		}
		c, mistakes := config.Parse(path, text, lookup("project", "shop"), lookup())
		for _, target := range c.Targets {
			_, more := c.ParseSQL(target)
			mistakes.Join(more)
		}
		if mistakes == nil && len(c.Targets) == 0 {
			t.Error("a config without mistakes has no dataset")
		}
		for _, m := range mistakes {
			if m.File != path || m.Message == "" {
				t.Errorf("a mistake without its file or message: %#v", m)
			}
		}
	})
}
