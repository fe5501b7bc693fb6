package models

import (
	"testing"
)

const orderCount = "SELECT COUNT(*) AS n FROM {{dataset}}.orders"

func TestAModelRunsAfterWhatItReadsThroughHandMadeViewsAndFunctions(t *testing.T) {
	w := newWorld(t)
	sales := model("sales", orderCount)
	w.models(sales)
	w.Apply()
	w.SQL("CREATE SCHEMA reports; CREATE VIEW reports.inner_view AS SELECT n FROM ultracart_flat.sales;" +
		"CREATE VIEW ultracart_flat.outer_view AS SELECT n FROM reports.inner_view;" +
		"CREATE FUNCTION reports.latest() AS ((SELECT MAX(n) FROM ultracart_flat.sales))")
	board, tile := model("board", "SELECT n FROM {{dataset}}.outer_view"), model("tile", "SELECT reports.latest() AS n")
	const both = "SELECT board.n, tile.n FROM ultracart_flat.board, ultracart_flat.tile"
	w.models(board, tile, sales)
	w.Apply()

	w.order("D", 4, 100)
	w.WantStatuses(w.Run(), "orders refreshed", "sales refreshed", "board refreshed", "tile refreshed")
	w.WantRows(both, "4|4")

	// The first of the two brings sales forward for the other, so each has to be tried first.
	w.models(tile, board, sales)
	w.Apply()
	w.order("E", 4, 100)
	w.WantStatuses(w.Run(), "orders refreshed", "sales refreshed", "tile refreshed", "board refreshed")
	w.WantRows(both, "5|5")
}

func TestAModelRunsAfterTheStepWhoseTableItReads(t *testing.T) {
	w := newWorld(t)
	w.SQL("CREATE SCHEMA ultracart_flat; CREATE TABLE ultracart_flat.counted (n INT64)")
	w.File("count.sql", "DELETE FROM {{dataset}}.counted WHERE TRUE; INSERT INTO {{dataset}}.counted "+orderCount)
	w.models(model("board", "SELECT n FROM {{dataset}}.counted"))
	w.edit("bqflat.yaml", "models:", "steps:\n  counter: {file: count.sql}\nmodels:")
	w.Apply()

	w.WantStatuses(w.Run(), "orders unchanged", "counter refreshed", "board refreshed")
	w.WantRows("SELECT n FROM ultracart_flat.board", "3")
}

func TestAHandWrittenProcedureRunsAfterTheModelThatItReads(t *testing.T) {
	w := newWorld(t)
	w.models(model("sales", orderCount))
	w.Apply()
	w.SQL(`CREATE TABLE ultracart_flat.board (n INT64);
CREATE PROCEDURE ultracart_flat.refresh_board(full_reload BOOL) BEGIN
  DELETE FROM ultracart_flat.board WHERE TRUE;
  INSERT INTO ultracart_flat.board (n) SELECT n FROM ultracart_flat.sales;
END`)

	for i, id := range []string{"D", "E"} {
		w.order(id, 4, 100)
		w.WantStatuses(w.Run(), "orders refreshed", "sales refreshed", "board refreshed")
		w.WantRows("SELECT n FROM ultracart_flat.board", []string{"4", "5"}[i])
		w.Setenv("BQFLAT_CONFIG", "") // the second round has only the manifest
	}
}

func TestAModelKeepsUpWithAHandMadeViewThatGetsAnotherInput(t *testing.T) {
	w := newWorld(t)
	w.SQL("CREATE SCHEMA reports; CREATE VIEW reports.mine AS SELECT 0 AS n")
	board, tile := model("board", "SELECT n FROM reports.mine"), model("tile", "SELECT n FROM @board")
	w.models(board, tile, model("sales", orderCount))
	w.Apply()

	w.SQL("CREATE OR REPLACE VIEW reports.mine AS SELECT n FROM ultracart_flat.sales")
	w.order("D", 4, 100)
	w.WantStatuses(w.Run(), "orders refreshed", "sales refreshed", "board refreshed", "tile refreshed")
	w.WantRows("SELECT n FROM ultracart_flat.tile", "4")

	w.models(board, tile, model("sales", orderCount+" WHERE order_id != 'D'"))
	w.Apply()
	w.WantRows("SELECT n FROM ultracart_flat.tile", "3")
}
