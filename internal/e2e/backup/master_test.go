package backup_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

const master = `
sources:
  ads: {table: raw.costs, key: [id], cursor: updated_at, lookback: 1m, deletes: keep}
tables:
  costs: {from: ads, columns: [cost], checks: [{name: known, fail_if: cost IS NULL}]}
  tags: {from: ads.tags}
`

// newMaster has tables that were loaded with the keys 1 to 3, and a source that has since lost the first two.
func newMaster(t *testing.T, config string) *world {
	t.Helper()
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.costs (id INT64, cost INT64, site STRING, tags ARRAY<STRUCT<tag STRING>>, updated_at DATETIME);
		INSERT INTO raw.costs VALUES
		  (1, 10, 'a', [STRUCT('x')], '2026-01-01'),
		  (2, 20, 'b', [], '2026-01-02'),
		  (3, 30, 'c', [STRUCT('y')], '2026-01-03')`)
	w.Config(config)
	w.WantExit(0, "apply")
	w.SQL("DELETE FROM raw.costs WHERE id < 3")
	return w
}

func (w *world) wantCosts(want ...string) {
	w.T.Helper()
	w.WantRows("SELECT id, cost FROM ultracart_flat.costs ORDER BY id", want...)
}

func (w *world) reconfigure(replacements ...string) {
	w.Config(strings.NewReplacer(replacements...).Replace(master))
}

func TestNoRunLosesARowThatOnlyAMasterTableHas(t *testing.T) {
	t.Parallel()
	w := newMaster(t, strings.Replace(master, ", deletes: keep", "", 1))
	w.Config(master)
	w.Apply()
	w.wantRunHeals()

	w.SQL("UPDATE raw.costs SET cost = 31, tags = [], updated_at = '2026-01-04' WHERE id = 3")
	w.WantExit(0, "run", "--mode", "full")
	w.wantCosts("1|10", "2|20", "3|31")
	w.WantRows("SELECT id, tag FROM ultracart_flat.tags", "1|x")

	// A key that the source has is still compared and repaired.
	w.SQL("UPDATE ultracart_flat.costs SET cost = 0 WHERE id = 3")
	w.WantStatuses(w.Run("costs", "--mode", "verify"), "costs differs:mismatch")
	w.WantExit(0, "run", "--mode", "repair")
	w.wantCosts("1|10", "2|20", "3|31")

	w.SQL("DELETE FROM raw.costs WHERE TRUE; DELETE FROM ultracart_flat.costs WHERE id = 2")
	w.WantText(w.WantExit(1, "run", "costs"), "row_guard", "bqflat restore")
	w.WantExit(1, "run", "--mode", "repair")
	w.WantExit(0, "run", "--mode", "full")
	w.wantCosts("1|10", "3|31")

	w.WantText(w.WantExit(1, "doctor"), "no_backup", "costs, tags")
	w.backUp()
	if report := w.CLI("doctor").Stdout; strings.Contains(report, "no_backup") {
		t.Errorf("after a backup:\n%s", report)
	}
}

func TestNoApplyLosesARowThatOnlyAMasterTableHas(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.SQL("INSERT INTO raw.costs VALUES (4, 40, 'd', [], '2026-01-04')")
	w.WantExit(0, "run")

	w.reconfigure("[cost]", "[cost, site], where: id != 4")
	if output := w.Apply(); strings.Contains(output, "warning") {
		t.Errorf("adding a column warned:\n%s", output)
	}
	w.WantRows("SELECT id, site FROM ultracart_flat.costs ORDER BY id", "1|NULL", "2|NULL", "3|c")

	// While the table is rebuilt, a run gives it a row that the source then loses.
	const retyped = "[{name: cost, sql: ads.cost / 4}, site]"
	w.reconfigure("[cost]", retyped+", cluster_by: [site]")
	stop := w.Proxy.On(faults.Match{Body: "RENAME TO", Nth: 1}, faults.Before(func(faults.Request) {
		_, err := w.TrySQL(t.Context(), `INSERT INTO raw.costs VALUES (5, 50, 'e', [], '2026-01-05');
			CALL ultracart_flat.refresh_costs(FALSE);
			DELETE FROM raw.costs WHERE id = 5`)
		if err != nil {
			t.Error(err)
		}
	}))
	w.Apply("--allow-loss")
	stop()
	w.wantCosts("1|10", "2|20", "3|7.5", "4|10", "5|50")

	// A rebuild stops between its two renames.
	w.reconfigure("[cost]", retyped+", cluster_by: [id]")
	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if strings.Contains(s.SQL, "costs__bqflat_new` RENAME TO") {
			return errors.New("on purpose")
		}
		return nil
	})
	w.WantExit(1, "apply")
	w.Box.SetHook(nil)
	w.Config(master)
	w.WantText(w.WantExit(2, "apply"), "would start again without its history")
	w.reconfigure("[cost]", retyped+", cluster_by: [id]")
	w.Apply()
	w.wantCosts("1|10", "2|20", "3|7.5", "4|10", "5|50")
	w.wantRunHeals()
}

