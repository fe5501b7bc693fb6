package inspect

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Existing reads what a target's dataset has now, wherever that is.
func Existing(
	ctx context.Context, bq *warehouse.Client, c *config.Config, target config.Target,
) (plan.Existing, error) {
	e, err := listDataset(ctx, bq, target)
	if err != nil {
		return e, err
	}
	if e.Dataset.Location == "" {
		return e, nil
	}
	routines, err := bq.Routines(ctx, target.Ref(""))
	if err != nil {
		return e, err
	}

	var mu sync.Mutex
	if slices.Contains(e.Names, manifest.StateTable) {
		err = fetch(ctx, &mu, e.Tables, target.Ref(manifest.StateTable), bq.Table)
	}
	if err == nil && manifest.IsState(e.Tables[manifest.StateTable]) {
		e.State, err = discover.State(ctx, bq, target)
	}
	if err != nil {
		return e, err
	}
	wanted := c.Units.Names()
	for _, name := range c.Units.Names() {
		wanted = append(wanted, c.RenamesOf(name).Table)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, name := range e.Names {
		if slices.Contains(wanted, name) || manifest.IsScratch(name) || len(e.State.Rows(name)) > 0 {
			group.Go(func() error { return fetch(groupCtx, &mu, e.Tables, target.Ref(name), bq.Table) })
		}
	}
	for _, name := range routines {
		unit, _ := c.Units.Find(name)
		if manifest.IsProcedureName(name) || unit.Model.Kind == config.FunctionModel {
			group.Go(func() error { return fetch(groupCtx, &mu, e.Procedures, target.Ref(name), bq.Procedure) })
		}
	}
	if err := group.Wait(); err != nil {
		return e, err
	}
	e.Manifest, err = discover.Stored(ctx, bq, target)
	return e, err
}

// listDataset reads a dataset's options and the names of its tables, if it exists.
func listDataset(ctx context.Context, bq *warehouse.Client, target config.Target) (plan.Existing, error) {
	e := plan.Existing{Tables: map[string]schema.Object{}, Procedures: map[string]schema.Object{}}
	dataset, err := bq.Dataset(ctx, target.Ref(""))
	e.Dataset = dataset.Dataset
	if warehouse.IsNotFound(err) {
		return e, nil
	}
	if err != nil {
		return e, err
	}
	e.Names, err = bq.Tables(ctx, target.Ref(""))
	return e, err
}

func fetch[T any](
	ctx context.Context, mu *sync.Mutex, into map[string]T, ref schema.Ref,
	get func(context.Context, schema.Ref) (T, error),
) error {
	found, err := get(ctx, ref)
	if err != nil {
		return err
	}
	mu.Lock()
	defer mu.Unlock()
	into[ref.Name] = found
	return nil
}
