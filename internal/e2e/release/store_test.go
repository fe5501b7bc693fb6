package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

// storeTables are the flat tables and table models of the release Store, but for the one that reads the clock.
var storeTables = []string{
	"orders", "order_items", "order_coupons", "order_payments", "order_clicks", "subscriptions", "customers",
	"products", "ad_costs", "daily_sales", "product_sales", "customer_value", "customer_cohorts",
	"subscription_months", "coupon_sales", "campaign_sales", "weekly_orders",
}

// contents returns every row of storeTables in a dataset, with the table's name.
func contents(r *rig.Rig, dataset string) []string {
	r.T.Helper()
	var selects []string
	for _, table := range storeTables {
		selects = append(selects, "SELECT '"+table+"', TO_JSON_STRING(t) FROM "+dataset+"."+table+" AS t")
	}
	return slices.Sorted(slices.Values(r.SQL(strings.Join(selects, " UNION ALL "))))
}

func wantContents(r *rig.Rig, dataset string, want []string) {
	r.T.Helper()
	if got := contents(r, dataset); !slices.Equal(got, want) {
		r.T.Errorf("%s has other rows than the release left: %d, and had %d", dataset, len(got), len(want))
	}
}

// wantIdle checks that a run rewrites nothing, and ends the stored incident.
func wantIdle(r *rig.Rig, args ...string) {
	r.T.Helper()
	o := r.Run(args...)
	if o.Status != outcome.OK || o.Alert != outcome.AlertRecovery || !resultOf(r, o, "ad_costs").Recovered {
		r.T.Fatalf("the run is %s with the alert %s, want the recovery of ad_costs: %v", o.Status, o.Alert, o.Problems())
	}
	for _, table := range storeTables {
		if result := resultOf(r, o, table); result.Status != outcome.Unchanged {
			r.T.Errorf("%s is %s, though no source has changed: %v", table, result.Status, result.Warnings)
		}
	}
	r.WantRows("SELECT cost FROM ultracart_flat.past_costs", "20")
}

// wantStoreChangesLoaded changes two sources, and checks that a run takes that to every kind of node.
func wantStoreChangesLoaded(r *rig.Rig, args ...string) {
	r.T.Helper()
	r.SQL(Store.Read(r.T, "changes.sql") +
		"DELETE FROM reports.big_day_count WHERE TRUE; DELETE FROM ultracart_flat.order_count WHERE TRUE")
	o := r.Run(args...)
	if o.Status != outcome.OK {
		r.T.Fatalf("the run failed: %v", o.Problems())
	}
	for _, table := range []string{"orders", "weekly_orders"} {
		if written := resultOf(r, o, table).RowsInserted; written == nil || *written != 1 {
			r.T.Errorf("want one row of %s written, got %+v", table, resultOf(r, o, table))
		}
	}
	r.WantRows("SELECT id, cost FROM ultracart_flat.ad_costs ORDER BY id", "1|5", "2|7", "3|9")
	r.WantRows("SELECT cost FROM ultracart_flat.past_costs", "21")
	r.WantRows("SELECT net_sales FROM ultracart_flat.big_days WHERE day = '2026-12-29'", "1000")
	r.WantRows("SELECT * FROM ultracart_flat.sales_between('2026-12-29', '2026-12-29')", "1000")
	r.WantRows("SELECT MAX(total) FROM ultracart_flat.weekly_orders", "1000")
	r.WantRows("SELECT * FROM reports.big_day_count", r.SQL("SELECT COUNT(*) FROM ultracart_flat.big_days")...)
	r.WantRows("SELECT * FROM ultracart_flat.order_count", "24")
	r.WantExit(0, append([]string{"run", "day_totals", "--mode", "full"}, args...)...)
	r.WantRows("SELECT SUM(net_sales) FROM reports.day_totals",
		r.SQL("SELECT SUM(net_sales) FROM ultracart_flat.daily_sales WHERE day <= CURRENT_DATE()")...)
}

func TestAStoreRunsBeforeApply(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"by CALL": nil, "inline without a config": {"--inline"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := Store.Restore(t)
			if args != nil {
				r.Setenv("BQFLAT_CONFIG", "")
			}
			storedRuns := runIDs(r)
			wantStatus(r, "failing", storedRuns)
			wantIdle(r, args...)
			wantStoreChangesLoaded(r, args...)
			wantStatus(r, "ok", storedRuns)
		})
	}
}

func TestApplyUpgradesAStoreWithoutReloading(t *testing.T) {
	t.Parallel()
	r := Store.Restore(t)
	AddBackups(r)
	storedRuns, before := runIDs(r), contents(r, rig.Dataset)
	for line := range strings.Lines(r.Apply()) {
		words := strings.Fields(line)
		isLoad := len(words) > 1 && words[1] == string(outcome.Refreshed)
		if isLoad && slices.Contains(storeTables, strings.TrimPrefix(words[0], rig.Dataset+".")) {
			t.Errorf("apply loaded a table: %s", line)
		}
	}
	wantContents(r, rig.Dataset, before)
	wantStatus(r, "failing", storedRuns)
	wantIdle(r)
	wantStoreChangesLoaded(r)
	r.SQL("CALL ultracart_flat.refresh_orders(FALSE); CALL ultracart_flat.refresh_weekly_orders(FALSE)")
	r.WantExit(0, "run", "--mode", "verify")

	procedures := signatures(r)
	wantAll(t, procedures, Store.lines(t, "surface/procedures.txt"))
	if slices.ContainsFunc(procedures, func(p string) bool { return strings.HasPrefix(p, "saved_") }) {
		t.Errorf("apply took a procedure of the release for an edited one: %v", procedures)
	}
}

func TestAReleasedBackupAndExportRestoreALostDataset(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string]struct {
		sql  string
		args []string
	}{
		"backup": {"DROP SCHEMA ultracart_flat CASCADE", nil},
		"export": {
			"DROP SCHEMA ultracart_flat CASCADE; DROP SCHEMA ultracart_flat_backups CASCADE",
			[]string{"--from-export"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := Store.Restore(t)
			AddBackups(r)
			before := contents(r, rig.Dataset)
			r.SQL(lost.sql)
			r.WantExit(0, append([]string{"restore", "--backup", "latest", "--in-place"}, lost.args...)...)
			wantContents(r, rig.Dataset, before)
			r.WantExit(0, "run")
			wantStoreChangesLoaded(r)
		})
	}
}
