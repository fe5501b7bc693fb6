package backup_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

func TestADroppedDatasetComesBackWhole(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+exported)
	w.SQL(byHand)
	w.WantExit(0, "run")
	history := w.rows("ultracart_flat.refresh_runs")
	want := w.contents(rig.Dataset, records...)
	id := w.backUp()

	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(0, "restore", "--backup", "latest", "--in-place")
	w.wantContents(want, records...)
	w.WantRows("SELECT TO_JSON_STRING(t) FROM ultracart_flat.refresh_runs AS t", history...)

	w.SQL("DROP SCHEMA ultracart_flat CASCADE; DROP SCHEMA ultracart_flat_backups CASCADE")
	if listed := w.backups("--from-export"); len(listed) != 1 || listed[0].ID != id {
		t.Errorf("the exports are %+v", listed)
	}
	w.WantExit(0, "restore", "--backup", "latest", "--in-place", "--from-export")
	w.wantContents(want, records...)
	w.WantRows("SELECT TO_JSON_STRING(t) FROM ultracart_flat.refresh_runs AS t", history...)
	if left := w.contents("ultracart_flat_backups"); len(left) != 1 {
		t.Errorf("the restore left %d tables behind", len(left)-1)
	}
	w.WantStatuses(w.Run(), "orders unchanged")
	w.sell()
	w.wantRunHeals()

	// Into another project, whose procedures and views must then name its own tables.
	w.WantExit(0, "restore", "--backup", "latest", "--in-place", "--from-export", "--project", "new-project")
	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantRows("SELECT total FROM `new-project.ultracart_flat.totals`", "21")
	w.WantStatuses(w.Run("--project", "new-project"), "orders refreshed")

	w.Must(os.RemoveAll(filepath.Join(w.bucket, "bqflat", rig.Dataset, id, "tables", "targets")))
	w.WantText(w.WantExit(1, "restore", "--backup", id, "--from-export"), "backup_damaged", "files of targets are gone")
}

func TestARestoreBesideTouchesNothingReal(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.SQL(byHand + `CREATE PROCEDURE ultracart_flat.dynamic() BEGIN
		EXECUTE IMMEDIATE 'TRUNCATE TABLE ultracart_flat.targets'; END`)
	yesterday := w.rows("ultracart_flat.orders")
	first := w.backUp()
	w.sell()
	w.WantExit(0, "run")
	w.SQL("UPDATE ultracart_flat.targets SET amount = 1 WHERE TRUE")
	today := w.contents(rig.Dataset)

	w.WantExit(0, "restore", "Orders", "--backup", time.Now().UTC().Format(time.DateOnly))
	output := w.WantExit(0, "restore", "--backup", first)
	w.WantText(output, "restored from this backup before", "its copy could reach the real ones")
	if got := w.rows("restored_ultracart_flat.orders"); !slices.Equal(got, yesterday) {
		t.Errorf("the restored orders are %v", got)
	}
	w.WantRows("SELECT total FROM restored_ultracart_flat.a", "21")
	w.SQL("DECLARE n INT64; CALL restored_ultracart_flat.clear_targets(n); " +
		"CALL restored_ultracart_flat.refresh_orders(TRUE)")
	w.WantRows("SELECT COUNT(*) FROM restored_ultracart_flat.targets", "0")
	w.wantContents(today)

	w.backUp()
	w.WantText(w.WantExit(2, "restore", "--backup", "latest"), "holds what was restored from the backup "+first,
		"DROP SCHEMA `your-project.restored_ultracart_flat` CASCADE")
}

func TestOneTableComesBackInPlaceWhateverHasChanged(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.SQL("CREATE TABLE ultracart_flat.notes AS SELECT 'old' AS text")
	old := w.rows("ultracart_flat.orders")
	id := w.backUp()
	w.SQL("UPDATE ultracart_flat.notes SET text = 'new' WHERE TRUE")
	w.sell()
	w.Config(strings.Replace(shop, "value]", "value, billing.country_code], partition_by: none", 1))
	w.WantExit(0, "apply")
	want := w.contents(rig.Dataset, "load_state")

	output := w.WantExit(0, "restore", "ultracart_flat.orders", "--backup", "latest", "--in-place")
	w.WantRows("SELECT TO_JSON_STRING(t) AS line "+
		"FROM (SELECT * EXCEPT (billing_country_code) FROM ultracart_flat.orders) AS t ORDER BY line", old...)
	w.WantRows("SELECT text FROM ultracart_flat.notes", "new")
	w.undo(output)
	w.wantContents(want, "load_state")

	// Each round is two more links, if a restore goes on with the chain of clones.
	for range 3 {
		w.WantExit(0, "restore", "orders", "--backup", id, "--in-place")
		id = w.backUp()
	}
	w.wantRunHeals()

	w.Box.Advance(31 * 24 * time.Hour)
	if left := w.contents("ultracart_flat_backups"); len(left) != 1 || len(w.backups()) != 0 {
		t.Errorf("%d tables have outlived their backups", len(left)-1)
	}
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.orders", "12")
}

