package function

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
	"github.com/bqflat/bqflat/internal/run/request"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

const (
	// keptFormRuns is how many outcomes an instance keeps, for the pages of runs that the history lacks.
	keptFormRuns = 20
	// maxFormNote bounds an outcome's JSON in a job's text, of which BigQuery takes 1 MB.
	maxFormNote = 200_000
	// formNoteLimit is the time to write a note, and formPoll the pause between looks for one.
	formNoteLimit = 5 * time.Second
	formPoll      = 500 * time.Millisecond
)

// serveForm starts the run that a page's button asks for, and redirects to the run's page,
// where a reload starts no other.
func (h *Handler) serveForm(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	r = r.Clone(ctx)
	query := r.URL.Query()
	token := cmp.Or(query.Get("form"), rand.Text())
	query.Del("form")
	r.URL.RawQuery = query.Encode()
	req, problem := request.Parse(r)
	start := func() outcome.Outcome { return h.run(ctx, req, request.OriginOf(r), problem) }

	formID := warehouse.JobPrefix + "form_" + config.Hash(token, fmt.Sprint(req, problem))
	o, err := h.runOnce(ctx, formID, start)
	if err != nil {
		showProblem(w, r, http.StatusServiceUnavailable, &outcome.Problem{
			Kind:    outcome.Unavailable,
			Message: "This form has already started a run, which was not seen to end: " + err.Error(),
			Fix:     "Look for the run in the status. To start another, press the button on the table's page again.",
		})
		return
	}
	if o.Error != nil && o.Error.Kind.IsRefusal() { // nothing ran, so there is no page to go to
		showRun(w, r, o.HTTPStatus(), status.RunRecord{Outcome: o})
		return
	}
	h.formRuns.Add(formID, o)
	// http.Redirect would make the address absolute, and lose a proxy's prefix.
	page := url.URL{Path: o.RunID, RawQuery: url.Values{"merchant": req.Merchants}.Encode()}
	w.Header().Set("Location", page.String())
	w.WriteHeader(http.StatusSeeOther)
}

// runOnce gives every copy of a form the outcome of one run, whichever instances they reach. BigQuery refuses
// a job id that is taken, so the copy that writes the form's note runs, and leaves the outcome in a second note.
func (h *Handler) runOnce(ctx context.Context, formID string, start func() outcome.Outcome) (outcome.Outcome, error) {
	if o, isKept := h.formRuns.Get(formID); isKept {
		return o, nil
	}
	bq, err := h.clients.Warehouse()
	if err != nil {
		return start(), nil // which reports that error
	}
	if isClaimedElsewhere(ctx, bq, formID) {
		ctx, cancel := context.WithTimeout(ctx, h.config.Timeout+time.Minute)
		defer cancel()
		return awaitOutcome(ctx, bq, formID+"_outcome")
	}
	o := start()
	noted := o
	noted.Figures = outcome.Figures{}                // more people can read the job history than they are meant for
	text, _ := json.Marshal(noted.Trim(maxFormNote)) // plain values cannot fail
	ctx, release := grace.Within(ctx, formNoteLimit, time.Second)
	defer release()
	_, _ = bq.AddJobNote(ctx, formID+"_outcome", string(text)) // a copy that waits for it says that it never came
	return o, nil
}

// isClaimedElsewhere claims a form, unless another request has. If BigQuery takes no job,
// the run goes ahead, and reports that.
func isClaimedElsewhere(ctx context.Context, bq *warehouse.Client, formID string) bool {
	ctx, cancel := context.WithTimeout(ctx, formNoteLimit)
	defer cancel()
	self := rand.Text()
	if added, err := bq.AddJobNote(ctx, formID, self); added || err != nil {
		return false
	}
	owner, _, _ := bq.JobNote(ctx, formID) // our own, if the client sent it again after a lost reply
	return owner != self
}

func awaitOutcome(ctx context.Context, bq *warehouse.Client, noteID string) (outcome.Outcome, error) {
	var o outcome.Outcome
	for {
		text, found, err := bq.JobNote(ctx, noteID)
		if found {
			err = json.Unmarshal([]byte(text), &o)
			return o, err
		}
		if err != nil || gax.Sleep(ctx, formPoll) != nil {
			return o, cmp.Or(context.Cause(ctx), err)
		}
	}
}

// keptRun finds the outcome of a run that a form started.
func (h *Handler) keptRun(runID string) (outcome.Outcome, bool) {
	for _, o := range h.formRuns.Values() {
		if o.RunID == runID {
			return o, true
		}
	}
	return outcome.Outcome{}, false
}
