package tables

import (
	"fmt"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
)

// newAds is a world with a cursor source of 20 keys, one for each day, of which the last few are within the look-back.
func newAds(t *testing.T, tables string) world {
	t.Helper()
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.all_ads AS SELECT n AS id, n / 2 AS cost, ['a'] AS tags, DATE_ADD(DATE '2024-01-01', INTERVAL n DAY) AS day
		FROM UNNEST(GENERATE_ARRAY(1, 20)) AS n;
		CREATE TABLE raw.ads AS SELECT * FROM raw.all_ads`)
	w.Config("sources:\n  ads: {table: raw.ads, key: id, cursor: day, lookback: 3d}\ntables:\n  " + tables + "\n")
	w.Apply()
	return w
}

func TestRowsWithOldCursorsComeBackWithTheirSource(t *testing.T) {
	w := newAds(t, "costs: {from: ads}")
	w.SQL("DELETE FROM raw.ads WHERE id <= 8")
	w.Run("--mode", "repair")
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.costs", "12")
	w.SQL("INSERT INTO raw.ads SELECT * FROM raw.all_ads WHERE id <= 8")
	w.WantStatuses(w.Run(), "costs refreshed")
	w.wantSame("id, cost", "ultracart_flat.costs", "raw.all_ads")

	w.SQL("INSERT INTO raw.ads VALUES (21, 1, [], '2024-02-20')")
	if w.Run().Tables[0].Reloaded {
		t.Error("a new row caused a full load")
	}
	w.WantStatuses(w.Run(), "costs unchanged")
}

func TestAnOrdinaryRunKeepsTheRowsOfACursorSourceWhoseArraysAreEmpty(t *testing.T) {
	w := newAds(t, "tags: {from: ads.tags}")
	w.SQL("UPDATE raw.ads SET tags = [] WHERE TRUE")
	w.WantStatuses(w.Run(), "tags failed:row_guard")
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.tags", "20")
}

func TestOldRowsKeepTheirArraysWhileOnlyOneKeyIsRecent(t *testing.T) {
	w := newAds(t, "tags: {from: ads.tags}")
	w.SQL("INSERT INTO raw.ads VALUES (21, 1, ['a'], '2024-03-01')")
	w.run(outcome.Refreshed)
	w.SQL("UPDATE raw.ads SET tags = [] WHERE TRUE")
	w.WantStatuses(w.Run(), "tags failed:row_guard")
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.tags", "21")

	w.SQL("UPDATE raw.ads SET tags = ['a'] WHERE id <= 20") // which leaves an ordinary edit
	w.run(outcome.Refreshed)
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.tags", "20")
}

func TestAnOrdinaryRunFollowsTheOldRowsOfACursorSource(t *testing.T) {
	w := newAds(t, "costs: {from: ads}\n  tags: {from: ads.tags, where: ads.id != 4}")
	const update = "UPDATE raw.ads SET day = '2024-01-21', cost = 0 WHERE id IN (%d, %d);"
	const late = "INSERT INTO raw.ads VALUES (%d, 1, ['b'], '2024-01-02');"
	for _, c := range []struct {
		name, sql string
		reloads   bool
	}{
		{"updates alone", fmt.Sprintf(update, 3, 4), false},
		{"a late row behind updates", fmt.Sprintf(update+late, 1, 2, 30), true},
		{"a late row behind a deletion", "DELETE FROM raw.ads WHERE id = 5;" + fmt.Sprintf(late, 31), true},
		{"a late update", "UPDATE raw.ads SET day = '2024-01-08', cost = 0 WHERE id = 6", true},
		{"an old row deleted", "DELETE FROM raw.ads WHERE id = 7", false},
		{"a recent row deleted", "DELETE FROM raw.ads WHERE id = 19", false},
	} {
		w.SQL(c.sql)
		for _, table := range w.run(outcome.Refreshed).Tables {
			if table.Reloaded != c.reloads || table.Warnings != nil {
				t.Errorf("after %s, %s is %+v", c.name, table.Table, table)
			}
		}
		w.wantSame("id, cost", "ultracart_flat.costs", "raw.ads")
		w.wantSame("id", "ultracart_flat.tags", "(SELECT id FROM raw.ads WHERE id != 4)")
		w.run(outcome.Unchanged)
	}

	// Many keys that go at once may be an outage.
	w.SQL("DELETE FROM raw.ads WHERE id BETWEEN 8 AND 17")
	w.Run()
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.costs", "19")
}

func TestAKeyThatDoesNotTellRowsApartIsTold(t *testing.T) {
	w := newAds(t, "costs: {from: ads}")
	w.SQL("INSERT INTO raw.ads SELECT * FROM raw.all_ads WHERE id = 1")
	if warnings := w.Run().Tables[0].Warnings; warnings != nil {
		t.Errorf("a row that was delivered twice gave %v", warnings)
	}
	w.SQL("INSERT INTO raw.ads SELECT * REPLACE (99.0 AS cost) FROM raw.all_ads WHERE id < 3")
	warnings := w.Run().Tables[0].Warnings
	if len(warnings) != 1 || warnings[0].Kind != outcome.DuplicateKey {
		t.Fatalf("the warnings are %v", warnings)
	}
	w.WantText(warnings[0].Message, "2 keys")
}

func TestAFloatColumnDoesNotTakeIntegersThatItWouldRound(t *testing.T) {
	w := newAds(t, "costs: {from: ads}")
	w.SQL("CREATE OR REPLACE TABLE raw.ads AS SELECT * REPLACE (9007199254740993 AS cost) FROM raw.all_ads")
	o := w.Run()
	w.WantStatuses(o, "costs failed:schema_changed")
	w.WantText(o.Tables[0].Error.Message, "cost was FLOAT64 and is INT64")
	w.Apply()
	w.WantRows("SELECT DISTINCT cost FROM ultracart_flat.costs", "9007199254740993")
}

func TestRepairKeepsTheRowsOfACursorSourceWhoseArraysAreEmpty(t *testing.T) {
	w := newWorld(t)
	w.SQL(`CREATE SCHEMA raw; CREATE TABLE raw.ads AS
		SELECT n AS id, [STRUCT(n AS cost)] AS costs, DATE_ADD(DATE '2024-01-01', INTERVAL n DAY) AS day FROM UNNEST([1, 5, 9]) AS n`)
	w.Config("sources:\n  ads: {table: raw.ads, key: id, cursor: day}\ntables:\n  costs: {from: ads.costs, columns: [cost]}\n")
	w.Apply()
	w.SQL("UPDATE raw.ads SET costs = [] WHERE id < 9; INSERT INTO raw.ads (id, day) VALUES (9, '2024-01-11')")
	w.WantStatuses(w.Run("--mode", "repair"), "costs failed:row_guard")
	w.WantRows("SELECT id FROM ultracart_flat.costs ORDER BY 1", "1", "5", "9")
}
