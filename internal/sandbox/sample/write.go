package sample

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"
)

// Cents is an amount of US money.
type Cents int64

// String gives the amount in dollars, such as 12.50.
func (c Cents) String() string {
	if c < 0 {
		return "-" + (-c).String()
	}
	return fmt.Sprintf("%d.%02d", c/100, c%100)
}

// Order is one version of an order. Columns that it has no field for, and zero times, are stored as NULL.
type Order struct {
	ID         string
	Merchant   string     // the warehouse's if empty
	Week       civil.Date // partition_date, NULL if zero; see Week
	RecordTime time.Time
	IsDelete   bool

	Created   time.Time
	Stage     string
	Test      bool
	EmailHash string
	Items     []Item // see Total
	Coupons   []Coupon
	Clicks    []Click // the last one first
	// Sparse stores NULL in the place of each false, zero amount and empty text, as old orders have.
	Sparse bool

	// Only a Store warehouse keeps these.
	Paid                time.Time
	Refunded            Cents // summary.total_refunded.value
	ProfileHash         string
	Profile             int64  // customer_profile.customer_profile_oid
	Subscription        int64  // auto_order.auto_order_oid
	FirstOrder          string // auto_order.original_order_id
	Status, Method      string // of the payment
	State, ShipState    string // of the billing and the shipping address
	Storefront, Channel string
	Charges
	Refunds
}

// Click is a campaign link that led to an order.
type Click struct {
	Source, Medium, Campaign string
	// Only a Store warehouse keeps these: glcid, fbclid and itm_campaign.
	GoogleID, FacebookID, Promotion string
}

// Item is a line of an order. Its total is Quantity times Price, less Discount.
type Item struct {
	SKU         string // merchant_item_id
	Description string
	Quantity    int
	Price       Cents // cost.value
	Discount    Cents
	Refunded    int // units, refunded at Price
	Shipped     time.Time
	Options     []Option
	// Component marks a part of a Kit.
	Kit, Component bool
	// NoTotal leaves total_cost_with_discount NULL.
	NoTotal bool
	// Only a Store warehouse keeps these. Cost and ActualCost are for one unit, and NULL if zero.
	Cost, ActualCost Cents
	NoCoupon         bool
	Parent           int // the item_index of a component's kit
}

// Option is a choice made for an item.
type Option struct {
	Label, Value string
	CostChange   Cents
}

// Coupon is a coupon used on an order.
type Coupon struct {
	Code      string
	Base      string // Code if empty
	Automatic bool
}

// Customer is one version of a customer profile.
type Customer struct {
	ID         int64              // customer_profile_oid
	Merchant   string             // the warehouse's if empty
	Partition  bigquery.NullInt64 // partition_oid
	RecordTime time.Time
	IsDelete   bool

	TaxExempt bool
	EmailHash string
	Tags      []string
}

// Week returns the partition of an order created at t: the Sunday that starts its week, in UTC.
func Week(t time.Time) civil.Date {
	t = t.UTC()
	return civil.DateOf(t).AddDays(-int(t.Weekday()))
}

// Write appends versions to the order log, exactly as given.
func (w *Warehouse) Write(ctx context.Context, versions ...Order) error {
	return insert(ctx, w.Orders, records(versions, func(_ int, o Order) record { return o.record(w) }))
}

// WriteCustomers appends versions to the customer log, exactly as given.
func (w *Warehouse) WriteCustomers(ctx context.Context, versions ...Customer) error {
	return insert(ctx, w.Customers, records(versions, func(_ int, c Customer) record { return c.record(w.Merchant) }))
}

// insertBatch keeps a request under BigQuery's 10 MB.
const insertBatch = 1000

func insert(ctx context.Context, source Source, rows []record) error {
	for batch := range slices.Chunk(rows, insertBatch) {
		if err := source.log.Inserter().Put(ctx, batch); err != nil {
			return fmt.Errorf("write to %s: %w", source.Log, err)
		}
	}
	return nil
}

// record is a row, or a struct within one, as tabledata.insertAll takes it.
type record map[string]bigquery.Value

// Save implements bigquery.ValueSaver. Identical versions are all kept, as they are in a real log.
func (r record) Save() (map[string]bigquery.Value, string, error) { return r, bigquery.NoDedupeID, nil }

