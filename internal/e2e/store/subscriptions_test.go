package store

import (
	"cmp"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// course is a subscription of the sample, which has one item, with its sales.
type course struct {
	state        string
	months, days int
	sku          string
	sales        []sale
	end          civil.Date // zero while it is active
}

// after is the day so many cycles later. A month that is too short ends on its last day.
func (c course) after(day civil.Date, cycles int) civil.Date {
	first := month(day).AddMonths(cycles * c.months)
	return first.AddDays(min(day.Day-1, first.AddMonths(1).DaysSince(first)-1) + cycles*c.days)
}

func (b *books) course(s sample.Subscription, sales []sale) course {
	plan := s.Items[0]
	c := course{state: s.Status, sku: plan.SKU}
	c.months = map[string]int{"Monthly": 1, "Every 2 Months": 2}[plan.Frequency]
	c.days = map[string]int{"Biweekly": 14, "Every 6 Weeks": 42}[plan.Frequency]
	c.sales = slices.DeleteFunc(slices.Clone(sales), func(o sale) bool { return o.Subscription != s.ID })
	last := c.sales[len(c.sales)-1].day
	if stopped := cmp.Or(s.Canceled, s.Disabled); stopped != (time.Time{}) {
		c.end = b.day(stopped)
	}
	switch {
	case s.Completed:
		c.state, c.end = "completed", last
	case s.Upgraded:
		c.state = "replaced"
	case plan.Paused:
		c.state, c.end = "paused", slices.MinFunc([]civil.Date{c.after(last, 1), b.day(plan.Next)}, civil.Date.Compare)
	}
	return c
}

// mrr is what the latest payment is worth for a month, if it still counts on a day.
func (c course) mrr(day, latestSale civil.Date) cents {
	paid := slices.IndexFunc(c.sales, func(s sale) bool { return s.day.After(day) })
	until := cmp.Or(c.end, latestSale)
	if paid >= 0 {
		until = c.sales[paid].day
	} else {
		paid = len(c.sales)
	}
	if paid == 0 {
		return 0
	}
	s := c.sales[paid-1]
	due := c.after(s.day, 1)
	hasLapsed := until.DaysSince(due) > (30*c.months+c.days)/2 && !day.Before(due)
	hasEnded := !c.end.IsZero() && !day.Before(c.end) && (c.state != "paused" || !c.end.After(latestSale))
	if hasLapsed || hasEnded {
		return 0
	}
	isWhole := s.isRenewal() || !slices.ContainsFunc(s.lines, func(l line) bool { return l.sku == c.sku })
	var amount cents
	for _, l := range s.lines {
		amount += when(isWhole || l.sku == c.sku, l.gross-l.discount)
	}
	return divide(amount*365, cents(365*c.months+12*c.days))
}

func (r reports) addSubscriptions(b *books) {
	sales, m := b.sales(), b.Orders[0].Merchant
	latest := sales[len(sales)-1].day
	for _, s := range b.Subscriptions {
		c := b.course(s, sales)
		start, isLost := month(c.sales[0].day), c.state == "canceled" || c.state == "disabled"
		// The histories end in June, so the months before it are whole.
		for at := start; at.Before(civil.Date{Year: 2026, Month: time.June, Day: 1}); at = at.AddMonths(1) {
			if mrr := c.mrr(at.AddMonths(1).AddDays(-1), latest); mrr != 0 {
				r.of("mrr_months WHERE billed_mrr != 0 AND month < '2026-06-01'", "month, billed_mrr").add([]any{m, at}, mrr)
			}
			if ends := !c.end.IsZero() && month(c.end) == at; c.end.IsZero() || !c.end.Before(at) {
				r.of("subscription_months WHERE active_at_start + started > 0 AND month < '2026-06-01'",
					"month, active_at_start, started, ended, churned, lost_in_first_month, pauses").
					add([]any{m, at}, when(at != start, one), when(at == start, one), when(ends, one),
						when(ends && isLost && at != start, one), when(ends && isLost && at == start, one),
						when(ends && c.state == "paused", one))
			}
		}
		owes := c.state != "completed" && c.state != "replaced"
		for cycle := 1; cycle < len(c.sales) || (owes && !c.after(c.sales[0].day, cycle).After(latest)); cycle++ {
			r.of("subscription_retention", "start_month, cycle, eligible, retained").
				add([]any{m, start, cycle}, one, when(cycle < len(c.sales), one))
		}
	}
}
