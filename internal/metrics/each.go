package metrics

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/report/status"
)

// AskEach answers a question for some merchants.
func AskEach(ctx context.Context, r status.Reader, targets []config.Target, q Question) (Table, error) {
	return stackEach(ctx, r, targets, func(ctx context.Context, target config.Target) (Table, error) {
		e, err := Open(ctx, r.BQ, target, r.Now)
		if err != nil {
			return Table{}, err
		}
		answer, err := e.Ask(ctx, q)
		return answer.Table(), err
	})
}

// SelectEach runs a user's own query for some merchants. Each one's rows past maxRows are cut.
func SelectEach(ctx context.Context, r status.Reader, targets []config.Target, sql string, maxRows int) (Table, error) {
	return stackEach(ctx, r, targets, func(ctx context.Context, target config.Target) (Table, error) {
		return runSelect(ctx, r.BQ, target, sql, maxRows)
	})
}

// stackEach gets every merchant's table. One failure fails all, since a table with a merchant missing would look whole.
func stackEach(
	ctx context.Context, r status.Reader, targets []config.Target, ask func(context.Context, config.Target) (Table, error),
) (Table, error) {
	tables := make([]Table, len(targets))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Config.Parallel)
	for i, target := range targets {
		group.Go(func() (err error) {
			tables[i], err = ask(ctx, target)
			if err == nil && len(tables[i].inputs) > 0 {
				tables[i].addFreshness(r.Freshness(ctx, target, tables[i].inputs), target.Dataset)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Table{}, err
	}
	return stack(tables)
}

// addFreshness says when the inputs were refreshed, and names each that is failing, stale or the like.
func (t *Table) addFreshness(fresh status.Freshness, dataset string) {
	t.AsOf = fresh.AsOf
	t.BytesBilled += fresh.BytesBilled
	for _, concern := range fresh.Problems {
		t.Notes = append(t.Notes, printable("In "+dataset+", "+concern.String()))
	}
}