func TestModelsFollowWhatIsRestored(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+models)
	want := w.contents(rig.Dataset, "load_state")
	w.backUp()
	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(0, "restore", "--backup", "latest", "--in-place")
	w.wantContents(want, "load_state")
	w.WantText(w.WantExit(0, "plan"), "No changes")

	w.sell()
	w.WantExit(0, "run")
	for _, name := range []string{"stages", "orders"} {
		w.WantExit(0, "restore", name, "--backup", "latest", "--in-place")
		w.wantRunHeals()
		w.WantRows("SELECT SUM(n) FROM ultracart_flat.stages WHERE ENDS_WITH(current_stage, '+')", "12")
	}
}

func TestAHandWrittenProcedureGoesOnFromTheBackupsWatermark(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA ultracart_flat;
		CREATE TABLE ultracart_flat.load_state (
		  table_name STRING NOT NULL, watermark DATETIME NOT NULL, updated_at TIMESTAMP NOT NULL);
		INSERT INTO ultracart_flat.load_state VALUES
		  ('items', '2026-01-01', CURRENT_TIMESTAMP()), ('other', '2026-01-01', CURRENT_TIMESTAMP());
		CREATE TABLE ultracart_flat.items AS SELECT 1 AS n;
		CREATE VIEW ultracart_flat.seen AS SELECT 1 AS n;
		CREATE FUNCTION ultracart_flat.rate() AS (1);
		CREATE PROCEDURE ultracart_flat.refresh_items(full_reload BOOL) BEGIN SELECT 1; END`)
	want := w.contents(rig.Dataset, "load_state")
	w.backUp()
	w.SQL(`UPDATE ultracart_flat.load_state SET watermark = '2026-02-02' WHERE TRUE;
		DROP TABLE ultracart_flat.items;
		CREATE VIEW ultracart_flat.items AS SELECT 2 AS n;
		CREATE OR REPLACE VIEW ultracart_flat.seen AS SELECT 2 AS m;
		CREATE OR REPLACE FUNCTION ultracart_flat.rate() AS (2);
		CREATE OR REPLACE PROCEDURE ultracart_flat.refresh_items(full_reload BOOL) BEGIN SELECT 2; END`)

	w.WantExit(0, "restore", "--backup", "latest", "--in-place")
	w.wantContents(want, append(records, "load_state")...)
	w.WantRows("SELECT table_name, DATE(watermark) FROM ultracart_flat.load_state ORDER BY 1",
		"items|2026-01-01", "other|2026-02-02")
}

func TestWhatCannotBeCopiedIsNamedAndTheRestGoOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	long := strings.Repeat(`'\\`+"\n", 200_000) // quoted, it is longer than a statement may be
	w.SQL(`CREATE SCHEMA ultracart_flat;
		CREATE TABLE ultracart_flat.open AS SELECT 1 AS n;
		CREATE TABLE ultracart_flat.locked AS SELECT 1 AS n;
		CREATE EXTERNAL TABLE ultracart_flat.sheet (n INT64) OPTIONS (format = 'CSV', uris = ['gs://acme-backups/s']);
		CREATE TABLE ultracart_flat.gone AS SELECT 1 AS n;
		CREATE VIEW ultracart_flat.broken AS SELECT n FROM ultracart_flat.gone;
		DROP TABLE ultracart_flat.gone;
		CREATE PROCEDURE ultracart_flat.long() BEGIN /* ` + long + ` */ SELECT 1; END`)

	denied := faults.Fail(faults.AccessDenied("Table your-project:ultracart_flat.locked", "bigquery.tables.getData"))
	allow := w.Proxy.On(faults.Match{Body: "CLONE `your-project.ultracart_flat.locked`"}, denied)
	failed := w.Run("--mode", "backup")
	w.WantStatuses(failed, "broken backed_up", "open backed_up", "sheet skipped", "locked skipped")
	if failed.Error == nil || failed.Error.Kind != outcome.AccessDenied || failed.Alert != outcome.AlertFailure {
		t.Fatalf("the outcome is %+v", failed)
	}
	if listed := w.backups(); len(listed) != 1 || listed[0].Status != backup.Partial {
		t.Errorf("the backups are %+v", listed)
	}
	w.WantText(w.WantExit(2, "restore", "--backup", "latest"), `no backup "latest"`, failed.RunID)

	// A refresh does not end a backup's failure. The next backup does, and it is free.
	w.SQL("CREATE PROCEDURE ultracart_flat.refresh_open(full_reload BOOL) BEGIN SELECT 1; END")
	if o := w.Run(); o.Alert != outcome.AlertNone {
		t.Errorf("a refresh after a failed backup has the alert %s", o.Alert)
	}
	allow()
	if o := w.Run("--mode", "backup"); o.Alert != outcome.AlertRecovery || o.BytesBilled != 0 {
		t.Errorf("the next backup has the alert %s, and billed %d", o.Alert, o.BytesBilled)
	}

	output := w.WantExit(1, "restore", "--backup", "latest")
	w.WantText(output, "restored_ultracart_flat.broken: not_found")
	w.WantRows("SELECT n FROM restored_ultracart_flat.locked", "1")
	routine, err := w.BQ.Dataset("restored_ultracart_flat").Routine("long").Metadata(t.Context())
	if w.Must(err); !strings.Contains(routine.Body, long) {
		t.Error("the long procedure did not come back as it was")
	}
}

