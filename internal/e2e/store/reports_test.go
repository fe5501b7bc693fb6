package store

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"
	gocmp "github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

var seed = flag.Uint64("seed", 1, "the seed of the random stores")

// one is a count of 1, on the scale of money.
const one cents = 100

// tally adds figures up by key. Its keys and figures are the columns of a query.
type tally struct {
	columns int
	rows    map[string][]cents
}

func (t tally) add(key []any, figures ...cents) {
	name := strings.TrimSuffix(fmt.Sprintf(strings.Repeat("%v|", len(key)), key...), "|")
	if t.rows[name] == nil {
		t.rows[name] = make([]cents, t.columns-len(key))
	}
	for i, figure := range figures {
		t.rows[name][i] += figure
	}
}

func (t tally) text() (rows []string) {
	for key, figures := range t.rows {
		for _, figure := range figures {
			key += "|" + strings.TrimSuffix(strings.TrimRight(figure.String(), "0"), ".")
		}
		rows = append(rows, key)
	}
	slices.Sort(rows)
	return rows
}

// reports are the tallies by their queries.
type reports map[string]tally

func (r reports) of(table, columns string) tally {
	query := "SELECT merchant_id, " + columns + " FROM @" + table
	if _, exists := r[query]; !exists {
		r[query] = tally{strings.Count(columns, ",") + 2, map[string][]cents{}}
	}
	return r[query]
}

func month(day civil.Date) civil.Date { return day.AddDays(1 - day.Day) }

func (r reports) addSales(b *books) {
	sales, m := b.sales(), b.Orders[0].Merchant
	daily := r.of("daily_sales", `day, orders, gross_sales, discounts, returns, net_sales, net_shipping, net_tax,
		other_charges, total_sales, refunds, new_customers, returning_customers, subscription_sales`)
	for day := sales[0].day; !day.After(sales[len(sales)-1].day); day = day.AddDays(1) {
		daily.add([]any{m, day})
	}
	firstDays, returned := map[string]civil.Date{}, map[string]civil.Date{}
	for _, s := range sales {
		g, total := s.goods(), s.Total()-s.Refunded
		shipping, tax := s.Shipping-s.ShippingDiscount-s.ShippingRefunded, s.Tax-s.TaxRefunded
		isNew := s.customer != "" && firstDays[s.customer].IsZero()
		firstDays[s.customer] = cmp.Or(firstDays[s.customer], s.day)
		isBack := s.customer != "" && !s.isRenewal() && s.day.After(firstDays[s.customer])
		daily.add([]any{m, s.day}, one, g.gross, g.discount, g.back, g.net(), shipping, tax, total-g.net()-shipping-tax,
			total, s.Refunded, when(isNew, one), when(isBack && returned[s.customer] != s.day, one),
			when(s.Subscription != 0, g.net()))
		if isBack {
			returned[s.customer] = s.day
		}
		if s.customer != "" {
			r.of("customer_value", "customer, first_order_day, orders, repeat_orders, net_sales, total_sales").
				add([]any{m, s.customer, firstDays[s.customer]}, one, when(isBack, one), g.net(), total)
		}
		r.of("tax_by_state", "month, ship_state, taxable_sales, tax_collected, tax_refunded").
			add([]any{m, month(s.day), cmp.Or(strings.ToUpper(cmp.Or(s.ShipState, s.State)), none)},
				when(s.Tax != 0, s.Subtotal()-s.Discount), s.Tax, s.TaxRefunded)
		r.addParts(b, s)
	}
	for _, o := range b.Orders {
		is := func(kind string) cents { return when(excludedAs(o) == kind, o.Total()) }
		r.of("reconciliation WHERE all_orders > 0",
			"month, all_totals, test_totals, unpaid_totals, rejected_totals, voided_totals, quote_totals, unexplained").
			add([]any{m, month(b.day(o.Created))}, o.Total(), is("test"), is("unpaid"), is("rejected"), is("voided"),
				is("quote"))
	}
}

