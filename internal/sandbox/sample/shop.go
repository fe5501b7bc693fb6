package sample

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the shop keeps New York's hours on any machine

	"cloud.google.com/go/bigquery"
)

// Shop is the made-up history of a coffee roaster.
type Shop struct {
	Orders        []Order // oldest first
	Subscriptions []Subscription
	Customers     []Customer
	Products      []Product
}

// FillStore writes NewShop's history to the four views of a Store warehouse.
func (w *Warehouse) FillStore(ctx context.Context, orders int, now time.Time) error {
	if !w.isStore {
		return errors.New("FillStore needs a warehouse that was created with Options.Store")
	}
	return w.WriteShop(ctx, NewShop(w.Merchant, orders, now))
}

// WriteShop appends a shop's rows to the logs of a Store warehouse.
func (w *Warehouse) WriteShop(ctx context.Context, s Shop) error {
	for batch := range slices.Chunk(s.Orders, insertBatch) {
		if err := w.Write(ctx, batch...); err != nil {
			return err
		}
	}
	return errors.Join(w.WriteSubscriptions(ctx, s.Subscriptions...), w.WriteCustomers(ctx, s.Customers...),
		w.WriteProducts(ctx, s.Products...))
}

// NewShop makes up a store with so many orders, over 400 days to three years that end at now. Its sales grow, and
// follow the season, the week and the day. The same arguments give the same shop, and each merchant has its own.
func NewShop(merchant string, orders int, now time.Time) Shop {
	zone, _ := time.LoadLocation("America/New_York") // time/tzdata has it
	g := &generator{
		random:   rand.New(rand.NewChaCha8(sha256.Sum256([]byte(merchant)))),
		merchant: merchant,
		now:      now.In(zone).Truncate(time.Second),
		days:     min(max(orders/8, 400), 3*365),
	}
	var visits []visit
	for left := orders; left > 0; {
		v := g.visit(left - 1)
		visits = append(visits, v)
		left -= 1 + len(v.renewals)
	}
	slices.SortStableFunc(visits, func(a, b visit) int { return a.at.Compare(b.at) })
	g.number(visits)
	for _, v := range visits {
		g.place(v)
	}
	slices.SortFunc(g.Orders, func(a, b Order) int { return cmp.Compare(a.ID, b.ID) })
	for i, p := range catalog {
		p.ID, p.Merchant, p.RecordTime = int64(i+1), merchant, g.now
		g.Products = append(g.Products, p)
	}
	return g.Shop
}

type generator struct {
	Shop
	random   *rand.Rand
	merchant string
	now      time.Time
	days     int
	buyers   []buyer
}

// visit is a checkout, and the subscription that it starts, if any.
type visit struct {
	at time.Time
	term
	// ids are those of its order and of each renewal.
	ids []string
}

type buyer struct {
	hash, state, method string
	profile             int64
}

// chance is true so many times in a hundred.
func (g *generator) chance(percent float64) bool { return g.random.Float64()*100 < percent }

// weighted draws an index, each as often as its weight says.
func (g *generator) weighted(weights ...int) int {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	n := g.random.IntN(total)
	for i, weight := range weights {
		if n -= weight; n < 0 {
			return i
		}
	}
	return 0
}

var (
	weekdayDemand = []float64{0.95, 1.25, 1.15, 1.05, 1, 0.85, 0.7} // from Sunday
	monthDemand   = []float64{0.95, 0.9, 0.95, 0.95, 0.9, 0.8, 0.8, 0.85, 0.95, 1.05, 1.3, 1.45}
	hourDemand    = []int{2, 1, 1, 1, 1, 2, 4, 7, 9, 10, 10, 10, 10, 9, 8, 8, 8, 8, 9, 10, 11, 9, 6, 4}
)

func isBlackFriday(t time.Time) bool { return t.Month() == time.November && t.Day() >= 24 }

// moment draws the time of a checkout.
func (g *generator) moment() time.Time {
	const peak = 1.25 * 1.3 * 1.8
	for {
		age := g.random.IntN(g.days)
		year, month, day := g.now.Date()
		t := time.Date(year, month, day-age, g.weighted(hourDemand...), 0, g.random.IntN(3600), 0, g.now.Location())
		demand := weekdayDemand[t.Weekday()] * monthDemand[t.Month()-1] * math.Pow(1.4, -float64(age)/365)
		if isBlackFriday(t) {
			demand *= 1.8
		}
		if !t.After(g.now) && g.random.Float64()*peak < demand {
			return t
		}
	}
}

// visit draws a checkout with no more than so many renewals.
func (g *generator) visit(room int) visit {
	v := visit{at: g.moment()}
	if g.chance(7) {
		if t := g.term(v.at); len(t.renewals) <= room {
			v.term = t
		}
	}
	v.ids = make([]string, 1+len(v.renewals))
	return v
}

// number gives the orders their ids, in the order of time.
func (g *generator) number(visits []visit) {
	type slot struct {
		at time.Time
		id *string
	}
	var slots []slot
	for _, v := range visits {
		for i, at := range append([]time.Time{v.at}, v.renewals...) {
			slots = append(slots, slot{at, &v.ids[i]})
		}
	}
	slices.SortStableFunc(slots, func(a, b slot) int { return a.at.Compare(b.at) })
	for n, s := range slots {
		*s.id = orderID(g.merchant, n+1)
	}
}

// buyer is a new customer, or a recent one who comes back.
func (g *generator) buyer(at time.Time) buyer {
	if n := len(g.buyers); n > 0 && g.chance(34) {
		return g.buyers[n-1-int(float64(n)*math.Pow(g.random.Float64(), 2))]
	}
	hash := sha256.Sum256(fmt.Appendf(nil, "buyer%d@%s.example", len(g.buyers), strings.ToLower(g.merchant)))
	b := buyer{
		hash:   base64.StdEncoding.EncodeToString(hash[:]),
		state:  []string{"CA", "NY", "TX", "WA", "GA", "IL", "FL", "CO", "OR"}[g.weighted(20, 16, 13, 11, 9, 9, 9, 7, 6)],
		method: []string{"Credit Card", "PayPal", "Apple Pay"}[g.weighted(66, 22, 12)],
	}
	if g.chance(55) {
		b.profile = int64(len(g.Customers) + 1)
		g.Customers = append(g.Customers, Customer{
			ID:         b.profile,
			Merchant:   g.merchant,
			Partition:  bigquery.NullInt64{Int64: b.profile / 1000, Valid: true},
			RecordTime: at,
			EmailHash:  b.hash,
		})
	}
	g.buyers = append(g.buyers, b)
	return b
}
