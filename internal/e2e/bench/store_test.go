package bench

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// BenchmarkStore reports what a store of 100,000 orders bills: to apply, and for one busy and one idle hour.
func BenchmarkStore(b *testing.B) {
	for name, configure := range map[string]func(*rig.Rig){"package": usePackage, "9362d6c": useOldTemplate} {
		b.Run(name, func(b *testing.B) {
			r, store := newStore(b, 100_000)
			first, busy, idle := playStore(r, store, configure)
			least, most := busyHourAtTenTimes(r, store)
			b.ReportMetric(float64(least)/mebibyte, "million-least-MiB")
			b.ReportMetric(float64(most)/mebibyte, "million-most-MiB")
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
	r, store := newStore(t, 200)
	first, busy, idle := playStore(r, store, useOldTemplate)
	if first.jobs > 20 || busy.jobs != 5 || busy.billed > 300*mebibyte || idle.jobs != 4 || idle.billed != 40*mebibyte {
		t.Errorf("apply used %+v, a busy hour %+v, and an idle one %+v", first, busy, idle)
	}
}

func usePackage(r *rig.Rig) {
	r.Setenv("BQFLAT_CONFIG", filepath.Join(r.Dir, "bqflat.yaml"))
	r.WantExit(0, "init", "--template", "store", "--merchant", "SHOP")
}

func useOldTemplate(r *rig.Rig) { r.CopyConfig("testdata/store-9362d6c") }

func newStore(t testing.TB, orders int) (*rig.Rig, *sample.Warehouse) {
	r := rig.New(t)
	store := r.Warehouse(sample.Options{Merchant: "SHOP", Store: true})
	r.Must(store.FillStore(t.Context(), orders, time.Now().Add(-time.Hour)))
	return r, store
}

func playStore(r *rig.Rig, store *sample.Warehouse, configure func(*rig.Rig)) (first, busy, idle usage) {
	t := r.T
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

// busyHourAtTenTimes bounds a busy hour's bill in a store of ten times the size. Ten times as many orders change,
// so the same weeks are read as there. Each statement would process ten times its bytes, and what it pays on top
// of them, for the minimum on each table, could only shrink.
func busyHourAtTenTimes(r *rig.Rig, store *sample.Warehouse) (least, most int64) {
	r.Must(store.Resave(r.T.Context(), 171, time.Now()))
	busyHour(r, store)
	since := time.Now()
	r.WantExit(0, "run")
	for _, job := range jobsSince(r, since) {
		statements := []*bigquery.Job{job}
		if job.LastStatus().Statistics.NumChildJobs > 0 {
			statements = listJobs(r, job.Children(r.T.Context()))
		}
		for _, statement := range statements {
			s := statement.LastStatus().Statistics.Details.(*bigquery.QueryStatistics)
			least += max(10*s.TotalBytesProcessed, s.TotalBytesBilled)
			most += 9*s.TotalBytesProcessed + s.TotalBytesBilled
		}
	}
	return least, most
}

func listJobs(r *rig.Rig, list *bigquery.JobIterator) (jobs []*bigquery.Job) {
	for {
		job, err := list.Next()
		if errors.Is(err, iterator.Done) {
			return jobs
		}
		r.Must(err)
		jobs = append(jobs, job)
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
	plan := sample.Plan{SKU: "MUG-01", Quantity: 1, Price: 1795, Frequency: "Monthly", Schedule: []time.Time{now}}
	r.Must(store.WriteSubscriptions(ctx, sample.Subscription{
		ID: 1_000_000, RecordTime: now, First: placed[0], Items: []sample.Plan{plan},
	}))
}
