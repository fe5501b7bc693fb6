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

// BenchmarkStore reports what a store of 100,000 orders bills: to apply, and for one busy and one idle hour.
func BenchmarkStore(b *testing.B) {
	for name, configure := range map[string]func(*rig.Rig){"package": usePackage, "9362d6c": useOldTemplate} {
		b.Run(name, func(b *testing.B) {
			first, busy, idle := playStore(b, 100_000, configure)
			b.ReportMetric(0, "ns/op")
			for name, u := range map[string]usage{"apply": first, "busy": busy, "idle": idle} {
				b.ReportMetric(u.mebibytesPerRun(), name+"-MiB")
				b.ReportMetric(u.jobsPerRun(), name+"-jobs")
			}
		})
	}
}

func TestTheOldStoreTemplateTakesAJobForEachSourceAndOneForItsModels(t *testing.T) {
	rig.OnlyInFull(t)
	first, busy, idle := playStore(t, 200, useOldTemplate)
	if first.jobs > 20 || busy.jobs != 5 || busy.billed > 300*mebibyte || idle.jobs != 4 || idle.billed != 40*mebibyte {
		t.Errorf("apply used %+v, a busy hour %+v, and an idle one %+v", first, busy, idle)
	}
}

func usePackage(r *rig.Rig) {
	r.Setenv("BQFLAT_CONFIG", filepath.Join(r.Dir, "bqflat.yaml"))
	r.WantExit(0, "init", "--template", "store", "--merchant", "SHOP")
}

func useOldTemplate(r *rig.Rig) { r.CopyConfig("testdata/store-9362d6c") }

func playStore(t testing.TB, orders int, configure func(*rig.Rig)) (first, busy, idle usage) {
	r := rig.New(t)
	store := r.Warehouse(sample.Options{Merchant: "SHOP", Store: true})
	r.Must(store.FillStore(t.Context(), orders, time.Now().Add(-time.Hour)))
	configure(r)
	refresh := func(want outcome.TableStatus) func() {
		return func() {
			o := r.Run()
			for _, table := range o.Tables {
				t.Logf("%s %s %s", table.Table, table.Status, outcome.FormatBytes(table.BytesBilled))
				if table.Error != nil || (table.Table == "daily_sales" && table.Status != want) {
					t.Fatalf("%s is %s: %v", table.Table, table.Status, table.Error)
				}
			}
		}
	}
	first.meter(r, func() { r.WantExit(0, "apply") })
	busyHour(r, store)
	busy.meter(r, refresh(outcome.Refreshed))
	idle.meter(r, refresh(outcome.Unchanged))
	return first, busy, idle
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
