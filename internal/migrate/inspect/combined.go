package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Combined reads every table and view of the combined dataset.
func Combined(ctx context.Context, bq *warehouse.Client, target config.Target) (plan.Existing, error) {
	e, err := listDataset(ctx, bq, target)
	if err != nil {
		return e, err
	}
	return e, discover.Describe(ctx, e.Tables, target, e.Names, bq.Table)
}

// TablesByName reads those of the named tables and views that bqflat has in a merchant's dataset, and that a view
// can read.
func TablesByName(
	ctx context.Context, bq *warehouse.Client, c *config.Config, target config.Target, names []string,
) (plan.TablesByName, error) {
	e, err := listDataset(ctx, bq, target)
	isReachable := strings.EqualFold(e.Dataset.Location, c.Location)
	if err != nil || !isReachable || !slices.Contains(e.Names, manifest.StateTable) {
		return nil, err
	}
	state, err := discover.State(ctx, bq, target)
	if err != nil || isAnotherMerchants(c, target, state) {
		return nil, err
	}
	own := slices.DeleteFunc(e.Names, func(name string) bool {
		return !slices.Contains(names, name) || len(state.Rows(name)) == 0
	})
	// A view that no longer compiles would take the other merchants' rows with it.
	live := func(ctx context.Context, ref schema.Ref) (schema.Object, error) {
		table, err := discover.Source(ctx, bq, ref)
		if err == nil && table.IsView() {
			_, err = bq.DryRun(ctx, sqlgen.SelectAll(ref))
		}
		if complaint, _ := diagnose.Complaint(err); complaint != "" {
			return schema.Object{}, nil
		}
		return table, err
	}
	err = discover.Describe(ctx, e.Tables, target, own, live)
	return e.Tables, err
}

// isAnotherMerchants reports whether a dataset's tables were loaded from another merchant than the config says.
// Its own plan refuses that, but --merchant can leave that plan out.
func isAnotherMerchants(c *config.Config, target config.Target, state manifest.State) bool {
	for _, u := range c.Units.Of(config.FlatTable) {
		view, _, _ := target.Locate(u.Source)
		isOthers := func(row manifest.StateRow) bool {
			return slices.Contains(u.Tables, row.Table) && manifest.IsOtherMerchant(row.Owner, view)
		}
		if slices.ContainsFunc(state, isOthers) {
			return true
		}
	}
	return false
}
