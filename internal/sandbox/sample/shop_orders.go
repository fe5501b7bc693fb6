package sample

import (
	"slices"
	"strings"
	"time"
)

// The first four products are the coffees, which can be subscribed to. The kit has no cost of its own,
// and nobody has entered the tote bag's.
var catalog = []Product{
	{SKU: "ESP-250", Description: "Espresso blend, 250 g", Category: "/coffee/", Price: 1295, Cost: 470},
	{SKU: "ETH-250", Description: "Ethiopian filter roast, 250 g", Category: "/coffee/", Price: 1675, Cost: 720},
	{SKU: "DEC-250", Description: "Decaf, 250 g", Category: "/coffee/", Price: 1325, Cost: 560},
	{SKU: "HSE-1000", Description: "House blend, 1 kg", Category: "/coffee/", Price: 3899, Cost: 1540},
	{SKU: "FLT-100", Description: "Paper filters, 100", Category: "/equipment/", Price: 649, Cost: 180},
	{SKU: "MUG-01", Description: "Stoneware mug", Category: "/equipment/", Price: 1795, Cost: 610},
	{SKU: "GRD-02", Description: "Hand grinder", Category: "/equipment/", Price: 6499, Cost: 3900},
	{SKU: "KIT-POUR", Description: "Pour-over starter kit", Category: "/equipment/", Price: 4995, Kit: true},
	{SKU: "TOTE-01", Description: "Canvas tote bag", Category: "/gifts/", Price: 1400},
	{SKU: "GIFT-50", Description: "Gift certificate", Category: "/gifts/", Price: 5000, Certificate: true},
}

var (
	popularity = []int{24, 19, 8, 15, 11, 8, 4, 5, 4, 2}
	kitParts   = []Product{catalog[1], catalog[4], catalog[5]}
	// taxRates are in hundredths of a percent. The store collects in no other state.
	taxRates = map[string]Cents{"CA": 725, "NY": 800, "TX": 625, "WA": 650, "GA": 400}
	clicks   = []Click{
		{Source: "google", Medium: "cpc", Campaign: "brand"},
		{Source: "Google", Medium: "cpc", Campaign: "brew-at-home"},
		{Source: "facebook", Medium: "paid_social", Campaign: "new-roasts"},
		{Source: "instagram", Medium: "paid_social", Campaign: "brew-at-home"},
		{Source: "newsletter", Medium: "email", Campaign: "weekly"},
		{Source: "podcast", Medium: "audio", Campaign: "morning-show"},
		{GoogleID: "sample"},
		{FacebookID: "sample"},
		{Promotion: "home-banner"},
	}
)

func line(p Product, quantity int) Item {
	return Item{
		SKU: p.SKU, Description: p.Description, Quantity: quantity, Price: p.Price, Cost: p.Cost,
		Kit: p.Kit, NoCoupon: p.Certificate,
	}
}

// place adds a visit's order, and its subscription.
func (g *generator) place(v visit) {
	known := len(g.buyers)
	b := g.buyer(v.at)
	o := g.order(v.ids[0], v.at, b)
	if v.frequency != "" {
		o.Items = []Item{line(catalog[g.weighted(popularity[:4]...)], 1+g.weighted(5, 4, 1))}
	}
	g.fillBasket(&o)
	g.addCoupons(&o, len(g.buyers) > known)
	if v.frequency == "" && g.chance(6) {
		o.Channel, o.Method, o.Storefront = "AMAZON", "Amazon", ""
	} else {
		for range g.weighted(30, 48, 16, 6) {
			o.Clicks = append(o.Clicks, clicks[g.weighted(18, 14, 17, 10, 20, 5, 6, 4, 6)])
		}
	}
	if g.chance(3) {
		o.GiftWrap = 350
	}
	if v.frequency != "" {
		g.subscribe(v, o, b)
		return
	}
	g.settle(&o)
	g.spoil(&o)
	g.Orders = append(g.Orders, o)
}

func (g *generator) order(id string, at time.Time, b buyer) Order {
	o := Order{
		ID: id, Merchant: g.merchant, Week: Week(at), RecordTime: at, Created: at, Paid: at,
		Stage: "Shipping Department", Status: "Processed", Method: b.method,
		EmailHash: b.hash, State: b.state, ShipState: b.state,
		Storefront: strings.ToLower(g.merchant) + ".example",
	}
	if b.profile != 0 && g.chance(85) { // the rest check out as guests
		o.Profile, o.ProfileHash = b.profile, b.hash
	}
	return o
}

