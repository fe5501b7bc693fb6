package store

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // the reference needs time zones on any machine

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// shop is the template, as init writes it, over an empty warehouse.
type shop struct {
	r         *rig.Rig
	warehouse *sample.Warehouse
}

// newShop edits the config with pairs of old and new text.
func newShop(t *testing.T, linked bool, edits ...string) shop {
	t.Helper()
	r := rig.New(t)
	path := filepath.Join(r.Dir, "bqflat.yaml")
	r.WantExit(0, "init", "--template", "store", "--copy", "--merchant", "shop", "--config", path)
	text, err := os.ReadFile(path)
	r.Must(err)
	r.Config(strings.NewReplacer(edits...).Replace(string(text)))
	return shop{r: r, warehouse: r.Warehouse(sample.Options{Merchant: "SHOP", Store: true, Linked: linked})}
}

func (s shop) save(merchant string, orders []sample.Order, subscriptions []sample.Subscription) {
	s.r.T.Helper()
	for i := range orders {
		orders[i].Merchant = merchant
		orders[i].RecordTime = time.Now()
	}
	for i := range subscriptions {
		subscriptions[i].Merchant = merchant
		subscriptions[i].RecordTime = time.Now()
	}
	s.r.Must(s.warehouse.Write(s.r.T.Context(), orders...))
	s.r.Must(s.warehouse.WriteSubscriptions(s.r.T.Context(), subscriptions...))
}

func (s shop) run() outcome.Outcome {
	s.r.T.Helper()
	o := s.r.Run()
	if o.Status != outcome.OK {
		s.r.T.Fatalf("the run is %s: %+v %+v", o.Status, o.Error, o.Problems())
	}
	return o
}

// wantReports compares every value of every model.
func (s shop) wantReports(when string, merchants ...books) {
	s.r.T.Helper()
	want := map[string][]string{}
	for _, b := range merchants {
		for model, rows := range b.reports() {
			want[model] = append(want[model], rows...)
		}
	}
	for model, rows := range want {
		got := s.r.SQL("SELECT * FROM ultracart_flat." + model)
		slices.Sort(got)
		slices.Sort(rows)
		if diff := cmp.Diff(rows, got); diff != "" {
			s.r.T.Errorf("%s, %s (-want +got):\n%s", model, when, diff)
		}
	}
}

// wantAllDescribed checks the descriptions that BigQuery has, and that each model checks its grain.
func (s shop) wantAllDescribed() {
	t := s.r.T
	t.Helper()
	tables := describe(s.r)[0].Tables
	if len(tables) != 15 {
		t.Errorf("the template has %d tables and models", len(tables))
	}
	for _, table := range tables {
		if !strings.HasPrefix(table.Description, "One row for each") || !slices.Contains(table.Key, "merchant_id") {
			t.Errorf("%s has the key %v and the description %q", table.Name, table.Key, table.Description)
		}
		metadata, err := s.r.BQ.Dataset(rig.Dataset).Table(table.Name).Metadata(t.Context())
		s.r.Must(err)
		for _, column := range metadata.Schema {
			if column.Description == "" {
				t.Errorf("%s.%s has no description", table.Name, column.Name)
			}
		}
	}
}

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestEachModelEqualsFiguresWorkedOutInGo(t *testing.T) {
	t.Parallel()
	s := newShop(t, true, "warehouse: ultracart_dw", "warehouse: ultracart_dw_linked")
	i := inventor{random: rand.New(rand.NewPCG(1, 2)), zone: zone(t, "America/New_York")}
	north, south := i.books("NORTH"), i.books("SOUTH")
	s.save("NORTH", north.orders, north.subscriptions)
	s.save("SOUTH", south.orders, south.subscriptions)
	s.r.Apply()
	s.wantReports("after apply", north, south)

	// Old orders are refunded, paid late, or given to other customers. Some are deleted, and some move to another day.
	for n, old := range north.orders[:40] {
		north.orders[n] = i.order(old.ID, pick(i, old.Created, old.Created, i.moment()))
		north.orders[n].IsDelete = n < 10
	}
	for n, old := range north.subscriptions[:15] {
		north.subscriptions[n] = i.subscription(old.ID)
		north.subscriptions[n].IsDelete = n < 5
	}
	s.save("NORTH", north.orders[:40], north.subscriptions[:15])
	north.orders = north.orders[10:]
	north.subscriptions = north.subscriptions[5:]
	s.run()
	s.wantReports("after edits", north, south)

	for _, table := range s.run().Tables {
		if table.Status != outcome.Unchanged {
			t.Errorf("an idle run left %s %s", table.Table, table.Status)
		}
	}
}

