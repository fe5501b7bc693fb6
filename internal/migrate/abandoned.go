package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// isNew reports a production dataset that the plan creates.
func (d Dataset) isNew() bool {
	return d.target.Branch == "" && slices.ContainsFunc(d.Changes, func(c plan.Change) bool {
		return c.Kind == plan.DatasetObject && c.Action == plan.Create
	})
}

// noteAbandoned tells of the datasets that hold the tables which a new dataset is to get. If the config's `dataset`
// has changed, they would go stale without a word. They may as well be another config's, so they stop nothing.
func (a Applier) noteAbandoned(ctx context.Context, datasets []Dataset) {
	if !slices.ContainsFunc(datasets, Dataset.isNew) {
		return
	}
	names, _ := a.BQ.Datasets(ctx, a.Config.Project) // this only adds notes
	states, _ := warehouse.Map(ctx, names, func(ctx context.Context, name string) (manifest.State, error) {
		return a.foreignState(ctx, name, names), nil
	})
	for i := range datasets {
		d := &datasets[i]
		for at, state := range states {
			held := d.compiled.Manifest.Nodes.Where(func(n manifest.Node) bool {
				hasOwner := func(row manifest.StateRow) bool { return row.Owner == n.Owner }
				return d.isNew() && n.Owner != "" && slices.ContainsFunc(state.Rows(n.Name), hasOwner)
			})
			if len(held) > 0 {
				d.Notes = append(d.Notes, abandonedNote(d.target, names[at], held))
			}
		}
	}
}

// foreignState is the state of a dataset that is not the config's, a branch's or a restore's. Others have none.
func (a Applier) foreignState(ctx context.Context, name string, all []string) manifest.State {
	isTarget := func(t config.Target) bool { return t.Dataset == name || t.Restored().Dataset == name }
	isRestored := func(other string) bool { return config.Target{Dataset: other}.Restored().Dataset == name }
	if slices.ContainsFunc(a.Config.Targets, isTarget) || slices.ContainsFunc(all, isRestored) {
		return nil
	}
	ref := schema.Ref{Project: a.Config.Project, Dataset: name, Name: manifest.StateTable}
	state, err := discover.StateIn(ctx, a.BQ, ref)
	if err != nil {
		return nil
	}
	label, _ := config.Target{}.BranchLabel()
	if dataset, _ := a.BQ.Dataset(ctx, ref); dataset.Labels[label.Key] != "" {
		return nil
	}
	return state
}

func abandonedNote(target config.Target, dataset string, held manifest.Nodes) string {
	setting := "`dataset: " + dataset + "`"
	if target.Merchant != "" {
		setting += " for " + target.Merchant
	}
	history := ""
	if slices.ContainsFunc(held, func(n manifest.Node) bool { return n.Source.KeepsDeleted }) {
		history = ", and the new master tables will lack its history"
	}
	return fmt.Sprintf("The dataset %s has %s from the same source. This config will not refresh it%s. "+
		"To go on using it, write %s.", dataset, held[0].Name, history, setting)
}
