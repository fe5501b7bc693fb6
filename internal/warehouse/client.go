// Package warehouse is the only caller of BigQuery. It runs jobs to their end,
// and turns the client library's metadata and errors into plain values.
package warehouse

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"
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
	// api is the REST client. The client library drops parts of a definition, and cannot turn strict mode off.
	api        *api.Service
	settings   config.Settings
	log        *slog.Logger
	parameters []schema.Parameter
}

// Open makes a client. It sends nothing yet.
func Open(settings config.Settings, env config.Lookup, log *slog.Logger) (*Client, error) {
	options := []option.ClientOption{option.WithUserAgent("bqflat")}
	if host := strings.TrimSpace(env("BIGQUERY_EMULATOR_HOST")); host != "" {
		endpoint := "http://" + strings.TrimSuffix(strings.TrimPrefix(host, "http://"), "/") + "/bigquery/v2/"
		options = append(options, option.WithEndpoint(endpoint), option.WithoutAuthentication())
	}
	// The clients keep this context for refreshing their credentials.
	bq, err := bigquery.NewClient(context.Background(), settings.Project, options...)
	service, restErr := api.NewService(context.Background(), options...)
	if err := cmp.Or(err, restErr); err != nil {
		return nil, &Error{Reason: NoCredentials, Message: err.Error()}
	}
	bq.Location = settings.Location
	return &Client{bq: bq, api: service, settings: settings, log: log}, nil
}

// Settings are those that the client was opened with.
func (c *Client) Settings() config.Settings { return c.settings }

const (
	requestTimeout = 30 * time.Second
	requestTries   = 3
)

// call makes one request that is safe to repeat. The library retries faults
// without end and waits on a silent connection without end, so both get a limit.
func call[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	return callWithin(ctx, requestTimeout, request)
}

func callWithin[T any](ctx context.Context, limit time.Duration, request func(context.Context) (T, error)) (T, error) {
	for try := 1; ; try++ {
		limited, cancel := context.WithTimeout(ctx, limit)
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

// rest is call for the REST client, which never pauses by itself before another try.
func rest[T any](ctx context.Context, c *Client, request func(context.Context) (T, error)) (T, error) {
	var pause time.Duration
	backoff := c.backoff()
	return call(ctx, func(ctx context.Context) (T, error) {
		_ = gax.Sleep(ctx, pause) // if ctx has ended, the request says so
		pause = backoff.Pause()
		return request(ctx)
	})
}

// restCall is a request of the REST client, with its own type and that of its answer.
type restCall[Self, T any] interface {
	Context(context.Context) Self
	Do(...googleapi.CallOption) (T, error)
}

// send makes one request of the REST client.
func send[T any, R restCall[R, T]](ctx context.Context, c *Client, request R) (T, error) {
	return rest(ctx, c, func(ctx context.Context) (T, error) { return request.Context(ctx).Do() })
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
