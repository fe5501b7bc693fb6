package tables

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/outcome"
)

const customersConfig = "merchant: DEMO\ntables:\n  customers: {from: uc_customers, columns: [email_hash]}\n"

// customers appends a version, stamped on a day of April 2024, of customers
// first to last. partition is SQL over their id, n.
func (w world) customers(first, last int, partition string, day int, deleted bool) {
	w.T.Helper()
	w.SQL(fmt.Sprintf("INSERT INTO `%s` (merchant_id, customer_profile_oid, partition_oid, email_hash, RecordTime, IsDelete) "+
		"SELECT 'DEMO', n, %s, 'day %d', DATETIME '2024-04-%02[3]d', %t FROM UNNEST(GENERATE_ARRAY(%d, %d)) AS n",
		w.Demo.Customers.Log, partition, day, deleted, first, last))
}

// refreshCustomers runs, checks the table against the view, and returns the result.
func (w world) refreshCustomers() outcome.Table {
	w.T.Helper()
	o := w.run(outcome.Refreshed)
	w.wantSame("customer_profile_oid, partition_oid, email_hash", "ultracart_flat.customers", "`"+w.Demo.Customers.View+"`")
	return o.Tables[0]
}

func TestIntegerPartitionsStayExactBelowPastAndAcrossTheFoldingLimit(t *testing.T) {
	const (
		null = "CAST(NULL AS INT64)"
		half = sqlgen.MaxPartitions / 2
	)
	w := loaded(t, customersConfig)
	wantDigests := func(want int) {
		t.Helper()
		w.WantRows("SELECT ARRAY_LENGTH(bqflat_digests) FROM ultracart_flat.load_state WHERE table_name = 'customers'", fmt.Sprint(want))
		w.run(outcome.Unchanged)
	}
	if md := w.table("customers"); md.TimePartitioning != nil || strings.Join(md.Clustering.Fields, " ") != "partition_oid customer_profile_oid" {
		t.Errorf("partitioned by %v and clustered by %v", md.TimePartitioning, md.Clustering)
	}

	// Exactly at the limit, with NULL as one of the values.
	w.customers(-half, half-2, "n", 1, false)
	w.customers(9000, 9001, null, 1, false)
	w.refreshCustomers()
	wantDigests(sqlgen.MaxPartitions)
	w.customers(-7, -7, "n", 2, false)
	w.customers(9000, 9000, null, 2, true)
	w.wantCounts(w.refreshCustomers(), 3, 2)

	// Up across it, with a delete and a move in the same run.
	w.customers(half, half+9, "n", 3, false)
	w.customers(-2000, -2000, "n", 3, true)
	w.customers(5, 5, "-9223372036854775807 - 1", 3, false)
	w.refreshCustomers()
	wantDigests(2 * sqlgen.Buckets) // negative remainders have their own buckets; so has NULL

	// Past it, a change rewrites the values that share its bucket: -7, -1031 and -2055.
	w.customers(-7, -7, "n", 4, false)
	w.wantCounts(w.refreshCustomers(), 3, 3)
	w.customers(9001, 9001, null, 4, false)
	w.wantCounts(w.refreshCustomers(), 1, 1)

	// And down again, as delete markers are cleared.
	w.SQL("DELETE FROM `" + w.Demo.Customers.Log + "` WHERE customer_profile_oid BETWEEN 100 AND 199")
	w.customers(-8, -8, "n", 5, true)
	w.refreshCustomers()
	w.customers(-7, -7, "n", 6, false)
	w.wantCounts(w.refreshCustomers(), 1, 1)
}

