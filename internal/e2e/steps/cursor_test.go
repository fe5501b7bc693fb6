package steps_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

const (
	source = "`your-ads.raw.costs`"
	costs  = "SELECT id, cost FROM ultracart_flat.ad_costs ORDER BY id"
)

// hoursAgo is a cursor; "NULL" gives none.
func addCost(r *rig.Rig, id, hoursAgo string, cost int, placements string) {
	r.T.Helper()
	r.SQL(fmt.Sprintf("INSERT INTO %s VALUES (%s, TIMESTAMP_SUB(TIMESTAMP '%s', INTERVAL %s HOUR), %d, %s)", source, id, day(0), hoursAgo, cost, placements))
}

func TestACursorSourceKeepsTheNewestRowOfEachKey(t *testing.T) {
	r := example(t, "cursor")
	addCost(r, "1", "1000", 10, "[('a', 1)]")
	addCost(r, "2", "30", 20, "[('a', 1), ('b', 2)]")
	r.Apply()
	both := func(status string) []string { return []string{"ad_costs " + status, "ad_placements " + status} }
	r.WantStatuses(r.Run(), both("unchanged")...)

	addCost(r, "3", "5", 30, "[]") // duplicates in one batch
	addCost(r, "3", "4", 31, "[('c', 3)]")
	addCost(r, "3", "4", 31, "[('c', 3)]")
	addCost(r, "4", "NULL", 40, "[]")
	addCost(r, "1", "NULL", 99, "[]") // loses to a row from long before the batch
	addCost(r, "NULL", "2", 50, "[]")
	r.SQL("UPDATE " + source + " SET cost = 22, placements = [('b', 5)] WHERE id = 2") // restated, with its old cursor
	r.WantStatuses(r.Run(), both("refreshed")...)
	r.WantStatuses(r.Run("--inline"), both("unchanged")...)

	addCost(r, "NULL", "1", 51, "[]")
	addCost(r, "5", "-5000", 60, "[]") // a cursor in the future must not move the watermark there
	r.Run()
	addCost(r, "6", "0", 70, "[]")
	for _, mode := range []string{"incremental", "full"} {
		r.WantStatuses(r.Run("--mode", mode), both("refreshed")...)
		r.WantRows(costs, "NULL|51", "1|10", "2|22", "3|31", "4|40", "5|60", "6|70")
		r.WantRows("SELECT * FROM ultracart_flat.ad_placements ORDER BY id", "1|0|a|1", "2|0|b|5", "3|0|c|3")
	}
}

func TestVerifyAndRepairCoverACursorSource(t *testing.T) {
	r := example(t, "cursor")
	addCost(r, "1", "1000", 10, "[('a', 1)]")
	addCost(r, "2", "900", 20, "[]")
	addCost(r, "3", "1", 30, "[]")
	r.Apply()
	addCost(r, "2", "0", 21, "[('b', 2)]")
	o := r.Run("--mode", "verify")
	if r.WantStatuses(o, "ad_costs matches", "ad_placements matches"); o.Tables[0].Comparison.Pending != 1 {
		t.Errorf("a waiting change gave: %+v", o.Tables[0].Comparison)
	}

	r.SQL("DELETE FROM " + source + " WHERE id = 1")
	r.WantStatuses(r.Run("--mode", "verify"), "ad_costs differs:mismatch", "ad_placements differs:mismatch")
	r.Run()
	r.WantRows(costs, "2|21", "3|30")
	r.WantRows("SELECT id FROM ultracart_flat.ad_placements", "2")

	addCost(r, "4", "900", 40, "[]")
	r.Run()
	r.SQL("UPDATE " + source + " SET cost = 41, placements = [('d', 4)] WHERE id = 4") // restated long after the look-back
	r.WantStatuses(r.Run("--mode", "repair"), "ad_costs refreshed", "ad_placements refreshed")
	r.WantRows(costs, "2|21", "3|30", "4|41")
	r.WantStatuses(r.Run("--mode", "verify"), "ad_costs matches", "ad_placements matches")
}

func TestEveryTypeOfCursorFollowsRandomChanges(t *testing.T) {
	for seed, kind := range []string{"TIMESTAMP", "DATETIME", "DATE"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r, random := rig.New(t), rand.New(rand.NewPCG(uint64(seed), 1))
			r.SQL("CREATE SCHEMA `your-project.raw`; CREATE TABLE raw.t (id INT64, `at` " + kind + ", stamp INT64, note JSON)")
			r.Config("sources: {s: {table: raw.t, key: id, cursor: at, lookback: 2d}}\ntables: {t: {from: s, columns: [stamp], where: stamp >= 0}}")
			r.Apply()
			type version struct{ day, value int }
			newest := map[int]version{}
			for now := 3; now < 12; now++ {
				for range 3 {
					id, v := random.IntN(6), version{now - random.IntN(2), random.IntN(10) - 2}
					if old := newest[id]; old.day == v.day {
						r.SQL(fmt.Sprintf("UPDATE raw.t SET stamp = %d WHERE id = %d AND DATE(`at`) = '%s'", v.value, id, day(20-v.day)))
					} else if old.day < v.day {
						r.SQL(fmt.Sprintf("INSERT INTO raw.t VALUES (%d, '%s', %d, NULL)", id, day(20-v.day), v.value))
					} else {
						continue
					}
					newest[id] = v
				}
				r.Run()
				var want []string
				for id, v := range newest {
					if v.value >= 0 {
						want = append(want, fmt.Sprintf("%d|%d", id, v.value))
					}
				}
				slices.Sort(want)
				r.WantRows("SELECT id, stamp FROM ultracart_flat.t ORDER BY id", want...)
			}
			r.WantStatuses(r.Run(), "t unchanged")
		})
	}
}

func TestAddingACursorTableLeavesItsSiblingsAlone(t *testing.T) {
	r := example(t, "cursor")
	addCost(r, "1", "1000", 10, "[]")
	addCost(r, "2", "1", 20, "[]")
	const one = "sources: {s: {table: your-ads.raw.costs, key: id, cursor: updated_at}}\ntables:\n  ad_costs: {from: s}\n"
	r.Config(one)
	r.Apply()
	r.SQL("UPDATE " + source + " SET cost = 11 WHERE id = 1") // only a full load would see that
	r.Config(one + "  placements: {from: s.placements}\n")
	r.Apply()
	r.Run()
	r.WantRows(costs, "1|10", "2|20")
}

func TestPlanWarnsWhenANewFieldTakesAWildcardsName(t *testing.T) {
	r := example(t, "cursor")
	r.SQL("ALTER TABLE " + source + " ADD COLUMN contact STRUCT<id INT64>")
	r.Apply()
	r.SQL("ALTER TABLE " + source + " ADD COLUMN contact_id INT64")
	r.WantText(r.WantExit(0, "plan"), "two fields want the name contact_id", "ad_costs_contact_id")
}
