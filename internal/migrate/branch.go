package migrate

import (
	"context"
	"fmt"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// DropBranch drops the datasets of some targets of the config's branch, with their backups and restored copies, and
// returns their names. It drops nothing unless each of them was made for that branch.
func (a Applier) DropBranch(ctx context.Context, targets []config.Target) (dropped []string, err error) {
	var candidates, made []config.Target
	if a.Config.Combined != "" && len(targets) == len(a.Config.Targets) {
		candidates = append(candidates, a.Config.CombinedTarget())
	}
	for _, t := range targets {
		candidates = append(candidates, t.Restored(), t.Backups(), t)
	}
	for _, t := range candidates {
		dataset, err := a.BQ.Dataset(ctx, t.Ref(""))
		label, isBranch := t.BranchLabel()
		switch {
		case warehouse.IsNotFound(err):
		case err != nil:
			return nil, err
		case !isBranch || dataset.Labels[label.Key] != label.Value:
			return nil, &outcome.Problem{
				Kind: outcome.BadRequest,
				Message: fmt.Sprintf("nothing was dropped: %s lacks the label that apply gives a dataset which it "+
					"makes for the branch %s", t.FullDataset(), t.Branch),
				Fix: "Check --branch and --dataset. If you are sure, run this SQL: " + sqlgen.DropDataset(t.Ref("")),
			}
		default:
			made = append(made, t)
		}
	}
	for _, t := range made {
		if _, err := a.BQ.Run(ctx, warehouse.Job{SQL: sqlgen.DropDataset(t.Ref("")), Mode: "apply"}); err != nil {
			return dropped, err
		}
		dropped = append(dropped, t.FullDataset())
	}
	return dropped, nil
}
