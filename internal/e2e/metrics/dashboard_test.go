package metrics

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/browser"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/sandbox"
)

const pages = `
dashboards:
  main:
    period: 2024-03
    blocks:
      - tiles: [net_sales, refunds, mrr]
      - {line: net_sales, cumulative: true}
      - {bars: net_sales, by: product}
      - {line: orders, by: kind}
      - {bars: refunds, period: 3m}
      - {heatmap: orders, by: [method, kind]}
      - {table: [orders, average_order], by: [kind, method], where: kind=first}
`

func (s store) march(measure string, where ...metrics.Filter) string {
	q := metrics.Question{Measures: []string{measure}, From: "2024-03-01", To: "2024-03-31", Where: where}
	return metrics.Format(metrics.Measure{Format: "money"}, metrics.NumberOf(s.answer(q, time.Now())[totalKey][0]), "USD")
}

func TestAPersonReadsAndFiltersADashboard(t *testing.T) {
	r, s := world(t, pages)
	site := http.NewServeMux()
	site.Handle("/", r.Serve())
	file := r.WantExit(0, "export", "dashboard", "main")
	site.HandleFunc("/file.html", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, file) })
	texts, err := json.Marshal(map[string]string{
		"all": s.march("net_sales"), "markup": markup, "filtered": s.march("net_sales", metrics.Filter{Dimension: "product", Value: markup}),
	})
	r.Must(err)
	browser.Play(t, site, `const texts = `+string(texts)+`;
		const open = text => {
			const summary = drawn("summary").find(e => e.innerText.startsWith(text));
			summary.focus();
			must(frame.contentDocument.activeElement === summary, text + " takes no focus");
			summary.click();
		};
		for (const width of [360, 1280]) {
			await visit(width, "/dashboards/");
			see("March 2024", "vs February 2024", "Jan 2024 – Mar 2024", texts.all, texts.markup);
			must(drawn(".chart path").length >= 5 && drawn(".chart rect").length > 0 && drawn(".barlist rect").length === 5, "a chart is blank");
			must(all(".chart").every(chart => [...chart.querySelectorAll(".ticks span")].some(e => /^\$?0$/.test(e.innerText))), "an axis lacks 0");
			const colour = tile => getComputedStyle(all(".tile")[tile].querySelector(".change")).color;
			must(all(".tile .change").slice(0, 2).every(e => e.innerText[0] === "+") && colour(0) !== colour(1), "more sales and more refunds have one colour");
			open("Net sales");
			see("Sales less returns", "SUM(net_sales)", "DATE '2024-03-01'");
			open("Table");
			must(drawn("tr").find(e => e.innerText.startsWith("Sun, Mar 31, 2024")).innerText.includes(texts.all), "no running total");
			await follow(texts.markup);
			see("Product is " + texts.markup, texts.filtered, "Not available by product");
			await follow("Product is " + texts.markup);
			see(texts.all);
			await follow("‹");
			see("vs January 2024");
			open("February 2024");
			all("input[name=from]")[0].value = "2024-02-28";
			await follow("Show these days");
			see("Feb 28–29, 2024");
			await visit(width, "/file.html");
			see(texts.all, texts.markup);
			must(drawn(".chart path").length >= 5, "the file's charts are blank");
			must(all("a[href]").every(a => a.href.startsWith("data:text/csv")), "the file needs a server");
		}`)
}

func TestAPageSaysWhatIsWrong(t *testing.T) {
	r, s := world(t, pages)
	site := r.Serve().URL + "/dashboards/"
	r.WantText(get(r, site+"main?period=2020-01", http.StatusOK, false), "There is no data for this period", "$0.00")
	r.WantText(get(r, site+"mian", http.StatusNotFound, true), `did you mean \"main\"`)
	r.WantText(get(r, site+"main?block=9", http.StatusNotFound, true), "blocks 1 to 7")
	for query, want := range map[string]string{
		"period=soon": "is not a period", "compare=best": "nothing to compare with", "where=colour%3Dred": "no dimension",
		"merchant=OTHER": "unknown merchant", "period=" + url.QueryEscape(markup): "&lt;img",
	} {
		r.WantText(get(r, site+"main?"+query, http.StatusBadRequest, false), want)
	}
	// The table keeps only first orders, so renewals leave it empty.
	_, table, _ := strings.Cut(get(r, site+"main?where=kind%3Drenewal", http.StatusOK, false), "Orders, Average order by")
	r.WantText(table, "Nothing in this period")

	r.SQL("DROP TABLE " + rig.Dataset + ".refunds")
	page := get(r, site+"main", http.StatusOK, false)
	r.WantText(page, "The query failed", "refunds", s.march("net_sales"), s.march("mrr"))
	r.WantText(r.WantExit(1, "export", "dashboard", "main"), "The query failed", s.march("net_sales"))

	r.Config(fmt.Sprintf(definitions, "UTC"))
	r.WantText(get(r, r.Serve().URL+"/dashboards/main", http.StatusNotFound, true), "no dashboards")
}

