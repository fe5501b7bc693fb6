package backup_test

import (
	"strings"
	"testing"
	"time"
)

const shortKeep = "backup: {keep: 2d}\n"

func (w *world) wantGone(id string) {
	w.T.Helper()
	w.Box.Advance(25 * time.Hour)
	if left := w.tablesLike("ultracart_flat_backups", id); left != nil {
		w.T.Errorf("these are still kept: %v", left)
	}
}

func TestTheBackupOfADroppedDatasetIsKeptUntilItIsRestored(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master+shortKeep)
	id := w.backUp()
	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantText(w.WantExit(1, "run", "--mode", "backup"), id+" is kept", "`bqflat restore --backup latest --in-place`")
	w.Box.Advance(100 * 24 * time.Hour)

	// A deployment makes the dataset again, empty. Then only one of its tables is restored.
	w.SQL("CREATE SCHEMA ultracart_flat")
	w.WantText(w.WantExit(1, "run", "--mode", "backup"), "lost with the dataset")
	w.WantExit(0, "restore", "costs", "--backup", "latest", "--in-place")
	w.WantText(w.WantExit(1, "run", "--mode", "backup"), "`bqflat restore tags --backup "+id+" --in-place`")
	w.Box.Advance(100 * 24 * time.Hour)

	w.WantExit(0, "restore", "--backup", "latest", "--in-place")
	w.wantRunHeals()
	w.wantCosts("1|10", "2|20", "3|30")
	w.WantRows("SELECT id FROM ultracart_flat.tags ORDER BY id", "1", "3")
	w.backUp()
	w.wantGone(id)
}

func TestTheLossOfADatasetCanBeAccepted(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master+shortKeep)
	id := w.backUp()
	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(1, "run", "--mode", "backup")
	w.Box.Advance(10 * 24 * time.Hour)

	w.Config(strings.Replace(master, "  tags: {from: ads.tags}\n", "", 1) + shortKeep)
	w.WantExit(2, "apply")
	w.Apply("--allow-loss")
	for _, table := range []string{"costs", "tags"} {
		drop := "DROP TABLE IF EXISTS `your-project.ultracart_flat_backups." + table + "__" + id + "`"
		w.WantText(w.WantExit(1, "run", "--mode", "backup"), drop)
		w.SQL(drop)
	}
	w.backUp()
	w.wantGone(id)
}

func TestRowsThatAreLostAlongWithTheStateStayInTheLatestBackup(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.backUp()
	w.SQL("DELETE FROM ultracart_flat.costs WHERE id = 1; DROP TABLE ultracart_flat.load_state")
	w.WantText(w.WantExit(2, "apply"), "bqflat restore costs")
	w.Apply("--allow-loss")
	w.WantText(w.WantExit(1, "run", "--mode", "backup"), "bqflat restore costs")
	w.WantExit(0, "restore", "costs", "--backup", "latest", "--in-place")
	w.wantCosts("1|10", "2|20", "3|30")
	w.backUp()
}
