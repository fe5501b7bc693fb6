package sample

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"
)

// Subscription is one version of an auto order. Zero times are stored as NULL.
type Subscription struct {
	ID         int64  // auto_order_oid
	Merchant   string // the warehouse's if empty
	RecordTime time.Time
	IsDelete   bool

	First    Order // original_order; absent if it has no ID
	Renewals []Order
	// Status is active, canceled, disabled or merged, and NULL if empty.
	Status                     string
	Enabled                    bool
	Completed, Upgraded        bool
	Canceled, Disabled, Merged time.Time
	Reason                     string // cancel_reason
	Declines                   int    // credit_card_attempt
	NextAttempt                time.Time
	Items                      []Plan
}

// Plan is an item of a subscription.
type Plan struct {
	SKU              string
	Quantity         int
	Price            Cents // of one unit in each of the Schedule's rebills
	Frequency        string
	Days             int // arbitrary_schedule_days
	Paused, Finished bool
	Next             time.Time // next_shipment_dts
	Schedule         []time.Time
}

// Product is one version of a catalog item. Cost is NULL if zero.
type Product struct {
	ID         int64  // merchant_item_oid
	Merchant   string // the warehouse's if empty
	RecordTime time.Time

	SKU, Description, Category string
	Price, Cost                Cents
	Kit, Certificate           bool
}

// WriteProducts appends versions to the item log of a Store warehouse, exactly as given.
func (w *Warehouse) WriteProducts(ctx context.Context, versions ...Product) error {
	return insert(ctx, w.Products, records(versions, func(_ int, p Product) record {
		return record{
			"partition_oid":        p.ID / 1000,
			"merchant_item_oid":    p.ID,
			"merchant_id":          cmp.Or(p.Merchant, w.Merchant),
			"merchant_item_id":     p.SKU,
			"description":          p.Description,
			"parent_category_path": p.Category,
			"kit":                  p.Kit,
			"inactive":             false,
			"pricing":              record{"cost": p.Price.String(), "cogs": nullCents(p.Cost)},
			"gift_certificate":     record{"gift_certificate": p.Certificate},
			"RecordTime":           nullTime(p.RecordTime),
			"IsDelete":             false,
		}
	}))
}

func planRecord(_ int, p Plan) record {
	r := record{
		"original_item_id":        p.SKU,
		"original_quantity":       p.Quantity,
		"frequency":               nullText(p.Frequency),
		"arbitrary_schedule_days": nullInt(int64(p.Days)),
		"paused":                  p.Paused,
		"next_shipment_dts":       nullTime(p.Next),
		"future_schedules": records(p.Schedule, func(_ int, due time.Time) record {
			return record{"shipment_dts": nullTime(due), "item_id": p.SKU, "unit_cost": p.Price.String()}
		}),
	}
	if p.Finished {
		r["remaining_repeat_count"] = 0
	} else if len(p.Schedule) > 0 {
		r["calculated_next_shipment_dts"] = nullTime(p.Schedule[0])
	}
	return r
}

// WriteSubscriptions appends versions to the auto order log of a Store warehouse, exactly as given.
func (w *Warehouse) WriteSubscriptions(ctx context.Context, versions ...Subscription) error {
	convert := func(_ int, s Subscription) record { return s.record(w.Merchant) }
	return insert(ctx, w.Subscriptions, records(versions, convert))
}

func (s Subscription) record(merchant string) record {
	r := record{
		"partition_oid":       s.ID / 1000,
		"auto_order_oid":      s.ID,
		"merchant_id":         cmp.Or(s.Merchant, merchant),
		"rebill_orders":       records(s.Renewals, func(_ int, o Order) record { return o.renewalRecord() }),
		"status":              nullText(s.Status),
		"enabled":             s.Enabled,
		"completed":           s.Completed,
		"cancel_upgrade":      s.Upgraded,
		"canceled_dts":        nullTime(s.Canceled),
		"disabled_dts":        nullTime(s.Disabled),
		"merged_dts":          nullTime(s.Merged),
		"cancel_reason":       nullText(s.Reason),
		"credit_card_attempt": s.Declines,
		"next_attempt":        nullTime(s.NextAttempt),
		"items":               records(s.Items, planRecord),
		"RecordTime":          nullTime(s.RecordTime),
		"IsDelete":            s.IsDelete,
	}
	if s.First.ID != "" {
		first := s.First.renewalRecord()
		first["billing"] = record{"email_hash": s.First.EmailHash}
		first["customer_profile"] = record{"email_hash": s.First.ProfileHash}
		r["original_order_id"] = s.First.ID
		r["original_order"] = first
	}
	return r
}

func (o Order) renewalRecord() record {
	payment := record{"test_order": o.Test, "payment_dts": nullTime(o.Paid)}
	return record{"creation_dts": nullTime(o.Created), "payment": payment}
}

// withFields adds fields to a schema, at the end of the struct that each belongs in.
func withFields(schema, more bigquery.Schema) bigquery.Schema {
	for _, field := range more {
		i := slices.IndexFunc(schema, func(f *bigquery.FieldSchema) bool { return f.Name == field.Name })
		if i < 0 {
			schema = append(schema, field)
		} else {
			schema[i].Schema = withFields(schema[i].Schema, field.Schema)
		}
	}
	return schema
}

func nullText(text string) bigquery.NullString {
	return bigquery.NullString{StringVal: text, Valid: text != ""}
}

func nullInt(n int64) bigquery.NullInt64 { return bigquery.NullInt64{Int64: n, Valid: n != 0} }

func nullCents(c Cents) bigquery.NullString {
	return bigquery.NullString{StringVal: c.String(), Valid: c != 0}
}
