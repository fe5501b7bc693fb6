package tables

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
)

func TestAFailedApplyLeavesTheTablesAsTheyWereAndRunsWorking(t *testing.T) {
	w := loaded(t, withQuantity, order("A", week1, noon, "a"))
	const noItems = "    checks: [{name: none, query: 'SELECT items.order_id FROM {{dataset}}.items WHERE %s'}]\n"
	week := week1
	for says, config := range map[string]string{
		"on purpose":        itemsConfig + "      - {name: n, sql: \"IF(quantity > 0, ERROR('on purpose'), 1)\"}\n",
		`The check "none"`:  retyped + fmt.Sprintf(noItems, "quantity = 2"),
		`The check "old"`:   withQuantity + "    checks: [{name: old, fail_if: order_id = 'A'}]\n",
		`The check "other"`: withQuantity + "  more: {from: uc_orders, checks: [{name: other, fail_if: 'TRUE'}]}\n",
	} {
		w.Config(config)
		w.WantText(w.WantExit(outcome.ExitFailed, "apply", "--drop-columns", "--drop-tables"), says, "No table was changed")
		w.Config(withQuantity)
		w.WantText(w.WantExit(0, "plan"), "No changes")
		week = week.AddDays(7)
		w.write(order(week.String(), week, noon, "b"))
		w.wantCounts(w.run(outcome.Refreshed).Tables[1], 0, 1)
		w.WantRows("SELECT DISTINCT quantity FROM ultracart_flat.items", "2")
	}

	// A query check reads the table as it will be.
	w.Config(withQuantity + "      - kit\n" + fmt.Sprintf(noItems, "kit IS NULL"))
	w.Apply()
}

