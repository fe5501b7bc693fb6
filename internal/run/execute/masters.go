package execute

import (
	"context"
	"regexp"
	"time"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// refusedMaster finds the table that a refusal is about, whether it comes from here or from the source's procedure.
var refusedMaster = regexp.MustCompile(`master table ([^ ,.]+)`)

// checkMaster refuses a refresh whose procedure would delete rows that only a master table has.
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
			Message: "`deletes: keep` has not been applied to the master table " + n.Name +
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
	if n.Source.Routines != nil || e.traits().Reloads { // only an earlier release's procedure would take in an edit
		return nil
	}
	isEdited, _, err := discover.IsEdited(ctx, e.BQ, e.Target, n.Name)
	if !isEdited {
		return err
	}
	return &outcome.Problem{
		Kind:    outcome.RowGuard,
		Message: "Someone has added rows to the master table " + n.Name + ", which no source can put right.",
		Fix:     master.EditFix(n.Name),
	}
}
