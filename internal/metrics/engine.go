package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Engine answers questions about one merchant, as of one moment. It may be asked several at once.
type Engine struct {
	Catalog
	BQ  *warehouse.Client
	Now time.Time
	// Cache may be nil.
	Cache *Cache

	versions sync.Map
}

// Open reads the metrics that apply stored in a target's dataset, which is free.
func Open(ctx context.Context, bq *warehouse.Client, target config.Target, now time.Time) (*Engine, error) {
	stored, err := ownManifest(ctx, bq, target)
	if err != nil {
		return nil, err
	}
	if len(stored.Metrics.Sets) == 0 {
		return nil, &outcome.Problem{
			Kind:    outcome.NotApplied,
			Message: "the dataset " + target.Dataset + " has no metrics",
			Fix:     "Run `bqflat apply`, with a config that has `metrics:` or `use: store`.",
		}
	}
	catalog, err := NewCatalog(target, stored.Metrics)
	if err != nil {
		return nil, err
	}
	return &Engine{Catalog: catalog, BQ: bq, Now: now}, nil
}

// ownManifest reads a dataset's manifest, and refuses a dataset that holds other merchants' rows and not the target's.
func ownManifest(ctx context.Context, bq *warehouse.Client, target config.Target) (manifest.Manifest, error) {
	stored, err := discover.Stored(ctx, bq, target)
	if target.Merchant == "" || stored.Nodes.Of(config.FlatTable).OtherMerchant(target.Merchant) == "" {
		return stored, err
	}
	return manifest.Manifest{}, &outcome.Problem{
		Kind:    outcome.WrongSource,
		Message: "the dataset " + target.Dataset + " holds another merchant's rows, and not those of " + target.Merchant,
		Fix:     "Check `merchant` and `dataset`: each merchant needs a dataset of its own.",
	}
}

// Ask answers a question.
func (e *Engine) Ask(ctx context.Context, q Question) (Answer, error) {
	query, err := e.Compile(q, e.Now)
	if err != nil {
		return Answer{}, err
	}
	return e.Run(ctx, query)
}

// Run answers a compiled question.
func (e *Engine) Run(ctx context.Context, query Query) (Answer, error) {
	key, canKeep := e.cacheKey(ctx, query)
	if canKeep {
		if grid, found := e.Cache.results.Get(key); found {
			return query.answer(grid)
		}
	}
	result, err := e.BQ.Run(ctx, warehouse.Job{SQL: query.SQL, Mode: "query"})
	if err != nil {
		return Answer{}, err
	}
	grid, err := result.Grid(ctx, maxResultRows)
	if err != nil {
		return Answer{}, err
	}
	if canKeep && sizeOf(grid) <= maxCachedBytes {
		e.Cache.results.Add(key, grid)
	}
	a, err := query.answer(grid)
	a.BytesBilled = result.BytesBilled
	return a, err
}

// Read makes the answer from the result of a job that ran the query.
func (q Query) Read(ctx context.Context, result warehouse.Result) (Answer, error) {
	grid, err := result.Grid(ctx, maxResultRows)
	if err != nil {
		return Answer{}, err
	}
	return q.answer(grid)
}
