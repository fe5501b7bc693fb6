package inspect

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/backup"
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
	e.Restorable = restorable(ctx, bq, c.For(target), target, e.Names)
	if e.Dataset.Location == "" {
		return e, nil
	}
	routines, err := bq.Routines(ctx, target.Ref(""))
	if err != nil {
		return e, err
	}

	wanted := append(c.Units.Names(), manifest.StateTable)
	var mu sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, name := range e.Names {
		original, _ := manifest.ScratchOf(name)
		if slices.Contains(wanted, name) || slices.Contains(wanted, original) {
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
	if e.Manifest, err = discover.Stored(ctx, bq, target); err != nil {
		return e, err
	}
	if manifest.IsState(e.Tables[manifest.StateTable]) {
		e.State, err = discover.State(ctx, bq, target)
	}
	return e, err
}

// restorable looks in the backups for the master tables that a dataset lacks.
func restorable(
	ctx context.Context, bq *warehouse.Client, c *config.Config, target config.Target, present []string,
) []string {
	var missing []string
	for _, source := range c.Sources {
		for _, t := range source.Tables {
			if source.KeepsDeleted && !slices.Contains(present, t.Name.Value) {
				missing = append(missing, t.Name.Value)
			}
		}
	}
	if missing == nil {
		return nil
	}
	lacking, _ := backup.NewStore(bq, c, target).Lacking(ctx, missing) // a new table needs no right to read backups
	return slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(lacking, name) })
}

// listDataset reads a dataset's options and the names of its tables, if it exists.
func listDataset(ctx context.Context, bq *warehouse.Client, target config.Target) (plan.Existing, error) {
	e := plan.Existing{Tables: map[string]schema.Table{}, Procedures: map[string]schema.Procedure{}}
	var err error
	e.Dataset, err = bq.DatasetOptions(ctx, target.Ref(""))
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
