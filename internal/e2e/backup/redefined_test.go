package backup_test

import (
	"strings"
	"testing"
)

func TestARedefinedViewDoesNotMixTwoMeaningsInAMasterTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.costs (id INT64, cost INT64, tags ARRAY<STRUCT<tag STRING>>, updated_at DATETIME);
		INSERT INTO raw.costs VALUES
		  (1, 10, [], '2026-01-01'), (2, 20, [STRUCT('x')], '2026-01-02'), (3, 30, [], '2026-01-03')`)
	define := func(cost string) {
		w.SQL("CREATE OR REPLACE VIEW raw.shown AS SELECT * REPLACE (" + cost + " AS cost) FROM `your-project.raw.costs`")
	}
	define("cost")
	w.reconfigure("raw.costs", "raw.shown")
	w.Apply()

	// While the source has every key, all rows follow the view.
	define("cost + 1")
	w.WantExit(0, "run")
	w.wantCosts("1|11", "2|21", "3|31")

	// Other SQL for the same values is no reason to stop, even beside a late row and a restated one.
	w.SQL(`DELETE FROM raw.costs WHERE id = 1; UPDATE raw.costs SET cost = 33 WHERE id = 3;
		INSERT INTO raw.costs VALUES (0, 0, [], '2025-01-01')`)
	define("1 + cost")
	w.WantExit(0, "run")
	w.wantCosts("0|1", "1|11", "2|21", "3|34")

	define("(cost + 1) * 100")
	for _, mode := range []string{"incremental", "repair"} {
		w.WantText(w.WantExit(1, "run", "--mode", mode), "other values for 2 old rows of the master table costs")
	}
	w.wantCosts("0|1", "1|11", "2|21", "3|34")

	w.SQL("UPDATE ultracart_flat.costs SET cost = cost * 100 WHERE id = 1")
	w.WantExit(0, "run", "--mode", "full")
	w.wantRunHeals()
	w.wantCosts("0|100", "1|1100", "2|2100", "3|3400")
}

func TestRestoringOnlyAMasterTableDoesNotBringBackAnOldMeaning(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	dollars := w.backUp()
	w.reconfigure("columns: [cost]", "columns: [{name: cost, sql: 100 * ads.cost}]")
	w.WantExit(0, "apply", "--allow-loss")
	w.SQL("UPDATE ultracart_flat.costs SET cost = 100 * cost WHERE id < 3")
	w.WantExit(0, "run", "--mode", "full")

	w.WantText(w.WantExit(2, "restore", "costs", "--backup", dollars, "--in-place"), "cost worked out differently")
	w.wantCosts("1|1000", "2|2000", "3|3000")
	w.WantExit(0, "restore", "costs", "--backup", dollars, "--in-place", "--allow-loss")
	w.wantCosts("1|10", "2|20", "3|30")
}

func TestAColumnThatIsDroppedFromAMasterTableByHandIsALoss(t *testing.T) {
	t.Parallel()
	w := newMaster(t, strings.Replace(master, ", checks: [{name: known, fail_if: cost IS NULL}]", "", 1))
	w.backUp()
	w.SQL("ALTER TABLE ultracart_flat.costs DROP COLUMN cost")
	w.WantText(w.WantExit(2, "apply"), "has lost the column cost", "bqflat restore costs --backup latest --in-place")
	w.WantText(w.WantExit(0, "run", "--mode", "backup"), "has lost the column cost")
	w.backUp()
	w.WantExit(0, "restore", "costs", "--backup", "latest", "--in-place")
	w.wantRunHeals()
	w.wantCosts("1|10", "2|20", "3|30")
}
