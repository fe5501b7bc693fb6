package viewers

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

const (
	agency = "me@agency.example"
	owner  = "owner@demo.example"
)

// The merchant Zephyr is the one that DEMO's owner must learn nothing of.
const twoMerchants = `dataset: flat_{{merchant}}
viewers: [me@agency.example]
combined: every_store
merchants:
  - {id: DEMO, viewers: [Owner@Demo.example]}
  - {id: ZEPHYR, viewers: [owner@zephyr.example]}
tables:
  orders: {from: uc_orders, columns: [{name: total, path: summary.total.value}]}
models:
  totals: {sql: "SELECT COUNT(*) AS orders FROM {{dataset}}.orders", only: [DEMO, ZEPHYR]}
  zephyr_special: {sql: "SELECT COUNT(*) AS orders FROM {{dataset}}.orders", only: [ZEPHYR]}
metrics:
  orders: {date: partition_date, measures: {orders: COUNT(*)}}
dashboards:
  overview: {period: all, blocks: [{tiles: [orders]}]}
steps:
  scores: {file: scores.sql, for_each: your-project.agency.companies}
`

func TestOnlyAHeaderThatTheProxySignedForThisServicePasses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Config("viewers: [" + agency + "]")
	p := newProxy(t, r)
	changed := func(change func(*claims)) string {
		c := claimsOf(agency)
		change(&c)
		return p.sign(p.key, "ES256", c)
	}
	good, stranger := strings.Split(p.token(agency), "."), strings.Split(p.token("stranger@example.com"), ".")
	for name, token := range map[string]string{
		"missing":           "",
		"not a token":       "Bearer " + agency,
		"expired":           changed(func(c *claims) { c.Expires = time.Now().Add(-time.Minute).Unix() }),
		"another service's": changed(func(c *claims) { c.Audience = audience + "-2" }),
		"without audience":  changed(func(c *claims) { c.Audience = "" }),
		"another issuer's":  changed(func(c *claims) { c.Issuer = "https://accounts.google.com" }),
		"without address":   changed(func(c *claims) { c.Email = "" }),
		"another key's":     p.sign(newKey(r), "ES256", claimsOf(agency)),
		"unsigned":          p.sign(p.key, "none", claimsOf(agency)),
		"edited":            good[0] + "." + good[1] + "." + stranger[2],
		"cut short":         good[0] + "." + good[1] + "." + good[2][:20],
	} {
		for _, target := range []string{"/", "/health", "/tables/orders", "/dashboards/overview", "/nonsense"} {
			if status, reply := p.send(http.MethodGet, target, token, "text/html"); status != http.StatusUnauthorized {
				t.Errorf("%s, at %s: %d %s", name, target, status, reply)
			}
		}
	}
	if status, _ := p.send(http.MethodGet, "/", strings.Join(stranger, "."), ""); status != http.StatusForbidden {
		t.Errorf("someone who is no viewer got %d", status)
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		for _, target := range []string{"/", "/runs/", "/alert"} {
			if status, _ := p.send(method, target, p.token(agency), ""); status != http.StatusMethodNotAllowed {
				t.Errorf("%s %s: %d", method, target, status)
			}
		}
	}
	if requests := r.Proxy.Requests(faults.Match{}); len(requests) > 0 || len(r.Published()) > 0 {
		t.Errorf("refused requests reached BigQuery or the topic: %v", requests)
	}
	if status, reply := p.send(http.MethodGet, "/", p.token(strings.ToUpper(agency)), ""); status != http.StatusOK {
		t.Errorf("a viewer got %d %s", status, reply)
	}
}