func records[T any](values []T, convert func(int, T) record) []record {
	out := make([]record, len(values))
	for i, v := range values {
		out[i] = convert(i, v)
	}
	return out
}

// Subtotal is the sum of the lines' totals. A kit's components are not lines.
func (o Order) Subtotal() (total Cents) {
	for _, item := range o.Items {
		if !item.Component {
			total += item.total()
		}
	}
	return total
}

// Total is the order's summary.total.value.
func (o Order) Total() Cents {
	return o.Subtotal() - o.Discount + o.Shipping - o.ShippingDiscount + o.Tax + o.GiftWrap - o.Certificate
}

func (o Order) record(w *Warehouse) record {
	r := record{
		"partition_date": bigquery.NullDate{Date: o.Week, Valid: !o.Week.IsZero()},
		"merchant_id":    cmp.Or(o.Merchant, w.Merchant),
		"order_id":       o.ID,
		"current_stage":  o.Stage,
		"creation_dts":   nullTime(o.Created),
		"currency_code":  "USD",
		"billing":        record{"email_hash": o.EmailHash},
		"payment":        record{"test_order": o.Test},
		"summary":        record{"total": amount(o.Total())},
		"items":          records(o.Items, itemRecord),
		"coupons": records(o.Coupons, func(_ int, c Coupon) record {
			base := cmp.Or(c.Base, c.Code)
			return record{"coupon_code": c.Code, "base_coupon_code": base, "automatically_applied": c.Automatic}
		}),
		"utms": records(o.Clicks, func(_ int, c Click) record {
			return record{"utm_source": c.Source, "utm_medium": c.Medium, "utm_campaign": c.Campaign}
		}),
		"RecordTime": nullTime(o.RecordTime),
	}
	if w.isStore {
		o.addStoreFields(r)
	}
	if o.Sparse {
		r.dropZeros()
	}
	r["IsDelete"] = o.IsDelete
	return r
}

func (r record) dropZeros() {
	for name, value := range r {
		switch v := value.(type) {
		case record:
			v.dropZeros()
		case []record:
			for _, element := range v {
				element.dropZeros()
			}
		case bool, string:
			if v == false || v == "" || v == Cents(0).String() {
				delete(r, name)
			}
		}
	}
}

func (i Item) total() Cents { return Cents(i.Quantity)*i.Price - i.Discount }

func itemRecord(position int, i Item) record {
	r := record{
		"item_index":               position + 1,
		"merchant_item_id":         i.SKU,
		"description":              i.Description,
		"quantity":                 i.Quantity,
		"kit":                      i.Kit,
		"kit_component":            i.Component,
		"cost":                     money(i.Price),
		"discount":                 amount(i.Discount),
		"total_cost_with_discount": amount(i.total()),
		"quantity_refunded":        i.Refunded,
		"total_refunded":           amount(Cents(i.Refunded) * i.Price),
		"shipped_dts":              nullTime(i.Shipped),
		"options": records(i.Options, func(_ int, o Option) record {
			return record{"label": o.Label, "value": o.Value, "cost_change": money(o.CostChange)}
		}),
	}
	if i.NoTotal {
		delete(r, "total_cost_with_discount")
	}
	return r
}

func (c Customer) record(merchant string) record {
	return record{
		"partition_oid":        c.Partition,
		"customer_profile_oid": c.ID,
		"merchant_id":          cmp.Or(c.Merchant, merchant),
		"tax_exempt":           c.TaxExempt,
		"last_modified_dts":    nullTime(c.RecordTime),
		"email_hash":           c.EmailHash,
		"tags":                 records(c.Tags, func(_ int, tag string) record { return record{"tag_value": tag} }),
		"RecordTime":           nullTime(c.RecordTime),
		"IsDelete":             c.IsDelete,
	}
}

func amount(c Cents) record { return record{"value": c.String()} }

func money(c Cents) record {
	return record{
		"value": c.String(), "localized": c.String(), "localized_formatted": "$" + c.String(),
		"exchange_rate": 1, "currency_code": "USD",
	}
}

func nullTime(t time.Time) bigquery.NullString {
	return bigquery.NullString{StringVal: datetime(t), Valid: !t.IsZero()}
}
