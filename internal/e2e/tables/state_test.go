package tables

import (
	"testing"
)

func TestStateIsSavedOnlyOverTheRowsThatWereListed(t *testing.T) {
	w := loaded(t, itemsConfig, order("A", week1, noon, "a"))
	const save = `DECLARE listed DEFAULT ARRAY(SELECT AS STRUCT * FROM (SELECT table_name, updated_at, bqflat_written_at, bqflat_definition
			FROM ultracart_flat.load_state WHERE table_name = 'items' UNION ALL SELECT 'new', NULL, NULL, NULL));
		CALL ultracart_flat.bqflat_save_state(listed, [('new', 'd', 'c', 7, TRUE, TRUE,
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
