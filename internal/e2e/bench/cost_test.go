package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"
)

var alone = flag.Bool("alone", false, "play the day with bqflat only")

// BenchmarkDay reports bytes, jobs, statements and wrong runs. They do not depend on the
// machine, so a day is played once whatever -benchtime says. The cases that
// are slow in the sandbox play only some of the day's hours.
func BenchmarkDay(b *testing.B) {
	for _, c := range []struct {
		name        string
		day         day
		tableCounts []int
	}{
		{"100k", day{orders: 100_000, busy: 16, idle: 8}, []int{1, 2, 10}},
		{"100k_unpruned", day{orders: 100_000, busy: 4, idle: 2, linked: true}, []int{10}},
		{"1M", day{orders: 1_000_000, busy: 2, idle: 2}, []int{1, 2, 10}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.day.alone = *alone
			w := play(b, c.day, c.tableCounts...)
			weeks := w.weeksChanged()
			if weeks < 100 && !c.day.linked {
				b.Fatalf("the day's changes fall in only %d weeks", weeks)
			}
			for _, count := range c.tableCounts {
				for _, m := range c.day.methods() {
					b.Run(fmt.Sprintf("tables=%d/%s", count, m.name), func(b *testing.B) {
						report(b, w.scoreOf(m, count), w.scoreOf(c.day.methods()[0], count))
						b.ReportMetric(float64(weeks), "weeks")
					})
				}
			}
		})
	}
}

func report(b *testing.B, s, baseline score) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(s.busy.mebibytesPerRun(), "busy-MiB")
	b.ReportMetric(s.busy.mebibytesPerRun()/baseline.busy.mebibytesPerRun(), "busy-ratio")
	b.ReportMetric(s.busy.jobsPerRun(), "busy-jobs")
	b.ReportMetric(s.busy.statementsPerRun(), "busy-statements")
	b.ReportMetric(s.idle.mebibytesPerRun(), "idle-MiB")
	b.ReportMetric(s.idle.mebibytesPerRun()/baseline.idle.mebibytesPerRun(), "idle-ratio")
	b.ReportMetric(float64(s.idle.last)/mebibyte, "last-idle-MiB")
	b.ReportMetric(s.idle.jobsPerRun(), "idle-jobs")
	b.ReportMetric(s.idle.statementsPerRun(), "idle-statements")
	b.ReportMetric(float64(len(s.wrong)), "wrong-runs")
}

// In a store this small every table bills the minimum, so the bill counts the
// tables that a run's statements touch.
func TestASmallDayBillsTheFewestTablesAndOnlyTheDigestStaysRight(t *testing.T) {
	w := play(t, day{orders: 500, busy: 4, idle: 2}, 2)
	for _, m := range methods {
		wrong := w.scoreOf(m, 2).wrong
		if missed := slices.Contains(wrong, w.firstFault()); missed != (m.name != digest.name) {
			t.Errorf("%s was wrong after hours %v, and a row came late in hour %d", m.name, wrong, w.firstFault())
		}
	}
	c := w.scoreOf(digest, 2)
	// An idle run reads the log. A busy one then writes
	// load_state, and reads the view for each table. Its deletes are free.
	const minimum = 10 * mebibyte
	const idle, busy = minimum, (2 + 2) * minimum
	if want := (usage{runs: 4, jobs: 4, statements: 4 * 11, billed: 4 * busy, last: busy}); c.busy != want {
		t.Errorf("busy runs used %+v, want %+v", c.busy, want)
	}
	if want := (usage{runs: 2, jobs: 2, statements: 2 * 5, billed: 2 * idle, last: idle}); c.idle != want {
		t.Errorf("idle runs used %+v, want %+v", c.idle, want)
	}
}