// Sydney is ahead of UTC, and its clocks go forward on 2025-10-05.
func TestAnotherTimeZoneNoSubscriptionsAndOddOrders(t *testing.T) {
	t.Parallel()
	s := newShop(t, false, "America/New_York", "Australia/Sydney")
	s.r.Apply()
	i := inventor{random: rand.New(rand.NewPCG(3, 4)), zone: zone(t, "Australia/Sydney")}
	s.wantReports("before any order", books{merchant: "SHOP", zone: i.zone})

	b := i.books("SHOP")
	b.subscriptions = nil
	s.save("SHOP", b.orders, nil)
	s.run()
	s.wantReports("after the first orders", b)

	// A sale without a time is not lost: it has a row without a day.
	undated := sample.Order{ID: "undated", Paid: time.Now(), Items: []sample.Item{{Quantity: 1, Price: 250}}}
	s.save("SHOP", []sample.Order{undated}, nil)
	s.run()
	s.r.WantRows("SELECT orders, net_sales FROM ultracart_flat.daily_sales WHERE day IS NULL", "1|2.5")

	// An order that the view shows twice stops the refresh, and is not counted twice.
	twin := undated
	twin.Week = sample.Week(time.Now())
	s.save("SHOP", []sample.Order{twin}, nil)
	if o := s.r.Run(); o.Status != outcome.Failed || o.Tables[0].Error.Kind != outcome.CheckFailed {
		t.Errorf("an order that is there twice gave %+v", o)
	}
	s.r.WantRows("SELECT orders, net_sales FROM ultracart_flat.daily_sales WHERE day IS NULL", "1|2.5")
}

func TestTheSampleFillsEveryReportAndTheyAddUp(t *testing.T) {
	t.Parallel()
	s := newShop(t, false)
	s.r.Must(s.warehouse.FillStore(t.Context(), 1000, time.Now()))
	s.r.Apply()
	total := s.r.SQL(`SELECT SUM(summary.total.value - IFNULL(summary.total_refunded.value, 0))
		FROM ` + "`" + s.warehouse.Orders.View + "` WHERE payment.test_order IS NOT TRUE")
	for _, sum := range []string{
		"SUM(net_sales) FROM ultracart_flat.orders",
		"SUM(net_sales) FROM ultracart_flat.daily_sales",
		"SUM(subscription_sales + one_time_sales) FROM ultracart_flat.daily_sales",
		"SUM(net_sales) FROM ultracart_flat.product_sales", // the sample has no tax or shipping
		"SUM(net_sales) FROM ultracart_flat.customer_value",
		"SUM(net_sales) FROM ultracart_flat.customer_cohorts",
		"SUM(first_click_net_sales) FROM ultracart_flat.campaign_sales",
		"SUM(last_click_net_sales) FROM ultracart_flat.campaign_sales",
	} {
		s.r.WantRows("SELECT "+sum, total...)
	}
	s.r.WantRows("SELECT SUM(net_sales) FROM ultracart_flat.coupon_sales", s.r.SQL(`SELECT SUM(net_sales)
		FROM ultracart_flat.orders WHERE order_id IN (SELECT order_id FROM ultracart_flat.order_coupons)`)...)
	s.r.WantRows(`SELECT SUM(refunds) > 0, SUM(returning_customers) > 0, SUM(subscription_sales) > 0,
		(SELECT SUM(churned) > 0 AND MAX(active_at_end) > 0 FROM ultracart_flat.subscription_months),
		(SELECT COUNT(*) FROM ultracart_flat.products)
		FROM ultracart_flat.daily_sales`, "true|true|true|true|8")
	s.wantAllDescribed()
}
