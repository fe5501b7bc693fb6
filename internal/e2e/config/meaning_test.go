package config

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

const orders = "merchant: DEMO\ntables:\n  orders: {from: uc_orders, columns: [{name: total, path: summary.total.value}]}\n"

var created = time.Date(2024, time.March, 4, 17, 0, 0, 0, time.UTC)

// newShop has one order.
func newShop(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	r.Must(r.Demo.Write(t.Context(), sample.Order{ID: "A", Created: created, RecordTime: created}))
	return r
}

// wantRefusal fails unless a command fails with some text.
func wantRefusal(r *rig.Rig, command string, parts ...string) {
	r.T.Helper()
	result := r.CLI(command)
	if result.Code == 0 {
		r.T.Errorf("%s went ahead:\n%s", command, result.Stdout)
	}
	r.WantText(result.Stdout+result.Stderr, parts...)
}

func TestWhatBigQueryAcceptsIsAcceptedAndSettles(t *testing.T) {
	r := newShop(t)
	r.Config(orders + strings.ReplaceAll(`models:
  starred:
    sql: SELECT (SELECT AS STRUCT order_id, 1 AS n).* FROM {{dataset}}.orders
  qualified:
    sql: SELECT '{{dataset}}.orders'.partition_date, '{{dataset}}.orders'.order_id FROM '{{dataset}}.orders'
    incremental: partition_date
  bracketed:
    materialized: view
    sql: |
      -- as the console saves it
      ((SELECT order_id FROM {{dataset}}.starred));
`, "'", "`"))
	r.Apply()
	r.WantExit(0, "run", "--mode", "verify")
	if plan := r.WantExit(0, "plan"); strings.Contains(plan, "bracketed") {
		t.Errorf("the view never settles:\n%s", plan)
	}
	r.WantRows("SELECT COUNT(*) FROM ultracart_flat.qualified JOIN ultracart_flat.bracketed USING (order_id)", "1")
}

func TestPersonalDataIsFollowedIntoModels(t *testing.T) {
	r := newShop(t)
	r.SQL("CREATE SCHEMA `ultracart-dw-demo.ultracart_dw_medium`; " +
		"CREATE VIEW `ultracart-dw-demo.ultracart_dw_medium.uc_orders` AS " +
		"SELECT *, 'Ann' AS buyer FROM `ultracart-dw-demo.ultracart_dw.uc_orders`")
	const config = `merchant: DEMO
warehouse: ultracart_dw_medium
tables:
  orders: {from: uc_orders, personal_data: warn, columns: [{name: who, path: buyer}]}
models:
  contacts: {sql: "SELECT order_id, who AS contact FROM {{dataset}}.orders", materialized: view, personal_data: warn}
  list: {sql: "SELECT order_id, UPPER(contact) AS target FROM {{dataset}}.contacts"}
  direct: {sql: "SELECT buyer AS place FROM ultracart-dw-demo.ultracart_dw_medium.uc_orders", personal_data: warn}
`
	r.Config(config)
	r.WantText(r.WantExit(0, "plan"), "access control: target", "access control: place", "access control: contact")
	r.Config(config + "personal_data: deny")
	wantRefusal(r, "apply", "bqflat.yaml:7: column target of list would hold personal data from orders.who")
}

func TestAMerchantGetsOnlyItsOwnTablesAndModels(t *testing.T) {
	r := newShop(t)
	bolt := r.Warehouse(sample.Options{Merchant: "BOLT"})
	r.Must(bolt.Write(t.Context(), sample.Order{ID: "B", Created: created, RecordTime: created}))
	r.Config(`merchants: [DEMO, BOLT]
dataset: flat_{{merchant}}
combined: flat_all
tables:
  orders: {from: uc_orders, columns: [current_stage]}
  items: {from: uc_orders.items, columns: [quantity], only: DEMO}
models:
  counted: {sql: "SELECT COUNT(*) AS n FROM {{dataset}}.orders", only: [BOLT]}
`)
	r.Apply()
	r.WantRows("SELECT merchant, n FROM flat_all.counted", "BOLT|1")
	for _, absent := range []string{"flat_demo.counted", "flat_bolt.items"} {
		if _, err := r.TrySQL(t.Context(), "SELECT 1 FROM "+absent); err == nil {
			t.Errorf("%s exists", absent)
		}
	}
	for _, command := range []string{
		"run", "run items", "run counted --mode verify", "status", "doctor", "plan --check", "sql counted", "export dbt",
	} {
		r.WantExit(0, strings.Fields(command)...)
	}
	if links := r.WantExit(0, "export", "looker-studio"); strings.Contains(links, "flat_bolt.items") {
		t.Errorf("there is a link to a table that BOLT lacks:\n%s", links)
	}
	r.WantText(r.WantExit(0, "export", "markdown"), "### `counted`\n\n- Kind: view over all merchants")

	r.SQL("CREATE SCHEMA shared; CREATE VIEW shared.sales AS SELECT order_id FROM flat_demo.orders")
	r.Config("merchants: [DEMO, BOLT]\ndataset: flat_{{merchant}}\nmodels: {m: {sql: SELECT * FROM shared.sales}}")
	wantRefusal(r, "apply", "bqflat.yaml:3: m, through a view or a routine, names your-project.flat_demo.orders")
}