// opened is what a page's JSON tells of its cost and freshness.
type opened struct {
	BytesBilled int64 `json:"bytes_billed"`
	Freshness   struct{ Trusted bool }
}

func open(r *rig.Rig, address string) (page opened, text string) {
	r.T.Helper()
	text = get(r, address, http.StatusOK, true)
	r.Must(json.Unmarshal([]byte(text), &page))
	return page, text
}

func TestQueriesGoSideBySideAndOnlyWhenTablesChange(t *testing.T) {
	r, _ := world(t, pages)
	address := r.Serve().URL + "/dashboards/main"
	// No query may end until three have begun.
	var mu sync.Mutex
	begun, together := 0, make(chan struct{})
	r.Box.SetHook(func(ctx context.Context, _ sandbox.Statement) error {
		mu.Lock()
		if begun++; begun == 3 {
			close(together)
		}
		mu.Unlock()
		select {
		case <-together:
		case <-ctx.Done():
		}
		return nil
	})
	if page, _ := open(r, address); page.BytesBilled == 0 {
		t.Error("the first view billed nothing")
	}
	count := func() int { mu.Lock(); defer mu.Unlock(); return begun }
	before := count()
	if page, _ := open(r, address); page.BytesBilled != 0 || count() != before {
		t.Errorf("the second view ran %d statements, and billed %d bytes", count()-before, page.BytesBilled)
	}
	r.SQL("UPDATE " + rig.Dataset + ".levels SET mrr = 123456.78 WHERE TRUE; DELETE FROM " + rig.Dataset + ".levels WHERE kind IS NOT NULL")
	before = count()
	if _, text := open(r, address); !strings.Contains(text, "123456.78") || count() != before+1 {
		t.Errorf("after one table changed, %d statements ran and gave:\n%s", count()-before, text)
	}
}

func TestAnAnswerIsNotKeptPastAChangeToAViewBehindAView(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const inner = "CREATE OR REPLACE VIEW raw.goals AS SELECT goal * %d AS goal FROM raw.units"
	r.SQL("CREATE SCHEMA raw; CREATE TABLE raw.units AS SELECT 1 AS goal; " + fmt.Sprintf(inner, 70707))
	r.Config(`models:
  goals: {sql: SELECT goal FROM raw.goals, materialized: view}
metrics:
  goals: {measures: {target: SUM(goal)}}
dashboards:
  main: {blocks: [{tiles: target}]}`)
	r.WantExit(0, "apply")
	address := r.Serve().URL + "/dashboards/main"
	_, before := open(r, address)
	r.WantText(before, "70707")
	if page, _ := open(r, address); page.BytesBilled != 0 {
		t.Errorf("with nothing changed, the page billed %d bytes", page.BytesBilled)
	}
	r.SQL(fmt.Sprintf(inner, 80808))
	_, after := open(r, address)
	r.WantText(after, "80808")
}

func TestAFailingInputComesFirst(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Must(r.Demo.Fill(t.Context(), 20, time.Now()))
	r.Config(`merchant: DEMO
tables:
  orders: {from: uc_orders, columns: [creation_dts]}
models:
  sales: {sql: "SELECT creation_dts FROM {{dataset}}.orders", materialized: view}
metrics:
  sales: {time: creation_dts, measures: {orders: COUNT(*)}}
dashboards:
  main: {period: all, blocks: [{tiles: orders}]}`)
	r.WantExit(0, "apply")
	instance := r.Serve()
	instance.Post("", "")
	address := instance.URL + "/dashboards/main"
	if page, text := open(r, address); !page.Freshness.Trusted {
		t.Errorf("a healthy store is not trusted:\n%s", text)
	}
	r.WantText(get(r, address, http.StatusOK, false), "Data as of")
	r.SQL("DROP VIEW `ultracart-dw-demo.ultracart_dw.uc_orders`")
	instance.Post("mode=full", "")
	beforeTitle, rest, _ := strings.Cut(get(r, address, http.StatusOK, false), "<h1>")
	r.WantText(beforeTitle, "These figures may be out of date or wrong", "orders is failing")
	r.WantText(rest, ">20<")
}
