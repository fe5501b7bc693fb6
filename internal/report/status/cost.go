package status

import (
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/warehouse/price"
)

// historyDays takes in two weekly repairs.
const historyDays = 14

func firstDay(now time.Time) civil.Date { return civil.DateOf(now).AddDays(1 - historyDays) }

func emptyDays(now time.Time) []Day {
	days := make([]Day, historyDays)
	for i := range days {
		days[i].Date = firstDay(now).AddDays(i)
	}
	return days
}

func monthly(bytes int64) *Monthly { return &Monthly{bytes, price.USD(bytes)} }

// costOf takes its rate from the first run on, so that the days before an install do not thin it.
func costOf(runs []history.Entry, now time.Time) Cost {
	cost := Cost{Days: emptyDays(now)}
	var total int64
	var period time.Duration
	for _, run := range runs {
		if isApply(run) {
			continue // a load by apply does not come round each month
		}
		day := &cost.Days[min(max(civil.DateOf(run.StartedAt).DaysSince(firstDay(now)), 0), historyDays-1)]
		day.Runs++
		day.BytesBilled += run.BytesBilled
		total += run.BytesBilled
		period = max(period, now.Sub(run.StartedAt))
	}
	if period >= 24*time.Hour {
		cost.Monthly = monthly(price.Monthly(total, period))
	}
	return cost
}

func (c *Cost) add(more Cost) {
	for i, day := range more.Days {
		c.Days[i].Runs += day.Runs
		c.Days[i].BytesBilled += day.BytesBilled
	}
	switch {
	case c.Monthly == nil:
		c.Monthly = more.Monthly
	case more.Monthly != nil:
		c.Monthly = monthly(c.Monthly.BytesBilled + more.Monthly.BytesBilled)
	}
}
