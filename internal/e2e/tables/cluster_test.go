package tables

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
)

const clusteredConfig = "merchant: DEMO\ntables:\n  orders: {from: uc_orders, columns: [current_stage]%s}\n"

func TestClusteringIsKeptUntilItIsTakenOffAndNeitherReloads(t *testing.T) {
	w := loaded(t, fmt.Sprintf(clusteredConfig, ", cluster_by: current_stage"), order("A", week1, noon, "a"))
	busyBill := func(at time.Time) int64 {
		w.write(order("B", week1, at, "b"))
		return w.run(outcome.Refreshed).BytesBilled
	}
	applyWithoutLoad := func(more string) {
		w.Config(fmt.Sprintf(clusteredConfig, more))
		if output := w.Apply(); strings.Contains(output, "load    table") {
			t.Errorf("with %q, apply loads:\n%s", more, output)
		}
		w.run(outcome.Unchanged)
		w.WantText(w.WantExit(0, "plan"), "No changes")
	}

	applyWithoutLoad("")
	w.wantLayout("orders", "partition_date DAY", "current_stage")
	clustered := busyBill(minutes(1))
	w.WantText(w.CLI("doctor").Stdout, "`cluster_by: none` on orders would save at least 10 MiB")

	applyWithoutLoad(", cluster_by: none")
	w.wantLayout("orders", "partition_date DAY", "")
	if saved := clustered - busyBill(minutes(2)); saved != minimum {
		t.Errorf("a busy run saves %d bytes, want %d", saved, minimum)
	}
	applyWithoutLoad("")
	applyWithoutLoad(", cluster_by: none")
}

func TestARebuildKeepsTheClusteringUnlessItsColumnGoes(t *testing.T) {
	w := loaded(t, fmt.Sprintf(clusteredConfig, ", cluster_by: current_stage"), order("A", week1, noon, "a"))
	w.Config(fmt.Sprintf(clusteredConfig, ", partition_by: 'DATE_TRUNC(partition_date, MONTH)'"))
	w.Apply()
	w.wantLayout("orders", "partition_date MONTH", "current_stage")

	w.write(order("B", week2, minutes(1), "b"))
	w.wantCounts(w.run(outcome.Refreshed).Tables[0], 0, 1) // a month is more than the week that changed

	w.Config("merchant: DEMO\ntables:\n  orders: {from: uc_orders, columns: [creation_dts], " +
		"partition_by: 'DATE_TRUNC(partition_date, MONTH)'}\n")
	w.Apply("--drop-columns")
	w.wantLayout("orders", "partition_date MONTH", "")
}

func TestARestoredProcedureDeletesOnlyFromTheRestoredTable(t *testing.T) {
	w := loaded(t, fmt.Sprintf(clusteredConfig, "")+"backup: {keep: 2d}\n", order("A", week1, noon, "a"))
	w.WantExit(0, "run", "--mode", "backup")
	w.WantExit(0, "restore", "--backup", "latest")
	w.write(order("B", week1, minutes(1), "b"))
	w.SQL("CALL restored_ultracart_flat.refresh_orders(FALSE)")
	w.WantRows("SELECT order_id FROM restored_ultracart_flat.orders ORDER BY 1", "A", "B")
	w.WantRows("SELECT order_id FROM ultracart_flat.orders", "A")
}
