package backup_test

import (
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

// gain has the master table take in a row that its source then loses.
func (w *world) gain(id string) {
	w.T.Helper()
	w.SQL("INSERT INTO raw.costs VALUES (" + id + ", " + id + "0, 'z', [], '2026-02-0" + id + "')")
	w.WantExit(0, "run")
	w.SQL("DELETE FROM raw.costs WHERE id = " + id)
}

func TestAMasterTablesHistoryEndsOnlyWithAllowLoss(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.reconfigure("costs: {", "spend: {")
	w.WantText(w.WantExit(2, "apply"), "the 2 rows that only it has, of 3", "`renamed_from: costs`", "--allow-loss")
	w.WantText(w.WantExit(2, "apply", "--drop-tables"), "the 2 rows that only it has, of 3")

	// Once it has left the config, only its label says what it is.
	w.Apply("--allow-loss")
	w.WantText(w.WantExit(2, "apply", "--drop-tables"), "this master table is dropped", "the 2 rows that only it has")
	w.wantCosts("1|10", "2|20", "3|30")
}

func TestABackupFromBeforeDeletesKeepLosesNoRow(t *testing.T) {
	t.Parallel()
	w := newMaster(t, strings.Replace(master, ", deletes: keep", "", 1))
	id := w.backUp()
	w.Config(master)
	w.Apply()
	w.gain("4")
	w.WantText(w.WantExit(0, "restore", "--backup", id, "--in-place"), "from before `deletes: keep`")
	w.wantRunHeals()
	w.SQL("CALL ultracart_flat.refresh_costs(TRUE)")
	w.wantCosts("1|10", "2|20", "3|30", "4|40")

	// In a dropped dataset the old procedures come back, and a run waits for apply.
	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(0, "restore", "--backup", id, "--in-place")
	w.WantStatuses(w.Run("costs"), "costs failed:not_applied")
	w.Apply()
	w.wantRunHeals()
	w.wantCosts("1|10", "2|20", "3|30")
}

func TestApplyLooksInTheExportBeforeItStartsAMasterTableAgain(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master+exported)
	w.backUp()
	w.SQL("DROP SCHEMA ultracart_flat CASCADE; DROP SCHEMA ultracart_flat_backups CASCADE")
	w.WantText(w.WantExit(2, "apply"), "`bqflat restore costs --backup latest --in-place --from-export`")
	if datasets := drain(w, w.BQ.Datasets(t.Context()).Next); len(datasets) != 1 {
		t.Errorf("the refused apply made %d datasets", len(datasets)-1)
	}
	w.WantExit(0, "restore", "costs", "tags", "--backup", "latest", "--in-place", "--from-export")
	w.Apply()
	w.wantRunHeals()
	w.wantCosts("1|10", "2|20", "3|30")
}

func TestTheLastGoodCopyOfAMasterTableIsKeptUntilItsLossIsSettled(t *testing.T) {
	t.Parallel()
	const keep = "backup: {keep: 2d}\n"
	w := newMaster(t, master+keep)
	w.backUp()
	w.gain("4")
	w.SQL("TRUNCATE TABLE ultracart_flat.costs; DROP TABLE ultracart_flat.tags")
	for range 2 {
		w.Box.Advance(30 * time.Hour)
		w.WantText(w.WantExit(0, "run", "--mode", "backup"), "has lost 4 of its 4 rows")
	}
	w.Config(strings.Replace(master, "[cost]", "[cost, site]", 1) + keep)
	w.WantText(w.WantExit(2, "apply"), "has 0 rows, and its last refresh left 4")
	w.Config(master + keep)

	w.WantExit(0, "restore", "costs", "tags", "--backup", "latest", "--in-place")
	w.wantRunHeals()
	w.wantCosts("1|10", "2|20", "3|30")
	w.WantRows("SELECT id FROM ultracart_flat.tags ORDER BY id", "1", "3")

	// A loss that was accepted is not undone by the next backup.
	w.SQL("DELETE FROM ultracart_flat.costs WHERE id = 1")
	w.WantStatuses(w.Run("costs"), "costs failed:row_guard")
	w.WantExit(0, "run", "--mode", "full")
	w.WantRows("SELECT id FROM `ultracart_flat_backups.costs__"+w.backUp()+"` ORDER BY id", "2", "3")
}

func TestAMasterTableNeverMixesTwoMeaningsOfAColumnUnasked(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.reconfigure("[cost]", "[{name: cost, sql: ads.cost * 100}]")
	w.WantText(w.WantExit(2, "apply"), "cost is worked out differently", "the 2 rows that only it has")
	output := w.Apply("--allow-loss")
	w.gain("4")

	w.undo(output)
	w.wantCosts("1|10", "2|20", "3|30", "4|NULL")
}

func TestUndoingAnApplyKeepsTheKeysThatAMasterTableHasGained(t *testing.T) {
	t.Parallel()
	w := newMaster(t, strings.Replace(master, "[cost]", "[cost, site]", 1))
	w.Config(master)
	w.WantText(w.WantExit(2, "apply", "--drop-columns"), "site is dropped")
	output := w.Apply("--drop-columns", "--allow-loss")
	id := w.backups()[0].ID
	w.gain("4")

	w.undo(output)
	w.WantRows("SELECT id, cost, site FROM ultracart_flat.costs ORDER BY id", "1|10|a", "2|20|b", "3|30|c", "4|40|NULL")
	w.reconfigure("[cost]", "[cost, site]")
	w.wantRunHeals()
	w.WantText(w.WantExit(0, "plan"), "No changes")

	w.WantText(w.WantExit(0, "restore", "--backup", id, "--in-place", "--allow-loss"), "are now only in the backup")
	w.wantCosts("1|10", "2|20", "3|30")
}

