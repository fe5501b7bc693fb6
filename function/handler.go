package function

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics/dashboard"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run"
	"github.com/bqflat/bqflat/internal/run/request"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Handler serves POST / (a run), the pages, and GET /health.
type Handler struct {
	config     *config.Config
	mistakes   config.Mistakes
	clients    *run.Clients
	runner     *run.Runner
	mux        *http.ServeMux
	formRuns   *lru.Cache[string, outcome.Outcome]
	dashboards *dashboard.Server
	// readOnly and redacted are set for viewers, as in status.Reader.
	readOnly, redacted bool

	// stopping ends at Shutdown, which then waits until it can take busy.
	stopping context.Context
	stop     context.CancelFunc
	busy     sync.RWMutex
}

// NewHandler makes a handler. A config with mistakes still gets one, so that
// each scheduled run publishes that failure and not silence.
func NewHandler(c *config.Config, mistakes config.Mistakes, env config.Lookup, log *slog.Logger) *Handler {
	clients := run.NewClients(c.Settings, env, log)
	h := &Handler{config: c, mistakes: mistakes, clients: clients, runner: run.New(c, mistakes, clients, log)}
	h.stopping, h.stop = context.WithCancel(context.Background())
	h.dashboards = dashboard.NewServer()
	h.formRuns, _ = lru.New[string, outcome.Outcome](keptFormRuns) // only a size below 1 is an error
	h.mux = h.routes()
	return h
}

// Shutdown cancels the runs under way, and returns when each has published its
// outcome and replied.
func (h *Handler) Shutdown() {
	h.stop()
	h.busy.Lock()
	defer h.busy.Unlock()
	h.clients.Close()
}

// routes maps each address to its handler. The patterns without a method refuse what the others leave.
func (h *Handler) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, page := range h.pages() {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			if request.OriginOf(r).Unattended() || slices.ContainsFunc([]string{"table", "mode"}, r.URL.Query().Has) {
				h.refuseRoute(w, r) // it means a run, and a page's 200 would pass for one
			} else {
				h.servePage(w, r, page)
			}
		})
	}
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]outcome.Status{"status": outcome.OK})
	})
	mux.HandleFunc("POST /{$}", h.serveRunRequest)
	mux.HandleFunc("POST /runs/{$}", h.serveRunRequest)
	mux.HandleFunc("/", h.refuseRoute)
	return mux
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "" { // http.StripPrefix leaves it so, and the mux would redirect the POST
		r = r.Clone(r.Context())
		r.URL.Path = "/"
	}
	h.mux.ServeHTTP(w, r)
}

func (h *Handler) refuseRoute(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/" {
		h.refuse(w, r, http.StatusNotFound, fmt.Sprintf("there is nothing at %.100q", r.URL.Path))
		return
	}
	w.Header().Set("Allow", "GET, HEAD, POST")
	h.refuse(w, r, http.StatusMethodNotAllowed, r.Method+" does not start a run")
}

func (h *Handler) serveRunRequest(w http.ResponseWriter, r *http.Request) {
	if crossOrigin.Check(r) != nil {
		h.refuse(w, r, http.StatusForbidden, "a page on another site may not start a run")
		return
	}
	h.work(r, func(ctx context.Context) {
		if r.URL.Path != "/" && isBrowser(r) {
			h.serveForm(ctx, w, r)
			return
		}
		req, problem := request.Parse(r)
		o := h.run(ctx, req, request.OriginOf(r), problem)
		reply(w, o.HTTPStatus(), o.Trim(maxReply))
	})
}

// run carries out a request, or reports the problem that kept it from being read.
func (h *Handler) run(
	ctx context.Context, req request.Request, origin request.Origin, problem *outcome.Problem,
) outcome.Outcome {
	if problem != nil {
		return h.runner.Refuse(ctx, req, origin, problem)
	}
	return h.runner.Run(ctx, req, origin)
}

// crossOrigin matters behind `serve` and gcloud's proxy, where the browser's
// requests arrive without IAM in the way.
var crossOrigin = http.NewCrossOriginProtection()

func (h *Handler) refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	problem := outcome.Refusal("POST to / to start a run. GET / shows the status.", "%s", message)
	h.work(r, func(ctx context.Context) {
		o := h.runner.Refuse(ctx, request.Default(), request.OriginOf(r), problem)
		if o.HTTPStatus() != http.StatusBadRequest { // publishing it failed too
			status = o.HTTPStatus()
		}
		if r.Method == http.MethodGet && isBrowser(r) {
			showProblem(w, r, status, o.Error)
			return
		}
		reply(w, status, o)
	})
}

// work runs something that Shutdown waits for. It keeps the platform's deadline, but does not end when the
// caller hangs up: Cloud Run would not say so, and a run should not depend on who is watching.
func (h *Handler) work(r *http.Request, do func(context.Context)) {
	h.busy.RLock()
	defer h.busy.RUnlock()
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(r.Context()))
	defer cancel(nil)
	stop := func() { cancel(diagnose.ErrStopped) }
	defer context.AfterFunc(h.stopping, stop)()
	if h.stopping.Err() != nil {
		stop() // at once, so that no job starts in a process that is about to exit
	}
	if deadline, ok := r.Context().Deadline(); ok {
		var release context.CancelFunc
		ctx, release = context.WithDeadline(ctx, deadline)
		defer release()
	}
	do(ctx)
}

// maxReply leaves room for indentation within the 32 MiB that Cloud Run lets a response have.
const maxReply = 16 << 20

// reply sends JSON whole, so that the process may exit as soon as it returns.
func reply[T any](w http.ResponseWriter, status int, value T) {
	body, _ := json.MarshalIndent(value, "", "  ") // plain values cannot fail
	body = append(body, '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone still has the log and the topic
	_ = http.NewResponseController(w).Flush()
}
