package sample

import "time"

// Charges are an order's amounts beside its lines. Each is NULL if zero.
type Charges struct {
	Discount                   Cents // subtotal_discount
	Shipping, ShippingDiscount Cents
	Tax, GiftWrap              Cents
	Certificate                Cents // spent on the order
	// NoSubtotal leaves summary.subtotal NULL.
	NoSubtotal bool
	// What the order cost the store.
	ShippingCost, PackingCost, PaymentCost Cents
}

// Refunds are the details of an order's Refunded.
type Refunds struct {
	TaxRefunded, ShippingRefunded, GiftWrapRefunded, OtherRefunded Cents

	LastRefund   time.Time
	RefundReason string
	// Gateway lists the refunds that the payment gateway was asked for.
	Gateway []Refund
}

// Refund is a transaction that pays money back.
type Refund struct {
	At     time.Time
	Amount Cents
	Failed bool
}

// addStoreFields adds to an order's record what only a Store warehouse has.
func (o Order) addStoreFields(r record) {
	r["refund_dts"] = nullTime(o.LastRefund)
	r["refund_reason"] = nullText(o.RefundReason)
	r["billing"] = record{"email_hash": o.EmailHash, "state_region": nullText(o.State), "country_code": country(o.State)}
	shipping := record{"state_region": nullText(o.ShipState), "country_code": country(o.ShipState)}
	r["shipping"] = shipping
	r["checkout"] = record{"storefront_host_name": nullText(o.Storefront)}
	r["channel_partner"] = record{"channel_partner_code": nullText(o.Channel)}
	r["customer_profile"] = record{"email_hash": o.ProfileHash, "customer_profile_oid": nullInt(o.Profile)}
	r["auto_order"] = record{"auto_order_oid": nullInt(o.Subscription), "original_order_id": nullText(o.FirstOrder)}
	r["payment"] = record{
		"test_order":     o.Test,
		"payment_dts":    nullTime(o.Paid),
		"payment_status": nullText(o.Status),
		"payment_method": nullText(o.Method),
		"transactions":   o.transactions(),
	}
	r["summary"] = o.summary()
	r["gift"] = amounts(map[string]Cents{"gift_wrap_cost": o.GiftWrap, "gift_wrap_refunded": o.GiftWrapRefunded})
	r["gift_certificate"] = amounts(map[string]Cents{"gift_certificate_amount": o.Certificate})
	r["items"] = records(o.Items, func(position int, i Item) record {
		line := itemRecord(position, i)
		line["cogs"] = nullCents(i.Cost)
		line["actual_cogs"] = record{"value": nullCents(i.ActualCost)}
		line["exclude_coupon"] = i.NoCoupon
		line["parent_item_index"] = nullInt(int64(i.Parent))
		shipping["shipping_date"] = nullTime(i.Shipped)
		return line
	})
	r["utms"] = records(o.Clicks, func(_ int, c Click) record {
		return record{
			"utm_source": c.Source, "utm_medium": c.Medium, "utm_campaign": c.Campaign,
			"glcid": nullText(c.GoogleID), "fbclid": nullText(c.FacebookID), "itm_campaign": nullText(c.Promotion),
		}
	})
}

func (o Order) summary() record {
	r := amounts(map[string]Cents{
		"subtotal_discount":                o.Discount,
		"shipping_handling_total":          o.Shipping,
		"shipping_handling_total_discount": o.ShippingDiscount,
		"tax":                              o.Tax,
		"total_refunded":                   o.Refunded,
		"tax_refunded":                     o.TaxRefunded,
		"shipping_handling_refunded":       o.ShippingRefunded,
		"other_refunded":                   o.OtherRefunded,
		"actual_shipping":                  o.ShippingCost,
		"actual_fulfillment":               o.PackingCost,
		"actual_payment_processing":        o.PaymentCost,
	})
	total := o.Total().String()
	r["total"] = record{"value": total, "localized": total, "exchange_rate": 1, "currency_code": "USD"}
	if !o.NoSubtotal {
		r["subtotal"] = amount(o.Subtotal())
	}
	if o.Tax != 0 {
		r["taxable_subtotal"], r["taxable_subtotal_discount"] = amount(o.Subtotal()), amount(o.Discount)
	}
	return r
}

// transactions are the charge and the refunds. As at UltraCart, `successful` is NULL on a failure.
func (o Order) transactions() []record {
	var all []record
	if !o.Paid.IsZero() {
		all = append(all, record{
			"transaction_gateway": "Primary", "transaction_timestamp": nullTime(o.Paid), "successful": true,
		})
	}
	for _, refund := range o.Gateway {
		r := record{
			"transaction_gateway":   "Primary",
			"transaction_timestamp": nullTime(refund.At),
			"details": []record{
				{"name": "Payer Street", "value": "12 Sample Street"},
				{"name": "UC Refund Amount", "value": refund.Amount.String()},
			},
		}
		if !refund.Failed {
			r["successful"] = true
		}
		all = append(all, r)
	}
	return all
}

// amounts is a struct of the amounts that are not zero.
func amounts(values map[string]Cents) record {
	r := record{}
	for name, c := range values {
		if c != 0 {
			r[name] = amount(c)
		}
	}
	return r
}

func country(state string) string {
	if state == "" {
		return ""
	}
	return "US"
}
