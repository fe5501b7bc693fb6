package function

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
	"github.com/bqflat/bqflat/internal/run/request"
)

// serveForm starts the run that a page's button asks for, and redirects to the run's page,
// where a reload starts no other.
func (h *Handler) serveForm(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	r = r.Clone(ctx)
	query := r.URL.Query()
	formID := query.Get("form")
	query.Del("form")
	r.URL.RawQuery = query.Encode()
	req, problem := request.Parse(r)
	o := h.forms.once(formID, fmt.Sprint(req, problem), func() outcome.Outcome {
		return h.run(ctx, req, request.OriginOf(r), problem)
	})
	if o.Error != nil && o.Error.Kind.IsRefusal() { // nothing ran, so there is no page to go to
		record := status.RunRecord{Outcome: o}
		show(w, r, o.HTTPStatus(), record, record.WritePage)
		return
	}
	// http.Redirect would make the address absolute, and lose a proxy's prefix.
	page := url.URL{Path: o.RunID, RawQuery: url.Values{"merchant": req.Merchants}.Encode()}
	w.Header().Set("Location", page.String())
	w.WriteHeader(http.StatusSeeOther)
}

// formRuns keeps the latest runs that forms started. A form that is sent twice gets one run,
// and a run has its page even if the history does not have it.
type formRuns struct {
	mu   sync.Mutex
	runs []*formRun
}

type formRun struct {
	formID, request string
	wait            func() outcome.Outcome
	// ended is the outcome, once there is one.
	ended *outcome.Outcome
}

// once returns the outcome of the same request if that is under way, or came from the same form.
// Otherwise it calls start.
func (f *formRuns) once(formID, request string, start func() outcome.Outcome) outcome.Outcome {
	const kept = 20
	f.mu.Lock()
	run := &formRun{formID: formID, request: request, wait: sync.OnceValue(start)}
	if i := slices.IndexFunc(f.runs, func(earlier *formRun) bool {
		return earlier.request == request && (earlier.ended == nil || (formID != "" && earlier.formID == formID))
	}); i >= 0 {
		run = f.runs[i]
	} else {
		f.runs = append(f.runs[max(len(f.runs)+1-kept, 0):], run)
	}
	f.mu.Unlock()

	o := run.wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	run.ended = &o
	return o
}

func (f *formRuns) find(runID string) (outcome.Outcome, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, run := range f.runs {
		if run.ended != nil && run.ended.RunID == runID {
			return *run.ended, true
		}
	}
	return outcome.Outcome{}, false
}