func TestAMistakeInThePackageIsAtTheOverrideThatCausedIt(t *testing.T) {
	r := newShop(t)
	r.Warehouse(sample.Options{Merchant: "SHOP", Store: true})
	const config = "merchant: SHOP\nuse: store\nmodels: {coupon_sales: false}\ntables:\n  orders:\n    columns:\n"
	r.Config(config + "      - {name: stage, path: current_stage}\n")
	if plan := r.WantExit(0, "plan"); strings.Contains(plan, "coupon_sales") {
		t.Errorf("what is left out is planned:\n%s", plan)
	}
	r.Config(config + "      - day: false\n")
	wantRefusal(r, "apply", "bqflat.yaml:7", "(in the store package, at ")
}

func TestAStepIsFollowedThroughProceduresAndDynamicSQL(t *testing.T) {
	r := newShop(t)
	r.SQL(`CREATE SCHEMA crm; CREATE TABLE crm.people (id INT64, email STRING); CREATE TABLE crm.list (target STRING);
CREATE PROCEDURE crm.fill() BEGIN INSERT crm.list (target) SELECT email FROM crm.people; END;
CREATE PROCEDURE crm.run_text(statement STRING) BEGIN EXECUTE IMMEDIATE statement; END`)
	const listed = orders + "models: {targets: {sql: SELECT target FROM crm.list}}\n"
	r.File("fill.sql", "EXECUTE IMMEDIATE 'INSERT crm.list (target) SELECT ' || 'email FROM crm.people'")
	for _, step := range []string{"call: crm.fill", "file: fill.sql"} {
		r.Config(listed + "steps: {fill: {" + step + "}}")
		r.WantText(r.WantExit(0, "plan"), "The step fill may copy personal data from people.email", "access control: target")
	}
	r.Apply()
	r.WantStatuses(r.Run(), "orders unchanged", "fill refreshed", "targets refreshed")
	r.Config(listed + "steps: {fill: {call: crm.fill}}\npersonal_data: deny")
	wantRefusal(r, "apply", "bqflat.yaml:5: step fill may copy", "bqflat.yaml:4: column target of targets")

	const hidden = orders + `steps: {any: {call: "crm.run_text('SELECT 1')"}}` + "\n"
	r.Config(hidden)
	r.WantText(r.WantExit(0, "plan"), "cannot see all that the step any", "EXECUTE IMMEDIATE in your-project.crm.run_text")
	r.Config(hidden + "personal_data: deny")
	wantRefusal(r, "apply", "bqflat.yaml:4: bqflat cannot see all that step any reads")

	const merchants = "merchants: [DEMO, BOLT]\ndataset: flat_{{merchant}}\n"
	r.File("fill.sql", "SELECT 1;\nEXECUTE IMMEDIATE 'INSERT {{dataset}}.t SELECT * FROM flat_demo.orders'")
	r.Config(merchants + "steps: {fill: {file: fill.sql}}")
	wantRefusal(r, "apply", "fill.sql:2: step fill names your-project.flat_demo.orders")
	r.SQL("CREATE SCHEMA flat_demo; CREATE TABLE flat_demo.t (n INT64);" +
		"CREATE PROCEDURE crm.empty() BEGIN DELETE flat_demo.t WHERE TRUE; END")
	r.Config(merchants + "steps: {fill: {call: crm.empty}}")
	wantRefusal(r, "apply", "fill, through a view or a routine, names your-project.flat_demo.t")
}

func TestAMisspeltSetOfMetricsIsAMistake(t *testing.T) {
	r := newShop(t)
	r.Config(orders + "metrics: {order: {measures: {n: COUNT(*)}}}")
	wantRefusal(r, "plan", "bqflat.yaml:4: metrics order", `did you mean "orders"`)
}

