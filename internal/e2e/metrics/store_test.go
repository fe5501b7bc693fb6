package metrics

import (
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/browser"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

var picture = flag.String("picture", "", "save a screenshot of the overview in this file")

func packagedStore(t testing.TB, orders int) *rig.Rig {
	r := rig.New(t)
	r.Must(r.Warehouse(sample.Options{Merchant: "SHOP", Store: true}).FillStore(t.Context(), orders, time.Now()))
	r.Config("merchant: SHOP\nuse: store\n")
	r.WantExit(0, "apply")
	return r
}

func TestThePackagesDashboards(t *testing.T) {
	t.Parallel()
	orders := 400
	if *picture != "" {
		orders = 12_000
	}
	r := packagedStore(t, orders)
	instance := r.Serve()
	applied := engine(r, time.Now())
	var names []string
	for _, d := range applied.Dashboards {
		names = append(names, fmt.Sprint(d.Name, ":", len(d.Blocks)))
		if _, text := open(r, instance.URL+"/dashboards/"+d.Name); strings.Contains(text, `"error"`) {
			t.Errorf("a block of %s fails:\n%s", d.Name, text)
		}
	}
	if again, _ := open(r, instance.URL+"/dashboards/overview"); again.BytesBilled != 0 {
		t.Errorf("opened again, the overview billed %d bytes", again.BytesBilled)
	}
	// Plan leaves out a block of the package that does not compile, so they are counted.
	if got, want := strings.Join(names, " "), "overview:7 products:4 customers:5 subscriptions:6 marketing:6 close:6"; got != want {
		t.Errorf("the dashboards are %s, want %s", got, want)
	}

	// The measures equal the reports, whichever set answers.
	for question, sql := range map[string]string{
		"net_sales orders gross_margin": "SELECT SUM(net_sales), SUM(orders), SUM(gross_margin) FROM %s.daily_sales",
		"net_sales --where product!=x":  "SELECT SUM(net_sales) FROM %s.daily_sales",
		"net_sales --where coupon!=x":   "SELECT SUM(net_sales) FROM %s.daily_sales",
		"coupon_cost coupon_uses":       "SELECT SUM(coupon_cost), SUM(uses) FROM %s.coupon_costs",
		"refunds_paid reconciled_sales": "SELECT SUM(refunds), SUM(net_sales) FROM %s.daily_sales",
		"customers new_customers":       "SELECT COUNT(*), COUNT(*) FROM %s.customer_value",
		"mrr":                           "SELECT billed_mrr FROM %s.mrr_months ORDER BY month DESC LIMIT 1",
	} {
		_, got, _ := strings.Cut(r.WantExit(0, append([]string{"query", "--format", "csv"}, strings.Fields(question)...)...), "\n")
		r.WantRows(fmt.Sprintf(sql, rig.Dataset), strings.ReplaceAll(strings.TrimSpace(got), ",", "|"))
	}

	browser.Play(t, instance, `
		await visit(360, "/dashboards/overview");
		for (const name of ["Products", "Customers", "Subscriptions", "Marketing", "Month’s close"]) {
			await follow(name);
			must(drawn(".tile").length >= 4, "it has no tiles");
		}
		see("Reconciliation", "Less test orders");
		await follow("Overview");
		see("House blend, 1 kg (HSE-1000)");
		await follow("One-time");
		see("Order type is One-time");`)
	if *picture != "" {
		instance.Post("", "")
		browser.Screenshot(t, instance, "/dashboards/overview", 1280, 1080, *picture)
	}

	r.WantText(r.WantExit(0, "query", "net_sales", "--where", "payment_method=paypal"), "No row matches")
	r.WantText(r.WantExit(0, "query", "mrr", "value_30_days", "orders", "--period", "next_30d", "--format", "csv"), "\n,,0\n")
	checkASecondStore(r)

	// What the config takes out of the package goes from its dashboards too.
	r.Config("merchant: SHOP\nuse: store\nmodels: {rebills_due: false}\n")
	r.WantExit(0, "apply", "--drop-tables")
	if page := get(r, instance.URL+"/dashboards/subscriptions", http.StatusOK, false); strings.Contains(page, "Rebills due") {
		t.Error("a block outlived its table")
	}
}

// checkASecondStore copies the store as one of a parent account that sells in euros, to the same customers.
func checkASecondStore(r *rig.Rig) {
	r.T.Helper()
	script := "INSERT @sales SELECT * REPLACE ('EURO' AS merchant_id, 'EUR' AS currency) FROM @sales;"
	for _, table := range []string{"orders", "sale_lines", "auto_orders", "auto_order_items", "auto_order_schedules"} {
		script += "INSERT @" + table + " SELECT * REPLACE ('EURO' AS merchant_id) FROM @" + table + ";"
	}
	r.SQL(strings.ReplaceAll(script, "@", rig.Dataset+"."))
	for _, measure := range []string{"net_sales", "mrr_at_risk", "rebill_amount", "reconciled_sales"} {
		r.WantText(r.CLI("query", measure).Stderr, "EUR and USD, which cannot be added")
	}
	want := r.SQL("SELECT 2 * COUNT(*) FROM " + rig.Dataset + ".customer_value")[0]
	for _, filter := range []string{"store!=x", "product!=x", "coupon!=x", "first_coupon!=x"} {
		r.WantText(r.WantExit(0, "query", "new_customers", "--where", filter, "--format", "csv"), "\n"+want+"\n")
	}
}

// BenchmarkOverview opens the store's overview twice. Run it with -benchtime 1x.
func BenchmarkOverview(b *testing.B) {
	for _, orders := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(orders, " orders"), func(b *testing.B) {
			r := packagedStore(b, orders)
			r.Run()
			for b.Loop() {
				server := r.StartServer(r.Build())
				address := server.URL + "/dashboards/overview"
				first, text := open(r, address)
				again, _ := open(r, address)
				if first.BytesBilled > 200<<20 || again.BytesBilled > 0 || strings.Contains(text, `"error"`) {
					b.Errorf("it billed %d bytes, and then %d:\n%s", first.BytesBilled, again.BytesBilled, text)
				}
				b.ReportMetric(float64(first.BytesBilled)/(1<<20), "MiB-billed")
				b.ReportMetric(float64(again.BytesBilled)/(1<<20), "MiB-billed-again")
				b.ReportMetric(float64(r.PeakKiB(server.PID()))/1024, "MiB-peak")
				server.Terminate()
			}
		})
	}
}
