package tables

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
)

func TestStateIsSavedOnlyOverTheRowsThatWereListed(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	const save = `DECLARE listed DEFAULT ARRAY(SELECT AS STRUCT * FROM (SELECT table_name, updated_at, bqflat_written_at, bqflat_definition
			FROM ultracart_flat.load_state WHERE table_name = 'items' UNION ALL SELECT 'new', NULL, NULL, NULL));
		CALL ultracart_flat.bqflat_save_state(listed, [('new', 'd', 'c', 7, TRUE, TRUE, TRUE,
			ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>[])], [('new', 'log', 'p', NUMERIC '5')], NULL);`
	w.SQL(save)
	w.WantRows("SELECT bqflat_rows, bqflat_digests[OFFSET(0)].digest, bqflat_job IS NOT NULL "+
		"FROM ultracart_flat.load_state WHERE table_name = 'new'", "7|5|true")
	_, err := w.TrySQL(t.Context(), save)
	if err == nil {
		t.Fatal("a row that was listed as absent was overwritten")
	}
	w.WantText(err.Error(), "state_changed")
}

func TestARunPaysForTheStateOnlyWhenItWrites(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"), order("B", week2, noon, "b"))
	if billed := w.run(outcome.Unchanged).BytesBilled; billed != minimum {
		t.Errorf("an idle run billed %d bytes, want the minimum once", billed)
	}
	w.write(order("A", week1, minutes(1), "ab"))
	o := w.run(outcome.Refreshed)
	w.wantCounts(o.Tables[1], 1, 2)
	if o.BytesBilled != 4*minimum {
		t.Errorf("a busy run billed %d bytes, want the minimum for the log, each table and the state", o.BytesBilled)
	}
}

func TestARunWhoseListedStateIsOutdatedStartsAgain(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"), order("B", week2, noon, "b"))
	w.write(order("A", week1, minutes(1), "ab"))
	reached, release := w.Hold("BEGIN TRANSACTION")
	done := make(chan outcome.Outcome)
	go func() { done <- w.Run() }()
	<-reached
	// The held run's digests will hide that B's week was rewritten, because the log comes back to them.
	w.write(order("B", week2, minutes(2), "x"))
	w.SQL("CALL ultracart_flat.refresh_items(FALSE)")
	w.SQL("DELETE FROM `" + w.Demo.Orders.Log + "` WHERE order_id = 'B' AND RecordTime > '2024-04-01 12:00:00'")
	release()
	w.WantStatuses(<-done, "orders refreshed", "items refreshed")
	w.wantExact(w.Demo.Orders.View)
}

// BigQuery does not promise to count the rows of a DELETE that it does for free.
func TestNoRowCountComesFromADelete(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	w.write(order("A", week1, minutes(1), "ab"), order("N", noWeek, noon, "n"))
	ran := w.statements(func() { w.run(outcome.Refreshed) })
	counts := 0
	for i, statement := range ran {
		if strings.Contains(statement, "@@row_count") {
			counts++
			if !strings.HasPrefix(ran[i-1], "INSERT") {
				t.Errorf("@@row_count is read after: %s", ran[i-1])
			}
		}
	}
	if counts != 2 {
		t.Errorf("@@row_count is read %d times, want once for each table", counts)
	}
}
