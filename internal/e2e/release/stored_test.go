package release

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

// flatTables has, for each stored table, a text column and a condition for rows that changes.sql leaves alone.
var flatTables = []struct{ name, column, oldRows string }{
	{"orders", "current_stage", "order_id = 'A'"},
	{"items", "cost_currency_code", "order_id = 'A'"},
	{"customers", "email_hash", "customer_profile_oid = 1"},
	{"ad_costs", "campaign", "id = 1"},
}

// withoutReload checks that work reloads no table. It marks old rows, which a reload would put right.
// Only the table named by but is reloaded.
func withoutReload(r *rig.Rig, but string, work func()) {
	r.T.Helper()
	for _, table := range flatTables {
		r.SQL(fmt.Sprintf("UPDATE ultracart_flat.%s SET %s = %[2]s || '!' WHERE %s",
			table.name, table.column, table.oldRows))
	}
	work()
	for _, table := range flatTables {
		r.WantRows(fmt.Sprintf("SELECT '%s', LOGICAL_AND(ENDS_WITH(%s, '!')) FROM ultracart_flat.%[1]s WHERE %[3]s",
			table.name, table.column, table.oldRows), fmt.Sprintf("%s|%t", table.name, table.name != but))
		r.SQL(fmt.Sprintf("UPDATE ultracart_flat.%s SET %s = REPLACE(%[2]s, '!', '') WHERE %s",
			table.name, table.column, table.oldRows))
	}
}

// run checks that a run succeeds, with one status for all the flat tables.
func run(r *rig.Rig, want outcome.TableStatus, args ...string) outcome.Outcome {
	r.T.Helper()
	o := r.Run(args...)
	if o.Status != outcome.OK {
		r.T.Fatalf("run %v failed: %v", args, o.Problems())
	}
	for _, table := range flatTables {
		if got := resultOf(r, o, table.name).Status; got != want {
			r.T.Errorf("run %v: %s is %s, want %s", args, table.name, got, want)
		}
	}
	return o
}

func resultOf(r *rig.Rig, o outcome.Outcome, name string) outcome.Table {
	r.T.Helper()
	i := slices.IndexFunc(o.Tables, func(t outcome.Table) bool { return t.Table == name })
	if i < 0 {
		r.T.Fatalf("%s is not in %+v", name, o)
	}
	return o.Tables[i]
}

// wantRecovery checks that an idle run ends the stored incident.
func wantRecovery(r *rig.Rig, args ...string) {
	r.T.Helper()
	o := run(r, outcome.Unchanged, args...)
	costs := resultOf(r, o, "ad_costs")
	if o.Alert != outcome.AlertRecovery || !costs.Recovered || !costs.FailingSince.Before(o.StartedAt) {
		r.T.Errorf("the alert is %s, with %+v; want the recovery of ad_costs", o.Alert, costs)
	}
}

// wantChangesLoaded changes each source, and checks that a run brings that to the tables and the step.
func wantChangesLoaded(r *rig.Rig, args ...string) {
	r.T.Helper()
	r.SQL(Flat.Read(r.T, "changes.sql") + "DELETE FROM reports.order_count WHERE TRUE")
	if o := run(r, outcome.Refreshed, args...); o.Alert == outcome.AlertRecovery {
		r.T.Error("the incident ended twice")
	}
	r.WantExit(0, append([]string{"run", "daily_sales", "--mode", "full"}, args...)...) // the days are before its window
	r.WantRows("SELECT total FROM ultracart_flat.orders WHERE order_id = 'B'", "60")
	r.WantRows("SELECT quantity FROM ultracart_flat.items WHERE order_id = 'B'", "2")
	r.WantRows("SELECT email_hash FROM ultracart_flat.customers WHERE customer_profile_oid = 2003", "changed")
	r.WantRows("SELECT cost FROM ultracart_flat.ad_costs WHERE id = 3", "9")
	r.WantRows("SELECT * FROM reports.daily_sales ORDER BY day", "2024-03-04|24.5", "2024-03-10|60", "2024-03-20|10")
	r.WantRows("SELECT * FROM reports.order_count", "4")
}

