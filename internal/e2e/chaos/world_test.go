// Package chaos_test breaks runs and applies at every point that a clean one
// passes through, and checks that no table is ever left half written. Without
// FULL_TESTS, it takes a sample of those points.
package chaos_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// The two configs fill the same two tables, so one query of the view judges them all.
const (
	digest = `merchant: DEMO
tables:
  orders: {from: uc_orders, columns: [current_stage]}
  items: {from: uc_orders.items, columns: [quantity]}
`
	cursor = `sources:
  versions:
    table: ultracart-dw-demo.ultracart_dw_streaming.uc_order_streaming
    key: [order_id]
    cursor: RecordTime
tables:
  orders: {from: versions, where: versions.IsDelete IS NOT TRUE, columns: [current_stage]}
  items: {from: versions.items, where: versions.IsDelete IS NOT TRUE, columns: [quantity]}
`
)

// A world is a rig whose orders can be changed any number of times.
type world struct {
	*rig.Rig
	changes int
}

func newWorld(t *testing.T) *world {
	w := &world{Rig: rig.New(t)}
	// No change touches this order's week, so an incremental run must leave it alone.
	w.Must(w.Demo.Write(t.Context(), order("untouched", 9, 1, time.Now().Add(-24*time.Hour))))
	w.change()
	return w
}

// loadedWorld has had a run, so that the next one finds its history and alert state.
func loadedWorld(t *testing.T, config string) *world {
	w := newWorld(t)
	w.Config(config)
	w.WantExit(0, "apply")
	w.WantExit(0, "run")
	return w
}

func order(id string, week, quantity int, saved time.Time) sample.Order {
	created := time.Date(2025, time.January, 6+7*week, 12, 0, 0, 0, time.UTC)
	return sample.Order{
		ID: id, Week: sample.Week(created), Created: created, RecordTime: saved, Stage: fmt.Sprint("stage ", quantity),
		Items: []sample.Item{{SKU: "mug", Quantity: quantity}, {SKU: "cap", Quantity: 1}},
	}
}

// change edits one order, adds one and deletes one, all at one instant.
func (w *world) change() {
	w.changes++
	n, now := w.changes, time.Now()
	deleted := order(fmt.Sprint("added ", n-1), 1+(n-1)%3, 1, now)
	deleted.IsDelete = true
	w.Must(w.Demo.Write(w.T.Context(), order("edited", 0, n, now), order(fmt.Sprint("added ", n), 1+n%3, 1, now), deleted))
}

// contents holds each table's rows, sorted.
type contents struct{ Orders, Items []string }

// read takes both tables from one query, and so from one instant.
func (w *world) read(orders, items string) (c contents) {
	w.T.Helper()
	for _, row := range w.SQL(`
		SELECT 'order', order_id, current_stage FROM ` + orders + ` UNION ALL
		SELECT 'item', order_id, CONCAT(CAST(item_position AS STRING), ':', CAST(quantity AS STRING)) FROM ` + items + `
		ORDER BY 1, 2, 3`) {
		if strings.HasPrefix(row, "order") {
			c.Orders = append(c.Orders, row)
		} else {
			c.Items = append(c.Items, row)
		}
	}
	return c
}

func (w *world) tables() contents { return w.read(rig.Dataset+".orders", rig.Dataset+".items") }

// view is what the tables should hold, worked out without bqflat.
func (w *world) view() contents {
	view := "`" + w.Demo.Orders.View + "`"
	return w.read(view, "(SELECT order_id, item_position, i.quantity FROM "+view+", UNNEST(items) AS i WITH OFFSET AS item_position)")
}

func (w *world) wantTables(when string, want contents) {
	w.T.Helper()
	if diff := cmp.Diff(want, w.tables()); diff != "" {
		w.T.Fatalf("%s (-want +got):\n%s", when, diff)
	}
}

// committed checks that the tables are both as before or both as the view, and says which.
func (w *world) committed(before contents) bool {
	w.T.Helper()
	if cmp.Equal(before, w.tables()) {
		return false
	}
	w.wantTables("the tables are neither all old nor all new", w.view())
	return true
}

