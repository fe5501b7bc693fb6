package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

const (
	withSeed = orders + `seeds:
  spend:
    file: data/{{merchant}}/spend.csv
    columns: {day: DATE, campaign: STRING, cost: {type: NUMERIC, header: Amount}}
    checks: [{unique: [day, campaign]}]
models:
  total: {sql: "SELECT SUM(cost) AS spend FROM {{dataset}}.spend"}
`
	spendFile = "data/demo/spend.csv"
	allSpend  = "SELECT FORMAT('%t %s', day, IFNULL(campaign, '-')) FROM ultracart_flat.spend ORDER BY 1"
	total     = "SELECT CAST(spend AS STRING) FROM ultracart_flat.total"
)

func TestASeedIsLoadedAndItsModelsFollowIt(t *testing.T) {
	r := newShop(t)
	r.Config(withSeed)
	r.File(spendFile, "\ufeffMarch\r\nAmount;Day;Campaign\r\n$1,234.50;3/14/2026;007\r\n\r\n1;3/4/2026;\"it's \"\"\\n\"\r\n;3/5/2026;\r\n")
	r.Apply()
	loaded := []string{`2026-03-04 it's "\n`, "2026-03-05 -", "2026-03-14 007"}
	r.WantRows(allSpend, loaded...)
	r.WantRows(total, "1235.5")
	for _, table := range r.Run().Tables {
		if table.Status != outcome.Unchanged || table.Warnings != nil {
			t.Errorf("an idle run gave %+v", table)
		}
	}
	for _, command := range []string{"status", "doctor", "run --mode verify", "run --mode full", "sql spend"} {
		r.WantExit(0, strings.Fields(command)...)
	}
	r.WantText(r.WantExit(0, "export", "markdown"), "### `spend`", "t_spend --> t_total")

	r.File(spendFile, "day,campaign,amount\n2026-03-14,007,1234.5\n2026-03-04,\"it's \"\"\\n\",1\n2026-03-05,,\n")
	if plan := r.WantExit(0, "plan"); strings.Contains(plan, "spend") {
		t.Errorf("the same rows are loaded again:\n%s", plan)
	}
	for text, want := range map[string]string{
		"2026-03-14,a,1\n2026-03-15,a,ten": `spend.csv:3: seed spend: Amount is "ten"`,
		"2026-03-14,a,1\n2026-03-14,a,2":   "unique: day, campaign",
		"":                                 "--allow-loss",
	} {
		r.File(spendFile, "day,campaign,amount\n"+text)
		wantRefusal(r, "apply", want)
		r.WantRows(allSpend, loaded...)
	}
	r.WantExit(0, "run") // which needs no file

	r.File(spendFile, "day,campaign,amount\n2026-04-01,b,7\n")
	r.WantText(r.Apply(), "3 rows deleted, 1 inserted")
	r.WantRows(total, "7")

	r.SQL("INSERT ultracart_flat.spend (cost) VALUES (1)")
	r.WantText(r.CLI("run").Stdout, "bqflat apply")
	r.WantStatuses(r.Run("total"), "total failed:not_applied")
	r.Apply()
	r.WantRows(allSpend, "2026-04-01 b")
	r.WantRows(total, "7")

	r.WantExit(0, "run")
	if billed := r.Run("spend").BytesBilled; billed != 0 {
		t.Errorf("a seed that has been confirmed billed %d bytes", billed)
	}
	r.SQL("UPDATE ultracart_flat.spend SET cost = 70 WHERE TRUE")
	r.WantText(r.WantExit(1, "run"), "does not have the rows of its file")
	r.WantRows(total, "7")
	r.Apply()
	r.WantExit(0, "run")
	r.WantRows("SELECT cost FROM ultracart_flat.spend", "7")
}

func TestASeedChangesItsColumnsAndLeaves(t *testing.T) {
	r := newShop(t)
	r.File("s.csv", "id,n,at,ok\n007,2,2026-03-14 22:00-05:00,yes\n")
	r.Config(orders + "seeds: {s: {file: s.csv, columns: {id: STRING}}}")
	r.Apply()
	r.Config(orders + "seeds: {s: {file: s.csv, columns: {id: INT64, n: FLOAT64, at: TIMESTAMP, ok: BOOL}}}")
	r.Apply()
	r.WantRows("SELECT id + 1 FROM ultracart_flat.s WHERE ok AND n = 2 AND `at` = '2026-03-15 03:00:00'", "8")

	r.Config(orders + `models: {m: {sql: "SELECT id FROM {{dataset}}.s"}}`)
	wantRefusal(r, "apply", "has left the config")
	r.Config(orders)
	r.WantText(r.Apply(), "--drop-tables")
	r.Apply("--drop-tables")
	r.WantRows("SELECT table_name FROM ultracart_flat.load_state WHERE table_name = 's'")
	if _, err := r.TrySQL(t.Context(), "SELECT 1 FROM ultracart_flat.s"); err == nil {
		t.Error("the seed's table is still there")
	}
}

