package function

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// page answers a GET about some targets, or returns the error to show in its place.
type page func(http.ResponseWriter, *http.Request, status.Reader, []config.Target) error

// pages lists every page by its http.ServeMux pattern, without the method. No page changes anything.
func (h *Handler) pages() map[string]page {
	return map[string]page{
		"/{$}":               serveStatus,
		"/runs/{id}":         serveRun,
		"/tables/{name}":     serveTable,
		"/dashboards/{$}":    h.serveDashboard,
		"/dashboards/{name}": h.serveDashboard,
	}
}

// servePage shows a page, or why there is none.
func (h *Handler) servePage(w http.ResponseWriter, r *http.Request, serve page) {
	reader, targets, err := h.reader(r)
	if err == nil {
		err = serve(w, r, reader, targets)
	}
	if err == nil {
		return
	}
	if o, isKept := h.keptRun(r.PathValue("id")); isKept { // the history lacks it, or cannot be read
		showRun(w, r, http.StatusOK, status.RunRecord{Outcome: o})
		return
	}
	problem := diagnose.Problem(err, diagnose.Subject{Settings: h.config.Settings})
	code := problem.Kind.HTTPStatus()
	if _, isMissing := errors.AsType[outcome.NoSuchPage](err); isMissing {
		code = http.StatusNotFound
	}
	showProblem(w, r, code, problem)
}

// serveStatus answers 200 whatever state the tables are in. Any other code means
// that there is no status to show.
func serveStatus(w http.ResponseWriter, r *http.Request, reader status.Reader, targets []config.Target) error {
	s := reader.Status(r.Context(), targets)
	show(w, r, http.StatusOK, s, s.WritePage)
	return nil
}

func serveRun(w http.ResponseWriter, r *http.Request, reader status.Reader, targets []config.Target) error {
	record, err := reader.Run(r.Context(), targets, r.PathValue("id"))
	if err == nil {
		showRun(w, r, http.StatusOK, record)
	}
	return err
}

func showRun(w http.ResponseWriter, r *http.Request, code int, record status.RunRecord) {
	record.Outcome = record.Trim(maxReply)
	show(w, r, code, record, record.WritePage)
}

// serveTable shows the first merchant's table, unless the request names another.
func serveTable(w http.ResponseWriter, r *http.Request, reader status.Reader, targets []config.Target) error {
	report, err := reader.Table(r.Context(), targets[0], r.PathValue("name"))
	if err != nil {
		return err
	}
	show(w, r, http.StatusOK, report, func(w io.Writer) error {
		return report.WritePage(w, r.URL.Query().Get("confirm"))
	})
	return nil
}

func (h *Handler) reader(r *http.Request) (status.Reader, []config.Target, error) {
	if err := h.mistakes.Err(); err != nil {
		return status.Reader{}, nil, err
	}
	merchants := strings.Fields(strings.ReplaceAll(strings.Join(r.URL.Query()["merchant"], ","), ",", " "))
	targets, err := h.config.Select(merchants)
	if err != nil {
		return status.Reader{}, nil, err
	}
	bq, err := h.clients.Warehouse()
	reader := status.Reader{BQ: bq, Config: h.config, Now: time.Now(), ReadOnly: h.readOnly, Redacted: h.redacted}
	return reader, targets, err
}

func isBrowser(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// show gives a browser the page, and anything else its value as JSON.
func show[T any](w http.ResponseWriter, r *http.Request, code int, value T, page func(io.Writer) error) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", cmp.Or(w.Header().Get("Content-Security-Policy"), status.Policy()))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Vary", "Accept")
	if !isBrowser(r) {
		reply(w, code, value)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_ = page(w) // it fails only when the browser has gone
}

func showProblem(w http.ResponseWriter, r *http.Request, code int, problem *outcome.Problem) {
	value := struct {
		Error *outcome.Problem `json:"error"`
	}{problem}
	show(w, r, code, value, func(w io.Writer) error {
		return status.WriteProblemPage(w, r.URL.EscapedPath(), *problem)
	})
}