func TestAViewerOfOneMerchantLearnsNothingOfAnother(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Must(r.Demo.Fill(t.Context(), 5, time.Now()))
	r.Must(r.Warehouse(sample.Options{Merchant: "ZEPHYR"}).Fill(t.Context(), 7, time.Now()))
	r.SQL(`CREATE SCHEMA agency OPTIONS (location = 'US');
		CREATE TABLE agency.companies AS SELECT 'scores' AS process_name, 'Zephyr Ltd' AS company,
			'{"Scores": "zephyr.scores"}' AS source_tables, '{}' AS source_where_clauses, '{}' AS target_tables`)
	r.File("scores.sql", "SELECT COUNT(*) FROM {{source.Scores}};")
	r.Config(twoMerchants)
	r.WantExit(0, "apply")

	// The history of DEMO gets a company's failure, and a failure of a whole run that names the other merchant.
	deniedZephyr := faults.Match{Path: "/datasets/flat_zephyr/tables/refresh_runs/insertAll"}
	r.Proxy.On(deniedZephyr, faults.Fail(faults.AccessDenied("Table flat_zephyr.refresh_runs", "bigquery.tables.updateData")))
	shared := r.Run().RunID
	r.Setenv("CLOUD_RUN_JOB", "hourly")
	mistyped := r.Run("--merchant", "ZEPHIR").RunID

	p := newProxy(t, r)
	const download = "/dashboards/overview?block=1&format=csv"
	for address, want := range map[string]string{owner: "orders\n5\n", "owner@zephyr.example": "orders\n7\n"} {
		_, reply := p.send(http.MethodGet, download, p.token(address), "")
		r.WantText(strings.ReplaceAll(reply, "\r", ""), want)
	}
	pages := []string{
		"/", "/runs/" + shared, "/runs/" + mistyped, "/dashboards/", "/dashboards/overview", download,
		"/tables/orders", "/tables/totals", "/tables/scores",
	}
	for _, accept := range []string{"text/html", "application/json"} {
		for _, target := range pages {
			status, reply := p.send(http.MethodGet, target, p.token(owner), accept)
			if status != http.StatusOK || strings.Contains(reply, `method="post"`) {
				t.Errorf("%s: %d, or a button that starts a run:\n%s", target, status, reply)
			}
			wantNoOther(t, target, reply)
		}
		// The other merchant's things are refused in the words that refuse what does not exist.
		for _, target := range []string{
			"/?merchant=zephyr", "/?merchant=DEMO,zephyr", "/tables/orders?merchant=zephyr", "/tables/zephyr_special",
			"/tables/flat_zephyr.orders", "/runs/" + shared + "?merchant=zephyr", "/dashboards/?merchant=zephyr",
			download + "&merchant=zephyr",
		} {
			status, reply := p.send(http.MethodGet, target, p.token(owner), accept)
			absentStatus, absent := p.send(http.MethodGet, unknown.Replace(target), p.token(owner), accept)
			if status == http.StatusOK || status != absentStatus || unknown.Replace(reply) != absent {
				t.Errorf("%s: %d %s\nbut for one that does not exist: %d %s", target, status, reply, absentStatus, absent)
			}
		}
	}
	// DEMO's own history does name the other merchant, to someone who may see both.
	for _, target := range pages[:3] {
		_, reply := p.send(http.MethodGet, target+"?merchant=DEMO", p.token(agency), "")
		r.WantText(strings.ToLower(reply), "zephyr")
	}

	r.Config(strings.Replace(twoMerchants, "id: ZEPHYR", "id: ZEPHYR, warehouse: zephyr", 1))
	p = newProxy(t, r)
	status, reply := p.send(http.MethodGet, "/", p.token(owner), "")
	if status != http.StatusInternalServerError {
		t.Errorf("with a mistake in the config: %d", status)
	}
	wantNoOther(t, "a mistake", reply)
}

var unknown = strings.NewReplacer("zephyr", "quokka", "ZEPHYR", "QUOKKA")

func wantNoOther(t *testing.T, page, reply string) {
	t.Helper()
	for _, secret := range []string{"zeph", "every_store", agency} {
		if at := strings.Index(strings.ToLower(reply), secret); at >= 0 {
			t.Errorf("%s shows: %s", page, reply[max(at-150, 0):min(at+100, len(reply))])
		}
	}
}
