package backup_test

import (
	"context"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

func TestUndoingAnApplyTakesAwayTheColumnThatItAdded(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	want := w.contents(rig.Dataset, "load_state")
	w.Config(strings.Replace(shop, "current_stage", "{name: stage, path: current_stage}", 1))
	w.undo(w.WantExit(0, "apply", "--drop-columns"))
	w.Config(shop)
	w.WantExit(0, "apply")
	w.wantContents(want, "load_state")

	// The table's own procedure only calls its source's, which stays and names the new column.
	w.backUp()
	w.Config(strings.Replace(shop, "value]", "value, billing.country_code]", 1))
	w.WantExit(0, "apply")
	w.WantExit(0, "restore", "orders", "refresh_orders", "--backup", "latest", "--in-place")
	w.wantRunHeals()
}

func TestARestoreSaysWhatTheNextRunWillNotCatchUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA ultracart_flat;
		CREATE TABLE ultracart_flat.days (day DATE);
		CREATE TABLE ultracart_flat.items (n INT64);
		CREATE TABLE ultracart_flat.notes (n INT64);
		CREATE PROCEDURE ultracart_flat.refresh_items(full_reload BOOL) BEGIN
		  INSERT INTO ultracart_flat.items VALUES (1);
		END`)
	w.File("fill.sql", "DELETE FROM {{dataset}}.days WHERE day BETWEEN start_date AND end_date;")
	w.Config("steps: {fill: {file: fill.sql, window: 3d}}")
	w.WantExit(0, "apply")
	w.backUp()
	w.Proxy.On(faults.Match{Body: "CLONE `your-project.ultracart_flat.notes`", Nth: 1},
		faults.Fail(faults.AccessDenied("Table your-project:ultracart_flat.notes", "bigquery.tables.getData")))
	partial := w.Run("--mode", "backup").RunID

	restore := func(names ...string) string {
		return w.WantExit(0, append([]string{"restore", "--backup", "latest", "--in-place"}, names...)...)
	}
	w.WantText(restore(), "`bqflat run items fill --mode full`", "The backup "+partial+" is newer, but partial")
	w.WantText(restore("days"), "`bqflat run fill --mode full`")
	if output := restore("notes"); strings.Contains(output, "--mode full") {
		t.Errorf("nothing writes that table:\n%s", output)
	}
	w.Setenv("BQFLAT_CONFIG", "")
	w.WantText(restore("days"), "`bqflat run fill --mode full`")
}

func TestARestoredProcedureReadsTheRestoredShards(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.SQL("CREATE SCHEMA ultracart_flat; CREATE PROCEDURE ultracart_flat.years() OPTIONS (strict_mode = FALSE) " +
		"BEGIN SELECT n FROM `ultracart_flat.year_*`; END")
	w.WantExit(0, "restore", "--backup", w.backUp())
	w.WantText(w.contents("restored_ultracart_flat")["years()"], "`your-project.restored_ultracart_flat.year_*`")
}

func TestAnAccountThatMayNotMakeADatasetDropsOnlyWithNoBackup(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	denied := faults.Fail(faults.AccessDenied("Project your-project", "bigquery.datasets.create"))
	w.Proxy.On(faults.Match{Body: "ultracart_flat_backups"}, denied)
	fewer := strings.Replace(shop, "current_stage, ", "", 1)

	w.Config(fewer)
	w.WantText(w.WantExit(1, "apply", "--drop-columns"), "could not be backed up", "--no-backup")
	w.WantRows("SELECT COUNT(current_stage) FROM ultracart_flat.orders", "12")
	w.WantText(w.WantExit(0, "apply", "--drop-columns", "--no-backup"), "is not backed up")
	w.WantText(w.WantExit(0, "plan"), "No changes")
}

func TestARestoreThatIsStoppedAsksToBeRunAgain(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.SQL("CREATE TABLE ultracart_flat.notes AS SELECT 1 AS n")
	w.backUp()
	w.SQL("DROP TABLE ultracart_flat.notes")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reached, _ := w.Hold("notes__")
	go func() { <-reached; stop() }()
	result := w.CLIContext(ctx, "restore", "notes", "--backup", "latest", "--in-place")
	w.WantText(result.Stdout, "notes: cancelled", "Fix: Run the same command again")
}
