package warehouse

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// parallel is how many requests or small jobs one caller should have under way.
const parallel = 8

// Map makes a request for each item, several at a time, and returns the results in order. The first error ends it.
func Map[In, Out any](ctx context.Context, items []In, request func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = request(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}
