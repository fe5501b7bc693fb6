package backup_test

import (
	"strings"
	"testing"
)

func TestAViewComesBackWithWhatItReads(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+`
models:
  ids: {sql: "SELECT orders.order_id FROM {{dataset}}.orders", materialized: view}
  counted: {sql: "SELECT COUNT(ids.order_id) AS n FROM {{dataset}}.ids", materialized: view}`)
	w.SQL(`CREATE PROCEDURE ultracart_flat.dynamic() BEGIN EXECUTE IMMEDIATE 'SELECT 1'; END;
		CREATE PROCEDURE ultracart_flat.caller() BEGIN CALL ultracart_flat.dynamic(); END`)
	w.backUp()
	w.WantText(w.WantExit(0, "restore", "counted", "caller", "--backup", "latest"), "it needs dynamic")
	w.SQL("TRUNCATE TABLE ultracart_flat.orders")
	w.WantRows("SELECT n FROM restored_ultracart_flat.counted", "12")

	// The restored nodes name the restored dataset, so it can be looked at and run like the real one.
	w.WantExit(0, "restore", "--backup", "latest")
	w.WantText(w.WantExit(0, "plan", "--dataset", "restored_ultracart_flat"), "BigQuery will delete it")
	w.WantRows(`SELECT COUNTIF(STRPOS(json, '"ultracart_flat"') > 0) FROM restored_ultracart_flat.bqflat_manifest`, "0")

	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(0, "restore", "counted", "--backup", "latest", "--in-place")
	w.WantRows("SELECT n FROM ultracart_flat.counted", "12")
	w.Apply()
}

func TestApplyCompletesADatasetOfWhichOneModelWasRestored(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+models)
	w.backUp()
	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(0, "restore", "stages", "--backup", "latest", "--in-place")
	w.Apply()
	w.wantRunHeals()
}

func TestATableThatIsRestoredAloneGetsTheTypesOfItsProcedure(t *testing.T) {
	t.Parallel()
	const config = "merchant: DEMO\ntables:\n  orders: {from: uc_orders, columns: [{name: n, sql: SQL}]}"
	w := newShop(t, strings.Replace(config, "SQL", "1", 1))
	w.backUp()
	w.Config(strings.Replace(config, "SQL", "NUMERIC '1.25'", 1))
	w.Apply()
	for _, before := range []string{"SELECT 1", "DROP TABLE ultracart_flat.orders"} {
		w.SQL(before)
		w.WantExit(0, "restore", "orders", "--backup", "latest", "--in-place")
		w.WantRows("SELECT SUM(n) FROM ultracart_flat.orders", "12")
		w.wantRunHeals()
		w.WantRows("SELECT SUM(n) FROM ultracart_flat.orders", "15")
	}
}

func TestTheNodesFollowTheProceduresThatAreRestored(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+models)
	w.backUp()
	w.Config(strings.Replace(shop+models, "COUNT(*) AS n", "COUNT(*) + 1 AS n", 1))
	w.Apply()

	w.WantExit(0, "restore", "orders", "--backup", "latest", "--in-place")
	w.wantRunHeals()
	w.WantText(w.WantExit(0, "plan"), "No changes")

	w.WantExit(0, "restore", "--backup", "latest", "--in-place")
	w.WantText(w.WantExit(0, "run"), "config_ahead")
	w.Config(shop + models)
	w.WantText(w.WantExit(0, "plan"), "No changes")
}

func TestASeedComesBackWithItsNode(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const config = `
seeds: {rates: {file: rates.csv, columns: {rate: INT64}}}
models: {total: {sql: "SELECT SUM(rate) AS rate FROM {{dataset}}.rates"}}`
	w.Config(config)
	w.File("rates.csv", "rate\n1\n")
	w.Apply()
	w.backUp()
	w.File("rates.csv", "rate\n2\n")
	w.Apply()

	w.WantExit(0, "restore", "rates", "--backup", "latest", "--in-place")
	w.WantExit(0, "run")
	w.WantRows("SELECT rate FROM ultracart_flat.total", "1")
	w.WantText(w.WantExit(0, "plan"), "rates.csv")

	w.File("rates.csv", "rate\n1\n")
	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(0, "restore", "--backup", "latest", "--in-place")
	w.WantText(w.WantExit(0, "plan"), "No changes")
}

func TestMetricsComeBackWithAWholeBackupAndOutliveARestoreOfOneModel(t *testing.T) {
	t.Parallel()
	const config = shop + `
models: {answer: {sql: "SELECT 41 AS n"}}
metrics: {answers: {table: answer, measures: {total: SUM(n)}}}`
	w := newShop(t, config)
	w.backUp()
	w.Config(strings.NewReplacer("41", "50", "SUM(n)", "SUM(n) * 2").Replace(config))
	w.Apply()

	w.WantExit(0, "restore", "answer", "refresh_answer", "bqflat_build_answer", "--backup", "latest", "--in-place")
	w.WantText(w.WantExit(0, "query", "total"), "82")

	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(0, "restore", "--backup", "latest", "--in-place")
	w.Config(config)
	w.WantText(w.WantExit(0, "plan"), "No changes")
	w.WantText(w.WantExit(0, "query", "total"), "41")
}
