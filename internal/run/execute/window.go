package execute

import (
	"context"
	"fmt"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

func (e Executor) today() civil.Date { return civil.DateOf(e.Caller.Started.UTC()) }

func (e Executor) checkWindow(n manifest.Node) error {
	if n.Step.WindowDays == 0 || !e.Options.To.IsZero() || !e.Options.From.After(e.today()) {
		return nil
	}
	return &outcome.Problem{
		Kind:    outcome.BadRequest,
		Message: fmt.Sprintf("from (%s) is after today (%s), where the window ends", e.Options.From, e.today()),
		Fix:     "Correct from, or pass to as well.",
	}
}

// window is the days that one run of a step covers.
type window struct {
	// from is the first day, or zero for the step's default.
	from civil.Date
	// row is the state row in which a success is to be recorded, or "".
	row string
}

// window reaches back to the day of a step's last success, so that a pause longer than its window leaves no gap.
// Dates that the request gives are taken as they are.
func (e Executor) window(ctx context.Context, n manifest.Node, t outcome.Table) (window, error) {
	w := window{from: e.Options.From}
	if n.Step.WindowDays == 0 || !e.Options.From.IsZero() || !e.Options.To.IsZero() {
		return w, nil
	}
	state, err := discover.State(ctx, e.BQ, e.Target)
	if warehouse.IsNotFound(err) { // a for_each step can run before any apply
		return w, nil
	}
	w.row = manifest.WindowRow(t.Table, t.Company)
	for _, row := range state.Rows(w.row) {
		switch last := row.Watermark.Date; {
		case last == e.today():
			w.row = ""
		case last.Before(e.today().AddDays(-n.Step.WindowDays)) && !e.traits().Reloads:
			w.from = last
		}
	}
	return w, err
}

// recordWindow notes a step's first success of the day. If that fails, a later window is only wider than it need be.
func (e Executor) recordWindow(ctx context.Context, t *outcome.Table, w window) {
	if w.row == "" {
		return
	}
	share := []outcome.Table{{Table: t.Table, Company: t.Company, Dataset: t.Dataset}}
	if _, err := e.job(ctx, share, sqlgen.RecordWindow(e.Target, w.row, e.today()), mayRetry); err != nil {
		e.Log.WarnContext(ctx, "could not record the day on which a step ran", "step", t.Name(), "error", err.Error())
	}
	t.BytesBilled += share[0].BytesBilled
}