// addParts tallies a sale's lines, clicks, coupons and refunds.
func (r reports) addParts(b *books, s sale) {
	m, net := s.Merchant, s.goods().net()
	for _, l := range s.lines {
		if !l.isCertificate {
			r.of("product_sales", "day, merchant_item_id, units, gross_sales, discounts, returns, costed_sales").
				add([]any{m, s.day, l.sku}, l.units*one, l.gross, l.discount, l.back, when(l.hasCost, l.net()))
		}
		if l.hasCost {
			r.of("product_sales WHERE cogs IS NOT NULL", "day, merchant_item_id, cogs, gross_margin").
				add([]any{m, s.day, l.sku}, l.cost, l.net()-l.cost)
		}
	}
	for i, c := range []sample.Click{s.first, s.last} {
		r.of("campaign_sales", "day, utm_source, utm_medium, utm_campaign, first_click_net_sales, last_click_net_sales").
			add([]any{m, s.day, cmp.Or(c.Source, none), cmp.Or(c.Medium, none), cmp.Or(c.Campaign, none)},
				when(i == 0, net), when(i == 1, net))
	}
	coupons := map[string]bool{}
	for _, c := range s.Coupons {
		coupons[strings.ToUpper(cmp.Or(c.Base, c.Code))] = true
	}
	for i, coupon := range slices.Sorted(maps.Keys(coupons)) {
		if even := make([]cents, len(coupons)); !s.isRenewal() {
			r.of("coupon_sales", "day, coupon, orders, net_sales, discounts").
				add([]any{m, s.day, coupon}, one, share(net, even)[i], share(s.goods().discount, even)[i])
		}
	}
	ledger := r.of("refund_ledger GROUP BY merchant_id, order_id, day", "order_id, day, SUM(amount)")
	left := s.Refunded
	for _, refund := range s.Gateway {
		if !refund.Failed && refund.Amount != 0 {
			ledger.add([]any{m, s.ID, b.day(refund.At)}, refund.Amount)
			left -= refund.Amount
		}
	}
	if left != 0 {
		ledger.add([]any{m, s.ID, b.day(s.LastRefund)}, left)
	}
}

func (s shop) wantReports(when string, merchants ...*books) {
	s.T.Helper()
	want := reports{}
	for _, b := range merchants {
		want.addSales(b)
		want.addSubscriptions(b)
	}
	for query, t := range want {
		got := s.rows(query)
		slices.Sort(got)
		if diff := gocmp.Diff(t.text(), got); diff != "" {
			s.T.Errorf("%s, %s (-want +got):\n%s", query, when, diff)
		}
	}
	s.wantSame("SELECT 0", "SELECT COUNTIF(discounts < 0 OR returns < 0) FROM @sale_lines")
	s.wantSumsToAgree()
}

// Sydney is ahead of UTC, and its clocks change twice in these histories.
func TestAParentAccountsReportsEqualFiguresWorkedOutInGo(t *testing.T) {
	t.Parallel()
	s := newShop(t, useStore+"warehouse: ultracart_dw_linked\nvars: {time_zone: Australia/Sydney}\n")
	s.Apply()
	s.wantSame("SELECT 0", "SELECT COUNT(*) FROM @daily_sales", "SELECT COUNT(*) FROM @mrr_months",
		"SELECT COUNT(*) FROM @reconciliation")

	zone, err := time.LoadLocation("Australia/Sydney")
	s.Must(err)
	i := inventor{random: rand.New(rand.NewPCG(*seed, 2)), zone: zone}
	north, south, west := i.books(fmt.Sprint("NORTH", *seed)), i.books(fmt.Sprint("SOUTH", *seed)), i.books("WEST")
	west.Subscriptions = nil
	for _, b := range []*books{north, south, west} {
		s.Must(s.warehouse.WriteShop(t.Context(), b.Shop))
	}
	s.run()
	s.wantReports("at first", north, south, west)

	// Old orders are refunded, rejected, or given to other customers, and some are deleted.
	var changed []sample.Order
	for n, o := range north.Orders[:80] {
		north.Orders[n] = i.rewrite(o)
		north.Orders[n].RecordTime, north.Orders[n].IsDelete = time.Now(), o.Subscription == 0 && i.oneIn(6)
		changed = append(changed, north.Orders[n])
	}
	north.Orders = slices.DeleteFunc(north.Orders, func(o sample.Order) bool { return o.IsDelete })
	s.Must(s.warehouse.Write(t.Context(), changed...))
	s.run()
	s.wantReports("after old orders changed", north, south, west)

	for _, table := range s.run().Tables {
		if table.Status != outcome.Unchanged {
			t.Errorf("an idle run left %s %s", table.Table, table.Status)
		}
	}

	// A sale without a time is not lost: it has a row without a day.
	undated := sample.Order{ID: "undated", Paid: time.Now(), Items: []sample.Item{{Quantity: 1, Price: 250}}}
	undated.RecordTime = time.Now()
	s.Must(s.warehouse.Write(t.Context(), undated))
	s.run()
	s.wantSame("SELECT 1, NUMERIC '2.5'", "SELECT orders, net_sales FROM @daily_sales WHERE day IS NULL")
}
