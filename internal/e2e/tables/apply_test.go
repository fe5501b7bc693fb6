package tables

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/migrate"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

const (
	withQuantity   = itemsConfig + "      - quantity\n"
	listQuantities = "SELECT order_id, quantity FROM ultracart_flat.items ORDER BY 1"
	loadItems      = "INSERT INTO `your-project.ultracart_flat.items`"
)

func TestPlanShowsChangesRisksAndBytesAndWritesNothing(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "ab"))
	w.Config(withQuantity + "  more: {from: uc_orders.coupons}\n")
	seen := len(w.Proxy.Requests(faults.Match{}))
	w.WantText(w.WantExit(0, "plan"), "alter   table items: add quantity", "create  table more", "the 2 rows of items are replaced", "Estimated to bill 190")

	var printed struct{ Datasets []migrate.Dataset }
	w.Must(json.Unmarshal([]byte(w.CLI("plan", "--json").Stdout), &printed))
	changes := printed.Datasets[0].Changes
	load := changes[slices.IndexFunc(changes, func(c plan.Change) bool { return c.Action == plan.Load })]
	if got := strings.Join(load.Tables, " "); got != "items more" {
		t.Errorf("the plan loads %q", got)
	}
	for _, request := range w.Proxy.Requests(faults.Match{})[seen:] {
		isRead := request.Method == http.MethodGet || strings.HasSuffix(request.Path, ":getIamPolicy")
		if !isRead && !strings.Contains(request.Body, `"dryRun":true`) {
			t.Errorf("plan sent %+v", request)
		}
	}
}

func TestAKilledBackfillIsFinishedByTheNextRun(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"), order("B", week2, noon, "b"))
	w.Config(withQuantity)
	_, kill := w.applyUntil(loadItems)
	kill()
	w.WantRows(listQuantities, "A|NULL", "B|NULL")
	w.WantStatuses(w.Run(), "orders unchanged", "items refreshed")
	w.WantRows(listQuantities, "A|2", "B|2")
	w.WantText(w.Apply(), "drop    table items__bqflat_new", "2 of 2 changes") // and the old SELECT's function

	// The same goes for a table that was dropped, although its definition is the one that was loaded.
	w.SQL("DROP TABLE ultracart_flat.items")
	_, kill = w.applyUntil(loadItems)
	kill()
	w.WantStatuses(w.Run(), "orders unchanged", "items refreshed")
	w.WantRows(listQuantities, "A|2", "B|2")
}

func TestScheduledRunsKeepWorkingDuringABackfill(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	deployed := w.Serve()
	scheduled := func(want ...string) outcome.Outcome {
		t.Helper()
		_, o := deployed.Post("", "")
		w.WantStatuses(o, want...)
		return o
	}

	// The column is there, and the procedure is still the old one.
	w.Config(withQuantity)
	finish, _ := w.applyUntil("CREATE OR REPLACE PROCEDURE")
	w.write(order("B", week2, minutes(1), "b"))
	w.wantCounts(scheduled("orders refreshed", "items refreshed").Tables[1], 0, 1)
	finish()
	w.WantRows(listQuantities, "A|2", "B|2")

	// A run overtakes the backfill, which loses the lock to it and tries again.
	w.Config(withQuantity + "      - kit\n")
	finish, _ = w.applyUntil("DELETE FROM `your-project.ultracart_flat.load_state`")
	w.write(order("C", week3, minutes(2), "c"))
	scheduled("orders refreshed", "items refreshed")
	finish()
	w.WantRows("SELECT order_id, kit FROM ultracart_flat.items ORDER BY 1", "A|false", "B|false", "C|false")
	scheduled("orders unchanged", "items unchanged")
}

func TestARunWithAnotherConfigUsesWhatWasAppliedAndSaysSo(t *testing.T) {
	const extra = "  extra: {from: uc_orders, columns: [currency_code]}\n"
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	wantWarned := func(o outcome.Outcome) {
		t.Helper()
		if orders, items := o.Tables[0].Warnings, o.Tables[1].Warnings; len(orders) != 0 || len(items) != 1 || items[0].Kind != outcome.ConfigAhead {
			t.Errorf("warnings %v and %v", orders, items)
		}
	}

	w.Config(withQuantity + extra)
	w.write(order("B", week2, minutes(1), "b"))
	o := w.Run()
	w.WantStatuses(o, "orders refreshed", "items refreshed", "extra failed:not_applied")
	wantWarned(o)
	if n := len(w.table("items").Schema); n != 5 {
		t.Errorf("a run left items with %d columns", n)
	}

	w.Apply()
	w.Config(itemsConfig)
	w.write(order("C", week3, minutes(2), "c"))
	o = w.Run()
	w.WantStatuses(o, "orders refreshed", "items refreshed", "extra refreshed")
	wantWarned(o)
	w.WantRows(listQuantities, "A|2", "B|2", "C|2")
}

const retyped = itemsConfig + "      - {name: quantity, sql: CAST(quantity AS INT64)}\n"

