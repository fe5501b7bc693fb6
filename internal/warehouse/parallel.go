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

// Each is for work that goes on after a failure. It returns the error of each item.
func Each[T any](items []T, work func(i int, item T) error) []error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = work(i, item)
			return nil
		})
	}
	_ = group.Wait() // each failure is in errs
	return errs
}
