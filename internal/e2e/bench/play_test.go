package bench

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// world is one day in progress. All contenders read the same change log.
type world struct {
	*rig.Rig
	day
	store      *sample.Warehouse
	start, now time.Time
	contenders []*contender
	// watched are the orders whose rows are compared after each run.
	watched []string
	// truth has each table's checksum as the view now gives it.
	truth map[string][]string
}

// contender is a method that keeps some tables in a dataset of its own.
type contender struct {
	method, dataset string
	tables          []table
	run             func()
	score
}

// score is how a day went.
type score struct {
	busy, idle usage
	// wrong lists the hours after whose run a table differed from its source.
	wrong []int
}

func aWhileAgo() time.Time { return time.Now().Add(-25 * hour).Truncate(time.Second) }

// play plays a day through each method, for each number of tables.
func play(t testing.TB, d day, tableCounts ...int) *world {
	w := &world{Rig: rig.New(t), day: d, start: aWhileAgo(), truth: map[string][]string{}}
	w.now = w.start
	w.store = w.Warehouse(sample.Options{Merchant: "SHOP", Linked: d.linked})
	w.Must(w.store.Fill(t.Context(), d.orders, w.start))
	for _, m := range d.methods() {
		if m.separate {
			for i := range slices.Max(tableCounts) {
				w.enter(m, tables[i:i+1])
			}
			continue
		}
		for _, count := range tableCounts {
			w.enter(m, tables[:count])
		}
	}
	hours := d.changes(w.start, w.store.OrderID)
	for _, c := range slices.Concat(hours...) {
		w.watched = append(w.watched, c.ID)
	}
	w.SQL(w.render("watch", statement{Orders: w.watched}))
	for h, changes := range hours {
		w.playHour(h, changes)
	}
	w.checkOthers()
	return w
}

func (w *world) enter(m method, tables []table) {
	c := &contender{method: m.name, dataset: fmt.Sprintf("%s_%d", m.name, len(w.contenders)), tables: tables}
	c.run = m.install(w, c)
	w.contenders = append(w.contenders, c)
}

func (w *world) playHour(h int, changes []change) {
	w.now = w.now.Add(hour)
	if len(changes) > 0 {
		w.SQL(w.render("save", statement{Changes: changes}))
		w.SQL(w.render("expect", statement{Orders: w.watched}))
		clear(w.truth)
	}
	for _, c := range w.contenders {
		if len(changes) > 0 {
			c.busy.meter(w.Rig, c.run)
		} else {
			c.idle.meter(w.Rig, c.run)
		}
		if !w.isRight(c) {
			c.wrong = append(c.wrong, h)
			// A comparison with a baseline that is simply broken would mean nothing.
			if h < w.firstFault() || c.method == digest.name {
				w.T.Fatalf("%s is wrong after hour %d", c.dataset, h)
			}
		}
	}
}

// isRight compares each table with the view, in every value of the orders that
// change at some time of the day.
func (w *world) isRight(c *contender) bool {
	for _, t := range c.tables {
		if w.truth[t.Name] == nil {
			w.truth[t.Name] = w.checksum(t, "("+t.Select("expected.orders")+")")
		}
		if !slices.Equal(w.truth[t.Name], w.checksum(t, c.dataset+"."+t.Name)) {
			return false
		}
	}
	return true
}

func (w *world) checksum(t table, relation string) []string {
	return w.SQL(w.render("checksum", statement{table: t, Relation: relation}))
}

func (w *world) weeksChanged() int {
	weeks, err := strconv.Atoi(w.SQL(w.render("weeks changed", statement{}))[0])
	w.Must(err)
	return weeks
}

// checkOthers makes sure that the orders which never changed kept their rows.
func (w *world) checkOthers() {
	want := map[string][]string{}
	for _, c := range w.contenders {
		for _, t := range c.tables {
			if want[t.Name] == nil {
				want[t.Name] = w.SQL(w.render("count others", statement{Relation: "(" + t.Select(w.store.Orders.View) + ")"}))
			}
			w.WantRows(w.render("count others", statement{Relation: c.dataset + "." + t.Name}), want[t.Name]...)
		}
	}
}

// scoreOf returns a method's score with the first count tables.
func (w *world) scoreOf(m method, count int) (total score) {
	own := slices.DeleteFunc(slices.Clone(w.contenders), func(c *contender) bool { return c.method != m.name })
	if !m.separate {
		return own[slices.IndexFunc(own, func(c *contender) bool { return len(c.tables) == count })].score
	}
	for _, c := range own[:count] {
		total = score{total.busy.with(c.busy), total.idle.with(c.idle), append(total.wrong, c.wrong...)}
	}
	slices.Sort(total.wrong)
	total.wrong = slices.Compact(total.wrong)
	return total
}
