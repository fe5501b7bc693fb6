package bench

import (
	"math/rand/v2"
	"time"
)

// The day is played on a clock whose hour is a minute, and which ends at the present. Every look-back shrinks alike.
const (
	hour     = time.Minute
	lookback = hour / 4
	// lateness puts a row's stamp before the previous run, and before its look-back.
	lateness = hour * 7 / 4
)

// day is a merchant's day: busy hours, then idle ones, with a run after each.
type day struct {
	orders     int
	busy, idle int
	// linked reads a view that does not prune.
	linked bool
	// alone leaves out the other methods, which no change to bqflat can move.
	alone bool
}

func (d day) methods() []method {
	if d.alone {
		return []method{digest}
	}
	return methods
}

// change is one new row of the change log.
type change struct {
	// Model is the order that it is a version of. It differs from ID for a new order.
	ID, Model string
	Stamp     time.Time
	IsDelete  bool
	// Cleared takes the order out of the log, marker and all, before the next run.
	Cleared bool
}

// firstFault is the hour, counting from 0, in which the first late row arrives.
func (d day) firstFault() int { return max(1, d.busy/4) }

// changes returns each hour's changes. The rates follow from the store's size:
// 100,000 orders in three years are 6 in each of a day's 16 busy hours. As many
// are shipped, and 13 older ones are refunded or rebilled, which is what it takes
// for a day to touch over 100 of the 157 weeks. No order changes twice.
func (d day) changes(start time.Time, id func(int) string) [][]change {
	placed, edited := max(1, d.orders*6/100_000), max(1, d.orders*13/100_000)
	random := rand.New(rand.NewPCG(1, 2))
	older := random.Perm(d.orders - placed*d.busy)
	anOlder := func() string {
		n := older[0] + 1
		older = older[1:]
		return id(n)
	}

	hours := make([][]change, d.busy+d.idle)
	for h := range d.busy {
		end := start.Add(time.Duration(h+1) * hour)
		during := func() time.Time { return end.Add(-time.Duration(random.Int64N(int64(hour)))) }
		add := func(c change) {
			if c.Model == "" {
				c.Model = c.ID
			}
			hours[h] = append(hours[h], c)
		}
		for i := range placed {
			add(change{ID: id(d.orders + 1 + h*placed + i), Model: anOlder(), Stamp: during()})
			add(change{ID: id(d.orders - h*placed - i), Stamp: during()})
		}
		for range edited {
			add(change{ID: anOlder(), Stamp: during()})
		}
		if h%4 == 0 {
			add(change{ID: anOlder(), Stamp: during(), IsDelete: true})
		}
		if h == d.firstFault() || h == d.busy/2 || h == d.busy*3/4 {
			add(change{ID: anOlder(), Stamp: end.Add(-lateness)})
		}
		if h == d.busy*5/8 {
			add(change{ID: anOlder(), Stamp: during(), IsDelete: true, Cleared: true})
		}
	}
	return hours
}
