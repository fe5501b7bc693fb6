package digest

import (
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
)

func compileWatch(c metrics.Catalog, w config.Watch, now time.Time) (metrics.Query, error) {
	q, p, err := question(c, []string{w.Measure}, w.Where, w.Period, now)
	if err != nil {
		return metrics.Query{}, err
	}
	if !p.Start.IsZero() {
		now = now.Add(time.Minute) // hours end on a whole minute, and the one that has begun counts
	}
	if w.Above.Usual || w.Below.Usual {
		q.Compare, q.Times = "day", usualDays
		m, err := c.Measure(w.Measure)
		if err == nil && (!isShort(p) || p.Unfinished || !slices.Contains(c.Dimensions(m), "day")) {
			return metrics.Query{}, outcome.Refusal(
				"Write a period such as 3h, yesterday or 7d, or give the limit as a number.",
				"`usual` needs a measure that is known by day, and a finished period of up to a week")
		}
	}
	return c.Compile(q, now)
}

// judge reads a watch's figure. Its State is "" if that neither raises it nor ends its incident.
func judge(w config.Watch, a metrics.Answer) outcome.Watch {
	measure, value, currency := a.Measures[0], a.Total.Values[0], a.Total.Currency
	earlier := make([]float64, len(a.Total.Earlier))
	for i, values := range a.Total.Earlier {
		earlier[i] = values[0].Float()
		if values[0].IsNull() {
			earlier[i] = math.NaN()
		}
	}
	u, isKnown := usualOf(earlier)
	var usualValue metrics.Number
	if isKnown {
		usualValue = metrics.NumberOf(new(big.Rat).SetFrac64(int64(math.Round(u.value*1e4)), 1e4))
	}
	news := outcome.Watch{State: outcome.Recovered, Figure: metrics.Compare(measure, value, usualValue, currency)}
	for _, l := range []struct {
		config.Limit
		word string
		direction
	}{{w.Above, "above ", 1}, {w.Below, "below ", -1}} {
		found, limit := within, "usual"
		switch {
		case value.IsNull(), l.Usual && !isKnown:
			found = unclear
		case l.Usual:
			found = u.judge(value.Float(), l.direction)
		case l.Fixed != nil && value.Rat().Cmp(l.Fixed) == int(l.direction):
			found, limit = beyond, metrics.Format(measure, metrics.NumberOf(l.Fixed), currency)
		}
		switch found {
		case beyond:
			news.State, news.Limit, news.Message = outcome.Raised, l.word+limit, w.Message
			return news
		case unclear:
			news.State = ""
		}
	}
	return news
}
