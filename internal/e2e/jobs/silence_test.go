package jobs_test

import (
	"slices"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
)

func TestAnIdleRunDoesNotCallADroppedTableWell(t *testing.T) {
	w := stocked(t)
	w.Config(itemsConfig)
	w.Apply()
	w.SQL("DROP TABLE ultracart_flat.items")
	w.WantStatuses(w.Run("--mode", "full"), "items failed:not_found")
	w.WantStatuses(w.Run(), "items failed:not_found")
	w.Apply()
	w.WantStatuses(w.Run(), "items unchanged")
	w.wantAlerts("failure", "none", "recovery")
}

func TestAProcedureThatDisappearsIsReportedOnce(t *testing.T) {
	w := tally(t)
	w.procedure("other", "SELECT 1")
	w.Run()
	w.Run("tally")
	w.SQL("DROP PROCEDURE ultracart_flat.refresh_other")
	o := w.Run()
	w.Run()
	w.wantAlerts("none", "none", "warning", "none")
	equal(t, "kind", outcome.NoLongerRefreshed, o.Warnings[0].Kind)
	w.WantText(o.Warnings[0].Message, "ultracart_flat: other.")
}

func TestTheOnlyDatasetGoesMissingAndComesBack(t *testing.T) {
	w := empty(t)
	w.Setenv("BQFLAT_DATASET", "gone")
	for range 2 {
		for range 4 {
			w.Run()
		}
		w.SQL("CREATE SCHEMA gone; CREATE PROCEDURE gone.refresh_sales(full_reload BOOL) BEGIN SELECT 1; END")
		w.Run()
		w.Run()
		w.SQL("DROP SCHEMA gone CASCADE")
	}
	w.wantAlerts(slices.Repeat([]outcome.Alert{"failure", "none", "none", "none", "recovery", "none"}, 2)...)
}
