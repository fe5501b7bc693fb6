package backup_test

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

func TestOnlyABranchsOwnDatasetsAreDropped(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	for _, command := range []string{"apply", "run --mode backup", "restore orders --backup latest"} {
		w.WantExit(0, append(strings.Fields(command), "--branch", "pr-7")...)
	}
	w.WantText(w.WantExit(2, "drop-branch"), "never drops production")
	w.WantText(w.WantExit(2, "drop-branch", "--branch", "ultracart", "--dataset", "flat"), "nothing was dropped")
	w.WantText(w.WantExit(2, "drop-branch", "--branch", "pr", "--dataset", "7_ultracart_flat"), "nothing was dropped")
	w.WantExit(0, "drop-branch", "--branch", "pr-7")
	if left := drain(w, w.BQ.Datasets(t.Context()).Next); len(left) != 1 || left[0].DatasetID != rig.Dataset {
		t.Errorf("%d datasets are left", len(left))
	}
	w.WantText(w.WantExit(0, "drop-branch", "--branch", "pr-7"), "has no datasets")
}
