package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// BenchmarkStore reports what the store package bills at 100,000 orders: to apply, and for one busy and one idle hour.
func BenchmarkStore(b *testing.B) {
	r := rig.New(b)
	store := r.Warehouse(sample.Options{Merchant: "SHOP", Store: true})
	r.Must(store.FillStore(b.Context(), 100_000, time.Now().Add(-time.Hour)))
	r.Setenv("BQFLAT_CONFIG", filepath.Join(r.Dir, "bqflat.yaml"))
	r.WantExit(0, "init", "--template", "store", "--merchant", "SHOP")
	refresh := func(wantRefreshed int) func() {
		return func() {
			o := r.Run()
			refreshed := 0
			for _, t := range o.Tables {
				b.Logf("%s %s %s", t.Table, t.Status, outcome.FormatBytes(t.BytesBilled))
				if t.Status == outcome.Refreshed {
					refreshed++
				}
			}
			if o.Status != outcome.OK || refreshed != wantRefreshed {
				b.Fatalf("the run is %s, and refreshed %d tables, not %d", o.Status, refreshed, wantRefreshed)
			}
		}
	}

	var first, busy, idle usage
	first.meter(r, func() { r.WantExit(0, "apply") })
	busyHour(r, store)
	busy.meter(r, refresh(16)) // all but products
	idle.meter(r, refresh(0))
	b.ReportMetric(0, "ns/op")
	for name, u := range map[string]usage{"apply": first, "busy": busy, "idle": idle} {
		b.ReportMetric(u.mebibytesPerRun(), name+"-MiB")
		b.ReportMetric(u.jobsPerRun(), name+"-jobs")
	}
}

// busyHour places 6 orders and changes 19 from all weeks. One profile and one subscription are new.
func busyHour(r *rig.Rig, store *sample.Warehouse) {
	ctx := r.T.Context()
	now := time.Now()
	r.Must(store.Resave(ctx, 19, now))
	placed := make([]sample.Order, 6)
	for i := range placed {
		placed[i] = sample.Order{
			ID:         fmt.Sprint("NEW-", i),
			Week:       sample.Week(now),
			RecordTime: now,
			Created:    now,
			Paid:       now,
			Items:      []sample.Item{{SKU: "MUG-01", Quantity: 1, Price: 1795}},
		}
	}
	r.Must(store.Write(ctx, placed...))
	r.Must(store.WriteCustomers(ctx, sample.Customer{ID: 1_000_000, RecordTime: now}))
	r.Must(store.WriteSubscriptions(ctx, sample.Subscription{ID: 1_000_000, RecordTime: now, First: placed[0]}))
}
