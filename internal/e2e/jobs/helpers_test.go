// Package jobs_test runs requests from the handler and the command line through to Pub/Sub.
package jobs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// world is a rig with this package's helpers.
type world struct{ *rig.Rig }

var (
	opening = time.Date(2026, time.March, 2, 10, 0, 0, 0, time.UTC)

	jobInserts = faults.Match{Method: http.MethodPost, Path: "/jobs", Body: "jobReference"}
	jobPolls   = faults.Match{Method: http.MethodGet, Path: "/jobs/bqflat_"}
	jobCancels = faults.Match{Path: "/cancel"}
)

const (
	linesSQL    = "SELECT order_id, line, sku FROM ultracart_flat.order_lines ORDER BY 1, 2"
	insertLines = "INSERT INTO `your-project.ultracart_flat.order_lines`"
	commit      = "COMMIT TRANSACTION"

	itemsConfig = "merchant: DEMO\ntables:\n  items: {from: uc_orders.items, columns: [merchant_item_id]}\n"
)

var firstLines = []string{"A|0|x", "A|1|y", "A|2|z", "B|0|p", "C|0|q"}

// empty has the dataset, and nothing in it.
func empty(t *testing.T) world {
	t.Helper()
	t.Parallel()
	return another(t)
}

// another is empty for a test that is parallel already.
func another(t *testing.T) world {
	t.Helper()
	w := world{rig.New(t)}
	w.SQL("CREATE SCHEMA ultracart_flat")
	return w
}

// stocked has three orders too.
func stocked(t *testing.T) world {
	t.Helper()
	w := empty(t)
	w.write(order("A", 0, "x", "y", "z"), order("B", 0, "p"), order("C", 0, "q"))
	return w
}

// handwritten also has order_lines and its procedure, never run. There is no config.
func handwritten(t *testing.T) world {
	t.Helper()
	w := stocked(t)
	w.install("tables", "order_lines")
	return w
}

func (w world) install(files ...string) {
	w.T.Helper()
	for _, name := range files {
		sql, err := os.ReadFile(filepath.Join(rig.Root(), "testdata", "handwritten", name+".sql"))
		w.Must(err)
		w.SQL(string(sql))
	}
}

// procedure creates refresh_<name>.
func (w world) procedure(name, body string) {
	w.T.Helper()
	w.SQL(fmt.Sprintf("CREATE OR REPLACE PROCEDURE ultracart_flat.refresh_%s(full_reload BOOL) BEGIN %s; END", name, body))
}

// order is a version that was saved some hours after the opening.
func order(id string, hours int, skus ...string) sample.Order {
	o := sample.Order{ID: id, Week: sample.Week(opening), RecordTime: opening.Add(time.Duration(hours) * time.Hour)}
	for _, sku := range skus {
		o.Items = append(o.Items, sample.Item{SKU: sku, Quantity: 1, Price: 100})
	}
	return o
}

func (w world) write(orders ...sample.Order) {
	w.T.Helper()
	w.Must(w.Demo.Write(w.T.Context(), orders...))
}

// failOn fails each statement that contains text, until the hook is replaced.
func (w world) failOn(text, reason, message string) {
	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if !strings.Contains(s.SQL, text) {
			return nil
		}
		return &sandbox.Error{Reason: reason, Message: message}
	})
}

// scheduler gives the headers of a Cloud Scheduler job.
func scheduler(name string, slot time.Time) []string {
	headers := []string{"User-Agent", "Google-Cloud-Scheduler", "X-CloudScheduler", "true", "X-CloudScheduler-JobName", name, "Content-Type", "application/octet-stream"}
	if !slot.IsZero() {
		headers = append(headers, "X-CloudScheduler-ScheduleTime", slot.Format(time.RFC3339))
	}
	return headers
}

// post sends a request and checks the status of its response.
func (w world) post(i *rig.Instance, status int, query, body string, headers ...string) outcome.Outcome {
	w.T.Helper()
	got, o := i.Post(query, body, headers...)
	if got != status {
		whole, _ := json.MarshalIndent(o, "", "  ")
		w.T.Errorf("POST /?%s %.80q: status %d, want %d\n%s", query, body, got, status, whole)
	}
	return o
}

// start is post in the background. The result waits for the outcome.
func (w world) start(i *rig.Instance, status int, query string, headers ...string) func() outcome.Outcome {
	done := make(chan outcome.Outcome, 1)
	go func() { done <- w.post(i, status, query, "", headers...) }()
	return func() outcome.Outcome { return <-done }
}

// answered closes once the proxy has a reply that fits, to a request that match selects.
func (w world) answered(match faults.Match, fits func(faults.Reply) bool) <-chan struct{} {
	seen := make(chan struct{})
	signal := sync.OnceFunc(func() { close(seen) })
	w.Proxy.On(match, faults.After(func(_ faults.Request, reply faults.Reply) {
		if fits(reply) {
			signal()
		}
	}))
	return seen
}

func (w world) await(signal <-chan struct{}, what string) {
	w.T.Helper()
	select {
	case <-signal:
	case <-time.After(2 * time.Minute):
		w.T.Fatal("gave up waiting for " + what)
	}
}

// sent lists the jobs that bqflat has asked for, resends included.
func (w world) sent() []api.Job {
	w.T.Helper()
	var jobs []api.Job
	for _, request := range w.Proxy.Requests(jobInserts) {
		var job api.Job
		w.Must(json.Unmarshal([]byte(request.Body), &job))
		jobs = append(jobs, job)
	}
	return jobs
}

// jobIDs lists the different ids among them.
func (w world) jobIDs() []string {
	var ids []string
	for _, job := range w.sent() {
		if !slices.Contains(ids, job.JobReference.JobId) {
			ids = append(ids, job.JobReference.JobId)
		}
	}
	return ids
}

// problem returns an outcome's first problem, which must be of this kind.
func (w world) problem(o outcome.Outcome, kind outcome.Kind) outcome.Problem {
	w.T.Helper()
	problems := o.Problems()
	if len(problems) == 0 || problems[0].Kind != kind || problems[0].Fix == "" || o.Status != outcome.Failed {
		whole, _ := json.MarshalIndent(o, "", "  ")
		w.T.Fatalf("want a failure of kind %s, with a fix:\n%s", kind, whole)
	}
	return *problems[0]
}

func (w world) wantAlerts(want ...outcome.Alert) {
	w.T.Helper()
	var got []outcome.Alert
	for _, o := range w.Published() {
		got = append(got, o.Alert)
	}
	equal(w.T, "published alerts", want, got)
}

// counts is "-deleted +inserted", or "uncounted".
func counts(t outcome.Table) string {
	if t.RowsDeleted == nil || t.RowsInserted == nil {
		return "uncounted"
	}
	return fmt.Sprintf("-%d +%d", *t.RowsDeleted, *t.RowsInserted)
}

func equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// unseenEdit changes a row so that only a verify finds it: an earlier release's state row names no job to date it by.
const unseenEdit = `UPDATE ultracart_flat.items SET merchant_item_id = 'edited' WHERE order_id = 'B';
UPDATE ultracart_flat.load_state SET bqflat_job = NULL WHERE table_name = 'items'`
