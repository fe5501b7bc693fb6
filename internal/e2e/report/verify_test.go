package report

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"
	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// findings is a comparison as "partition source/flat" and "partition pending".
func findings(t outcome.Table) (found []string) {
	for _, d := range t.Comparison.Differences {
		found = append(found, fmt.Sprintf("%s %d/%d", d.Partition, d.SourceRows, d.FlatRows))
	}
	for _, partition := range t.Comparison.PendingPartitions {
		found = append(found, partition+" pending")
	}
	return found
}

// wantFound checks the comparison of an outcome's first table.
func wantFound(r *rig.Rig, o outcome.Outcome, want ...string) {
	r.T.Helper()
	if len(o.Tables) == 0 || o.Tables[0].Comparison == nil || o.Tables[0].Status == outcome.TableFailed {
		r.T.Fatalf("no comparison: %v in %+v", o.Problems(), o)
	}
	if diff := cmp.Diff(want, findings(o.Tables[0])); diff != "" {
		r.T.Errorf("comparison (-want +got):\n%s", diff)
	}
}

func verify(r *rig.Rig, args ...string) outcome.Outcome {
	r.T.Helper()
	return r.Run(append([]string{"--mode", "verify"}, args...)...)
}

func wantRepaired(r *rig.Rig, deleted, inserted int64, args ...string) outcome.Outcome {
	r.T.Helper()
	o := r.Run(append([]string{"--mode", "repair"}, args...)...)
	t := o.Tables[0]
	if o.Status != outcome.OK || len(t.Warnings) != 1 || t.Warnings[0].Kind != outcome.Repaired {
		r.T.Fatalf("want one warning of a repair, got %v in %+v", o.Problems(), o)
	}
	if *t.RowsDeleted != deleted || *t.RowsInserted != inserted {
		r.T.Errorf("repair deleted %d and inserted %d rows, want %d and %d", *t.RowsDeleted, *t.RowsInserted, deleted, inserted)
	}
	return o
}

func TestAnEditedValueIsNamedAndOnlyItsWeekIsRewritten(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+"  orders: {from: uc_orders, columns: [current_stage]}\n")
	r.SQL("UPDATE ultracart_flat.items SET cost_value = 5.01 WHERE merchant_item_id = 'y'")

	code, o := r.Serve().Post("mode=verify", "")
	r.WantStatuses(o, "items differs:mismatch", "orders matches")
	wantFound(r, o, "2025-01-05 2/2")
	if published := r.Published(); code != http.StatusConflict || len(published) != 1 || published[0].Alert != outcome.AlertFailure {
		t.Errorf("got %d and published %+v, want 409 and one failure alert", code, published)
	}
	r.WantText(r.WantExit(outcome.ExitDiffers, "run", "--mode", "verify", "--inline"),
		"partition   source  flat  difference", "2025-01-05  2       2     0 (values differ)", "1 of 4 partitions (2025-01-05)")
	if o := verify(r, "--counts-only"); o.Status != outcome.OK || o.Alert != outcome.AlertNone {
		t.Errorf("counts alone see no edit, and so must not announce a recovery: %+v", o)
	}

	o = wantRepaired(r, 2, 2)
	r.WantStatuses(o, "items refreshed", "orders unchanged")
	r.WantText(o.Tables[0].Warnings[0].Message, "2025-01-05")
	if o.Alert == outcome.AlertNone {
		t.Error("nobody heard of the repair")
	}
	r.WantRows("SELECT DISTINCT cost_value FROM ultracart_flat.items", "5")
	if o := r.Run("--mode", "repair"); o.Alert != outcome.AlertNone || o.Tables[0].Status != outcome.Unchanged {
		t.Errorf("a second repair found work: %+v", o)
	}
}

