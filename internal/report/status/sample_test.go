package status

import (
	"math/rand/v2"
	"time"

	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/outcome"
)

var now = time.Date(2026, time.November, 19, 16, 24, 0, 0, time.UTC)

func failure(kind outcome.Kind, message, fix string) *outcome.Problem {
	return &outcome.Problem{Kind: kind, Message: message, Fix: fix}
}

// sample is a made-up fortnight of hourly runs, with one step failing at its end.
func sample() Facts {
	f := Facts{Dataset: "ultracart_flat", Merchant: "DEMO", Tables: []TableFacts{
		{Name: "orders", Rows: new(int64(412_806)), Behind: &Behind{Changes: 37, Seconds: 1320}},
		{Name: "uc_order_items", Rows: new(int64(988_154)), Behind: &Behind{Changes: 37, Seconds: 1320}},
		{Name: "customers", Rows: new(int64(171_392)), Behind: &Behind{}},
		{Name: "daily_sales", Rows: new(int64(1_461))},
	}}
	random := rand.New(rand.NewPCG(1, 2))
	for age := range 13*24 + 17 {
		started := now.Truncate(time.Hour).Add(-time.Duration(age) * time.Hour)
		run := outcome.Outcome{
			RunID:       started.Format("20060102_150405_") + "k3vq7xna",
			StartedAt:   started,
			Alert:       "none",
			Trigger:     "scheduler",
			Mode:        "incremental",
			Status:      "ok",
			Seconds:     18 + 9*random.Float64(),
			BytesBilled: 50 << 20,
		}
		busy := run.StartedAt.Hour() < 6 || run.StartedAt.Hour() > 10 || random.IntN(3) == 0
		if busy {
			run.BytesBilled += int64(90+random.IntN(90)+age/24%7*9) << 20
		}
		if run.StartedAt.Weekday() == time.Sunday && run.StartedAt.Hour() == 0 {
			run.Mode = "repair"
			run.BytesBilled = 1400 << 20
		}
		for _, t := range f.Tables {
			result := outcome.Table{Table: t.Name, Dataset: f.Dataset, Status: "refreshed"}
			switch {
			case t.Name == "daily_sales" && age < 2:
				result.Status = "failed"
				run.Status = "failed"
				result.Error = failure(outcome.CheckFailed,
					`The check "Revenue is not negative" on daily_sales found 2 offending rows.`,
					"Correct the rows in the source, or change the check.")
			case t.Name == "daily_sales":
			case t.Name == "customers" && age == 29:
				result.Status = "failed"
				result.Error = failure(outcome.Unavailable, "BigQuery had a fault.", "Nothing.")
				run.Status = "failed"
			case !busy || (t.Name == "customers" && random.IntN(2) == 0):
				result.Status = "unchanged"
			}
			result.JobID = "bqflat_" + run.RunID
			result.BytesBilled = run.BytesBilled / int64(len(f.Tables))
			if result.Status == "refreshed" {
				deleted := *t.Rows / 200
				result.RowsDeleted = new(deleted + int64(age%7))
				result.RowsInserted = new(deleted + int64(9+age%23))
			}
			run.Tables = append(run.Tables, result)
		}
		f.Runs = append(f.Runs, history.Entry{Outcome: run})
	}
	return f
}

func statusOf(facts ...Facts) Status {
	var datasets []Dataset
	for _, f := range facts {
		datasets = append(datasets, f.Judge(now))
	}
	s := Combine("your-project", datasets, now)
	s.BytesBilled = 30 << 20
	return s
}
