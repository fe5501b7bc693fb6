package inspect

import (
	"cmp"
	"context"
	"slices"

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
	if err != nil || e.Dataset.Location == "" {
		return e, err
	}
	if slices.Contains(e.Names, manifest.StateTable) {
		e.Tables[manifest.StateTable], err = bq.Table(ctx, target.Ref(manifest.StateTable))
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
	tables := slices.DeleteFunc(slices.Clone(e.Names), func(name string) bool {
		return !slices.Contains(wanted, name) && !manifest.IsScratch(name) && len(e.State.Rows(name)) == 0
	})
	routines, err := bq.Routines(ctx, target.Ref(""))
	if err != nil {
		return e, err
	}
	routines = slices.DeleteFunc(routines, func(name string) bool {
		unit, _ := c.Units.Find(name)
		return !manifest.IsProcedureName(name) && unit.Kind != config.FunctionModel
	})
	e.Manifest, err = discover.Stored(ctx, bq, target)
	return e, cmp.Or(err,
		discover.Describe(ctx, e.Tables, target, tables, bq.Table),
		discover.Describe(ctx, e.Procedures, target, routines, bq.Procedure))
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
