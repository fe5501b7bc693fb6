package backup_test

import "testing"

func TestDropRestoredDropsOnlyWhatARestoreMade(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	latest := w.backUp()
	w.WantExit(0, "backups", "--drop-restored")
	w.WantExit(0, "restore", "--backup", "latest")
	w.WantText(w.WantExit(0, "backups", "--drop-restored"), "Dropped your-project.restored_ultracart_flat", latest)

	w.SQL("CREATE SCHEMA restored_ultracart_flat; CREATE TABLE restored_ultracart_flat.mine AS SELECT 1 AS n")
	w.WantText(w.WantExit(2, "backups", "--drop-restored"), "no restore made it")
	w.WantRows("SELECT n FROM restored_ultracart_flat.mine", "1")
}
