package tables

import (
	"fmt"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
)

const cartsConfig = `sources:
  carts: {table: raw.carts, log: raw.carts_log, key: [id]%s}
tables:
  carts: {from: carts, columns: [total]}
  lines: {from: carts.items, columns: [sku]%s}
`

// carts is a world with a source whose view can misbehave while its SQL stays the same. Each cart has two lines.
type carts struct {
	world
	// minute stamps the next rows of the log.
	minute *int
}

// newCarts applies cartsConfig to that many carts. The view shows those that pass a condition.
func newCarts(t *testing.T, count int, shows, sourceKeys, linesKeys string) carts {
	t.Helper()
	c := carts{newWorld(t), new(int)}
	c.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.carts_log (id INT64, week DATE, total INT64, items ARRAY<STRUCT<sku STRING>>, RecordTime DATETIME, IsDelete BOOL);
		CREATE TABLE raw.faults AS SELECT 0 AS lacks, 0 AS doubles, 0 AS empties, 0 AS repeats`)
	c.define("total", shows)
	c.save(1, count, "ab")
	c.Config(fmt.Sprintf(cartsConfig, sourceKeys, linesKeys))
	c.Apply()
	return c
}

const weekly = ", partition: week"

func (c carts) define(total, shows string) {
	c.T.Helper()
	c.SQL("CREATE OR REPLACE VIEW raw.carts AS SELECT id, week, " + total + " AS total, " +
		"IF(id <= empties, [], IF(id <= repeats, ARRAY_CONCAT(items, items), items)) AS items " +
		"FROM (SELECT * FROM `your-project.raw.carts_log` WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY RecordTime DESC) = 1) " +
		"CROSS JOIN `your-project.raw.faults` CROSS JOIN UNNEST([1, 2]) AS copy " +
		"WHERE NOT IsDelete AND id > lacks AND (copy = 1 OR id <= doubles) AND " + shows)
}

// save gives some carts a line for each letter of skus, or deletes them for "-".
func (c carts) save(first, last int, skus string) {
	c.T.Helper()
	*c.minute++
	c.SQL(fmt.Sprintf(`INSERT INTO raw.carts_log
		SELECT n, DATE_ADD(DATE '2024-03-03', INTERVAL 7 * MOD(n, 5) DAY), 100,
			ARRAY(SELECT AS STRUCT sku FROM UNNEST(REGEXP_EXTRACT_ALL('%s', '[a-z]')) AS sku), DATETIME '%s', %t
		FROM UNNEST(GENERATE_ARRAY(%d, %d)) AS n`, skus, minutes(*c.minute).Format(time.DateTime), skus == "-", first, last))
}

// fault makes the view lack, double or empty the carts up to an id, or repeat their lines.
func (c carts) fault(kind string, upTo int) {
	c.T.Helper()
	c.SQL(fmt.Sprintf("UPDATE raw.faults SET %s = %d WHERE TRUE", kind, upTo))
}

func (c carts) wantSizes(want string) {
	c.T.Helper()
	c.WantRows("SELECT (SELECT COUNT(*) FROM ultracart_flat.carts), (SELECT COUNT(*) FROM ultracart_flat.lines)", want)
}

// wantRefusal runs, and checks that the row guard failed the table `lines` and that the tables have these sizes.
func (c carts) wantRefusal(says, sizes string, args ...string) {
	c.T.Helper()
	problem := c.Run(args...).Tables[1].Error
	if problem == nil || problem.Kind != outcome.RowGuard {
		c.T.Fatalf("the error is %+v, want row_guard: %s", problem, says)
	}
	c.WantText(problem.Message, says)
	c.wantSizes(sizes)
}

// wantWarning runs, and checks that each table has just that warning, or none for "".
func (c carts) wantWarning(says string, args ...string) {
	c.T.Helper()
	for _, t := range c.Run(args...).Tables {
		if t.Error != nil || len(t.Warnings) != min(len(says), 1) {
			c.T.Fatalf("%s has the error %+v and the warnings %+v, want %q", t.Table, t.Error, t.Warnings, says)
		}
		if says != "" {
			c.WantText(t.Warnings[0].Message, says)
		}
	}
}

func (c carts) wantQuietAndExact(args ...string) {
	c.T.Helper()
	c.wantWarning("", args...)
	c.wantSame("id, total", "ultracart_flat.carts", "raw.carts")
	c.wantSame("id, sku", "ultracart_flat.lines", "raw.carts, UNNEST(items)")
}

func TestAViewThatLacksKeysIsToldHoweverSlowlyThatGrows(t *testing.T) {
	for name, shows := range map[string]string{"whole": "TRUE", "filtering": "id <= 200"} {
		t.Run(name, func(t *testing.T) {
			count := map[string]int{"whole": 200, "filtering": 250}[name]
			c := newCarts(t, count, shows, weekly, "")
			c.fault("lacks", 80)
			c.wantRefusal("should have 200 keys, by its change log. It lacks 80 of them", "200|400")
			c.fault("lacks", 4)
			c.wantWarning("It lacks 4 of them")
			c.wantWarning("It lacks 4 of them")
			c.fault("lacks", 8)
			c.wantWarning("It lacks 8 of them")
			c.fault("lacks", 12)
			c.wantRefusal("It lacks 12 of them", "192|384")
			c.fault("lacks", 0)
			c.wantQuietAndExact()
		})
	}
}

func TestTheLimitOnDriftIsOnePercentOfALargeSource(t *testing.T) {
	c := newCarts(t, 2000, "TRUE", weekly, "")
	c.fault("lacks", 19)
	c.wantWarning("It lacks 19 of them")
	c.fault("lacks", 20)
	c.wantRefusal("It lacks 20 of them", "1981|3962")
	c.wantQuietAndExact("--mode", "full")
	c.wantQuietAndExact()
}

func TestAViewThatRepeatsKeysIsTold(t *testing.T) {
	c := newCarts(t, 100, "TRUE", weekly, "")
	c.fault("doubles", 100)
	c.wantRefusal("has 100 rows too many", "100|200")
	c.fault("doubles", 3)
	c.wantWarning("has 3 rows too many")
	c.fault("doubles", 0)
	c.wantQuietAndExact()
}

func TestRowsUnderUnchangedKeysDoNotVanish(t *testing.T) {
	for name, keys := range map[string][2]string{
		"by week":       {weekly, ""},
		"with a filter": {weekly, ", where: carts.total > 0"},
		"unpartitioned": {"", ", where: carts.total > 0"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCarts(t, 6, "TRUE", keys[0], keys[1])
			c.fault("empties", 1)
			c.wantRefusal("lines would lose 2 rows under keys that have not changed", "6|12", "--mode", "repair")
			c.fault("empties", 99)
			c.save(2, 2, "abc") // alone in its week
			c.wantRefusal("lines would lose 10 rows under keys that have not changed", "6|12")
			c.fault("empties", 0)
			c.wantQuietAndExact()
		})
	}
}

func TestOneEmptiedKeyIsNoticedBesideEditedOnes(t *testing.T) {
	c := newCarts(t, 100, "TRUE", weekly, "")
	c.fault("empties", 1)
	c.save(2, 30, "ab")
	c.wantRefusal("lines would lose 2 rows under keys that have not changed", "100|200")

	// An edit that arrives late may rightly empty a key whose stamp is old.
	c.fault("empties", 0)
	c.wantQuietAndExact()
	c.SQL("INSERT INTO raw.carts_log SELECT * REPLACE (ARRAY<STRUCT<sku STRING>>[] AS items, " +
		"RecordTime + INTERVAL 1 SECOND AS RecordTime) FROM raw.carts_log WHERE id = 51")
	c.save(56, 56, "ab")
	c.wantQuietAndExact()
}

func TestOneSpoiledArrayIsNoticedWhateverElseChangesTheTablesSize(t *testing.T) {
	hours := map[string]func(c carts){ // each is in the week of cart 1
		"a new cart":     func(c carts) { c.save(101, 101, "abcde") },
		"a deleted cart": func(c carts) { c.save(6, 6, "-") },
		"both":           func(c carts) { c.save(101, 101, "abcd"); c.save(6, 6, "-") },
		"a longer cart":  func(c carts) { c.save(6, 6, "abcde"); c.save(7, 30, "ab") },
	}
	for name, hour := range hours {
		for fault, says := range map[string]string{"empties": "lose", "repeats": "gain"} {
			t.Run(name+" "+fault, func(t *testing.T) {
				c := newCarts(t, 100, "TRUE", weekly, "")
				c.fault(fault, 1)
				hour(c)
				c.wantRefusal("lines would "+says+" 2 rows under keys that have not changed", "100|200")
				c.fault(fault, 0)
				// The same hour of a healthy view reads the log and raw.faults thrice, and writes the state.
				if billed := c.Run().BytesBilled; billed != 7*minimum {
					t.Errorf("the run billed %d bytes: it should compare no keys", billed)
				}
				c.wantQuietAndExact()
			})
		}
	}
}

func TestRowsDoNotAppearUnderUnchangedKeys(t *testing.T) {
	c := newCarts(t, 20, "TRUE", weekly, "")
	c.fault("repeats", 20)
	c.save(1, 1, "ab")
	c.wantRefusal("lines would gain 38 rows under keys that have not changed", "20|40")
	c.fault("repeats", 0)
	c.save(1, 1, "abcdefghijklm")
	c.wantQuietAndExact()
}

func TestATableWithoutItsStateIsStillGuarded(t *testing.T) {
	c := newCarts(t, 40, "TRUE", weekly, "")
	c.fault("lacks", 16)
	c.SQL("DELETE FROM ultracart_flat.load_state WHERE table_name IN ('carts', 'lines')")
	c.wantRefusal("It lacks 16 of them", "40|80")
}

func TestATableThatIsOwedAFullLoadKeepsItsRowsWhileArraysAreEmpty(t *testing.T) {
	c := newCarts(t, 30, "TRUE", weekly, ", where: carts.total > 0")
	c.Run("--mode", "backup")
	c.save(5, 5, "abc")
	c.wantQuietAndExact()
	c.WantExit(0, "restore", "lines", "--backup", "latest", "--in-place")
	c.fault("empties", 2)
	c.wantRefusal("lines would lose 4 rows under keys that have not changed", "30|60")
	c.fault("empties", 0)
	c.wantQuietAndExact()
}

func TestAnEditByHandIsPutRightWhoeverWroteTheTableNext(t *testing.T) {
	for name, next := range map[string]string{
		"a CALL":          "CALL ultracart_flat.refresh_carts(FALSE)",
		"another account": "UPDATE ultracart_flat.load_state SET bqflat_job = 'unseen' WHERE table_name = 'carts'",
	} {
		t.Run(name, func(t *testing.T) {
			c := newCarts(t, 10, "TRUE", weekly, "")
			c.save(1, 1, "a")
			c.SQL(next)
			c.wantQuietAndExact()

			c.SQL("UPDATE ultracart_flat.carts SET total = 1 WHERE id = 2")
			c.save(1, 1, "ab")
			c.SQL(next)
			c.WantText(fmt.Sprint(c.Run().Tables[0].Warnings), string(outcome.RowsChanged))
			c.wantSame("id, total", "ultracart_flat.carts", "raw.carts")
			if billed := c.Run().BytesBilled; billed != 20<<20 {
				t.Errorf("the next run billed %d bytes: it should only read the keys of the log and of raw.faults", billed)
			}
		})
	}
}

func TestRowsDoNotVanishWhereOnlyTheViewsKeysHaveChanged(t *testing.T) {
	c := newCarts(t, 6, "TRUE", weekly, ", where: carts.total > 0")
	c.fault("lacks", 1)
	c.wantWarning("It lacks 1 of them")
	c.fault("lacks", 0)
	c.fault("empties", 6)
	c.save(2, 5, "ab")
	c.wantRefusal("lines would lose 2 rows under keys that have not changed", "5|10")
}

func TestATableIsNotEmptiedWhenEveryKeyChanges(t *testing.T) {
	c := newCarts(t, 20, "TRUE", weekly, "")
	c.fault("empties", 99)
	c.save(1, 20, "ab")
	c.wantRefusal("lines would lose 40 rows and get 0 back", "20|40")
}

func TestARedefinedViewIsLoadedAgainUnderTheGuard(t *testing.T) {
	c := newCarts(t, 100, "TRUE", weekly, "")
	c.define("total + 8", "TRUE")
	c.save(1, 1, "a")
	c.wantQuietAndExact()
	c.run(outcome.Unchanged)
	c.define("total", "id > 40")
	c.wantRefusal("It lacks 40 of them", "100|199")

	// A view under the source's own counts too.
	c.define("total", "TRUE")
	c.SQL("CREATE VIEW raw.tax AS SELECT 1 AS tax")
	c.define("total + (SELECT tax FROM `your-project.raw.tax`)", "TRUE")
	c.wantQuietAndExact()
	c.SQL("CREATE OR REPLACE VIEW raw.tax AS SELECT 2 AS tax")
	c.wantQuietAndExact()

	c.SQL("CREATE FUNCTION raw.taxed(x INT64) AS (x + 3)")
	c.define("`your-project.raw.taxed`(total)", "TRUE")
	c.wantQuietAndExact()
	c.SQL("CREATE OR REPLACE FUNCTION raw.taxed(x INT64) AS (x + 4)")
	c.wantQuietAndExact()
}

func TestAHealthyStoreIsNotAlarmed(t *testing.T) {
	for name, shows := range map[string]string{
		"whole": "TRUE", "filtering": "MOD(id, 3) != 0 AND ARRAY_LENGTH(items) < 4",
	} {
		t.Run(name, func(t *testing.T) {
			c := newCarts(t, 300, shows, weekly, "")
			c.save(301, 360, "a")  // new, and some of them left out
			c.save(61, 90, "abcd") // edited, and so left out
			c.wantQuietAndExact()
			c.save(1, 60, "-")
			c.save(91, 150, "")
			c.wantQuietAndExact()
			c.save(151, 200, "-")
			c.SQL("DELETE FROM raw.carts_log WHERE id BETWEEN 151 AND 200") // the markers are cleared before a run
			*c.minute = -60
			c.save(400, 430, "a") // late
			c.wantQuietAndExact()
			c.wantQuietAndExact("--mode", "repair")
		})
	}
}

func TestADroppedTableFailsAlone(t *testing.T) {
	c := newCarts(t, 5, "TRUE", weekly, "")
	c.SQL("DROP TABLE ultracart_flat.lines")
	c.WantStatuses(c.Run(), "carts unchanged", "lines failed:not_found")
	c.save(6, 6, "a")
	c.WantStatuses(c.Run(), "carts refreshed", "lines failed:not_found")
	c.WantStatuses(c.Run("--mode", "verify"), "carts matches", "lines failed:not_found")

	c.Apply()
	c.SQL("ALTER TABLE ultracart_flat.lines DROP COLUMN sku")
	c.save(7, 7, "a")
	o := c.Run()
	c.WantStatuses(o, "carts refreshed", "lines failed:schema_changed")
	c.WantText(o.Tables[1].Error.Message, "which lacks sku")
}
