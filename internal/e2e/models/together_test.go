package models

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
)

const totals = "SELECT a.total, b.total, c.total FROM ultracart_flat.a, ultracart_flat.b, ultracart_flat.c"

// threeTotals has the models a, b and c, which each hold the sum of all orders: 117. The model c reads a.
func threeTotals(t *testing.T, keysOfB ...string) world {
	t.Helper()
	w := newWorld(t)
	w.models(
		model("a", "SELECT SUM(total) AS total FROM @orders", "checks: [{unique: total}, {not_null: total}]"),
		model("b", "SELECT SUM(total) AS total FROM @orders", keysOfB...),
		model("c", "SELECT total FROM @a", "checks: [{name: positive, fail_if: total < 0}]"))
	w.Apply()
	return w
}

func TestAReaderNeverSeesModelsOfDifferentRuns(t *testing.T) {
	w := threeTotals(t)
	w.order("D", 5, 300)
	var mu sync.Mutex
	var seen []string
	w.Box.SetHook(func(ctx context.Context, s sandbox.Statement) error {
		sql := s.SQL
		if strings.HasPrefix(sql, "INSERT") || strings.HasPrefix(sql, "TRUNCATE") || strings.HasPrefix(sql, "COMMIT") ||
			strings.Contains(sql, "FROM UNNEST(results)") {
			rows, err := w.TrySQL(ctx, totals)
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, fmt.Sprint(rows, err))
		}
		return nil
	})
	o := w.Run()
	w.WantStatuses(o, "orders refreshed", "a refreshed", "b refreshed", "c refreshed")
	if len(seen) < 8 || !slices.Equal(slices.Compact(seen), []string{"[117|117|117] <nil>", "[120|120|120] <nil>"}) {
		t.Errorf("before each write and after the commit, a reader saw %q", seen)
	}
	if billed := o.BytesBilled - o.Tables[0].BytesBilled; billed != 4*minimum || o.Tables[1].JobID != o.Tables[3].JobID {
		t.Errorf("the models billed %d, want one input each and the state once, in one job: %+v", billed, o.Tables)
	}
}

func TestTheOtherModelsStillCommitTogetherWhenOneFails(t *testing.T) {
	w := threeTotals(t, "checks: [{name: small, fail_if: total > 118}]")
	w.order("D", 5, 300)
	o := w.Run()
	w.WantStatuses(o, "orders refreshed", "a refreshed", "b failed:check_failed", "c refreshed")
	w.WantRows(totals, "120|117|120")
	if a, b, c := o.Tables[1], o.Tables[2], o.Tables[3]; a.JobID != c.JobID || b.JobID == a.JobID || b.JobID == "" {
		t.Errorf("want one job for a and c, and the failed one for b: %+v", o.Tables)
	}

	w.SQL("DROP PROCEDURE ultracart_flat.bqflat_build_a")
	w.order("D", 5, 100)
	w.WantStatuses(w.Run(), "orders refreshed", "a failed:not_applied", "b refreshed", "c skipped")
}

func TestModelsAreSplitWhenTogetherTheyPassMaxBytes(t *testing.T) {
	w := threeTotals(t)
	w.order("D", 5, 300)
	w.Run("orders")
	w.WantStatuses(w.Run("a", "b", "c", "--max-bytes", fmt.Sprint(3*minimum)), "a refreshed", "b refreshed", "c refreshed")
	w.WantRows(totals, "120|120|120")
}

func TestAWriteAfterTheStateWasListedIsNotMissed(t *testing.T) {
	w := example(t)
	w.order("D", 5, 300)
	w.Run("orders")
	reached, release := w.Hold("DECLARE listed, state")
	done := make(chan outcome.Outcome)
	go func() { done <- w.Run("daily_sales", "weekly_orders") }()
	<-reached
	w.order("E", 26, 100)
	w.SQL("CALL ultracart_flat.refresh_orders(FALSE)")
	release()
	w.WantStatuses(<-done, "daily_sales refreshed", "weekly_orders refreshed")
	w.WantRows(weeklyOrders, "2024-03-03|3", "2024-03-24|2")
	w.wantExample(w.Run(), "unchanged", "unchanged", "unchanged")
}

func TestMoreModelsThanATransactionHoldsAreSplit(t *testing.T) {
	rig.OnlyInFull(t)
	w := newWorld(t)
	var lines []string
	for i := range 101 {
		lines = append(lines, model(fmt.Sprint("m", i), "SELECT COUNT(total) AS n FROM @orders"))
	}
	w.models(lines...)
	w.Apply()
	w.order("D", 5, 300)
	jobs := map[string]int{}
	o := w.Run()
	for _, table := range o.Tables[1:] {
		jobs[table.JobID]++
	}
	if o.Status != outcome.OK || len(jobs) != 2 || jobs[o.Tables[1].JobID] != 99 {
		t.Errorf("the run is %s, and its models by job are %v", o.Status, jobs)
	}
}

func TestAnIncrementalModelFollowsAnotherInOneTransaction(t *testing.T) {
	w := newWorld(t)
	const byWeek = "incremental: partition_date"
	w.models(
		model("weeks", "SELECT partition_date, SUM(total) AS total FROM @orders GROUP BY 1", byWeek,
			"checks: [{unique: partition_date}, {unique: total}]"),
		model("twice", "SELECT partition_date, 2 * total AS total FROM @weeks", byWeek))
	w.Apply()
	w.order("D", 26, 300)
	o := w.Run()
	w.WantRows("SELECT * FROM ultracart_flat.twice ORDER BY 1", "2024-03-03|220", "2024-03-24|20")
	if twice := o.Tables[2]; twice.Reloaded || *twice.RowsDeleted != 1 {
		t.Errorf("one changed week rewrote more: %+v", twice)
	}
	w.WantStatuses(w.Run("--mode", "verify"), "orders matches", "weeks matches", "twice matches")

	// The week that is written repeats the total of one that is not.
	w.order("D", 26, 10300)
	w.WantStatuses(w.Run(), "orders refreshed", "weeks failed:check_failed", "twice skipped")
}