func TestEveryKindOfDifferenceIsFoundAndSinceNarrowsIt(t *testing.T) {
	r := withOrders(t)
	test := order("T", week(2), ago(6*time.Hour), "t")
	test.Test = true
	write(r, test)
	apply(r, itemsConfig+"    where: uc_orders.payment.test_order IS NOT TRUE\n")
	wantFound(r, verify(r)) // the test order is rightly absent

	r.SQL(`DELETE FROM ultracart_flat.items WHERE order_id = 'A';
		UPDATE ultracart_flat.items SET quantity = NULL WHERE order_id = 'N';
		INSERT INTO ultracart_flat.items SELECT * FROM ultracart_flat.items WHERE order_id = 'C';
		INSERT INTO ultracart_flat.items SELECT * REPLACE (DATE '2025-06-01' AS partition_date) FROM ultracart_flat.items WHERE order_id = 'B'`)
	wantFound(r, verify(r), "NULL 1/1", "2025-06-01 0/1", "2025-01-19 2/4", "2025-01-05 2/0")
	wantFound(r, verify(r, "--counts-only"), "2025-06-01 0/1", "2025-01-19 2/4", "2025-01-05 2/0")
	wantFound(r, verify(r, "--since", "2025-01-19"), "2025-06-01 0/1", "2025-01-19 2/4")

	// With the count of rows off, a repair would start with a full load.
	r.SQL("UPDATE ultracart_flat.load_state SET bqflat_rows = bqflat_rows + 1 WHERE TRUE")
	wantRepaired(r, 5, 2, "--since", "2025-01-19")
	wantFound(r, wantRepaired(r, 1, 3), "NULL 1/1", "2025-01-05 2/0")
	r.WantRows("SELECT merchant_item_id, quantity FROM ultracart_flat.items ORDER BY 1", "n|1", "p|1", "q|1", "r|1", "x|1", "y|1")
}

func TestWaitingChangesArePendingAndHideNoOtherDifference(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	gone := order("N", civil.Date{}, ago(2*time.Hour))
	gone.IsDelete = true
	write(r, gone, order("C", week(2), ago(2*time.Hour), "q"), order("D", week(3), ago(time.Hour), "d"))
	o := verify(r)
	r.WantStatuses(o, "items matches")
	wantFound(r, o, "NULL pending", "2025-01-26 pending", "2025-01-19 pending")

	r.SQL("UPDATE ultracart_flat.items SET merchant_item_id = 'wrong' WHERE order_id = 'B'")
	wantFound(r, verify(r, "--since", "2025-01-01"), "2025-01-12 1/1", "2025-01-26 pending", "2025-01-19 pending")
	wantFound(r, r.Run("--mode", "repair"), "2025-01-12 1/1") // it refreshed first
	r.WantRows("SELECT merchant_item_id FROM ultracart_flat.items ORDER BY 1", "d", "p", "q", "x", "y")
}

func TestWritesAndRefreshesDuringAVerifyRaiseNoAlarm(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	for i, statement := range []string{"INSERT INTO bqflat_totals", "SET pending"} {
		// One change is waiting when the verify starts, and one arrives in the middle of it.
		write(r, order("B", week(1), ago(time.Duration(5-2*i)*time.Hour), "p", fmt.Sprint(i)))
		reached, release := r.Hold(statement)
		done := make(chan rig.Result)
		go func() { done <- r.CLI("run", "--mode", "verify") }()
		<-reached
		write(r, order("A", week(0), ago(time.Duration(4-2*i)*time.Hour), fmt.Sprint(i)))
		r.WantStatuses(r.Run(), "items refreshed")
		release()
		if result := <-done; result.Code != 0 || !strings.Contains(result.Stdout, "matches") {
			t.Errorf("held at %q: exit code %d\n%s", statement, result.Code, result.Stdout)
		}
	}
}

func customer(id int64, partition bigquery.NullInt64) sample.Customer {
	return sample.Customer{ID: id, Partition: partition, RecordTime: ago(time.Hour)}
}

func oid(n int64) bigquery.NullInt64 { return bigquery.NullInt64{Int64: n, Valid: true} }

func TestIntegerPartitionsAreVerifiedAndRepaired(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Must(r.Demo.WriteCustomers(t.Context(), customer(1, oid(9)), customer(2, oid(10)), customer(3, oid(-4)), customer(4, bigquery.NullInt64{}), customer(5, oid(11))))
	apply(r, customersConfig)
	r.SQL("UPDATE ultracart_flat.customers SET tax_exempt = TRUE WHERE customer_profile_oid < 5")
	r.Must(r.Demo.WriteCustomers(t.Context(), customer(6, oid(12))))

	// An integer says nothing of dates, so since cannot narrow it.
	wantFound(r, verify(r, "--since", "2030-01-01"), "NULL 1/1", "10 1/1", "9 1/1", "-4 1/1", "12 pending")
	wantRepaired(r, 4, 5)
	wantFound(r, verify(r))
}

