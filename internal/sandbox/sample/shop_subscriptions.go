package sample

import "time"

// term is the course of a subscription.
type term struct {
	frequency string // empty if there is no subscription
	renewals  []time.Time
	// ending is canceled, disabled, paused, completed or upgraded, and empty if it goes on.
	ending string
	ended  time.Time
	// ahead are the next ten rebills.
	ahead []time.Time
}

var frequencies = []struct {
	name         string
	months, days int
}{{"Monthly", 1, 0}, {"Every 2 Months", 2, 0}, {"Biweekly", 0, 14}, {"Every 6 Weeks", 0, 42}}

// term draws when a subscription renews, and how it ends. Rebills start at midnight.
func (g *generator) term(start time.Time) term {
	f := frequencies[g.weighted(66, 12, 12, 10)]
	due := func(n int) time.Time {
		year, month, day := start.Date()
		if f.months > 0 {
			day = min(day, 28)
		}
		return time.Date(year, month+time.Month(n*f.months), day+n*f.days, 0, 5, 0, 0, start.Location())
	}
	t := term{frequency: f.name}
	last, n := start, 1
	for ; ; n++ {
		if g.chance(9 + 12/float64(n)) { // most leave early
			t.ending = []string{"canceled", "disabled", "paused", "completed", "upgraded"}[g.weighted(52, 20, 22, 3, 3)]
			t.ended = last.Add(time.Duration(g.random.Int64N(int64(due(n).Sub(last)))))
			if t.ending == "disabled" {
				t.ended = due(n).AddDate(0, 0, 6)
			}
			if t.ended.After(g.now) {
				t.ending = ""
			}
			break
		}
		if due(n).After(g.now) {
			break
		}
		if g.chance(97) { // the rest are skipped
			last = due(n)
			t.renewals = append(t.renewals, last)
		}
	}
	for i := range 10 {
		t.ahead = append(t.ahead, due(n+i))
	}
	return t
}

// subscribe adds a subscription to the first line of an order, with that order and the renewals.
func (g *generator) subscribe(v visit, first Order, b buyer) {
	item := first.Items[0]
	item.Discount = 0
	first.Subscription, first.FirstOrder = int64(len(g.Subscriptions)+1), first.ID
	g.settle(&first)
	g.Orders = append(g.Orders, first)
	s := Subscription{
		ID: first.Subscription, Merchant: g.merchant, RecordTime: v.at, First: first, Status: "active", Enabled: true,
	}
	for i, at := range v.renewals {
		if g.chance(5) {
			item.Quantity = 1 + g.weighted(4, 4, 2)
		}
		o := g.order(v.ids[i+1], at, b)
		o.Subscription, o.FirstOrder, o.Items = s.ID, first.ID, []Item{item}
		g.settle(&o)
		g.Orders = append(g.Orders, o)
		s.Renewals, s.RecordTime = append(s.Renewals, o), at
	}
	plan := Plan{SKU: item.SKU, Quantity: item.Quantity, Price: item.Price, Frequency: v.frequency, Next: v.ahead[0]}
	switch v.ending {
	case "":
		plan.Schedule = v.ahead
		if v.ahead[0].Before(g.now) {
			s.Declines, s.NextAttempt = 1+g.random.IntN(3), g.now.Add(24*time.Hour)
		}
	case "paused":
		plan.Paused = true
	case "completed":
		s.Completed, plan.Finished = true, true
	case "disabled":
		s.Status, s.Enabled, s.Disabled, s.Declines = "disabled", false, v.ended, 4
	case "upgraded":
		s.Status, s.Enabled, s.Canceled, s.Upgraded = "canceled", false, v.ended, true
	case "canceled":
		s.Status, s.Enabled, s.Canceled = "canceled", false, v.ended
		s.Reason = []string{"Too much coffee", "Too expensive", "Moving", "Trying another roaster"}[g.weighted(5, 3, 1, 2)]
	}
	if v.ending != "" {
		s.RecordTime = v.ended
	}
	s.Items = []Plan{plan}
	g.Subscriptions = append(g.Subscriptions, s)
}
