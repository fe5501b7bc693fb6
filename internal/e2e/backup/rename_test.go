package backup_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox"
)

const (
	costsTable = "costs: {from: ads, columns: [cost], checks: [{name: known, fail_if: cost IS NULL}]}"
	spendTable = "spend: {renamed_from: costs, from: ads, columns: [{name: amount, path: cost, renamed_from: cost}]}"
)

func (w *world) wantSpend() {
	w.T.Helper()
	for _, name := range []string{"spend", "costs"} {
		w.WantRows("SELECT id, amount FROM ultracart_flat."+name+" ORDER BY id", "1|10", "2|20", "3|30")
	}
}

func TestARenameKeepsAMasterTablesRowsAndLoadsNothing(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.reconfigure(costsTable, spendTable)
	if output := w.Apply(); strings.Contains(output, "in full") {
		t.Errorf("a rename loaded a table:\n%s", output)
	}
	w.wantSpend()
	w.wantRunHeals()

	// It can be renamed back, over the view that has its old name.
	w.reconfigure("costs: {", "costs: {renamed_from: spend, ", "[cost]", "[{name: cost, path: cost, renamed_from: amount}]")
	w.Apply()
	w.wantCosts("1|10", "2|20", "3|30")
	w.Apply("--drop-tables")
	if left := w.tablesLike(rig.Dataset, "spend"); left != nil {
		t.Errorf("--drop-tables left %v", left)
	}
	w.wantRunHeals()
}

func TestARenameThatIsCutShortIsFinishedByTheNextApply(t *testing.T) {
	t.Parallel()
	for _, statement := range []string{"OR REPLACE VIEW", "SET table_name", "RENAME COLUMN", "PROCEDURE", "bqflat_manifest"} {
		t.Run(statement, func(t *testing.T) {
			t.Parallel()
			w := newMaster(t, master)
			w.reconfigure(costsTable, spendTable)
			w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
				if strings.Contains(s.SQL, statement) {
					return errors.New("on purpose")
				}
				return nil
			})
			w.WantExit(1, "apply")
			w.Box.SetHook(nil)
			w.CLI("run") // it may fail, and must lose nothing
			w.Apply()
			w.wantSpend()
			w.wantRunHeals()
		})
	}
}

func TestARenameIsTakenBackIfATrialFailsOrTheApplyIsUndone(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.reconfigure(costsTable, strings.Replace(spendTable, "from: ads", "checks: [{name: few, fail_if: amount > 0}], from: ads", 1))
	w.WantText(w.WantExit(1, "apply"), "No table was changed")
	w.Config(master)
	w.WantText(w.WantExit(0, "plan"), "No changes")
	w.wantRunHeals()

	w.reconfigure(costsTable, spendTable)
	w.undo(w.Apply("--drop-tables"))
	w.Config(master)
	w.wantCosts("1|10", "2|20", "3|30")
	w.WantExit(0, "run", "costs")
}

func TestAClusteringColumnIsRenamedByARebuild(t *testing.T) {
	t.Parallel()
	w := newMaster(t, strings.Replace(master, "[cost]", "[cost], cluster_by: [cost]", 1))
	w.reconfigure(costsTable, strings.Replace(spendTable, "from: ads", "cluster_by: [amount], from: ads", 1))
	w.Apply()
	w.wantSpend()
}

func TestAModelAndItsColumnsCanBeRenamed(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+models)
	w.Config(shop + strings.NewReplacer(
		"stages: {", "by_stage: {renamed_from: stages, columns: {orders: {renamed_from: n}}, ", "AS n", "AS orders",
		"recent: {", "ids: {renamed_from: recent, ", `.orders", materialized: view`, `.orders LIMIT 2", materialized: view`,
	).Replace(models))
	w.Apply()
	w.WantRows("SELECT SUM(orders) FROM ultracart_flat.stages", "12")
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.recent", "2")
	w.wantRunHeals()
}

func TestARenamedMasterTableIsRestoredFromABackupWithItsOldNames(t *testing.T) {
	t.Parallel()
	const unmarked = "spend: {from: ads, cluster_by: [amount], columns: [{name: amount, path: cost}]}"
	w := newMaster(t, strings.Replace(master, "[cost]", "[cost], cluster_by: [cost]", 1)+exported)
	w.backUp()
	w.reconfigure(costsTable, strings.Replace(spendTable, "from: ads", "cluster_by: [amount], from: ads", 1))
	w.Apply()
	w.reconfigure(costsTable, unmarked)
	if report := w.CLI("doctor").Stdout; strings.Contains(report, "no_backup") {
		t.Errorf("doctor finds no backup:\n%s", report)
	}

	w.SQL("TRUNCATE TABLE ultracart_flat.spend")
	w.WantStatuses(w.Run("spend"), "spend failed:row_guard")
	w.WantExit(0, "restore", "spend", "--backup", "latest", "--in-place", "--export", "gs://acme-backups/bqflat")
	w.wantSpend()
	w.wantRunHeals()

	w.Box.Advance(8 * 24 * time.Hour) // the rebuild's old copy expires
	w.SQL("DROP TABLE ultracart_flat.spend")
	w.WantText(w.WantExit(2, "apply"), "`bqflat restore spend --backup latest --in-place`")
	w.WantExit(0, "restore", "spend", "--backup", "latest", "--in-place")
	w.wantSpend()
	w.wantRunHeals()

	// The next backup holds the good copy, under the new names, so the old one may go.
	w.SQL("TRUNCATE TABLE ultracart_flat.spend")
	w.WantText(w.WantExit(0, "run", "--mode", "backup"), "this backup holds its copy")
	w.WantText(w.WantExit(0, "backups", "--prune"), "older backups dropped: 2")
	w.WantExit(0, "restore", "spend", "--backup", "latest", "--in-place")
	w.wantSpend()
	w.wantRunHeals()
}

func TestUndoingTheRenameOfAColumnKeepsItsNewerValues(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.backUp()
	w.Config(strings.NewReplacer("[cost]", "[{name: amount, path: cost, renamed_from: cost}]", "if: cost", "if: amount").
		Replace(master))
	w.Apply()
	w.gain("4")
	w.WantExit(0, "restore", "--backup", "latest", "--in-place")
	w.wantCosts("1|10", "2|20", "3|30", "4|40")
}