func TestAnOutageOfTheJobHistoryLetsNoEditOfAMasterTableThrough(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.SQL("UPDATE ultracart_flat.costs SET cost = 0 WHERE id = 1")
	job := w.SQL("SELECT bqflat_job FROM ultracart_flat.load_state WHERE table_name = 'costs'")[0]
	endOutage := w.Proxy.On(faults.Match{Path: "/jobs/" + job}, faults.Fail(faults.Unavailable))
	w.WantStatuses(w.Run("costs"), "costs failed:row_guard")
	endOutage()
	w.WantStatuses(w.Run("costs"), "costs failed:row_guard")
}

func TestAnEditOfAMasterTablesHistoryIsFoundWhoeverComesNext(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.SQL(`UPDATE ultracart_flat.costs SET cost = 0 WHERE id = 1;
		UPDATE raw.costs SET cost = 31, tags = [STRUCT('z')], updated_at = '2026-01-04' WHERE id = 3`)
	if _, err := w.TrySQL(t.Context(), "CALL ultracart_flat.refresh_costs(FALSE)"); err == nil {
		t.Error("a CALL vouched for the edit")
	} else {
		w.WantText(err.Error(), "Someone has changed rows of the master table costs")
	}
	w.SQL("UPDATE ultracart_flat.load_state SET bqflat_job = 'unseen' WHERE TRUE")
	w.Box.Advance(30 * 24 * time.Hour)
	w.WantText(w.WantExit(0, "run", "--mode", "backup"), "was edited by hand")
	w.WantStatuses(w.Run(), "costs failed:row_guard", "tags refreshed")
	w.WantRows("SELECT tag FROM ultracart_flat.tags ORDER BY id", "x", "z")

	// An edit of a key that the source has is mended, though the source has forgotten others meanwhile.
	w.SQL("UPDATE ultracart_flat.costs SET cost = IF(id = 1, 10, cost + 1) WHERE id != 2")
	w.WantExit(0, "run")
	w.wantCosts("1|10", "2|20", "3|31")
}

func TestAMasterTableThatHasLostRowsAndItsStateIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.backUp()
	w.SQL("DELETE FROM ultracart_flat.load_state WHERE table_name = 'costs'")
	for _, condition := range []string{"id = 1", "TRUE"} {
		w.SQL("DELETE FROM ultracart_flat.costs WHERE " + condition)
		w.WantText(w.WantExit(1, "run", "costs"), "has lost its row in load_state")
		w.WantText(w.WantExit(1, "run", "--mode", "backup"), "bqflat restore costs")
		w.WantText(w.WantExit(2, "apply"), "a backup has more", "`bqflat restore costs --backup latest --in-place`")
	}
	w.WantExit(0, "restore", "costs", "--backup", "latest", "--in-place")

	w.SQL("DELETE FROM ultracart_flat.load_state WHERE table_name = 'costs'") // which alone is no loss
	w.backUp()
	w.Apply()
	w.Run()
	w.wantCosts("1|10", "2|20", "3|30")
}

func TestAnEditOfAMasterTablesHistoryFailsUntilItIsUndoneOrAccepted(t *testing.T) {
	t.Parallel()
	for _, edit := range []string{
		"UPDATE ultracart_flat.costs SET cost = 0 WHERE id = 1",
		"INSERT ultracart_flat.costs SELECT * FROM ultracart_flat.costs",
	} {
		t.Run(edit[:6], func(t *testing.T) {
			t.Parallel()
			w := newMaster(t, master)
			w.backUp()
			w.SQL("ALTER TABLE ultracart_flat.costs SET OPTIONS (expiration_timestamp = TIMESTAMP '2100-01-01')")
			w.WantText(w.WantExit(0, "run"), "expires on 2100-01-01")
			w.SQL("ALTER TABLE ultracart_flat.costs SET OPTIONS (expiration_timestamp = NULL)")

			w.SQL(edit)
			w.WantStatuses(w.Run("costs"), "costs failed:row_guard")
			w.WantExit(1, "run", "--mode", "repair")
			w.reconfigure("[cost]", "[cost, site]")
			w.WantText(w.WantExit(2, "apply"), "edited by hand")
			w.Config(master)
			w.WantText(w.WantExit(0, "run", "--mode", "backup"), "was edited by hand, and this backup holds")
			w.WantExit(0, "backups", "--prune")
			w.WantExit(0, "restore", "costs", "--backup", "latest", "--in-place")
			w.wantRunHeals()
			w.wantCosts("1|10", "2|20", "3|30")

			w.SQL(edit)
			w.WantExit(0, "run", "--mode", "full")
			w.WantExit(0, "run")
		})
	}
}

func TestAnAcceptedLossSaysThatABackupHasTheRows(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.SQL(`DELETE FROM ultracart_flat.costs WHERE id = 1;
		ALTER TABLE ultracart_flat.costs SET OPTIONS (expiration_timestamp = TIMESTAMP '2100-01-01')`)
	warnings := w.Run("costs", "--mode", "full").Tables[0].Warnings
	if len(warnings) != 2 {
		t.Fatalf("the warnings are %v, and should be of the expiry and of the loss", warnings)
	}
	w.WantText(warnings[1].Message, "1 fewer")
	w.WantText(warnings[1].Fix, "`bqflat restore` can bring them back")
}
