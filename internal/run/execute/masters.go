package execute

import (
	"context"
	"fmt"
	"time"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// checkMaster refuses a refresh that would lose rows which only a master table has, or vouch for an edit of them.
func (e Executor) checkMaster(ctx context.Context, n manifest.Node, t *outcome.Table) error {
	isWanted := n.Wanted != nil && n.Wanted.Source.KeepsDeleted
	if !e.traits().Refreshes || (!isWanted && !n.Source.KeepsDeleted) {
		return nil
	}
	table, err := e.BQ.Table(ctx, e.Target.Ref(n.Name))
	if err != nil && !warehouse.IsNotFound(err) {
		return err
	}
	if isWanted && table.Rows > 0 && !(master.Table{Object: table}).IsMaster() {
		return &outcome.Problem{
			Kind: outcome.NotApplied,
			Message: "`deletes: keep` has not been applied to " + n.Name +
				", so this run could delete the rows that its source no longer has.",
			Fix: diagnose.ApplyFix,
		}
	}
	if !table.Expires.IsZero() {
		warn(t, outcome.Problem{
			Kind: outcome.RowGuard,
			Message: "This master table expires on " + table.Expires.UTC().Format(time.DateOnly) +
				", with the rows that only it has.",
			Fix: "Run this SQL: " + sqlgen.SetExpiry(table.Ref, time.Time{}),
		})
	}
	if e.traits().Reloads {
		return nil
	}
	isEdited, billed, err := discover.IsEdited(ctx, e.BQ, e.Target, n.Name)
	if t.BytesBilled += billed; !isEdited {
		return err
	}
	return &outcome.Problem{
		Kind:    outcome.RowGuard,
		Message: "Someone has added or changed rows of the master table " + n.Name + ", which no source can put right.",
		Fix: fmt.Sprintf("Undo that with `bqflat restore %s --backup latest --in-place`; with --allow-loss, added keys "+
			"go too. If the edit is meant, run `bqflat run %[1]s --mode full`.", n.Name),
	}
}
