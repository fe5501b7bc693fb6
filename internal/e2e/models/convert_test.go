package models

import (
	"context"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

const readReport = "SELECT n FROM ultracart_flat.report"

// applyHeldAt starts an apply, and returns once it has reached a statement. finish lets it go on, and gives its result.
func (w world) applyHeldAt(statement string, args ...string) (finish func() rig.Result) {
	reached, release := w.Hold(statement)
	done := make(chan rig.Result, 1)
	go func() { done <- w.CLIContext(context.Background(), append([]string{"apply"}, args...)...) }()
	select {
	case <-reached:
	case result := <-done:
		w.T.Fatalf("apply never reached %q: %+v", statement, result)
	}
	return func() rig.Result {
		release()
		return <-done
	}
}

func TestATableThatBecomesAViewKeepsItsRowsUntilTheViewHasSome(t *testing.T) {
	w := newWorld(t)
	w.models(model("report", orderCount))
	w.Apply()

	w.models(model("base", orderCount), model("report", "SELECT n FROM {{dataset}}.base", "materialized: view"))
	finish := w.applyHeldAt("INSERT INTO `your-project.ultracart_flat.base` ", "--drop-tables")
	w.WantRows(readReport, "3")
	if result := finish(); result.Code != 0 {
		t.Fatalf("%+v", result)
	}
	w.WantRows(readReport, "3")
	w.WantText(w.WantExit(0, "plan"), "No changes.")
}

func TestAViewThatBecomesATableIsNeverEmpty(t *testing.T) {
	w := newWorld(t)
	w.models(model("report", orderCount, "materialized: view"))
	w.Apply()

	w.models(model("report", orderCount))
	finish := w.applyHeldAt("INSERT INTO `your-project.ultracart_flat.report` ")
	w.WantRows(readReport, "3")
	if result := finish(); result.Code != 0 {
		t.Fatalf("%+v", result)
	}
	w.WantText(w.WantExit(0, "plan"), "No changes.")
}

func TestAViewThatFailsOnTheDataReplacesNothing(t *testing.T) {
	w := newWorld(t)
	w.models(model("report", orderCount))
	w.Apply()

	for _, kind := range []string{"view", "function"} {
		w.models(model("report", "SELECT CAST(order_id AS INT64) AS n FROM {{dataset}}.orders", "materialized: "+kind))
		w.WantText(w.WantExit(outcome.ExitFailed, "apply", "--drop-tables"), "No table was changed")
		w.WantRows(readReport, "3")
	}
}

func TestOfTwoAppliesAtOnceOneWinsWhole(t *testing.T) {
	w := newWorld(t)
	w.models(model("report", orderCount))
	w.Apply()

	first := model("report", "SELECT 10 * COUNT(*) AS n FROM {{dataset}}.orders")
	w.models(first)
	finish := w.applyHeldAt("CREATE OR REPLACE PROCEDURE")
	w.models(model("report", "SELECT 20 * COUNT(*) AS n FROM {{dataset}}.orders"))
	w.WantText(w.WantExit(outcome.ExitFailed, "apply"), "another `bqflat apply` is at work")
	if result := finish(); result.Code != 0 {
		t.Fatalf("%+v", result)
	}
	w.WantRows(readReport, "30")
	w.models(first)
	w.WantText(w.WantExit(0, "plan"), "No changes.")
}

func TestApplyTakesOverTheLockOfOneThatWasKilled(t *testing.T) {
	w := newWorld(t)
	w.SQL("CREATE SCHEMA ultracart_flat; CREATE TABLE ultracart_flat.bqflat_apply_lock (unused STRING)")
	w.models(model("report", orderCount))
	w.Apply()
	if _, err := w.BQ.Dataset(rig.Dataset).Table("bqflat_apply_lock").Metadata(t.Context()); err == nil {
		t.Error("the lock is still there")
	}
}

func TestNothingTakesOverAStepsTableUnasked(t *testing.T) {
	w := newWorld(t)
	w.File("hist.sql", "CREATE TABLE IF NOT EXISTS {{dataset}}.hist (n INT64); INSERT {{dataset}}.hist VALUES (1);")
	w.File("hist.csv", "n\n5\n")
	w.Config(ordersConfig + "steps: {hist: {file: hist.sql}}\n")
	w.Apply()
	w.Run()
	takeovers := []string{
		"  hist: {from: uc_orders, columns: [{name: n, sql: '5'}]}\n",
		"seeds: {hist: {file: hist.csv, columns: {n: INT64}}}\n",
		"models: {hist: {sql: SELECT 5 AS n}}\n",
	}
	for range 2 { // while the step is applied, and after it has left the config
		for _, takeover := range takeovers {
			w.Config(ordersConfig + takeover)
			w.WantText(w.WantExit(2, "apply"), "a step or a hand-written procedure wrote its 1 rows", "--allow-loss")
		}
		w.Config(ordersConfig)
		w.Apply()
	}
	w.Config(ordersConfig + takeovers[2])
	_, undo, _ := strings.Cut(w.Apply("--allow-loss"), "--backup ")
	w.WantRows("SELECT n FROM ultracart_flat.hist", "5")
	w.WantExit(0, "restore", "hist", "--backup", strings.Fields(undo)[0])
	w.WantRows("SELECT n FROM restored_ultracart_flat.hist", "1")
}

func TestABranchNeverTakesOverADatasetOfItsName(t *testing.T) {
	w := newWorld(t)
	w.Config(ordersConfig)
	w.Apply()
	w.WantText(w.WantExit(2, "apply", "--dataset", "flat", "--branch", "ultracart"), "not applied as the branch ultracart")

	w.SQL("CREATE SCHEMA pr_ultracart_flat") // by an administrator, so it has no label
	w.Apply("--branch", "pr")
	w.WantText(w.WantExit(0, "plan", "--branch", "pr"), "No changes.")
}
