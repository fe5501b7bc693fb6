package backup_test

import (
	"strings"
	"testing"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

func TestATruncatedMasterTableIsFailingUntilItIsRestored(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.backUp()
	w.SQL("TRUNCATE TABLE ultracart_flat.costs")
	for range 2 {
		w.WantStatuses(w.Run("costs"), "costs failed:row_guard")
	}
	w.WantText(w.WantExit(0, "status"), "1 failing")
	w.WantExit(0, "restore", "costs", "--backup", "latest", "--in-place")
	w.wantRunHeals()
	w.WantText(w.WantExit(0, "status"), "2 tables: 2 ok")
	w.wantCosts("1|10", "2|20", "3|30")
}

func TestUndoingAChangeOfTypeKeepsAMasterTablesNewKeys(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.reconfigure("[cost]", "[{name: cost, sql: CAST(ads.cost AS STRING)}]")
	output := w.WantExit(0, "apply", "--allow-loss")
	w.gain("4")
	w.Config(master)
	w.undo(output)
	w.WantRows("SELECT id FROM ultracart_flat.costs ORDER BY id", "1", "2", "3", "4")
}

func TestATableIsNotDroppedWithoutTheBackupThatPlanPromised(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+"models: {spare: {sql: SELECT 1 AS n}}\n")
	w.Proxy.On(faults.Match{Body: "ultracart_flat_backups"},
		faults.Fail(faults.AccessDenied("Project your-project", "bigquery.datasets.create")))
	w.Config(shop)
	w.WantText(w.WantExit(1, "apply", "--drop-tables"), "--no-backup")
	w.WantRows("SELECT n FROM ultracart_flat.spare", "1")
}

func TestAViewThatQualifiesAColumnByItsTableIsRestoredBesideItsDataset(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+`models: {ids: {sql: "SELECT orders.order_id FROM {{dataset}}.orders", materialized: view}}`)
	w.WantExit(0, "restore", "--backup", w.backUp())
	w.WantRows("SELECT COUNT(order_id) FROM restored_ultracart_flat.ids", "12")
}

func TestARowPolicyOutlastsARestoreInPlaceAndASwap(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	id := w.backUp()
	_, err := w.rowPolicies().Insert(rig.Project, rig.Dataset, "orders", &api.RowAccessPolicy{
		RowAccessPolicyReference: &api.RowAccessPolicyReference{PolicyId: "all"}, FilterPredicate: "TRUE",
	}).Do()
	w.Must(err)
	w.WantExit(0, "restore", "orders", "--backup", id, "--in-place")
	w.wantRowPolicies(rig.Dataset, 1)

	w.Config(strings.Replace(shop, "value]", "value], partition_by: none", 1))
	w.WantExit(0, "apply")
	w.wantRowPolicies(rig.Dataset, 1)
}