func TestEachMerchantGetsItsOwnFileHoweverLong(t *testing.T) {
	r := newShop(t)
	r.Warehouse(sample.Options{Merchant: "BOLT"})
	r.Config("merchants: [DEMO, BOLT]\ndataset: flat_{{merchant}}\ncombined: flat_all\n" +
		`seeds: {s: {file: "{{merchant}}.csv", columns: {n: INT64, note: STRING}}}`)
	var long strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&long, "%d,%s\n", n, strings.Repeat("x", 1200))
	}
	r.File("demo.csv", "n,note\n"+long.String())
	wantRefusal(r, "apply", "bolt.csv", "`only`")
	r.File("BOLT.csv", "n,note\n1,a\n")
	r.Apply()
	r.WantRows("SELECT merchant, COUNT(*), SUM(n) FROM flat_all.s GROUP BY 1 ORDER BY 1", "BOLT|1|1", "DEMO|1000|499500")
}

func TestTheNextApplyMendsASeedThatWasEditedByHand(t *testing.T) {
	r := newShop(t)
	r.Config(withSeed)
	r.File(spendFile, "day,campaign,amount\n2026-04-01,b,7\n")
	r.Apply()
	r.SQL("ALTER TABLE ultracart_flat.spend SET OPTIONS (labels = [('team', 'ads')])")
	r.WantText(r.WantExit(0, "plan"), "No changes.")

	r.SQL("UPDATE ultracart_flat.spend SET cost = 70 WHERE TRUE")
	r.WantText(r.WantExit(0, "plan"), "table spend: 1 rows, from")
	if printed := r.WantExit(0, "plan", "--json"); strings.Contains(printed, "2026-04-01") {
		t.Errorf("the plan shows the rows of the file:\n%s", printed)
	}
	r.Apply()
	r.WantRows("SELECT cost FROM ultracart_flat.spend", "7")
	r.WantRows(total, "7")
}

func TestASeedsCheckMayNotNameAnotherMerchantsDataset(t *testing.T) {
	r := newShop(t)
	r.Config("merchants: [DEMO, BOLT]\ndataset: flat_{{merchant}}\n" +
		`seeds: {s: {file: "", columns: {n: INT64}, checks: [{name: c, query: "SELECT n FROM flat_bolt.s"}]}}`)
	wantRefusal(r, "plan", "seed s names", "{{dataset}}.s")
}

func TestASeedsRowsAreInNoSQL(t *testing.T) {
	r := newShop(t)
	r.Config(withSeed + "tests: [{name: adds, expect: {total: [{spend: 0.333333334}]}}]\n")
	for _, campaign := range []string{"secret one", "secret two"} { // into a new dataset, and over its rows
		r.File(spendFile, "day,campaign,amount\n2026-04-01,"+campaign+",0.3333333335\n")
		for _, command := range []string{"plan --json", "sql", "test", "diff", "apply", "run --mode backup"} {
			if printed := r.WantExit(0, strings.Fields(command)...); strings.Contains(printed, "secret") {
				t.Errorf("%s prints the rows:\n%s", command, printed)
			}
		}
		r.WantRows("SELECT UPPER(campaign), CAST(cost AS STRING) FROM ultracart_flat.spend",
			strings.ToUpper(campaign)+"|0.333333334")
	}
	r.WantRows("SELECT query FROM `region-us`.INFORMATION_SCHEMA.JOBS WHERE query LIKE '%sec' || 'ret%'")
}

func TestASeedIsLoadedOnceThoughItsUploadIsRepeated(t *testing.T) {
	r := newShop(t)
	r.Config(withSeed)
	for i, fault := range []faults.Action{faults.LoseReply(), faults.Fail(faults.Unavailable)} {
		r.File(spendFile, fmt.Sprintf("day,campaign,amount\n2026-04-01,b,%d\n", i+7))
		r.Proxy.On(faults.Match{Path: "/upload/", Times: 1}, fault)
		r.Apply()
		r.WantRows(total, fmt.Sprint(i+7))
		if tries := len(r.Proxy.Requests(faults.Match{Path: "/upload/"})); tries != 2*(i+1) {
			t.Errorf("the rows were sent %d times", tries)
		}
	}
}

func TestASeedsColumnIsPersonalByItsHeaderToo(t *testing.T) {
	r := newShop(t)
	r.File("staff.csv", "E-mail address,Team\nann@example.com,web\n")
	const seed = `seeds: {staff: {file: staff.csv, columns: {who: {type: STRING, header: E-mail address}, team: STRING}}}`
	r.Config(orders + seed)
	r.WantText(r.WantExit(0, "plan"), "would hold personal data, outside UltraCart's access control: who\n")
	r.Config(orders + seed + "\npersonal_data: deny")
	r.WantText(r.WantExit(outcome.ExitUsage, "plan"), "column who of staff would hold personal data")
}
