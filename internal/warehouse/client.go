// Package warehouse is the only caller of BigQuery. It runs jobs to their end,
// and turns the client library's metadata and errors into plain values.
package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/bigquery"
	api "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// Client talks to BigQuery for one project.
type Client struct {
	bq *bigquery.Client
	// service is the REST client, which most runs never need.
	service  func() (*api.Service, error)
	settings config.Settings
	log      *slog.Logger
}

// Open makes a client. It sends nothing yet.
func Open(settings config.Settings, env config.Lookup, log *slog.Logger) (*Client, error) {
	options := []option.ClientOption{option.WithUserAgent("bqflat")}
	if host := strings.TrimSpace(env("BIGQUERY_EMULATOR_HOST")); host != "" {
		endpoint := "http://" + strings.TrimSuffix(strings.TrimPrefix(host, "http://"), "/") + "/bigquery/v2/"
		options = append(options, option.WithEndpoint(endpoint), option.WithoutAuthentication())
	}
	// The client keeps this context for refreshing its credentials.
	bq, err := bigquery.NewClient(context.Background(), settings.Project, options...)
	if err != nil {
		return nil, &Error{Reason: NoCredentials, Message: err.Error()}
	}
	bq.Location = settings.Location
	service := sync.OnceValues(func() (*api.Service, error) { return api.NewService(context.Background(), options...) })
	return &Client{bq: bq, service: service, settings: settings, log: log}, nil
}

// Settings are those that the client was opened with.
func (c *Client) Settings() config.Settings { return c.settings }

// Reasons of an Error that do not come from BigQuery.
const (
	NoCredentials = "noCredentials"
	Unreachable   = "unreachable"
	// Unusable is an answer that the client library could not use, such as rows of another shape.
	Unusable = "unusable"
)

// Error is a refusal or a failure, in BigQuery's own words.
type Error struct {
	// Reason is BigQuery's code, such as accessDenied.
	Reason, Message string
	// Account is who ran the job, when that is known.
	Account string
	// FoundIn is where the dataset really is, when the job did not find it in its own location.
	FoundIn string
	status  int
}

func (e *Error) Error() string { return e.Message }

func (e *Error) says(phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(e.Message, phrase) {
			return true
		}
	}
	return false
}

// IsConflict reports a lost race for a table. Only the text tells.
func (e *Error) IsConflict() bool { return e.says("due to concurrent update") }

// IsTransient reports a fault of the service that a second try may not meet. A
// procedure that catches an error and raises its own keeps only the text.
func (e *Error) IsTransient() bool {
	switch e.Reason {
	case "backendError", "internalError", "rateLimitExceeded", "tableUnavailable",
		"jobBackendError", "jobInternalError", "jobRateLimitExceeded", Unreachable:
		return true
	}
	return e.says("Exceeded rate limits", "An internal error occurred", "Retrying may solve",
		"Retrying the job may solve")
}

func (e *Error) isStopped() bool { return e.Reason == "stopped" || e.Reason == "timeout" }

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.status == status
}

// IsNotFound reports that a request named something that does not exist.
func IsNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// IsMissingDataset reports that what was not found is the whole dataset.
func IsMissingDataset(err error) bool {
	return IsNotFound(err) && strings.Contains(err.Error(), "Not found: Dataset")
}

// IsStale reports that a table changed after its ETag was read.
func IsStale(err error) bool { return hasStatus(err, http.StatusPreconditionFailed) }

// IsDuplicate reports that what was to be made exists.
func IsDuplicate(err error) bool { return hasStatus(err, http.StatusConflict) }

func convert(err error) *Error {
	if e, ok := errors.AsType[*bigquery.Error](err); ok {
		return &Error{Reason: e.Reason, Message: e.Message}
	}
	e, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return convertLocal(err)
	}
	converted := &Error{Message: e.Message, status: e.Code}
	switch {
	case len(e.Errors) > 0:
		converted.Reason = e.Errors[0].Reason
	case e.Code >= http.StatusInternalServerError || e.Code == http.StatusTooManyRequests:
		converted.Reason = "backendError"
	}
	if e.Code == http.StatusUnauthorized {
		converted.Reason = NoCredentials
	}
	if converted.Message == "" {
		converted.Message = fmt.Sprintf("BigQuery answered %d %s", e.Code, http.StatusText(e.Code))
	}
	return converted
}

// convertLocal sorts the errors that are not BigQuery's own. Only the network's are worth another try.
func convertLocal(err error) *Error {
	if e, ok := errors.AsType[*auth.Error](err); ok && !e.Temporary() {
		return &Error{Reason: NoCredentials, Message: e.Error()}
	}
	if _, ok := errors.AsType[net.Error](err); ok || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return &Error{Reason: Unreachable, Message: "BigQuery did not answer: " + err.Error()}
	}
	return &Error{Reason: Unusable, Message: err.Error()}
}

var notFoundHere = regexp.MustCompile(`(?:Dataset|Table) ([\w.:-]+?):(\w+)\S* was not found in location`)

// locate fills in FoundIn. BigQuery says the same of a dataset that is elsewhere and of one that is nowhere.
func (c *Client) locate(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	if m := notFoundHere.FindStringSubmatch(failure.Message); m != nil {
		location, _ := c.Location(ctx, schema.Ref{Project: m[1], Dataset: m[2]}) // or it stays unknown
		if !strings.EqualFold(location, c.settings.Location) {
			failure.FoundIn = location
		}
	}
	return err
}

const (
	requestTimeout = 30 * time.Second
	requestTries   = 3
)

// call makes one request that is safe to repeat. The library retries faults
// without end and waits on a silent connection without end, so both get a limit.
func call[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	for try := 1; ; try++ {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		result, err := request(limited)
		expired := limited.Err() != nil
		cancel()
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return result, context.Cause(ctx)
		}
		converted := convert(err)
		if expired && converted.Reason == Unusable {
			converted.Reason = Unreachable
		}
		if !converted.IsTransient() || try == requestTries {
			return result, converted
		}
	}
}

// do is call for a request without a result.
func do(ctx context.Context, request func(context.Context) error) error {
	_, err := call(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, request(ctx) })
	return err
}

// collect drains one of the library's iterators.
func collect[T any](next func() (T, error)) ([]T, error) {
	var all []T
	for {
		item, err := next()
		if errors.Is(err, iterator.Done) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
}

func collectRows[T any](rows *bigquery.RowIterator) ([]T, error) {
	return collect(func() (row T, err error) {
		err = rows.Next(&row)
		return row, err
	})
}