func TestFoldedPartitionsAndLongListsStayRight(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SQL("INSERT INTO `" + customerLog + "`" + ` (partition_oid, customer_profile_oid, merchant_id, tax_exempt, RecordTime, IsDelete)
		SELECT n, n, 'DEMO', FALSE, DATETIME '2025-01-01', FALSE FROM UNNEST(GENERATE_ARRAY(-100, 5099)) AS n`)
	apply(r, customersConfig)
	edit := func(where string) { r.SQL("UPDATE ultracart_flat.customers SET tax_exempt = TRUE WHERE " + where) }

	edit("partition_oid IN (-7, 2000)")
	r.Must(r.Demo.WriteCustomers(t.Context(), customer(9000, oid(1030))))
	wantFound(r, verify(r), "2000 1/1", "-7 1/1", "bucket 6 pending")
	wantRepaired(r, 5+2, 6+2) // the bucket, and then just the two values

	edit("partition_oid BETWEEN 1 AND 60")
	text := r.WantExit(outcome.ExitDiffers, "run", "--mode", "verify")
	r.WantText(text, "and 10 more", "60 of 5200 partitions (60, 59, 58, 57, 56, …)")
	if listed := strings.Count(text, "(values differ)"); listed != outcome.MaxListed {
		t.Errorf("%d partitions are listed, want %d", listed, outcome.MaxListed)
	}

	edit("partition_oid BETWEEN 1 AND 2100") // more than verify can return
	if o := wantRepaired(r, 5201, 5201); o.Tables[0].Comparison.Differing != 2100 {
		t.Errorf("%d partitions differed, want 2100", o.Tables[0].Comparison.Differing)
	}
	r.WantRows("SELECT COUNTIF(tax_exempt), COUNT(*) FROM ultracart_flat.customers", "0|5201")
}

func TestRepairStopsAtTheRowGuard(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	r.SQL("INSERT INTO ultracart_flat.items SELECT i.* FROM ultracart_flat.items AS i, UNNEST(GENERATE_ARRAY(1, 1500)) WHERE order_id = 'B'")

	// Rows that were there when the table was first counted pass for the source's.
	r.SQL("UPDATE ultracart_flat.load_state SET bqflat_rows = NULL WHERE TRUE")
	r.WantStatuses(r.Run(), "items unchanged")
	o := r.Run("--mode", "repair")
	r.WantStatuses(o, "items failed:row_guard")
	if got := findings(o.Tables[0]); o.Alert != outcome.AlertFailure || o.Tables[0].Warnings != nil || !cmp.Equal(got, []string{"2025-01-12 1/1501"}) {
		t.Errorf("want a failure alert that names the week and claims no repair, got %v in %+v", got, o)
	}
	r.WantRows("SELECT COUNT(*) FROM ultracart_flat.items", "1506")
	if o := r.Run(); o.Alert != outcome.AlertNone {
		t.Errorf("an ordinary run gave the alert %q, though the table still differs", o.Alert)
	}
	if o := r.Run("--mode", "full"); o.Alert != outcome.AlertRecovery {
		t.Errorf("the alert of a full load is %q, want a recovery", o.Alert)
	}
}

func TestATableThatIsOwedALoadFailsVerifyAndRepairLoadsIt(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	r.SQL("DELETE FROM ultracart_flat.load_state WHERE table_name = 'items'; DELETE FROM ultracart_flat.items WHERE TRUE")
	r.WantStatuses(verify(r), "items failed:never_loaded")
	o := r.Run("--mode", "repair")
	r.WantStatuses(o, "items refreshed")
	wantFound(r, o)
}

func TestEveryColumnOfTheExampleMatchesAfterALoad(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Must(r.Demo.Fill(t.Context(), 60, ago(time.Hour)))
	r.Must(r.Demo.FillCustomers(t.Context(), 20, ago(time.Hour)))
	r.Example("orders")
	r.WantExit(0, "apply")
	r.WantStatuses(verify(r), "orders matches", "item_options matches", "coupons matches", "customers matches")
	wantFindings(r, nil)
}

func TestAnOrdinaryRunEndsTheDifferenceThatAnEditMade(t *testing.T) {
	for name, undo := range map[string]string{
		"by mending it":          "SELECT 1",
		"after it is taken back": "UPDATE ultracart_flat.items SET quantity = quantity - 1 WHERE order_id = 'B'",
	} {
		t.Run(name, func(t *testing.T) {
			r := withOrders(t)
			apply(r, itemsConfig)
			r.SQL("UPDATE ultracart_flat.items SET quantity = quantity + 1 WHERE order_id = 'B'")
			r.WantStatuses(verify(r), "items differs:mismatch")
			r.SQL(undo)
			if o := r.Run(); o.Alert != outcome.AlertRecovery {
				t.Errorf("the alert is %q, want a recovery", o.Alert)
			}
			r.Run()
			wantTables(r, statusOf(r), "items ok rows=6 waiting=0")
		})
	}
}
