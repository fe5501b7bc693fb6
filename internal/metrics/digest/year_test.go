package digest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const (
	// A store's first weeks are only history.
	firstDay = usualDays + 1
	lastDay  = firstDay + 365
	// failingLimit is that of the default watch failing_rebills.
	failingLimit = 0.1
)

// year is a made-up store: a daily and a weekly rhythm, 40% growth, days that are good or bad as a whole,
// a promotion about each month, a peak in November and a dead day in December. A fifth of its orders are rebills.
type year struct {
	// checkouts are by hour, and the others by day.
	checkouts            []float64
	refunds, failingRate []float64
}

func poisson(r *rand.Rand, mean float64) (n float64) {
	for sum := r.ExpFloat64(); sum < mean; sum += r.ExpFloat64() {
		n++
	}
	return n
}

func newYear(ordersADay float64, seed uint64) (y year) {
	r := rand.New(rand.NewPCG(seed, uint64(ordersADay)))
	week := []float64{1.2, 1.15, 1.1, 1.05, 0.95, 0.7, 0.85}
	hours := []float64{2, 1.2, 0.8, 0.6, 0.6, 1, 2, 3.3, 4.6, 5.6, 6.2, 6.4, 6.4, 6.2, 6, 5.8, 5.6, 5.5, 5.6, 5.9, 6, 5, 3.6, 2.1}
	var declined []float64
	for day := range lastDay {
		size := ordersADay * math.Pow(1.4, float64(day-firstDay)/365)
		mean := 0.8 * size * week[day%7] * math.Exp(0.15*r.NormFloat64())
		switch date := day - firstDay; {
		case date >= 330 && date < 334:
			mean *= 4
		case date == 358:
			mean *= 0.5
		case r.IntN(30) == 0:
			mean *= 2
		}
		for _, share := range hours {
			y.checkouts = append(y.checkouts, poisson(r, mean*share/98))
		}
		var refunded float64 // 4% of orders, and only on working days
		for range int(poisson(r, 0.04*size*[]float64{2, 1.4, 1.2, 1.2, 1.2, 0, 0}[day%7])) {
			refunded += math.Round(6000*math.Exp(0.7*r.NormFloat64())) / 100
		}
		y.refunds = append(y.refunds, refunded)
		// Subscriptions are monthly. One rebill in eight is declined, and stays so for a week.
		declined = append(declined, poisson(r, 0.2*size/8))
		y.failingRate = append(y.failingRate, sum(declined[max(day-6, 0):])/(0.2*size*30))
	}
	return y
}

func sum(figures []float64) (total float64) {
	for _, x := range figures {
		total += x
	}
	return total
}

func against(figure func(daysAgo int) float64, d direction) side {
	earlier := make([]float64, usualDays)
	for i := range earlier {
		earlier[i] = figure(i + 1)
	}
	u, _ := usualOf(earlier)
	return u.judge(figure(0), d)
}

// noOrders is the default watch of that name, in the run at the start of an hour.
func (y year) noOrders(hour int) side {
	return against(func(ago int) float64 { return sum(y.checkouts[hour-24*ago-3 : hour-24*ago]) }, -1)
}

func (y year) refundWave(day int) side {
	return against(func(ago int) float64 { return y.refunds[day-ago] }, 1)
}

func (y year) failingRebills(day int) side {
	if y.failingRate[day] > failingLimit {
		return beyond
	}
	return within
}

func incidents(from, to int, judge func(int) side) (count int) {
	isRaised := false
	for at := from; at < to; at++ {
		s := judge(at)
		if s == beyond && !isRaised {
			count++
		}
		isRaised = s == beyond || (isRaised && s == unclear)
	}
	return count
}

func (y year) falseAlarms() int {
	return incidents(24*firstDay, 24*lastDay, y.noOrders) + incidents(firstDay, lastDay, y.refundWave) +
		incidents(firstDay, lastDay, y.failingRebills)
}

// missedOutages stops the checkout once on each day, at some minute from 08:00 to 17:00, and counts
// the outages that no hourly run tells of within four hours.
func (y year) missedOutages(seed uint64) (missed int) {
	r := rand.New(rand.NewPCG(seed, 0))
	for day := firstDay; day < lastDay; day++ {
		hour := 24*day + 8 + r.IntN(9)
		broken := year{checkouts: slices.Clone(y.checkouts[:hour+4])}
		broken.checkouts[hour] = math.Round(broken.checkouts[hour] * r.Float64())
		clear(broken.checkouts[hour+1:])
		if incidents(hour+1, hour+5, broken.noOrders) == 0 {
			missed++
		}
	}
	return missed
}

var storeSizes = []float64{5, 100, 2000}

func TestTheDefaultWatchesAreQuietForAYearAndCatchOutages(t *testing.T) {
	for _, size := range storeSizes {
		y := newYear(size, 1)
		if alarms := y.falseAlarms(); alarms > 12 {
			t.Errorf("%.0f orders a day: %d false alarms in a year", size, alarms)
		}
		if missed := y.missedOutages(1); size >= 100 && missed > 0 {
			t.Errorf("%.0f orders a day: %d of 365 outages were not told within four hours", size, missed)
		}
	}
}

func BenchmarkYear(b *testing.B) {
	const seeds = 10
	for _, size := range storeSizes {
		b.Run(fmt.Sprint("orders=", size), func(b *testing.B) {
			var alarms, worst, missed int
			for b.Loop() {
				alarms, worst, missed = 0, 0, 0
				for seed := range uint64(seeds) {
					y := newYear(size, seed+1)
					n := y.falseAlarms()
					alarms, worst, missed = alarms+n, max(worst, n), missed+y.missedOutages(seed+1)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(alarms)/seeds, "false-alarms/year")
			b.ReportMetric(float64(worst), "in-the-worst-year")
			b.ReportMetric(100*float64(missed)/(365*seeds), "%-outages-missed")
		})
	}
}

func TestAWaveOfRefundsIsToldOnMostWorkingDays(t *testing.T) {
	for size, factor := range map[float64]float64{100: 10, 2000: 3} {
		y, told, days := newYear(size, 1), 0, 0
		for day := firstDay; day < lastDay; day++ {
			if day%7 < 5 {
				wave := year{refunds: slices.Clone(y.refunds)}
				wave.refunds[day] = factor * sum(y.refunds[day-28:day]) / 20
				told += incidents(day, day+1, wave.refundWave)
				days++
			}
		}
		if told*10 < days*9 {
			t.Errorf("%.0f orders a day: %.0f times the refunds was told on %d days of %d", size, factor, told, days)
		}
	}
}