func TestAChangedTypeRebuildsBesideAndSwaps(t *testing.T) {
	w := loaded(t, withQuantity, order("A", week1, noon, "a"))
	w.Config(retyped)
	w.WantText(w.WantExit(0, "plan"), "quantity changes from NUMERIC to INT64", "cannot swap tables atomically")

	// While it builds, runs stay incremental.
	finish, _ := w.applyUntil("INSERT INTO `your-project.ultracart_flat.items__bqflat_new`")
	w.write(order("B", week2, minutes(1), "b"))
	w.wantCounts(w.run(outcome.Refreshed).Tables[1], 0, 1)
	finish()
	w.wantColumns("items", "merchant_id STRING", "order_id STRING!", "partition_date DATE", "item_position INTEGER!", "merchant_item_id STRING", "quantity INTEGER")
	w.WantRows(listQuantities, "A|2", "B|2")
	w.WantText(w.WantExit(0, "plan"), "No changes", "Kept, but no longer refreshed: items__bqflat_old_")

	w.Config(retyped + "    partition_by: none\n")
	w.Apply("--drop-tables")
	w.wantLayout("items", "", "order_id")
	if left := w.named("items_"); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestAnInterruptedRebuildResumes(t *testing.T) {
	t.Parallel()
	const alterItems = "ALTER TABLE `your-project.ultracart_flat.items"
	for name, c := range map[string]struct{ killAt, then, says string }{
		"before the swap, then changed again": {alterItems + "` RENAME", retyped + "    partition_by: none\n", "rebuild"},
		"between the renames":                 {alterItems + "__bqflat_new` RENAME", retyped, "finish a rebuild"},
		"between the renames, then given up":  {alterItems + "__bqflat_new` RENAME", withQuantity, "create  table items"},
		"after the swap":                      {"CREATE OR REPLACE PROCEDURE", retyped, "replace procedure"},
	} {
		t.Run(name, func(t *testing.T) {
			w := loaded(t, withQuantity, order("A", week1, noon, "a"))
			w.Config(retyped)
			_, kill := w.applyUntil(c.killAt)
			kill()
			w.write(order("B", week2, minutes(1), "b"))
			w.Config(c.then)
			w.WantText(w.Apply(), c.says)
			if name == "after the swap" { // the new table is loaded, so it takes a run to catch up
				w.run(outcome.Refreshed)
			}
			w.WantRows(listQuantities, "A|2", "B|2")
		})
	}
}

func TestARunDuringARebuildDoesNotVouchForTheNewTable(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	// The definition stays as it is: only the table's layout has drifted.
	w.SQL("CREATE TABLE ultracart_flat.copy AS SELECT * FROM ultracart_flat.items; DROP TABLE ultracart_flat.items; ALTER TABLE ultracart_flat.copy RENAME TO items")
	var printed struct{ Datasets []migrate.Dataset }
	w.Must(json.Unmarshal([]byte(w.CLI("plan", "--json").Stdout), &printed))
	for _, change := range printed.Datasets[0].Changes {
		if change.Action == "swap" { // the last moment before it
			w.write(order("B", week2, minutes(1), "b"))
			w.run(outcome.Refreshed)
		}
		if change.SQL != "" { // every step but the last load, as when apply is killed there
			w.SQL(change.SQL)
		}
	}
	w.run(outcome.Refreshed)
	w.WantRows(listItems, "A|0|a", "B|0|b")
}

func TestNothingIsDroppedWithoutAFlag(t *testing.T) {
	w := loaded(t, withQuantity, order("A", week1, noon, "a"))
	w.SQL("CREATE TABLE ultracart_flat.my__bqflat_notes AS SELECT 1 AS n")
	w.Config(itemsConfig)
	w.WantText(w.wantRefused("apply", "--drop-tables"), "nothing was changed", "quantity", "--drop-columns")
	w.Apply("--drop-columns")
	w.WantRows("SELECT * FROM ultracart_flat.items", "DEMO|A|2024-03-03|0|a")

	// A table that leaves the config keeps its rows, and is no longer refreshed.
	const renamed = "merchant: DEMO\ntables:\n  lines:\n    from: uc_orders.items\n"
	w.Config(renamed)
	w.WantText(w.Apply("--drop-columns"), "Kept, but no longer refreshed: items, orders")
	w.WantStatuses(w.Run(), "lines unchanged")
	if _, err := w.TrySQL(t.Context(), "CALL ultracart_flat.refresh_items(FALSE)"); err == nil || !strings.Contains(err.Error(), "retired") {
		t.Errorf("the old procedure gave %v", err)
	}

	// Nor is it dropped when what replaces it fails to load.
	w.Config(renamed + "    where: ERROR('no')\n")
	w.WantExit(outcome.ExitFailed, "apply", "--drop-tables")
	w.WantRows(listItems, "A|0|a")

	w.Config(renamed)
	w.Apply("--drop-tables")
	if left := append(w.named("items"), w.named("refresh_items")...); left != nil {
		t.Errorf("left behind: %v", left)
	}
	w.WantRows("SELECT table_name FROM ultracart_flat.load_state ORDER BY 1", "(bqflat lock)", "lines")
	w.WantRows("SELECT n FROM ultracart_flat.my__bqflat_notes", "1")
}

func TestWhatIsSomeoneElsesIsNotTakenOver(t *testing.T) {
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA ultracart_flat;
		CREATE TABLE ultracart_flat.items AS SELECT 'mine' AS order_id;
		CREATE VIEW ultracart_flat.orders AS SELECT 1 AS n;
		CREATE TABLE ultracart_flat.load_state (table_name STRING, watermark TIMESTAMP, updated_at TIMESTAMP);
		CREATE TABLE ultracart_flat.costs (id INT64, updated TIMESTAMP)`)
	w.Config(itemsConfig)
	w.WantText(w.wantRefused("apply", "--drop-columns", "--drop-tables"),
		"items: it has 1 rows", "orders: a view", "load_state: it is not the load_state of UltraCart's tutorial")

	w.Config("sources:\n  costs: {table: ultracart_flat.costs, key: id, cursor: updated}\ntables:\n  costs: {from: costs}\n")
	w.WantText(w.wantRefused("apply"), "bqflat.yaml:4: table costs would overwrite its own source")
}