func TestACustomSourceWithALogRewritesItsPartitionsOrElseAllOfIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, keys        string
		deleted, inserted int64
	}{
		{"date partition", ", partition: day", 2, 1},
		{"integer partition", ", partition: shard", 2, 1},
		{"no partition", "", 3, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			w.SQL(`CREATE SCHEMA raw;
				CREATE TABLE raw.log (id STRING, day DATE, shard INT64, lines ARRAY<STRUCT<text STRING>>, recordtime TIMESTAMP, isdelete BOOL);
				CREATE VIEW raw.notes AS SELECT id, day, shard, lines FROM ` + "`your-project.raw.log`" + `
				WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY recordtime DESC) = 1 AND isdelete IS NULL;
				INSERT INTO raw.log VALUES ('a', '2024-01-01', 1, [STRUCT('x'), STRUCT('y')], '2024-04-01', NULL), (NULL, '2024-01-02', 2, [STRUCT('z')], '2024-03-01', NULL)`)
			w.Config("sources:\n  notes: {table: raw.notes, log: log, key: id" + c.keys + "}\ntables:\n  lines: {from: notes.lines}\n")
			w.Apply()
			w.run(outcome.Unchanged)
			w.SQL("INSERT INTO raw.log VALUES ('a', '2024-01-01', 1, [STRUCT('w')], '2024-04-02 03:00:00+02', NULL)")
			table := w.run(outcome.Refreshed).Tables[0]
			w.wantCounts(table, c.deleted, c.inserted)
			w.WantRows("SELECT id, line_position, text FROM ultracart_flat.lines ORDER BY text", "a|0|w", "NULL|0|z")
			if table.Watermark != "2024-04-02T01:00:00" {
				t.Errorf("watermark %s", table.Watermark)
			}
		})
	}
}

func TestAKeyCanBeOverridden(t *testing.T) {
	w := newWorld(t)
	// Here an order id is unique only within its stage, so the usual key would miss the change to the older row.
	w.SQL("CREATE OR REPLACE VIEW `" + w.Demo.Orders.View + "` AS SELECT * EXCEPT (RecordTime, IsDelete) FROM `" + w.Demo.Orders.Log +
		"` WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY order_id, current_stage ORDER BY RecordTime DESC) = 1")
	quote := order("A", week1, minutes(10), "q")
	quote.Stage = "Quote"
	w.write(order("A", week1, noon, "a"), quote)
	w.Config(itemsConfig)
	w.Apply()

	w.Config(itemsConfig + "sources:\n  uc_orders: {key: [merchant_id, order_id, current_stage]}\n")
	w.Apply()
	w.write(order("A", week1, minutes(1), "b"))
	w.run(outcome.Refreshed)
	w.WantRows("SELECT current_stage, merchant_item_id FROM ultracart_flat.items ORDER BY 1", "Completed|b", "Quote|q")
}

func TestEveryTierReadsItsOwnViewAndTheRightLog(t *testing.T) {
	w := newWorld(t)
	config := "dataset: flat_{{merchant}}\ntables:\n  things: {from: uc_coupons}\nmerchants:\n"
	for i, tier := range ultracart.Warehouses() {
		logs := "ultracart_dw_streaming"
		if strings.Contains(tier, "linked") {
			logs = "ultracart_dw_linked_streaming"
		}
		w.SQL(fmt.Sprintf("CREATE SCHEMA `%[1]s.%[2]s`; CREATE SCHEMA `%[1]s.%[3]s`;"+
			"CREATE TABLE `%[1]s.%[3]s.uc_coupon_streaming` AS SELECT 7 AS coupon_oid, 1 AS partition_oid, DATETIME '2024-04-01' AS RecordTime, FALSE AS IsDelete;"+
			"CREATE VIEW `%[1]s.%[2]s.uc_coupons` AS SELECT coupon_oid, partition_oid, '%[2]s' AS tier FROM `%[1]s.%[3]s.uc_coupon_streaming`",
			fmt.Sprint("ultracart-dw-m", i), tier, logs))
		config += fmt.Sprintf("  - {id: M%d, warehouse: %s}\n", i, tier)
	}
	w.Config(config)
	w.Apply()
	for i, tier := range ultracart.Warehouses() {
		w.WantRows(fmt.Sprintf("SELECT * FROM flat_m%d.things", i), "7|1|"+tier)
	}
}
