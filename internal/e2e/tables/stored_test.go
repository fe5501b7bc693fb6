package tables

import (
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
)

const storedConfig = `merchant: DEMO
tables:
  items:
    from: uc_orders.items
    where: uc_orders.payment.test_order IS NOT TRUE
    columns: [merchant_item_id, cost.*, {name: changes, sql: (SELECT SUM(cost_change.value) * quantity FROM UNNEST(options))}]
  customers: {from: uc_customers, columns: [email_hash]}
`

// storedState is load_state as the first release wrote it. It may never be
// edited: if it stops counting, an upgrade reloads everyone's tables in full.
const storedState = `CREATE TABLE ultracart_flat.load_state (
  table_name STRING NOT NULL, watermark DATETIME NOT NULL, updated_at TIMESTAMP NOT NULL,
  bqflat_updated_at TIMESTAMP, bqflat_definition STRING, bqflat_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>);
INSERT INTO ultracart_flat.load_state (table_name, watermark, updated_at, bqflat_definition, bqflat_digests) VALUES
  ('(bqflat lock)', '2024-04-01T12:01:00', '2024-04-02', NULL, []),
  ('items', '2024-04-01T12:01:00', '2024-04-02', '9401e1558d0af1b0', [
    ('2024-03-03', NUMERIC '8453958058031191921'), ('2024-03-10', NUMERIC '-8557810794300998651'),
    ('2024-03-17', NUMERIC '6793892673746558986'), ('NULL', NUMERIC '3686279915031301636')]),
  ('customers', '2024-04-01T00:00:00', '2024-04-02', '4a45745a31183bae', [
    ('bucket -1023', NUMERIC '4173595558474255270'), ('bucket 0', NUMERIC '-166645626147192687269'),
    ('bucket 1', NUMERIC '-144567126141990568726')]);
UPDATE ultracart_flat.load_state SET bqflat_updated_at = updated_at WHERE TRUE`

func TestStateWrittenByTheFirstReleaseStillCounts(t *testing.T) {
	w := newWorld(t)
	w.write(order("A", week1, noon, "a"), order("A", week2, minutes(1), "b"), order("B", noWeek, noon.Add(1500*time.Microsecond), "c"),
		order("C", week3, noon, "d"), marker("C", week3, noon))
	w.customers(1, 6000, "1024 * n * IF(n < 10, -1, 1) + MOD(n, 2)", 1, false) // folded, into three buckets
	w.Config(storedConfig)
	w.Apply()
	w.SQL("DROP TABLE ultracart_flat.load_state;" + storedState)
	w.WantText(w.Apply(), "alter   table load_state: add", "1 of 1 changes made")
	w.run(outcome.Unchanged)
}