// wantStatus checks the state of ad_costs, and that the stored runs are still listed.
func wantStatus(r *rig.Rig, state string, storedRuns []string) {
	r.T.Helper()
	type table struct{ Table, State string }
	type status struct {
		Datasets []struct{ Tables []table }
	}
	result := r.CLI("status", "--json")
	datasets := decode[status](r.T, result.Stdout).Datasets
	if result.Code != 0 || len(datasets) != 1 || !slices.Contains(datasets[0].Tables, table{"ad_costs", state}) {
		r.T.Errorf("exit code %d; want 0, and ad_costs %s, in:\n%s", result.Code, state, result.Stdout)
	}
	r.WantText(result.Stdout, storedRuns...)
}

func runIDs(r *rig.Rig) []string {
	r.T.Helper()
	ids := r.SQL("SELECT run_id FROM ultracart_flat.refresh_runs")
	if len(ids) == 0 {
		r.T.Fatal("refresh_runs is empty")
	}
	return ids
}

func TestStoredDataRunsBeforeApply(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name      string
		hasConfig bool
		args      []string
	}{
		{"by CALL", true, nil},
		{"inline", true, []string{"--inline"}},
		{"by CALL without a config", false, nil},
		{"inline without a config", false, []string{"--inline"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := Flat.Restore(t)
			if !c.hasConfig {
				r.Setenv("BQFLAT_CONFIG", "")
			}
			storedRuns := runIDs(r)
			wantStatus(r, "failing", storedRuns)
			withoutReload(r, "", func() {
				wantRecovery(r, c.args...)
				wantChangesLoaded(r, c.args...)
			})
			verify := []string{"--mode", "verify", "--config", filepath.Join(r.Dir, "bqflat.yaml")} // it needs one
			run(r, outcome.Matches, append(verify, c.args...)...)
			wantStatus(r, "ok", storedRuns)
			if got := len(runIDs(r)) - len(storedRuns); got != 4 {
				t.Errorf("4 runs added %d rows to refresh_runs", got)
			}
		})
	}
}

func TestApplyUpgradesWithoutReloading(t *testing.T) {
	t.Parallel()
	r := Flat.Restore(t)
	storedRuns := runIDs(r)
	// The table customers had `detect: watermark`, so it has no digests, and may have missed late edits.
	withoutReload(r, "customers", func() {
		before := map[string][]string{}
		for _, table := range flatTables {
			if table.name == "customers" {
				continue
			}
			query := "SELECT TO_JSON_STRING(t) FROM ultracart_flat." + table.name + " AS t ORDER BY 1"
			before[query] = r.SQL(query)
		}
		r.Apply()
		for query, rows := range before {
			r.WantRows(query, rows...)
		}
		wantStatus(r, "failing", storedRuns)
		wantRecovery(r)
		wantChangesLoaded(r)
		for _, table := range flatTables {
			r.SQL("CALL ultracart_flat.refresh_" + table.name + "(FALSE)")
		}
	})
	run(r, outcome.Matches, "--mode", "verify")
	wantStatus(r, "ok", storedRuns)

	procedures := signatures(r)
	wantAll(t, procedures, Flat.lines(t, "surface/procedures.txt"))
	if slices.ContainsFunc(procedures, func(p string) bool { return strings.HasPrefix(p, "saved_") }) {
		t.Errorf("apply took a procedure of the release for an edited one: %v", procedures)
	}
}

func TestWithoutAConfigStepsOfUnknownOrderAreSkipped(t *testing.T) {
	t.Parallel()
	r := Flat.Restore(t)
	r.SQL("CREATE PROCEDURE ultracart_flat.refresh_second(full_reload BOOL) " +
		"OPTIONS (description = '[bqflat step 0]') BEGIN SELECT 1; END")
	r.Setenv("BQFLAT_CONFIG", "")
	o := r.Run()
	for _, name := range []string{"daily_sales", "second"} {
		if step := resultOf(r, o, name); step.Status != outcome.Skipped || len(step.Warnings) != 1 {
			t.Errorf("want %s skipped with a warning, got %+v", name, step)
		}
	}
	r.WantStatuses(r.Run("daily_sales"), "daily_sales refreshed")
}