func TestARunKeepsToTheAppliedModelWhileItsSQLHasAMistake(t *testing.T) {
	r := newShop(t)
	const config = orders + "models: {counted: {sql: 'SELECT COUNT(*) AS n FROM {{dataset}}.orders'}}"
	r.Config(config)
	r.Apply()
	r.Config(strings.Replace(config, "SELECT", "SELEC", 1))
	r.Must(r.Demo.Write(t.Context(), sample.Order{ID: "B", Created: created, RecordTime: created}))
	r.WantText(r.WantExit(0, "run", "--json"), "config_ahead")
	r.WantRows("SELECT n FROM ultracart_flat.counted", "2")
	for _, command := range []string{"files", "plan", "plan --graph", "apply"} {
		if result := r.CLI(strings.Fields(command)...); result.Code == 0 {
			t.Errorf("%s went ahead", command)
		} else {
			r.WantText(result.Stdout+result.Stderr, "bqflat.yaml:4: model counted: Syntax error")
		}
	}
}

func TestPersonalDataIsFollowedThroughASourcesViewAndIntoACompanysTable(t *testing.T) {
	r := newShop(t)
	r.SQL(`CREATE SCHEMA crm; CREATE TABLE crm.people (id INT64, email STRING, seen TIMESTAMP);
CREATE VIEW crm.coded AS SELECT id, seen, CAST(email AS BYTES) AS code, LENGTH(email) AS size FROM crm.people`)
	const config = "personal_data: deny\nsources: {coded: {table: crm.coded, key: [id], cursor: seen}}\n"
	r.Config(config + "tables: {coded: {from: coded, columns: [size]}}")
	r.WantExit(0, "plan")
	r.Config(config + "tables: {coded: {from: coded, columns: [code]}}")
	wantRefusal(r, "plan", "column code of coded would hold personal data from people.email")

	r.Config("personal_data: deny\nsteps: {copy: {file: copy.sql, for_each: crm.processes}}")
	r.File("copy.sql", "INSERT {{target.List}} (n) SELECT COUNT(email) FROM crm.people")
	r.WantExit(0, "plan")
	r.File("copy.sql", "INSERT {{target.List}} (who) SELECT email FROM crm.people")
	wantRefusal(r, "plan", "step copy copies personal data from people.email")
}

func TestAStepWithComputedNamesRunsInTheRightPlace(t *testing.T) {
	r := newShop(t)
	r.SQL("CREATE SCHEMA crm; CREATE TABLE crm.counts_1 (n INT64)")
	r.File("fill.sql", "EXECUTE IMMEDIATE FORMAT('INSERT crm.%s_%d SELECT n FROM ultracart_flat.%s', 'counts', 1, 'counted')")
	const config = orders + `steps: {fill: {file: fill.sql, personal_data: warn STEP}}
models:
  shown: {sql: "SELECT SUM(n) AS n FROM crm.counts_1" MODEL}
  counted: {sql: "SELECT COUNT(*) AS n FROM {{dataset}}.orders"}
`
	with := func(step, model string) string {
		return strings.NewReplacer(" STEP", step, " MODEL", model).Replace(config)
	}
	r.Config(with("", ""))
	wantRefusal(r, "apply", "bqflat.yaml:4: bqflat cannot see whether step fill fills your-project.crm.counts_1")
	for i, yaml := range []string{with("", ", after: [fill]"), with(", after: [counted]", "")} {
		r.Config(yaml)
		r.Apply()
		r.SQL("TRUNCATE TABLE crm.counts_1")
		r.Must(r.Demo.Write(t.Context(), sample.Order{ID: strconv.Itoa(i), Created: created, RecordTime: time.Now()}))
		r.Run()
		r.WantRows("SELECT n FROM ultracart_flat.shown", strconv.Itoa(i+2))
	}
	r.Config(with(", after: [counted]", ", personal_data: deny"))
	wantRefusal(r, "apply", "model shown reads your-project.crm.counts_1, which the step fill may fill")
}

func TestPlanNamesTheDatasetThatANewOneWouldLeaveBehind(t *testing.T) {
	r := newShop(t)
	r.Config(orders)
	r.WantExit(0, "apply", "--branch", "try")
	if text := r.WantExit(0, "plan"); strings.Contains(text, "will not refresh") {
		t.Errorf("a branch is taken for an earlier dataset:\n%s", text)
	}
	r.Apply()
	r.WantExit(0, "run", "--mode", "backup")
	r.WantExit(0, "restore", "--backup", "latest")
	r.Config(orders + "dataset: flat_{{merchant}}\n")
	text := r.WantExit(0, "plan")
	r.WantText(text, "The dataset ultracart_flat has orders from the same source", "write `dataset: ultracart_flat` for DEMO")
	if strings.Count(text, "will not refresh") != 1 {
		t.Errorf("a copy is taken for an earlier dataset:\n%s", text)
	}
}
