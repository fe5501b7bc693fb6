package tables

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

const (
	thingsConfig = "sources:\n  things: {table: raw.things, log: raw.things_log, key: [id], partition: week}\n" +
		"tables:\n  things:\n    from: things\n    columns: [stage]\n"
	countThings = "SELECT COUNT(*) FROM ultracart_flat.things"
)

// things is a world with a source of that many keys over five weeks, and nothing applied.
func things(t *testing.T, keys int) world {
	t.Helper()
	w := newWorld(t)
	w.source("things", "id", "id INT64, week DATE, stage STRING")
	w.saveThings(1, keys, "open", 0)
	return w
}

func (w world) saveThings(first, last int, stage string, minute int) {
	w.T.Helper()
	w.SQL(fmt.Sprintf(`INSERT INTO raw.things_log
		SELECT n, DATE_ADD(DATE '2024-03-03', INTERVAL 7 * MOD(n, 5) DAY), '%s', DATETIME '%s', %t
		FROM UNNEST(GENERATE_ARRAY(%d, %d)) AS n`, stage, minutes(minute).Format(time.DateTime), stage == "deleted", first, last))
}

// show makes the view hold only the keys that pass a condition, while its log stays whole.
func (w world) show(condition string) {
	w.T.Helper()
	w.SQL("CREATE OR REPLACE VIEW raw.things AS SELECT id, week, stage FROM (SELECT * FROM `your-project.raw.things_log` " +
		"WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY RecordTime DESC) = 1) WHERE NOT IsDelete AND " + condition)
}

func (w world) wantThingsExact() {
	w.T.Helper()
	w.wantSame("id, week, stage", "ultracart_flat.things", "raw.things")
}

func TestAViewThatMisbehavesForAWhileLosesNoRow(t *testing.T) {
	w := things(t, 40)
	w.Config(thingsConfig)
	w.Apply()
	w.saveThings(1, 2, "paid", 1)
	for condition, says := range map[string]string{
		"FALSE":    "has no rows, while its change log has 40 live keys",
		"id <= 19": "has lost most of its keys: it has 19 of 40",
	} {
		w.show(condition)
		o := w.Run()
		w.WantStatuses(o, "things failed:row_guard")
		w.WantText(o.Tables[0].Error.Message, says)
		w.WantRows(countThings+" WHERE stage = 'open'", "40")
	}
	w.show("TRUE")
	w.run(outcome.Refreshed)
	w.wantThingsExact()

	// Once an empty view has been accepted, it is not refused again.
	w.show("FALSE")
	w.run(outcome.Refreshed, "--mode", "full")
	w.run(outcome.Unchanged)
	w.show("TRUE")
	w.run(outcome.Refreshed)
	w.WantRows(countThings, "40")
}

func TestTheGuardJudgesTheSourceAndCanBeTurnedOff(t *testing.T) {
	w := things(t, 1500)
	open := thingsConfig + "    where: stage = 'open'\n"
	w.Config(open)
	w.Apply()
	w.saveThings(1, 1200, "shipped", 1)
	w.wantCounts(w.run(outcome.Refreshed).Tables[0], 1500, 300)

	// Delete markers explain a loss, short of most of the table.
	w.saveThings(1, 1100, "deleted", 2)
	w.WantStatuses(w.Run(), "things failed:row_guard")
	w.run(outcome.Refreshed, "--mode", "full")
	w.saveThings(1101, 1250, "deleted", 3)
	w.run(outcome.Refreshed)
	w.WantRows(countThings, "250")

	// Nothing explains a log that is emptied along with its view.
	w.SQL("TRUNCATE TABLE raw.things_log")
	w.WantStatuses(w.Run(), "things failed:row_guard")
	w.Config(open + "    guard: false\n")
	w.Apply()
	w.run(outcome.Refreshed)
	w.WantRows(countThings, "0")
}

func TestApplyStopsBeforeRowsAreLostUnlessThatIsMeant(t *testing.T) {
	w := things(t, 10)
	config := thingsConfig
	w.Config(config)
	w.Apply()
	w.run(outcome.Unchanged) // which makes the history
	before := w.objects()
	wantStopped := func(says string) {
		t.Helper()
		w.WantText(w.WantExit(outcome.ExitFailed, "apply"), "row_guard", says, "No table was changed", "--allow-loss")
		w.wantColumns("things", "id INTEGER", "week DATE", "stage STRING")
		w.WantRows(countThings, "10")
		if diff := cmp.Diff(before, w.objects()); diff != "" {
			t.Errorf("objects (-before +after):\n%s", diff)
		}
	}

	w.show("FALSE")
	w.Config(strings.Replace(config, "[stage]", "[stage, {name: again, path: stage}]", 1))
	wantStopped("has no rows")
	w.show("TRUE")
	w.Config(config + "    where: stage = 'Open'\n")
	wantStopped("things has rows, and would be left empty")
	w.run(outcome.Refreshed) // for the view's new SQL
	w.wantThingsExact()

	w.Apply("--allow-loss")
	w.WantRows(countThings, "0")
}

