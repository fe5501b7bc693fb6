package metrics

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/config"
)

// AskEach gets every merchant's table. One failure fails all, since a table with a merchant missing would look whole.
func AskEach(
	ctx context.Context, targets []config.Target, parallel int, ask func(context.Context, config.Target) (Table, error),
) (Table, error) {
	tables := make([]Table, len(targets))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, target := range targets {
		group.Go(func() (err error) {
			tables[i], err = ask(ctx, target)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Table{}, err
	}
	return Stack(tables)
}
