package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// This file works out the definitions of docs/store.md in Go, in whole cents.

type cents = sample.Cents

// books are one merchant's rows.
type books struct {
	sample.Shop
	zone *time.Location
}

func (b *books) day(t time.Time) civil.Date { return civil.DateOf(t.In(b.zone)) }

type line struct {
	sku                          string
	isCertificate, hasCost       bool
	units, gross, discount, back cents
	cost                         cents
}

func (l line) net() cents { return l.gross - l.discount - l.back }

type sale struct {
	sample.Order
	day         civil.Date
	lines       []line
	customer    string
	first, last sample.Click
}

func (s sale) isRenewal() bool { return s.FirstOrder != "" && s.FirstOrder != s.ID }

// goods adds up the lines.
func (s sale) goods() (all line) {
	for _, l := range s.lines {
		all.gross += l.gross
		all.discount += l.discount
		all.back += l.back
	}
	return all
}

func excludedAs(o sample.Order) string {
	switch {
	case o.Test:
		return "test"
	case o.Status == "Voided":
		return "voided"
	case o.Stage == "Rejected":
		return "rejected"
	case strings.HasPrefix(o.Stage, "Quote"):
		return "quote"
	case o.Paid.IsZero():
		return "unpaid"
	}
	return ""
}

// sales are oldest first.
func (b *books) sales() (sales []sale) {
	profiles, clicks := map[string]int64{}, map[string][]sample.Click{}
	for _, o := range b.Orders {
		for _, hash := range []string{o.EmailHash, o.ProfileHash} {
			if hash != "" && o.Profile != 0 {
				profiles[hash] = min(o.Profile, cmp.Or(profiles[hash], o.Profile))
			}
		}
		clicks[o.ID] = outsideClicks(o)
	}
	for _, o := range b.Orders {
		if excludedAs(o) != "" {
			continue
		}
		s := sale{Order: o, day: b.day(o.Created), lines: linesOf(o), customer: o.EmailHash}
		if profile := cmp.Or(o.Profile, profiles[o.EmailHash]); profile != 0 {
			s.customer = fmt.Sprint("profile:", profile)
		}
		for _, own := range [][]sample.Click{clicks[o.ID], clicks[o.FirstOrder]} {
			if len(own) > 0 {
				s.first, s.last = own[len(own)-1], own[0]
			}
		}
		sales = append(sales, s)
	}
	slices.SortFunc(sales, func(a, b sale) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return sales
}

func outsideClicks(o sample.Order) (clicks []sample.Click) {
	for _, c := range o.Clicks {
		c.Source = strings.ToLower(strings.TrimSpace(c.Source))
		if c.Source == "" && c.GoogleID != "" {
			c.Source = "google"
		} else if c.Source == "" && c.FacebookID != "" {
			c.Source = "facebook"
		}
		if c.Promotion == "" || c.Source+c.Medium+c.Campaign != "" {
			clicks = append(clicks, c)
		}
	}
	return clicks
}

func sum(values []cents) (total cents) {
	for _, v := range values {
		total += v
	}
	return total
}

// divide rounds half away from zero.
func divide(n, d cents) cents {
	if n < 0 {
		return -divide(-n, d)
	}
	return (2*n + d) / (2 * d)
}

// share splits an amount by the first set of weights that is not all zero, or else evenly.
func share(amount cents, choices ...[]cents) []cents {
	weights := slices.Repeat([]cents{1}, len(choices[0]))
	if i := slices.IndexFunc(choices, func(w []cents) bool { return sum(w) > 0 }); i >= 0 {
		weights = choices[i]
	}
	shares := make([]cents, len(weights))
	for i := range weights {
		shares[i] = divide(amount*sum(weights[:i+1]), sum(weights)) - sum(shares[:i])
	}
	return shares
}

func linesOf(o sample.Order) (lines []line) {
	var prices, eligible, refunded []cents
	for n, item := range o.Items {
		if item.Component {
			continue
		}
		l := line{sku: cmp.Or(strings.ToUpper(item.SKU), none), units: cents(item.Quantity)}
		l.gross, l.discount, l.isCertificate = l.units*item.Price, item.Discount, l.sku == "GIFT-50"
		l.cost, l.hasCost = costOf(o.Items[n:])
		lines, prices = append(lines, l), append(prices, l.gross-l.discount)
		eligible = append(eligible, when(!item.NoCoupon, l.gross-l.discount))
		refunded = append(refunded, cents(item.Refunded)*item.Price)
	}
	if lines == nil {
		lines, prices, eligible, refunded = []line{{sku: none}}, []cents{0}, []cents{0}, []cents{0}
	}
	if sum(eligible) < o.Discount {
		eligible = prices
	}
	returns := o.Refunded - o.TaxRefunded - o.ShippingRefunded - o.GiftWrapRefunded - o.OtherRefunded
	charged, fits := share(o.Discount, eligible, prices), true
	for i := range lines {
		lines[i].discount += charged[i]
		charged[i] = prices[i] - charged[i]
		fits = fits && returns*prices[i] <= charged[i]*sum(prices)
	}
	choices := [][]cents{refunded, prices}
	if returns == sum(charged) {
		choices = [][]cents{charged}
	} else if !fits {
		choices = [][]cents{refunded, charged}
	}
	for i, back := range share(returns, choices...) {
		if lines[i].back = back; lines[i].isCertificate {
			lines[i] = line{sku: lines[i].sku, isCertificate: true}
		}
	}
	return lines
}

// costOf is the cost of the first item. Its components follow it.
func costOf(items []sample.Item) (cost cents, isKnown bool) {
	own := func(i sample.Item) cents { return cents(i.Quantity) * cmp.Or(i.ActualCost, i.Cost) }
	if own(items[0]) != 0 {
		return own(items[0]), true
	}
	for _, part := range items[1:] {
		if !part.Component {
			break
		}
		if own(part) == 0 {
			return 0, false
		}
		cost += own(part)
	}
	return cost, cost != 0
}

const none = "(none)"

func when(condition bool, c cents) cents {
	if condition {
		return c
	}
	return 0
}