func TestACursorTableOutlivesASourceThatLostItsRowsUnlessThatIsMeant(t *testing.T) {
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA raw; CREATE TABLE raw.costs AS
		SELECT n AS id, n AS cost, DATE '2024-01-01' AS day FROM UNNEST(GENERATE_ARRAY(1, 300)) AS n`)
	const config = "sources:\n  costs: {table: raw.costs, key: id, cursor: day}\ntables:\n  costs: {from: costs, columns: [%s]}\n"
	w.Config(fmt.Sprintf(config, "cost"))
	w.Apply()
	w.SQL("DELETE FROM raw.costs WHERE id > 20")
	w.WantStatuses(w.Run("--mode", "repair"), "costs failed:row_guard")
	w.Config(fmt.Sprintf(config, "cost, day"))
	w.WantText(w.WantExit(outcome.ExitFailed, "apply"), "it has 20, and costs holds 300")
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.costs", "300")
	w.Apply("--allow-loss")
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.costs", "20")
}

func TestRowsAddedOrDeletedByHandAreNoticedByAnOrdinaryRun(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "ab"), order("B", week2, noon, "c"))
	for edit, says := range map[string]string{
		"TRUNCATE TABLE ultracart_flat.items":                                        "3 fewer rows",
		"DELETE FROM ultracart_flat.items WHERE order_id = 'B'":                      "1 fewer rows",
		"INSERT INTO ultracart_flat.items (order_id, item_position) VALUES ('X', 0)": "1 more rows",
	} {
		w.SQL(edit)
		o := w.Run()
		w.WantStatuses(o, "orders unchanged", "items refreshed")
		if warnings := o.Tables[1].Warnings; len(warnings) != 1 || warnings[0].Kind != outcome.RowsChanged {
			t.Fatalf("after %s the warnings are %+v", edit, warnings)
		}
		w.WantText(o.Tables[1].Warnings[0].Message, says)
		w.wantExact(w.Demo.Orders.View)
	}
	w.run(outcome.Unchanged)
}

func TestValuesChangedByHandAreRewrittenByAnOrdinaryRun(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "ab"), order("B", week2, noon, "c"))
	w.SQL("UPDATE ultracart_flat.items SET merchant_item_id = 'x' WHERE order_id = 'B'")
	items := w.Run("items").Tables[0]
	if len(items.Warnings) != 1 || items.Warnings[0].Kind != outcome.RowsChanged {
		t.Fatalf("the warnings are %+v", items.Warnings)
	}
	w.wantCounts(items, 1, 1)
	w.wantExact(w.Demo.Orders.View)

	// A new description is looked into once, and is no change.
	w.SQL("ALTER TABLE ultracart_flat.items SET OPTIONS (description = 'Mine')")
	if warnings := w.run(outcome.Unchanged).Tables[1].Warnings; len(warnings) > 0 {
		t.Errorf("the warnings are %+v", warnings)
	}
	if billed := w.run(outcome.Unchanged).BytesBilled; billed != minimum {
		t.Errorf("the next run billed %d bytes", billed)
	}
}

func TestOneMerchantsConfigDoesNotTakeAnothersDataset(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	bolt := w.Warehouse(sample.Options{Merchant: "BOLT"})
	w.Must(bolt.Write(t.Context(), order("Z", week1, noon, "z")))
	forBolt := strings.Replace(itemsConfig, "DEMO", "BOLT", 1)

	w.Config(forBolt)
	w.WantText(w.wantRefused("apply"), "DEMO's uc_orders", "BOLT's uc_orders", "--allow-loss")
	for _, mode := range []string{"incremental", "full", "verify"} {
		o := w.Run("--mode", mode)
		w.WantStatuses(o, "orders failed:wrong_source", "items failed:wrong_source")
		w.WantText(o.Tables[0].Error.Message, "DEMO", "BOLT")
	}
	// What the first release stored has no owner, so its procedures tell.
	w.SQL("UPDATE ultracart_flat.load_state SET bqflat_source = NULL WHERE TRUE")
	w.WantText(w.wantRefused("apply"), "items: it holds the rows of DEMO's uc_orders")
	w.Config("merchant: BOLT\ntables:\n  other: {from: uc_orders}\n")
	w.WantText(w.wantRefused("apply"), "kept for the merchant DEMO, and this config is for BOLT")
	w.Config("merchant: DEMO\ntables:\n  orders: {from: uc_customers}\n")
	w.WantText(w.wantRefused("apply", "--drop-columns"), "DEMO's uc_orders", "DEMO's uc_customers")
	w.WantRows(listItems, "A|0|a")

	w.Config(forBolt)
	w.Apply("--allow-loss")
	w.WantRows(listItems, "Z|0|z")
	w.SQL("CREATE SCHEMA `ultracart-dw-bolt.ultracart_dw_medium`; CREATE VIEW `ultracart-dw-bolt.ultracart_dw_medium.uc_orders` " +
		"AS SELECT * FROM `" + bolt.Orders.View + "`")
	w.Config(forBolt + "warehouse: ultracart_dw_medium\n")
	w.run(outcome.Unchanged)
	w.Apply()
}
