package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// inventor rewrites a sample shop's orders so that every awkward case is common.
type inventor struct {
	random *rand.Rand
	zone   *time.Location
}

func pick[T any](i inventor, options ...T) T { return options[i.random.IntN(len(options))] }

func (i inventor) oneIn(n int) bool { return i.random.IntN(n) == 0 }

func (i inventor) upTo(most sample.Cents) sample.Cents {
	return sample.Cents(i.random.Int64N(int64(most) + 1))
}

// books makes up a merchant's history. Merchants share order ids and email addresses, as linked accounts may.
func (i inventor) books(merchant string) *books {
	b := &books{Shop: sample.NewShop(merchant, 240, time.Date(2026, time.June, 10, 12, 0, 0, 0, time.UTC)), zone: i.zone}
	for n, o := range b.Orders {
		if o.Subscription == 0 {
			b.Orders[n].ID = fmt.Sprint("O-", n)
		}
		if i.oneIn(2) {
			b.Orders[n] = i.rewrite(b.Orders[n])
		}
	}
	return b
}

// rewrite keeps an order's id, week and subscription, and draws the rest.
func (i inventor) rewrite(old sample.Order) sample.Order {
	o := sample.Order{
		ID: old.ID, Merchant: old.Merchant, Week: old.Week, RecordTime: old.RecordTime, Created: old.Created,
		Subscription: old.Subscription, FirstOrder: old.FirstOrder, Paid: old.Created,
		Sparse:    i.oneIn(2),
		EmailHash: pick(i, "", "home", "work", fmt.Sprint("guest", i.random.IntN(20))),
		Profile:   pick[int64](i, 0, 0, 0, 0, 9001, 9002),
		State:     pick(i, "", "ny", "CA"),
		ShipState: pick(i, "", "Ny", "TX"),
	}
	if o.Subscription == 0 {
		year, month, day := o.Created.In(i.zone).Date()
		o.Created = time.Date(year, month, day, 0, 0, 0, 0, i.zone).Add(pick(i, -time.Microsecond, 0, 12*time.Hour))
		o.Test = i.oneIn(12)
		o.Stage = pick(i, "", "Hold", "Completed Order", "Completed Order", pick(i, "Rejected", "Quote Request", ""))
		o.Status = pick(i, "", "Processed", "Refunded", pick(i, "Voided", "", ""))
		if i.oneIn(12) {
			o.Paid = time.Time{}
		}
	}
	for range i.random.IntN(5) {
		o.Items = append(o.Items, i.items(len(o.Items))...)
	}
	o.NoSubtotal = i.oneIn(6)
	if !o.NoSubtotal {
		o.Discount = pick(i, 0, i.upTo(o.Subtotal()), i.upTo(o.Subtotal()/5), min(o.Subtotal(), 2))
	}
	o.Shipping, o.Tax, o.GiftWrap = pick(i, 0, i.upTo(1500)), pick(i, 0, i.upTo(900)), pick[sample.Cents](i, 0, 0, 350)
	o.ShippingDiscount = pick(i, 0, o.Shipping)
	o.Certificate = pick(i, 0, 0, 0, i.upTo(o.Total()))
	if i.oneIn(2) {
		i.refund(&o)
	}
	for range i.random.IntN(4) {
		o.Coupons = append(o.Coupons, pick(i, sample.Coupon{Code: "TEN"}, sample.Coupon{Code: "ten"},
			sample.Coupon{Code: "SHIP"}, sample.Coupon{Code: "X1", Base: "VIP"}, sample.Coupon{Code: "X2", Base: "VIP"}))
	}
	for range i.random.IntN(4) {
		o.Clicks = append(o.Clicks, sample.Click{
			Source: pick(i, "", "", " Search", "search"), Campaign: pick(i, "", "", "fall"),
			GoogleID: pick(i, "", "", "g"), FacebookID: pick(i, "", "", "f"), Promotion: pick(i, "", "banner"),
		})
	}
	return o
}

// items are a line, and its components if it is a kit. So many items come before them.
func (i inventor) items(before int) []sample.Item {
	item := sample.Item{
		SKU:        pick(i, "MUG", "mug", "ESP-250", "KIT", "gift-50", ""),
		Quantity:   1 + i.random.IntN(3),
		Price:      pick[sample.Cents](i, 0, 1, 1001, 2450),
		Cost:       pick[sample.Cents](i, 0, 300),
		ActualCost: pick[sample.Cents](i, 0, 0, 333),
		NoCoupon:   i.oneIn(4),
		NoTotal:    i.oneIn(4),
	}
	if !item.NoTotal {
		item.Discount = pick(i, 0, item.Price/10)
	}
	item.Kit = item.SKU == "KIT"
	items := []sample.Item{item}
	for item.Kit && !i.oneIn(3) {
		items = append(items, sample.Item{
			SKU: "PART", Component: true, Quantity: 2, Price: 500, Cost: pick[sample.Cents](i, 0, 75, 120, 120),
			Parent: pick(i, 0, before+1),
		})
	}
	return items
}

func (i inventor) refund(o *sample.Order) {
	goods := o.Subtotal() - o.Discount
	o.TaxRefunded, o.ShippingRefunded = i.upTo(o.Tax), pick(i, 0, o.Shipping-o.ShippingDiscount)
	o.GiftWrapRefunded, o.OtherRefunded = pick(i, 0, o.GiftWrap), pick[sample.Cents](i, 0, 0, 100)
	o.Refunded = pick(i, 0, goods, i.upTo(goods), i.upTo(goods)) +
		o.TaxRefunded + o.ShippingRefunded + o.GiftWrapRefunded + o.OtherRefunded
	o.Items = slices.Clone(o.Items)
	for n := range o.Items {
		o.Items[n].Refunded = pick(i, 0, 0, 0, 1)
	}
	o.LastRefund = o.Created
	for range i.random.IntN(3) {
		o.LastRefund = o.LastRefund.AddDate(0, 0, 20)
		o.Gateway = append(o.Gateway, sample.Refund{
			At: o.LastRefund, Amount: pick(i, o.Refunded, i.upTo(o.Refunded)), Failed: i.oneIn(4),
		})
	}
}
