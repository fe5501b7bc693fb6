package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

const maxRequestBytes = 10 << 20

func (s *Sandbox) routes() http.Handler {
	const (
		project = " /bigquery/v2/projects/{project}"
		dataset = project + "/datasets/{dataset}"
		table   = dataset + "/tables/{table}"
	)
	mux := http.NewServeMux()
	for pattern, handler := range map[string]http.HandlerFunc{
		"POST" + project + "/jobs":              withBody(s.insertJob),
		"GET" + project + "/jobs":               reply(s.listJobs),
		"GET" + project + "/jobs/{job}":         reply(s.getJob),
		"POST" + project + "/jobs/{job}/cancel": reply(s.cancelJob),
		"POST" + project + "/queries":           withBody(s.query),
		"GET" + project + "/queries/{job}":      reply(s.getQueryResults),

		"POST" + project + "/datasets": withBody(s.insertDataset),
		"GET" + project + "/datasets":  reply(s.listDatasets),
		"GET" + dataset:                reply(s.getDataset),
		"PATCH" + dataset:              withBody(s.patchDataset),
		"DELETE" + dataset:             noReply(s.deleteDataset),

		"POST" + dataset + "/tables":  withBody(s.insertTable),
		"GET" + dataset + "/tables":   reply(s.listTables),
		"GET" + table:                 reply(s.getTable),
		"PATCH" + table:               withBody(s.patchTable),
		"PUT" + table:                 withBody(s.patchTable),
		"DELETE" + table:              noReply(s.deleteTable),
		"GET" + table + "/data":       reply(s.listRows),
		"POST" + table + "/insertAll": withBody(s.insertRows),

		"GET" + table + "/rowAccessPolicies":           reply(s.listRowPolicies),
		"POST" + table + "/rowAccessPolicies":          withBody(s.insertRowPolicy),
		"POST" + table + "/rowAccessPolicies/{policy}": reply(s.getRowPolicyGrantees),
		"POST" + table: withBody(s.tableIAM),
		"DELETE" + table + "/rowAccessPolicies/{policy}": noReply(s.deleteRowPolicy),

		"POST" + dataset + "/routines":             withBody(s.insertRoutine),
		"GET" + dataset + "/routines":              reply(s.listRoutines),
		"GET" + dataset + "/routines/{routine}":    reply(s.getRoutine),
		"PUT" + dataset + "/routines/{routine}":    withBody(s.updateRoutine),
		"DELETE" + dataset + "/routines/{routine}": noReply(s.deleteRoutine),

		"/": noReply(func(r *http.Request) error { return bq.Unsupported(r.Method + " " + r.URL.Path) }),
	} {
		mux.Handle(pattern, http.MaxBytesHandler(handler, maxRequestBytes))
	}
	mux.Handle("POST /upload/bigquery/v2/projects/{project}/jobs", http.MaxBytesHandler(reply(s.uploadJob), maxUploadBytes))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.admit() {
			panic(http.ErrAbortHandler)
		}
		defer s.workers.Done()
		mux.ServeHTTP(w, r)
	})
}

func reply[Out any](handle func(*http.Request) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if out, err := handle(r); err != nil {
			writeError(w, err)
		} else {
			writeJSON(w, http.StatusOK, out)
		}
	}
}

func withBody[In, Out any](handle func(*http.Request, *In) (Out, error)) http.HandlerFunc {
	return reply(func(r *http.Request) (out Out, err error) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			return out, bq.Errorf(bq.Invalid, "Invalid JSON payload received: %v", err)
		}
		return handle(r, &in)
	})
}

func noReply(handle func(*http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(r); err != nil {
			writeError(w, err)
		} else {
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may have left
}

// statusOf has the HTTP status of each reason that is not a 400.
var statusOf = map[string]int{
	bq.AccessDenied:      http.StatusForbidden,
	bq.QuotaExceeded:     http.StatusForbidden,
	bq.RateLimitExceeded: http.StatusForbidden,
	bq.NotFound:          http.StatusNotFound,
	bq.Duplicate:         http.StatusConflict,
	bq.ConditionNotMet:   http.StatusPreconditionFailed,
	stopped:              499,
	"internalError":      http.StatusInternalServerError,
	"backendError":       http.StatusServiceUnavailable,
}

func writeError(w http.ResponseWriter, err error) {
	type detail struct {
		Code    int               `json:"code"`
		Message string            `json:"message"`
		Errors  []*api.ErrorProto `json:"errors"`
	}
	e := errorProto(err)
	status := cmp.Or(statusOf[e.Reason], http.StatusBadRequest)
	writeJSON(w, status, map[string]detail{"error": {status, e.Message, []*api.ErrorProto{e}}})
}

// errorProto never makes a 5xx of the sandbox's own failure, which clients would retry without end.
func errorProto(err error) *api.ErrorProto {
	if e, ok := errors.AsType[*bq.Error](err); ok {
		return &api.ErrorProto{Reason: e.Reason, Message: e.Error()}
	}
	return &api.ErrorProto{Reason: bq.Invalid, Message: "The sandbox failed: " + err.Error()}
}

// number reads a query parameter that counts something.
func number(r *http.Request, name string, absent int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, bq.Errorf(bq.Invalid, "Invalid value for %s: %q is not a count", name, text)
	}
	return n, nil
}

// page is the part of a list that a request asks for. A page token is the offset at which the page starts.
type page struct{ offset, limit int64 }

const maxPage = 10_000

func pageOf(r *http.Request) (page, error) {
	start, startErr := number(r, "startIndex", 0)
	offset, tokenErr := number(r, "pageToken", start)
	limit, limitErr := number(r, "maxResults", maxPage)
	return page{offset, min(limit, maxPage)}, cmp.Or(startErr, tokenErr, limitErr)
}

// next returns the token of the following page, or "" after the last.
func (p page) next(total int64) string {
	if p.limit >= total-p.offset {
		return ""
	}
	return strconv.FormatInt(p.offset+p.limit, 10)
}

func cut[T any](p page, all []T) (items []T, next string) {
	total := int64(len(all))
	start := min(p.offset, total)
	return all[start:min(start+p.limit, total)], p.next(total)
}

// convert copies between two types that have the same JSON form.
func convert[To, From any](from From) (to To, err error) {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, &to)
	}
	return to, err
}
