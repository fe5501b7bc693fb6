package status

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/browser"
	"github.com/bqflat/bqflat/internal/outcome"
)

var screenshots = flag.String("screenshots", "", "save pictures of the pages, with sample data, in this `folder`")

// site serves the pages of some facts: the status, the newest run, and the table of an index.
func site(t *testing.T, f Facts, table int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", Policy())
		write := statusOf(f).WritePage
		switch r.URL.Path {
		case "/runs/id":
			record := RunRecord{ReadBytes: 10 << 20}
			record.add(f.Runs[0], config.Target{Dataset: f.Dataset})
			record.Project = "your-project"
			write = record.WritePage
		case "/tables/name":
			write = func(w io.Writer) error { return reportOf(t, f, table).WritePage(w, r.FormValue("confirm")) }
		case "/problem":
			write = func(w io.Writer) error { return WriteProblemPage(w, r.URL.Path, *runOf(f.Runs[0]).Error) }
		}
		if err := write(w); err != nil {
			t.Error(err)
		}
	})
}

func reportOf(t *testing.T, f Facts, table int) TableReport {
	const yaml = `
project: your-project
merchant: DEMO
tables:
  orders: {from: uc_orders}
  uc_order_items:
    from: uc_orders.items
    where: NOT payment.test_order
    checks: [{name: Quantities are positive, fail_if: quantity <= 0}]
steps:
  daily_sales: {call: reports.daily_sales, after: [orders, uc_order_items]}
  restock: {call: reports.restock, after: [uc_order_items]}
  weekly_email: {call: reports.weekly_email, after: [daily_sales, restock]}
`
	unset := func(string) string { return "" }
	c, mistakes := config.Parse("", yaml, unset, unset)
	if mistakes != nil {
		t.Error(mistakes)
	}
	f.Tables = slices.Clone(f.Tables[table : table+1])
	f.Tables[0].Metadata.Fields = schema.Fields{
		{Name: "merchant_id", Type: schema.String},
		{Name: "order_id", Type: schema.String, Description: "The order's number"},
		{Name: "item_position", Type: schema.Int64, Required: true, Description: "0-based position in uc_orders.items"},
		{Name: "merchant_item_id", Type: schema.String},
		{Name: "quantity", Type: "NUMERIC", Description: "Units sold"},
	}
	r := datasetReader{config: c, target: c.Targets[0], now: now, nodes: nodes.Declared(c, c.Targets[0]), facts: f}
	for i := range r.nodes {
		r.nodes[i].Key = []string{"merchant_id", "order_id", "item_position"}
	}
	report := r.describe(f.Judge(now))
	report.BytesBilled = 20 << 20
	return report
}

func TestEveryPageFitsTheScreenAndTextStaysText(t *testing.T) {
	const markup = "<script>x</script><img src=x> ARRAY<STRUCT<a INT64>> "
	f := sample()
	name := markup + strings.Repeat("a_long_name_", 8)
	f.Dataset = name
	f.Tables[3].Name = name
	f.Tables[3].Metadata.Description = markup
	f.Runs[0].Tables[3].Table = name
	f.Runs[0].Tables[3].JobID.StringVal = `"><img src=x>`
	f.Runs[0].Tables[3].Failure = failure(outcome.QueryFailed, markup+strings.Repeat("long", 900),
		"Run `</code><img>`.")
	browser.Play(t, site(t, f, 3), `
		for (const width of [320, 950, 1100]) {
			for (const path of ["/runs/id", "/tables/name", "/problem", "/"]) {
				await visit(width, path);
				see("<script>x</script><img src=x> ARRAY<STRUCT<a INT64>> long");
				must(all(".notice code")[0].innerText === "</code><img>", "backticks are not code");
			}
			// The marks have a size only if the policy let the style sheet through.
			must(drawn(".timeline i").length === 4 * 48 && drawn(".chart rect").length === 14, "marks are missing");
			see("Nov 17 17:00", "Nov 18 17:00");
			await visit(width, "/tables/name?confirm=full");
		}`)
}

func TestManyMerchantsComeWorstFirstOnASmallPage(t *testing.T) {
	facts := make([]Facts, 200)
	for i := range facts {
		facts[i] = sample()
		facts[i].Dataset = fmt.Sprint("flat_", i)
		facts[i].Merchant = fmt.Sprint("M", i)
		if i != 150 {
			facts[i].Runs = facts[i].Runs[2:] // before the step failed
		}
	}
	facts[170].Runs = nil
	facts[170].Missing = true
	var b strings.Builder
	if err := statusOf(facts...).WritePage(&b); err != nil {
		t.Fatal(err)
	}
	rest := b.String()
	for _, want := range []string{
		"800 tables: 5 failing, 795 ok",
		`href="./?merchant=M150"`, "Revenue is not negative",
		`href="./?merchant=M170"`, "flat_170 does not exist",
		`href="./?merchant=M0"`, `href="./?merchant=M199"`,
		"<h2>flat_150 ", "<h2>flat_170 ", "<code>bqflat apply</code>",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("the page lacks %s in its place", want)
		}
	}
	if b.Len() > 100<<10 {
		t.Errorf("the page has %d bytes", b.Len())
	}
}

func TestTheGraphHasWhatATableReadsAndWhatReadsIt(t *testing.T) {
	var got []string
	graph := reportOf(t, sample(), 0).Graph
	for _, n := range graph {
		got = append(got, fmt.Sprint(n.Name, n.Reads))
	}
	const view = "ultracart-dw-demo.ultracart_dw.uc_orders"
	want := []string{view + "[]", "orders[" + view + "]", "daily_sales[orders]", "weekly_email[daily_sales]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if edges := draw(graph).Edges; len(edges) != 3 {
		t.Errorf("drew the edges %q", edges)
	}
}

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("no -screenshots folder is named")
	}
	pages := site(t, sample(), 1)
	browser.Screenshot(t, pages, "/", 1080, 880, filepath.Join(*screenshots, "status.png"))
	browser.Screenshot(t, pages, "/runs/id", 1080, 610, filepath.Join(*screenshots, "run.png"))
	browser.Screenshot(t, pages, "/tables/name", 1080, 1340, filepath.Join(*screenshots, "table.png"))
}
