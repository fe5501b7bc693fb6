package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// limitBranchAccess takes off a branch's dataset those who may not read all of production's, whose data it
// copies. If a table there has row access policies or policy tags, that is everyone. Its owners stay,
// and so do service accounts, since a branch's deployment has its own.
func (a Applier) limitBranchAccess(ctx context.Context, branch config.Target) error {
	if branch.Branch == "" {
		return nil
	}
	ref := branch.Ref("")
	ref.Dataset = strings.TrimPrefix(ref.Dataset, branch.Branch+"_")
	production, err := a.BQ.Dataset(ctx, ref)
	if err != nil && !warehouse.IsNotFound(err) && !warehouse.IsDenied(err) {
		return err
	}
	made, err := a.BQ.Dataset(ctx, branch.Ref(""))
	if err != nil || len(production.Access) == 0 {
		return err
	}
	limit := made.Access.Owners()
	for _, entry := range made.Access {
		if strings.HasSuffix(entry.UserByEmail+entry.IamMember, ".gserviceaccount.com") {
			limit = append(limit, entry)
		}
	}
	if !a.hasRestrictedTable(ctx, ref) {
		limit = slices.Concat(production.Access, limit)
	}
	if len(made.Access.Beyond(limit)) == 0 {
		return nil
	}
	return a.BQ.SetAccess(ctx, branch.Ref(""), made.Access.Within(limit))
}

// hasRestrictedTable reports whether a table of the config may hide rows or columns from a dataset's readers.
func (a Applier) hasRestrictedTable(ctx context.Context, dataset schema.Ref) bool {
	names := a.Config.Units.Relations()
	restricted, err := warehouse.Map(ctx, names, func(ctx context.Context, name string) (bool, error) {
		table, err := a.BQ.Table(ctx, dataset.Sibling(name))
		if warehouse.IsNotFound(err) || table.IsView() {
			return false, nil
		}
		if err != nil || table.Fields.HasPolicyTags() {
			return true, nil
		}
		return backup.HasRowPolicies(ctx, a.BQ, table.Ref)
	})
	return err != nil || slices.Contains(restricted, true)
}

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