func TestDescriptionsAndLabelsAreSetAndSurviveARebuild(t *testing.T) {
	w := loaded(t, withQuantity+"    labels: {team: sales}\n", order("A", week1, noon, "a"))
	w.SQL(`ALTER TABLE ultracart_flat.items SET OPTIONS (description = 'By hand', labels = [('team', 'sales'), ('tier', 'gold')]);
		ALTER TABLE ultracart_flat.items ALTER COLUMN merchant_item_id SET OPTIONS (description = 'The SKU')`)
	want := func(description, labels, quantity string) {
		t.Helper()
		md := w.table("items")
		got := []string{md.Description, fmt.Sprint(md.Labels), md.Schema[4].Description, md.Schema[5].Description}
		if diff := cmp.Diff([]string{description, labels, "The SKU", quantity}, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	w.Config(itemsConfig + "      - {path: quantity, description: It's \"how many\"}\n    labels: {team: finance}\n")
	if output := w.Apply(); strings.Contains(output, "load ") {
		t.Errorf("a description caused a load:\n%s", output)
	}
	want("By hand", "map[team:finance tier:gold]", `It's "how many"`)
	w.Config(retyped)
	w.Apply()
	want("By hand", "map[team:finance tier:gold]", `It's "how many"`)

	w.Config(itemsConfig)
	w.WantText(w.WantExit(0, "plan", "--drop-columns"), "old copies still hold them: items__bqflat_old_")
}

func TestATableThatWasAStepMeanwhileIsReloaded(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	w.File("items.sql", "UPDATE {{dataset}}.items SET merchant_item_id = 'by the step' WHERE TRUE")
	w.Config("merchant: DEMO\nsteps:\n  items: {file: items.sql}\n")
	w.Apply()
	w.run(outcome.Refreshed)
	w.Config(itemsConfig)
	w.Apply("--allow-loss")
	w.WantRows(listItems, "A|0|a")
}

func TestOptionsThatWouldLoseRowsBlockApplyWithAFixThatWorks(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	fix := regexp.MustCompile(`[Rr]un: (.*)`)
	for _, setting := range []string{
		"ALTER TABLE ultracart_flat.items SET OPTIONS (partition_expiration_days = 36500)",
		"ALTER TABLE ultracart_flat.items SET OPTIONS (require_partition_filter = TRUE)",
		"ALTER TABLE ultracart_flat.items SET OPTIONS (expiration_timestamp = TIMESTAMP '2200-01-01')",
		"ALTER SCHEMA ultracart_flat SET OPTIONS (default_table_expiration_days = 30, default_partition_expiration_days = 30)",
	} {
		w.SQL(setting)
		w.Config(retyped)
		advice := fix.FindStringSubmatch(w.wantRefused("apply"))
		if advice == nil {
			t.Fatalf("after %s there is no statement to run", setting)
		}
		w.SQL(advice[1])
		if output := w.WantExit(0, "plan"); strings.Contains(output, "BLOCKED") {
			t.Errorf("after %s:\n%s", advice[1], output)
		}
	}

	w.SQL("ALTER TABLE ultracart_flat.items ADD PRIMARY KEY (order_id, merchant_item_id) NOT ENFORCED")
	w.Config(itemsConfig + "    partition_by: none\n")
	w.WantText(w.wantRefused("apply"), "cannot rename a table that has a primary or foreign key")
	w.Config(strings.Replace(itemsConfig, "merchant_item_id", "kit", 1))
	w.WantText(w.wantRefused("apply", "--drop-columns"), "cannot drop merchant_item_id")

	w.Box.SetRules(sandbox.Rules{StreamingBuffer: time.Hour})
	w.Must(w.BQ.Dataset(rig.Dataset).Table("orders").Inserter().Put(t.Context(), struct {
		ID string `bigquery:"order_id"`
	}{"S"}))
	w.Config(strings.Replace(itemsConfig, "[current_stage]", "[current_stage]\n    partition_by: none", 1))
	w.WantText(w.wantRefused("apply"), "rows have been streamed into it")
}

func TestATableMadeByHandIsAdoptedWithinBigQuerysLimits(t *testing.T) {
	w := newWorld(t)
	w.source("wide", "id", "id INT64, a INT64, b INT64, c INT64, d INT64, e INT64, f INT64, g INT64, price NUMERIC")
	w.SQL(`INSERT INTO raw.wide_log (id, price, RecordTime) VALUES (1, 0.125, '2024-04-01');
		CREATE SCHEMA ultracart_flat;
		CREATE TABLE ultracart_flat.strict (id INT64, a INT64 NOT NULL, b INT64 NOT NULL, c INT64 NOT NULL, d INT64 NOT NULL,
			e INT64 NOT NULL, f INT64 NOT NULL, g INT64 NOT NULL) CLUSTER BY id;
		CREATE TABLE ultracart_flat.rounded (id INT64, price NUMERIC(10, 2)) CLUSTER BY id;
		CREATE PROCEDURE ultracart_flat.refresh_strict(full_reload BOOL) OPTIONS (strict_mode = FALSE)
		BEGIN SELECT * FROM ` + "`your-project.raw.gone`" + `; END`)
	w.Box.SetRules(sandbox.Rules{RateLimits: true})
	var drops atomic.Int32
	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if strings.Contains(s.SQL, "DROP NOT NULL") && drops.Add(1) == 7 { // by now one has been refused
			w.Box.Advance(11 * time.Second)
		}
		return nil
	})
	w.Config(declare("wide") + "tables:\n  strict: {from: wide, columns: [a, b, c, d, e, f, g]}\n  rounded: {from: wide, columns: [price]}\n")
	w.WantText(w.Apply(), "price changes from NUMERIC(10, 2) to NUMERIC", "saved_refresh_strict")
	w.WantRows("SELECT id, g FROM ultracart_flat.strict", "1|NULL")
	w.WantRows("SELECT price FROM ultracart_flat.rounded", "0.125")
	if drops.Load() <= 7 {
		t.Errorf("7 columns took %d statements, so none met the limit", drops.Load())
	}
}

func TestAFieldThatAViewGainedAfterItWasMadeIsSeen(t *testing.T) {
	w := newWorld(t)
	w.source("notes", "id", "id INT64")
	w.SQL("ALTER TABLE raw.notes_log ADD COLUMN body STRING; INSERT INTO raw.notes_log VALUES (1, '2024-04-01', FALSE, 'new')")
	w.Config(declare("notes") + "tables:\n  notes: {from: notes}\n")
	w.WantText(w.WantExit(0, "fields", "notes"), "body")
	w.Apply()
	w.WantRows("SELECT * FROM ultracart_flat.notes", "1|new")
}

func TestValuesThatATableStoresDifferentlyStillVerify(t *testing.T) {
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.base AS SELECT 1 AS id, 0.0 AS x, DATE '0001-01-01' AS day;
		CREATE VIEW raw.costs AS SELECT *, IF(id = 1, NULL, [1]) AS tags, 5 AS costs FROM ` + "`your-project.raw.base`")
	w.Config(`sources:
  costs: {table: raw.costs, key: id, cursor: day}
tables:
  minus:
    from: costs
    columns: [{name: minus, sql: -x}, {name: tag_count, sql: ARRAY_LENGTH(tags)}, costs.costs]
`)
	w.Box.SetRules(sandbox.Rules{ListedDDLOnly: true})
	w.Apply()
	w.run(outcome.Unchanged) // the only cursor value leaves no room for a look-back
	w.WantRows("SELECT * FROM ultracart_flat.minus", "1|0|0|5")
	w.run(outcome.Matches, "--mode", "verify")
}
