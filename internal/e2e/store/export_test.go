package store

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/report/export"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

func describe(r *rig.Rig) []export.Dataset {
	r.T.Helper()
	var dictionary struct{ Datasets []export.Dataset }
	r.Must(json.Unmarshal([]byte(r.WantExit(0, "export", "markdown", "--json")), &dictionary))
	return dictionary.Datasets
}

// awkward means something to YAML, Markdown, HTML and Jinja.
const awkward = "# a | b: <b>*c*</b> [d](e) `f` {{ env_var('HOME') }} {% if %} {# g #} {{{ \"h\\\" é\n- net_sales _i_"

func exportRig(t *testing.T) *rig.Rig {
	t.Helper()
	r := rig.New(t)
	r.Warehouse(sample.Options{Merchant: "BOLT"})
	quoted, err := json.Marshal(awkward)
	r.Must(err)
	r.Config(strings.ReplaceAll(`
merchants: [DEMO, BOLT]
dataset: flat_{{merchant}}
combined: flat_all
tables:
  real_orders: {from: uc_orders, where: payment.test_order IS NOT TRUE, columns: [current_stage]}
  orders:
    from: uc_orders
    description: AWKWARD
    columns: [{name: limit, path: summary.total.value, description: AWKWARD}]
  items: {from: uc_orders.items, where: quantity > 0, columns: [quantity]}
  options: {from: uc_orders.items.options, columns: [label]}
models:
  stages:
    sql: SELECT current_stage AS stage, COUNT(*) AS n FROM {{dataset}}.real_orders GROUP BY 1
    columns: {n: "no"}
    checks: [{unique: [n], severity: warn}, {unique: [Stage]}, {not_null: [N]}]
  recent:
    sql: SELECT order_id FROM {{dataset}}.orders WHERE partition_date BETWEEN start_date AND end_date
    materialized: function
`, "AWKWARD", string(quoted)))
	return r
}

func TestTheDictionaryHasKeysParentsAndPlainText(t *testing.T) {
	t.Parallel()
	r := exportRig(t)
	page := r.WantExit(0, "export", "markdown")
	const escaped = "\\# a \\| b: &lt;b&gt;\\*c\\*&lt;/b&gt; \\[d\\](e) \\`f\\` {{ env_var('HOME') }} {% if %} " +
		`{# g #} {{{ "h\\" é - net_sales \_i\_`
	r.WantText(page,
		"t_real_orders --> t_stages",
		"## `your-project.flat_demo`, `your-project.flat_bolt`\n",
		"### `orders`\n\n"+escaped+"\n",
		"| `limit` | NUMERIC | "+escaped+" |\n",
		"- Key: `merchant_id`, `order_id`, `item_position`\n- Parent: `orders`, joined on `merchant_id`, `order_id`\n",
		"- Parent: `items`, joined on `merchant_id`, `order_id`, `item_position`. The parent has a filter",
		"- Grain: One row for each stage\n- Key: `stage`\n- Reads: `real_orders`\n",
		"- Kind: view over all merchants\n- Key: `merchant`, `stage`\n")
	if one := r.WantExit(0, "export", "markdown", "--merchant", "bolt"); strings.Contains(one, "flat_demo") ||
		strings.Contains(one, "flat_all") {
		t.Errorf("one merchant's dictionary has other datasets:\n%s", one)
	}

	r.Config("merchant: DEMO\nmodels: {m: {sql: SELECT oops}}")
	if result := r.CLI("export", "markdown"); result.Code == 0 || result.Stdout != "" ||
		!strings.Contains(result.Stderr, "oops") {
		t.Errorf("a model that does not compile gave %+v", result)
	}
}

func TestDBTSources(t *testing.T) {
	t.Parallel()
	r := exportRig(t)
	sources := r.WantExit(0, "export", "dbt")
	var fromYAML, fromJSON any
	asJSON, err := yaml.YAMLToJSON([]byte(sources))
	r.Must(err)
	r.Must(json.Unmarshal(asJSON, &fromYAML))
	r.Must(json.Unmarshal([]byte(r.WantExit(0, "export", "dbt", "--json")), &fromJSON))
	if diff := cmp.Diff(fromJSON, fromYAML); diff != "" {
		t.Errorf("the YAML does not read back as it was meant:\n%s", diff)
	}
	r.WantText(sources, "{{ '{{' }} env_var('HOME') }} {{ '{%' }} if %}", `description: "no"`,
		"column_name: TO_JSON_STRING(STRUCT(merchant_id, order_id, item_position))",
		"name: flat_bolt__items__parent", "to: source('flat_bolt', 'orders')")
	for _, absent := range []string{"recent", "options__parent"} {
		if strings.Contains(sources, absent) {
			t.Errorf("%s is in:\n%s", absent, sources)
		}
	}

	t.Run("dbt parses them", func(t *testing.T) {
		m := parseWithDBT(t, sources)
		orders := m.Sources["source.check.flat_demo.orders"]
		if orders.Description != awkward || orders.Columns["limit"].Description != awkward {
			t.Errorf("dbt reads the descriptions of %+v", orders)
		}
		var tests []string
		for _, node := range m.Nodes {
			tests = append(tests, node.Name)
		}
		for _, want := range []string{
			"flat_demo__orders__key", "flat_demo__items__parent", "flat_all__stages__key",
			"source_unique_flat_demo_stages_stage", "source_not_null_flat_demo_stages_n",
		} {
			if !slices.Contains(tests, want) {
				t.Errorf("dbt has no test %s among %v", want, tests)
			}
		}
	})
}

type dbtManifest struct {
	Nodes   map[string]struct{ Name string }
	Sources map[string]struct {
		Description string
		Columns     map[string]struct{ Description string }
	}
}

// parseWithDBT runs `dbt parse`, with warnings as errors, through an adapter that has no database.
func parseWithDBT(t *testing.T, sources string) (m dbtManifest) {
	t.Helper()
	dbt, err := exec.LookPath("dbt")
	if err != nil {
		t.Skip("dbt is not on the PATH")
	}
	dir := t.TempDir()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.CopyFS(dir, os.DirFS("testdata/dbt")))
	must(os.WriteFile(filepath.Join(dir, "models", "sources.yml"), []byte(sources), 0o644))
	parse := exec.CommandContext(t.Context(), dbt, "--warn-error", "parse", "--profiles-dir", ".")
	parse.Dir = dir
	parse.Env = []string{"HOME=" + dir, "PYTHONPATH=" + filepath.Join(dir, "adapter"), "DO_NOT_TRACK=1"}
	if output, err := parse.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	data, err := os.ReadFile(filepath.Join(dir, "target", "manifest.json"))
	must(err)
	must(json.Unmarshal(data, &m))
	return m
}