func TestARestoreRefusesWhatIsNotMeant(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Config("merchant: DEMO")
	w.WantText(w.WantExit(2, "restore", "--backup", "latest"), "There are none")
	w.Config("merchant: DEMO\nbackup: {export: gs://acme-backups}")
	w.WantText(w.WantExit(0, "backups"), "has no backups. Pass --from-export")
	w.Config("merchant: DEMO")
	w.WantText(w.WantExit(1, "run", "--mode", "backup"), "not_found")
	w.SQL("CREATE SCHEMA ultracart_flat; CREATE TABLE ultracart_flat.costs AS SELECT 1 AS n")
	w.SQL("CREATE VIEW ultracart_flat.one AS SELECT 1 AS n")
	older := w.backUp()
	w.SQL("ALTER TABLE ultracart_flat.costs RENAME TO prices; DROP VIEW ultracart_flat.one")
	id := w.backUp()
	w.SQL("CREATE SCHEMA restored_ultracart_flat; CREATE TABLE restored_ultracart_flat.prices AS SELECT 2 AS n")

	for command, want := range map[string]string{
		"restore":                                            "Use one of: latest, " + id + ", " + older,
		"restore --backup 1999":                              "Use one of: latest, " + id,
		"restore price --backup latest":                      `did you mean "prices"?`,
		"restore , --backup latest --in-place":               `has no ""`,
		"restore other.prices --backup latest":               `has no "other.prices"`,
		"restore costs --backup latest":                      "use --backup " + older,
		"restore one --backup latest":                        "use --backup " + older,
		"restore prices --backup latest":                     "already has prices",
		"restore --backup " + id + " --in-place --branch b":  "b_ultracart_flat has no backup",
		"restore --backup latest --from-export":              "Pass --export",
		"restore --backup latest --export gs://acme-backups": "looked for gs://acme-backups/ultracart_flat/index/",
		"run prices --mode backup":                           "copies the whole dataset",
	} {
		w.WantText(w.WantExit(2, strings.Fields(command)...), want)
	}
	w.Config("merchant: BOLT")
	w.WantText(w.WantExit(2, "restore", "--backup", id, "--in-place"), "holds the data of DEMO")
	w.Config("merchants: [DEMO, BOLT]\ndataset: flat_{{merchant}}")
	w.WantText(w.WantExit(2, "restore", "--backup", id), "--merchant")

	w.Config("merchant: DEMO")
	w.SQL("DELETE FROM `ultracart_flat_backups.prices__" + id + "` WHERE TRUE")
	w.WantText(w.WantExit(1, "restore", "--backup", id, "--in-place"), "prices had 1 rows, and its copy has 0")
	w.WantRows("SELECT n FROM ultracart_flat.prices", "1")
}

func TestABackupBelongsToTheMerchantWhoseDataItHolds(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	demo := w.rows("ultracart_flat.orders")
	w.Must(w.Warehouse(sample.Options{Merchant: "BOLT"}).Fill(t.Context(), 3, time.Now()))
	w.Config(strings.Replace(shop, "DEMO", "BOLT", 1))
	output := w.WantExit(0, "apply", "--allow-loss")

	restore := []string{"restore", "--backup", w.backups()[0].ID, "--in-place"}
	w.WantText(w.WantExit(2, restore...), "holds the data of DEMO", "now the dataset of BOLT")
	w.Setenv("BQFLAT_CONFIG", "")
	w.WantText(w.WantExit(2, restore...), "holds the data of DEMO", "now the dataset of BOLT")
	w.Config(shop)
	w.undo(output)
	w.wantRunHeals()
	if got := w.rows("ultracart_flat.orders"); !slices.Equal(got, demo) {
		t.Errorf("after the undo, the orders are %v", got)
	}
}

func TestRowsThatNoBackupCanHoldAreNotReplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Box.SetRules(sandbox.Rules{StreamingBuffer: time.Hour})
	w.SQL("CREATE SCHEMA ultracart_flat; CREATE TABLE ultracart_flat.clicks AS SELECT 1 AS n")
	w.Must(w.BQ.Dataset(rig.Dataset).Table("clicks").Inserter().Put(t.Context(), struct{ N int }{2}))
	w.WantText(w.WantExit(0, "run", "--mode", "backup"), "rows in its streaming buffer")
	w.WantText(w.WantExit(1, "restore", "clicks", "--backup", "latest", "--in-place"), "it was not replaced")
	w.WantRows("SELECT n FROM ultracart_flat.clicks ORDER BY n", "1", "2")
}
