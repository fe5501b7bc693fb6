package metrics

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/metrics"
)

// This file answers questions from the facts, with none of the product's code. A day is midnight in UTC.

func (s store) dayOf(at time.Time) time.Time {
	year, month, day := at.In(s.zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func monthEnd(day time.Time) time.Time { return day.AddDate(0, 1, 1-day.Day()).AddDate(0, 0, -1) }

// move goes by months, staying within a shorter one, and then by days.
func move(day time.Time, months, days int) time.Time {
	first := day.AddDate(0, months, 1-day.Day())
	return first.AddDate(0, 0, min(day.Day(), monthEnd(first).Day())-1+days)
}

func bucket(grain string, day time.Time) string {
	switch grain {
	case "week":
		for day.Weekday() != time.Monday {
			day = day.AddDate(0, 0, -1)
		}
	case "month":
		return day.Format("2006-01")
	case "quarter":
		return fmt.Sprintf("%d-Q%d", day.Year(), (day.Month()-1)/3+1)
	case "year":
		return day.Format("2006")
	}
	return day.Format(time.DateOnly)
}

// window is the days of a period, and how far they lie behind those that were asked for.
type window struct {
	first, last  time.Time
	until        time.Time
	months, days int
}

func (s store) windows(q metrics.Question, now time.Time) []window {
	first, _ := time.Parse(time.DateOnly, q.From)
	last, _ := time.Parse(time.DateOnly, q.To)
	all := []window{{first: first, last: last}}
	isMonths := first.Day() == 1 && last.Equal(monthEnd(last))
	var e window
	switch {
	case q.Compare == "":
		return all
	case q.Compare == "week":
		e.days = 7
	case q.Compare == "year":
		e.months = 12
	case isMonths:
		for first.AddDate(0, e.months, 0).Before(last) {
			e.months++
		}
	default:
		e.days = int(last.Sub(first).Hours()/24) + 1
	}
	e.first, e.last = move(first, -e.months, -e.days), move(last, -e.months, -e.days)
	if isMonths && e.months > 0 {
		e.last = monthEnd(e.last)
	}
	if today := s.dayOf(now); !today.Before(first) && !today.After(last) {
		e.last = move(today, -e.months, -e.days)
		if e.months == 0 || e.last.Day() == today.Day() {
			e.until = time.Date(e.last.Year(), e.last.Month(), e.last.Day(), now.In(s.zone).Hour(), 0, 0, 0, s.zone)
		}
	}
	return append(all, e)
}

// holds reports whether a day of the window counts in the row with these keys. The total has none.
func (w window) holds(day time.Time, keys map[string]string, grain string) bool {
	if day.Before(w.first) || day.After(w.last) {
		return false
	}
	moved := move(day, w.months, w.days)
	if grain == "day" && w.months > 0 && moved.Day() != day.Day() && keys != nil {
		return false
	}
	return keys[grain] == "" || keys[grain] == bucket(grain, moved)
}

func matches(f fact, q metrics.Question, keys map[string]string) bool {
	for name, value := range f.dimensions {
		value = cmp.Or(value, "(none)")
		var allowed []string
		for _, filter := range q.Where {
			if filter.Dimension == name && filter.Not && filter.Value == value {
				return false
			} else if filter.Dimension == name && !filter.Not {
				allowed = append(allowed, filter.Value)
			}
		}
		if (allowed != nil && !slices.Contains(allowed, value)) || cmp.Or(keys[name], value) != value {
			return false
		}
	}
	return true
}

// figure works out one measure of one row. It is nil if it is unknown.
func (s store) figure(measure string, q metrics.Question, w window, keys map[string]string, now time.Time) *big.Rat {
	if day, err := time.Parse(time.DateOnly, keys["day"]); err == nil && move(day, -w.months, 0).Day() != day.Day() {
		return nil // the earlier month has no such day
	}
	if of, isRatio := map[string][2]string{"average_order": {"net_sales", "orders"}, "refund_rate": {"refunds", "net_sales"}}[measure]; isRatio {
		above, below := s.figure(of[0], q, w, keys, now), s.figure(of[1], q, w, keys, now)
		if below.Sign() == 0 {
			return nil
		}
		rounded, _ := new(big.Rat).SetString(above.Quo(above, below).FloatString(9))
		return rounded
	}
	grain := metrics.Grain(q.By)
	counts := func(f fact) bool {
		return w.holds(s.dayOf(f.at), keys, grain) && (w.until.IsZero() || f.at.Before(w.until))
	}
	facts := s.lines
	switch measure {
	case "refunds":
		facts = s.refunds
	case "mrr":
		if w.first.After(s.dayOf(now)) {
			return nil
		}
		var end, taken time.Time
		for day := w.first; !day.After(w.last) && !day.After(s.dayOf(now)); day = day.AddDate(0, 0, 1) {
			if w.holds(day, keys, grain) {
				end = day
			}
		}
		for _, f := range s.levels {
			if day := s.dayOf(f.at); !day.After(end) && day.After(taken) {
				taken = day
			}
		}
		facts, counts = s.levels, func(f fact) bool { return s.dayOf(f.at).Equal(taken) }
	}
	cents, orders, customers := 0, map[int]bool{}, map[int]bool{}
	for _, f := range facts {
		if matches(f, q, keys) && counts(f) {
			cents, orders[f.id], customers[f.customer] = cents+f.cents, true, true
		}
	}
	switch measure {
	case "orders":
		return big.NewRat(int64(len(orders)), 1)
	case "customers":
		return big.NewRat(int64(len(customers)), 1)
	}
	return big.NewRat(int64(cents), 100)
}

// sheet has each row's figures under its keys, joined by |. Each measure is followed by its earlier value, if any.
type sheet map[string][]*big.Rat

const totalKey = "Total"

// answer has every combination that could be a row, also those with no facts.
func (s store) answer(q metrics.Question, now time.Time) sheet {
	windows := s.windows(q, now)
	answer := sheet{}
	add := func(key string, keys map[string]string) {
		for _, measure := range q.Measures {
			for _, w := range windows {
				answer[key] = append(answer[key], s.figure(measure, q, w, keys, now))
			}
		}
	}
	add(totalKey, nil)
	if len(q.By) == 0 {
		return answer
	}
	values := map[string][]string{"kind": {"first", "renewal", "(none)"}, "method": methods, "product": products}
	if grain := metrics.Grain(q.By); grain != "" {
		for day := windows[0].first; !day.After(windows[0].last) && !day.After(s.dayOf(now)); day = day.AddDate(0, 0, 1) {
			values[grain] = slices.Compact(append(values[grain], bucket(grain, day)))
		}
	}
	var combine func(chosen []string)
	combine = func(chosen []string) {
		if len(chosen) < len(q.By) {
			for _, value := range values[q.By[len(chosen)]] {
				combine(append(slices.Clip(chosen), value))
			}
			return
		}
		keys := map[string]string{}
		for i, name := range q.By {
			keys[name] = chosen[i]
		}
		add(strings.Join(chosen, "|"), keys)
	}
	combine(nil)
	return answer
}