func TestADroppedMasterTableIsNotStartedAgainUnasked(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.SQL("DROP TABLE ultracart_flat.tags")
	w.WantText(w.WantExit(2, "apply"), "tags: this master table is missing", "No backup was found")
	w.Apply("--allow-loss")

	w.backUp()
	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantText(w.WantExit(2, "apply"), "`bqflat restore costs --backup latest --in-place`")
	w.WantExit(0, "restore", "costs", "tags", "--backup", "latest", "--in-place")
	w.Apply()
	w.wantRunHeals()
	w.wantCosts("1|10", "2|20", "3|30")

	w.WantText(w.WantExit(0, "restore", "costs", "--backup", "latest", "--in-place"), "costs kept the keys that it has gained")
}

func TestGivingUpAMasterTablesRowsNeedsAFlagAndCanBeUndone(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	w.SQL(`CREATE SCHEMA reports;
		CREATE VIEW reports.everything AS SELECT * FROM ultracart_flat.costs;
		CREATE VIEW reports.spend AS SELECT SUM(cost) AS total FROM reports.everything;
		CREATE VIEW reports.board AS SELECT total FROM reports.spend;
		CREATE VIEW reports.ids AS SELECT id /* not the cost */ FROM ultracart_flat.costs;
		CREATE VIEW reports.tagged AS SELECT id FROM ultracart_flat.tags`)
	w.reconfigure("[cost], checks: [{name: known, fail_if: cost IS NULL}]", "[site]", "tags: {from: ads.tags}", "")
	w.WantText(w.WantExit(0, "plan", "--drop-columns", "--drop-tables"),
		"would break: reports.board, reports.spend\n", "would break: reports.tagged\n", "is backed up first",
		"the rows that only this master table has lose those values")

	denied := faults.Fail(faults.AccessDenied("Project your-project", "bigquery.datasets.create"))
	allow := w.Proxy.On(faults.Match{Body: "ultracart_flat_backups"}, denied)
	before := w.contents(rig.Dataset, "load_state")
	w.WantText(w.WantExit(1, "apply", "--drop-columns", "--drop-tables", "--allow-loss"), "could not be backed up")
	w.wantContents(before, "load_state")
	allow()

	w.reconfigure("key: [id]", "key: [id, site]")
	w.WantText(w.WantExit(2, "apply"), "its key or its `from` changes", "--allow-loss")
	w.reconfigure("deletes: keep", "deletes: mirror")
	w.WantText(w.WantExit(2, "apply"), "it stops being a master table", "--allow-loss")
	output := w.Apply("--allow-loss")
	w.wantCosts("3|30")

	w.undo(output)
	w.Config(master)
	w.Apply()
	w.wantRunHeals()
	w.wantCosts("1|10", "2|20", "3|30")
}

func TestBecomingAMasterTable(t *testing.T) {
	t.Parallel()
	w := newMaster(t, strings.Replace(master, ", deletes: keep", "", 1))

	w.Config(master)
	for _, mode := range []string{"full", "repair"} {
		w.WantStatuses(w.Run("costs", "--mode", mode), "costs failed:not_applied")
	}
	w.wantCosts("1|10", "2|20", "3|30")

	// The rows of one array are not those of another, or of the top.
	w.reconfigure("{from: ads.tags}", "{from: ads, columns: [site]}")
	w.WantText(w.WantExit(2, "apply", "--drop-columns"), "tags: its key or its `from` changes")
	w.reconfigure("from: ads, columns: [cost]", "from: ads.tags, columns: [ads.cost]")
	w.WantText(w.WantExit(2, "apply"), "costs: its key or its `from` changes")

	w.reconfigure("[cost]", "[cost], cluster_by: [cost]")
	w.Apply()
	w.wantCosts("1|10", "2|20", "3|30")
	w.WantRows("SELECT id, tag FROM ultracart_flat.tags ORDER BY id", "1|x", "3|y")
}

func TestASourceRunsAfterTheTableThatItReads(t *testing.T) {
	t.Parallel()
	const (
		ads     = "sources:\n  ads: {table: raw.costs, key: [id], cursor: updated_at}\n"
		own     = "  own: {table: ultracart_flat.costs, key: [id], cursor: updated_at, deletes: keep}\n"
		costs   = "  costs: {from: ads}\n"
		archive = "  archive: {from: own}\n"
	)
	w := newMaster(t, ads+"tables:\n"+costs)
	w.Config(ads + own + "tables:\n" + archive + costs)
	w.Apply()
	if o := w.Run(); o.Tables[0].Table != "costs" || o.Tables[1].Table != "archive" {
		t.Errorf("the order is %+v", o.Tables)
	}
}