func (g *generator) fillBasket(o *Order) {
	for range 1 + g.weighted(55, 31, 11, 3) - len(o.Items) {
		p := catalog[g.weighted(popularity...)]
		if slices.ContainsFunc(o.Items, func(i Item) bool { return i.SKU == p.SKU }) {
			continue
		}
		item := line(p, 1)
		if p.Price < 2000 {
			item.Quantity += g.weighted(62, 28, 10)
		}
		if item.Quantity == 3 {
			item.Discount = 150
		}
		o.Items = append(o.Items, item)
		if kit := len(o.Items); p.Kit {
			for _, part := range kitParts {
				component := line(part, 1)
				component.Component, component.Parent, component.Price = true, kit, 0
				o.Items = append(o.Items, component)
			}
		}
	}
}

func (g *generator) addCoupons(o *Order, isNew bool) {
	var eligible Cents
	for _, item := range o.Items {
		if !item.NoCoupon {
			eligible += item.total()
		}
	}
	switch {
	case eligible == 0:
	case isBlackFriday(o.Created) && g.chance(70):
		o.Coupons, o.Discount = []Coupon{{Code: "BLACKFRIDAY"}}, eligible/4
	case isNew && g.chance(25):
		o.Coupons, o.Discount = []Coupon{{Code: "W-" + o.ID, Base: "WELCOME"}}, eligible/10
	case eligible > 2000 && g.chance(6):
		o.Coupons, o.Discount = []Coupon{{Code: "COMEBACK5"}}, 500
	}
	if eligible >= 7500 {
		o.Coupons = append(o.Coupons, Coupon{Code: "FREESHIP", Automatic: true})
		o.ShippingDiscount = flatShipping
	}
}

const flatShipping Cents = 595

// settle adds shipping, tax and costs, ships the order a day later, and refunds a few.
func (g *generator) settle(o *Order) {
	o.Shipping = flatShipping
	o.Tax = (o.Subtotal() - o.Discount) * taxRates[o.ShipState] / 10_000
	if o.Subscription == 0 && g.chance(1.5) {
		o.Certificate = min(5000, o.Total())
	}
	shipped := o.Created.Add(24 * time.Hour)
	if shipped.After(g.now) {
		return
	}
	o.Stage, o.RecordTime = "Completed Order", shipped
	o.ShippingCost, o.PackingCost, o.PaymentCost = Cents(450+g.random.IntN(300)), 125, 30+o.Total()*29/1000
	for i := range o.Items {
		o.Items[i].Shipped = shipped
	}
	if o.Certificate == 0 && g.chance(4.5) {
		g.refund(o, shipped)
	}
}

// refund pays back one unit, or everything, or first one and then the other.
func (g *generator) refund(o *Order, at time.Time) {
	pay := func(total Cents) bool {
		at = at.Add(time.Duration(24+g.random.IntN(24*25)) * time.Hour)
		if at.After(g.now) || total == o.Refunded {
			return false
		}
		if o.Channel == "" { // a marketplace refunds outside the store's gateway
			o.Gateway = append(o.Gateway, Refund{At: at, Amount: total - o.Refunded})
		}
		o.Refunded, o.LastRefund, o.RecordTime = total, at, at
		o.RefundReason = []string{"Damaged", "Not as expected", "Late", "Ordered by mistake"}[g.weighted(4, 3, 2, 1)]
		return true
	}
	kind := g.weighted(50, 40, 10)
	if first := &o.Items[0]; kind != 1 {
		goods := first.total() / Cents(first.Quantity) * (o.Subtotal() - o.Discount) / o.Subtotal()
		if tax := goods * taxRates[o.ShipState] / 10_000; pay(goods + tax) {
			first.Refunded, o.TaxRefunded = 1, tax
		}
	}
	if kind != 0 && pay(o.Total()) {
		o.Status = "Refunded"
		o.TaxRefunded, o.ShippingRefunded, o.GiftWrapRefunded = o.Tax, o.Shipping-o.ShippingDiscount, o.GiftWrap
		for i := range o.Items {
			o.Items[i].Refunded = o.Items[i].Quantity
		}
	}
}

// spoil makes a few orders tests, declined, rejected, voided or quotes.
func (g *generator) spoil(o *Order) {
	if o.Refunded != 0 || !g.chance(4) {
		return
	}
	for i := range o.Items {
		o.Items[i].Shipped = time.Time{}
	}
	switch g.weighted(2, 4, 2, 1, 1) {
	case 0:
		o.Test = true
	case 1:
		o.Stage, o.Status, o.Paid = "Accounts Receivable", "Declined", time.Time{}
	case 2:
		o.Stage = "Rejected"
	case 3:
		o.Stage, o.Status, o.Refunded, o.LastRefund = "Rejected", "Voided", o.Total(), o.Created
	case 4:
		o.Stage, o.Status, o.Paid = "Quote Sent", "Unprocessed", time.Time{}
	}
}