// wantPublished checks that the topic has gained these outcomes and no other
// since it held the given number.
func (w *world) wantPublished(since int, want ...outcome.Outcome) {
	w.T.Helper()
	got := w.Published()[since:]
	for _, list := range [][]outcome.Outcome{want, got} {
		slices.SortFunc(list, func(a, b outcome.Outcome) int { return strings.Compare(a.RunID, b.RunID) })
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.T.Errorf("published (-want +got):\n%s", diff)
	}
}

// wantNextRunHeals checks that an ordinary run makes the tables right.
func (w *world) wantNextRunHeals() {
	w.T.Helper()
	published := len(w.Published())
	o := w.Run()
	if o.Status != outcome.OK {
		w.T.Fatalf("the next run failed: %s", describe(o))
	}
	w.wantTables("after the next run", w.view())
	w.wantPublished(published, o)
}

func describe(o outcome.Outcome) string {
	text, _ := json.MarshalIndent(o, "", "  ")
	return string(text)
}

// play runs one case as a subtest, and stops the world's other cases if it fails.
func (w *world) play(name string, f func(t *testing.T)) {
	parent := w.T.(*testing.T)
	passed := parent.Run(name, func(t *testing.T) {
		w.T = t
		f(t)
	})
	if w.T = parent; !passed {
		parent.FailNow()
	}
}

// sideBySide runs subtests up to limit at a time. Many of them only wait, so
// t.Parallel's one for each core is too few.
func sideBySide[T fmt.Stringer](t *testing.T, limit int, cases []T, f func(*testing.T, T)) {
	if len(cases) == 0 {
		t.Fatal("the clean run gave no cases")
	}
	var wg sync.WaitGroup
	slots := make(chan struct{}, limit)
	for _, c := range cases {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			t.Run(c.String(), func(t *testing.T) { f(t, c) })
		})
	}
	wg.Wait()
}

// A stage is one request of a clean command, in a form that finds it again in another.
type stage struct {
	faults.Match
	// job is the configuration of the job that it starts, if it starts one.
	job *api.JobConfiguration
}

func (s stage) String() string {
	return fmt.Sprintf("%s %s %d", s.Method, strings.ReplaceAll(strings.Trim(s.Path, "/"), "/", "."), s.Nth)
}

var (
	pathPrefix = regexp.MustCompile(`^.*/projects/[^/]+(/datasets/[^/]+/)?`)
	jobID      = regexp.MustCompile(`(/jobs/|/queries/)[^/]+$`)
)

// stagesOf lists the requests that a command sends. How often a job is polled
// is chance, so the first poll stands for all.
func (w *world) stagesOf(args ...string) (stages []stage) {
	skip := len(w.Proxy.Requests(faults.Match{}))
	w.WantExit(0, args...)
	requests := w.Proxy.Requests(faults.Match{})[skip:]
	for i, request := range requests {
		s := stage{Match: faults.Match{Method: request.Method}, job: jobIn(request).Configuration}
		s.Path = jobID.ReplaceAllString(pathPrefix.ReplaceAllString(request.Path, ""), "$1")
		for _, earlier := range requests[:i+1] {
			if earlier.Method == s.Method && strings.Contains(earlier.Path, s.Path) {
				s.Nth++
			}
		}
		if s.Path != "/jobs/" || s.Nth == 1 {
			stages = append(stages, s)
		}
	}
	return stages
}

func jobIn(request faults.Request) (job api.Job) {
	if strings.HasSuffix(request.Path, "/jobs") {
		_ = json.Unmarshal([]byte(request.Body), &job) // a list of jobs has no body
	}
	return job
}

// awaitLastJob waits for a job that its caller has abandoned.
func (w *world) awaitLastJob() { w.await(w.Proxy.Requests(faults.Match{})) }

// await waits for the last job that the requests started.
func (w *world) await(requests []faults.Request) {
	for _, request := range slices.Backward(requests) {
		if ref := jobIn(request).JobReference; ref != nil {
			// It may never have arrived, and how it ends shows in the tables.
			if job, err := w.BQ.JobFromID(w.T.Context(), ref.JobId); err == nil {
				_, _ = job.Wait(w.T.Context())
			}
			return
		}
	}
}

func busyRunStages(t *testing.T) []stage {
	w := loadedWorld(t, digest)
	w.change()
	return w.stagesOf("run")
}
