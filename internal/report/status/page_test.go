package status

import (
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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
			record.add(f.Runs[0].Outcome)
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
	f.Tables = slices.Clone(f.Tables)
	f.Tables[table].Metadata.Fields = schema.Fields{
		{Name: "merchant_id", Type: schema.String},
		{Name: "order_id", Type: schema.String, Description: "The order's number"},
		{Name: "item_position", Type: schema.Int64, Required: true, Description: "0-based position in uc_orders.items"},
		{Name: "merchant_item_id", Type: schema.String},
		{Name: "quantity", Type: "NUMERIC", Description: "Units sold"},
	}
	r := datasetReader{Reader: Reader{Config: c, Now: now}, target: c.Targets[0], nodes: nodes.Declared(c, c.Targets[0]), facts: f}
	for i := range r.nodes {
		r.nodes[i].Key = []string{"merchant_id", "order_id", "item_position"}
	}
	report := r.describe(f.Judge(now), f.Tables[table].Name)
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
	f.Runs[0].Tables[3].Table, f.Runs[0].Tables[3].Dataset = name, name
	f.Runs[0].Tables[3].JobID = `"><img src=x>`
	f.Runs[0].Tables[3].Error = failure(outcome.QueryFailed, markup+strings.Repeat("long", 900),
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
		"2 of 200 merchants in trouble. 800 tables: 1 failing, 4 not loaded, 795 ok",
		`href="./?merchant=M150"`, "daily_sales: The check", "Revenue is not negative",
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

// The manual's pictures are of the sample. Each page is checked to show what the manual says of it,
// and -screenshots saves the pictures again.
func TestThePagesShowWhatTheManualPictures(t *testing.T) {
	pages := site(t, sample(), 1)
	for _, p := range []struct {
		file, path string
		height     int
		shows      []string
	}{
		{"status.png", "/", 880, []string{"<title>failing · DEMO · ", "DEMO · 4 tables: 1 failing, 3 ok", "a month"}},
		{"run.png", "/runs/id", 610, []string{" failed</h1>", "Open the job in BigQuery"}},
		{"table.png", "/tables/name", 1340,
			[]string{"<title>ok · uc_order_items · DEMO", "Repair…", `<span class="state failing">failing</span>`}},
	} {
		w := httptest.NewRecorder()
		pages.ServeHTTP(w, httptest.NewRequest(http.MethodGet, p.path, nil))
		for _, want := range p.shows {
			if !strings.Contains(w.Body.String(), want) {
				t.Errorf("%s lacks %s", p.path, want)
			}
		}
		if *screenshots != "" {
			browser.Screenshot(t, pages, p.path, 1080, p.height, filepath.Join(*screenshots, p.file))
		}
	}
}

func TestEveryTextColourHasEnoughContrast(t *testing.T) {
	luminance := func(hex string) (sum float64) {
		for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
			width := len(hex) / 3
			n, _ := strconv.ParseUint(strings.Repeat(hex[i*width:][:width], 2/width), 16, 8)
			sum += weight * math.Pow((float64(n)/255+0.055)/1.055, 2.4)
		}
		return sum + 0.05
	}
	for _, scheme := range strings.Split(pageCSS, ":root")[1:] {
		colours := map[string]float64{}
		for _, m := range regexp.MustCompile(`--([\w-]+): #(\w+)`).FindAllStringSubmatch(scheme, -1) {
			colours[m[1]] = luminance(m[2])
		}
		for _, text := range []string{"ink", "quiet", "link", "warn", "bad"} {
			for _, ground := range []string{"page", "card", "warn-wash", "bad-wash"} {
				a, b := colours[text], colours[ground]
				if ratio := max(a, b) / min(a, b); ratio < 4.5 {
					t.Errorf("%s on %s has a contrast of %.1f", text, ground, ratio)
				}
			}
		}
	}
}

func TestAReasonIsCutBetweenWords(t *testing.T) {
	if got := shorten(strings.Repeat("überlong ", 30)); !strings.HasSuffix(got, " überlong…") || len(got) > 170 {
		t.Errorf("got %q", got)
	}
}

func TestRefreshTakesInTheSourceAndWhatReadsIt(t *testing.T) {
	var got []string
	for _, a := range reportOf(t, sample(), 0).actions {
		got = append(got, fmt.Sprint(a.Label, a.Tables, a.Others))
	}
	want := []string{
		"Refresh[orders uc_order_items] [uc_order_items daily_sales restock weekly_email]", "Verify[orders] []",
		"Repair[orders] [daily_sales weekly_email]", "Reload in full[orders] []",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
