package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

// BenchmarkModels reports the bill of one table of 100,000 orders, and eight models with a `unique` check each.
func BenchmarkModels(b *testing.B) {
	busy, idle := playModels(b, 100_000)
	b.ReportMetric(0, "ns/op")
	for name, u := range map[string]usage{"busy": busy, "idle": idle} {
		b.ReportMetric(u.mebibytesPerRun(), name+"-MiB")
		b.ReportMetric(u.jobsPerRun(), name+"-jobs")
	}
}

func TestEightCheckedModelsTakeOneJobAndPayForTheStateOnce(t *testing.T) {
	busy, idle := playModels(t, 100)
	// The table takes the log, the view and load_state. Each model reads it, and then they write load_state.
	if busy.jobs != 2 || busy.billed != (3+8+1)*10*mebibyte || idle.jobs != 1 || idle.billed != 10*mebibyte {
		t.Errorf("a busy run used %+v, and an idle one %+v", busy, idle)
	}
}

func playModels(t testing.TB, orders int) (busy, idle usage) {
	const byDay = "SELECT DATE(creation_dts) AS day, SUM(summary_total_value) AS sales FROM {{dataset}}.orders GROUP BY day"
	r := rig.New(t)
	r.Must(r.Demo.Fill(t.Context(), orders, aWhileAgo()))
	models := strings.ReplaceAll(modelsYAML(8, byDay), "{sql:", "{checks: [{unique: day}], sql:")
	r.Config("merchant: DEMO\n" + tablesYAML(tables[1:2]) + models)
	r.WantExit(0, "apply")
	idle.meter(r, func() { modelsBill(t, r.Run(), outcome.Unchanged) })
	r.Must(r.Demo.Resave(t.Context(), 25, time.Now()))
	busy.meter(r, func() { modelsBill(t, r.Run(), outcome.Refreshed) })
	return busy, idle
}

// modelsYAML is the part of a config that has one SELECT many times over.
func modelsYAML(count int, sql string) string {
	var text strings.Builder
	text.WriteString("models:\n")
	for i := range count {
		fmt.Fprintf(&text, "  model_%d: {sql: %q}\n", i, sql)
	}
	return text.String()
}

// modelsBill is the MiB that a run billed for its models, which must all have one status.
func modelsBill(b testing.TB, o outcome.Outcome, want outcome.TableStatus) (mebibytes float64) {
	for _, t := range o.Tables {
		if !strings.HasPrefix(t.Table, "model_") {
			continue
		}
		if t.Status != want {
			b.Fatalf("%s is %s, want %s", t.Table, t.Status, want)
		}
		mebibytes += float64(t.BytesBilled) / mebibyte
	}
	return mebibytes
}

// BenchmarkIncrementalModel changes one week of 157, each of which is above the minimum to read.
func BenchmarkIncrementalModel(b *testing.B) {
	r := rig.New(b)
	r.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.log (id INT64, week DATE, RecordTime DATETIME, IsDelete BOOL) PARTITION BY week;
		INSERT INTO raw.log
		SELECT id, DATE_ADD(DATE '2023-01-01', INTERVAL MOD(id, 157) WEEK), DATETIME '2026-01-01', FALSE
		FROM UNNEST(GENERATE_ARRAY(1, 157 * 11)) AS id;
		CREATE VIEW raw.visits AS SELECT id, week FROM ` + "`your-project.raw.log`")
	r.Config(`sources:
  visits: {table: raw.visits, log: raw.log, key: [id], partition: week}
tables:
  visits: {from: visits, columns: [{name: page, sql: "REPEAT('x', 1000000)"}]}
models:
  model_0:
    incremental: week
    sql: SELECT week, SUM(LENGTH(page)) AS letters FROM {{dataset}}.visits GROUP BY week
`)
	r.WantExit(0, "apply")
	r.SQL("INSERT INTO raw.log VALUES (0, DATE '2023-01-01', DATETIME '2026-01-02', FALSE)")
	week := modelsBill(b, r.Run(), outcome.Refreshed)
	full := modelsBill(b, r.Run("model_0", "--mode", "full"), outcome.Refreshed)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(week, "week-MiB")
	b.ReportMetric(full, "full-MiB")
	b.ReportMetric(week/full, "ratio")
}
