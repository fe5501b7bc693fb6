package backup_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/report/inventory"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

func (w *world) inventory(args ...string) inventory.Inventory {
	w.T.Helper()
	var inv inventory.Inventory
	w.Must(json.Unmarshal([]byte(w.WantExit(0, append([]string{"inventory", "--json"}, args...)...)), &inv))
	return inv
}

func TestInventoryOffersToDropOnlyWhatIsBrokenOrUnused(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.SQL(`CREATE SCHEMA reports;
		CREATE TABLE ultracart_flat.rates AS SELECT 1 AS n;
		CREATE TABLE ultracart_flat.forgotten AS SELECT 1 AS n;
		CREATE TABLE ultracart_flat.old_master OPTIONS (labels = [('bqflat_master', 'x')]) AS SELECT 1 AS n;
		CREATE TABLE ultracart_flat.copied AS SELECT 1 AS n;
		CREATE TABLE ultracart_flat.planned AS SELECT 1 AS n;
		CREATE TABLE ultracart_flat.gone AS SELECT 1 AS n;
		CREATE FUNCTION ultracart_flat.twice(n INT64) AS (n * 2);
		CREATE VIEW ultracart_flat.doubled AS SELECT ultracart_flat.twice(n) AS n FROM ultracart_flat.rates;
		CREATE VIEW reports.board AS SELECT n FROM ultracart_flat.doubled;
		CREATE VIEW ultracart_flat.broken AS SELECT n FROM ultracart_flat.gone;
		CREATE TABLE FUNCTION ultracart_flat.above(low INT64) AS SELECT n FROM ultracart_flat.forgotten WHERE n > low;
		CREATE PROCEDURE ultracart_flat.tidy(OUT left_over STRUCT<n INT64>) BEGIN
		  DELETE FROM ultracart_flat.gone WHERE n = left_over.n;
		END;
		CREATE PROCEDURE ultracart_flat.hello() BEGIN SELECT 1; END;
		DROP TABLE ultracart_flat.gone;
		CREATE TABLE ultracart_flat.year_2020 AS SELECT 1 AS n;
		SELECT n FROM ultracart_flat.forgotten`)
	w.Box.Advance(100 * 24 * time.Hour)
	w.SQL("SELECT n FROM reports.board; CALL ultracart_flat.hello()")
	w.SQL("CREATE TABLE reports.kept COPY ultracart_flat.copied")
	w.SQL("CREATE VIEW reports.draft AS SELECT n FROM ultracart_flat.planned")
	w.SQL("CREATE PROCEDURE reports.years() OPTIONS (strict_mode = FALSE) " +
		"BEGIN SELECT n FROM `ultracart_flat.year_*`; END")
	w.sell()
	w.WantExit(0, "run")
	w.backUp()

	got := map[string]string{}
	for _, e := range w.inventory().Objects {
		got[e.Name] = fmt.Sprintf("%s/%s/%v/%s", e.Compiles, e.Use, !e.LastRead.IsZero(), e.Drop)
		if e.Needed {
			got[e.Name] = "needed" + e.Drop
		}
		if e.Needed && (e.Compiles == inventory.No || !e.LastRead.IsZero()) {
			t.Errorf("bqflat's own %s is %+v", e.Name, e)
		}
	}
	want := map[string]string{
		"copied":    "/used/true/",
		"rates":     "/used/true/",
		"doubled":   "yes/used/true/",
		"twice":     "yes/used/true/",
		"hello":     "yes/used/true/",
		"planned":   "/new/false/",
		"year_2020": "/new/false/",
		"forgotten": "/unused/true/DROP TABLE IF EXISTS `your-project.ultracart_flat.forgotten`;",
		"above":     "yes/unused/false/DROP TABLE FUNCTION IF EXISTS `your-project.ultracart_flat.above`;",
		"broken":    "no/unused/false/DROP VIEW IF EXISTS `your-project.ultracart_flat.broken`;",
		"tidy":      "no/unused/false/DROP PROCEDURE IF EXISTS `your-project.ultracart_flat.tidy`;",
	}
	for _, name := range append(records, "orders", "old_master", "load_state", "refresh_orders", "bqflat_refresh_uc_orders") {
		want[name] = "needed"
	}
	for name := range got {
		if strings.HasPrefix(name, "bqflat_") {
			want[name] = "needed"
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("compiles/use/was read/drop (-want +got):\n%s", diff)
	}
	if text := w.WantExit(0, "inventory", "--unused", "120 days"); strings.Contains(text, "-- unused") {
		t.Errorf("what was made 100 days ago has not been unused for 120:\n%s", text)
	}
	w.WantText(w.WantExit(0, "inventory", "--graph", "your-project.reports"), `n1["reports.board"]`)
	w.WantText(w.WantExit(0, "inventory", "--graph"), `["ultracart_flat.doubled"]`, `["reports.board"]`, " --> ")
	w.WantText(w.WantExit(2, "inventory", "--unused", "1y"), "180d")
	w.WantText(w.WantExit(1, "inventory", "report"), "not_found")

	w.Box.SetRules(sandbox.Rules{DenyListAllJobs: true})
	w.Proxy.On(faults.Match{Path: "/datasets/reports/"}, faults.Fail(faults.AccessDenied("Dataset reports", "list")))
	text := w.WantExit(0, "inventory")
	w.WantText(text, "Use is unknown", "roles/bigquery.resourceViewer", "routines of reports could not be read",
		"DROP VIEW IF EXISTS `your-project.ultracart_flat.broken`; -- does not compile")
	if strings.Contains(text, "unused") {
		t.Errorf("without the jobs, something is called unused:\n%s", text)
	}
}

func TestInventoryOffersToDropNothingThatIsReadInAnotherLocation(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	inEurope := func(sql string) {
		query := w.BQ.Query(sql)
		query.Location = "EU"
		_, err := query.Read(t.Context())
		w.Must(err)
	}
	inEurope(`CREATE SCHEMA abroad OPTIONS (location = 'EU');
		CREATE TABLE abroad.rates AS SELECT 1 AS n;
		CREATE VIEW abroad.board AS SELECT n FROM abroad.rates`)
	w.Box.Advance(100 * 24 * time.Hour)
	inEurope("SELECT n FROM abroad.board")

	w.WantText(w.WantExit(2, "inventory", "abroad"), "abroad is in EU", "--location EU")
	objects := w.inventory("abroad", "--location", "EU").Objects
	if len(objects) != 2 || objects[0].Use != inventory.Used || objects[1].Use != inventory.Used {
		t.Errorf("got %+v", objects)
	}
}
