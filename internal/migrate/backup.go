package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/migrate/plan"
)

// noteBackup says where what is dropped will live on, which matters if it is personal data.
func (a Applier) noteBackup(d *Dataset) {
	switch {
	case d.Destroyed() == nil:
	case d.NoBackup:
		d.Notes = append(d.Notes, "What is dropped or lost is not backed up, because of --no-backup.")
	default:
		d.Notes = append(d.Notes, fmt.Sprintf(
			"What is dropped or lost is backed up first, and stays in %s for %g days.",
			d.target.Backups().Dataset, a.Config.Backup.Keep.Hours()/24))
	}
}

// backUpAt returns the index of the change that needs a backup before it, or -1. That is after the trials: they
// can be slow, and if one fails there is nothing to undo. But a backup must have the names from before any rename.
func backUpAt(p plan.Plan) int {
	if p.Destroyed() == nil || p.NoBackup {
		return -1
	}
	if at := slices.IndexFunc(p.Changes, func(c plan.Change) bool { return c.Action == plan.Rename }); at >= 0 {
		return at
	}
	for i, c := range slices.Backward(p.Changes) {
		if c.Trial {
			return i + 1
		}
	}
	return 0
}

// backUp copies all that the plan changes, and not only what it destroys: a table is of no use without the
// procedure that fills it, nor that without the other tables that it names.
func (a Applier) backUp(ctx context.Context, d *Dataset) (ok bool) {
	var names []string
	for _, c := range d.Changes {
		names = slices.Concat(names, []string{c.Name, c.From}, c.Tables)
	}
	names = append(slices.DeleteFunc(names, manifest.IsScratch), d.Destroyed()...)
	store := backup.NewStore(a.BQ, a.Config, d.target)
	b, err := store.Protect(ctx, backup.ByApply, names)
	d.BytesBilled += store.BytesBilled()
	if err != nil {
		problem := *a.problem(err, d.target)
		problem.Message = fmt.Sprintf("%s could not be backed up, so no table was changed: %s",
			strings.Join(d.Destroyed(), ", "), problem.Message)
		problem.Fix += " To go ahead without a backup, pass --no-backup."
		d.Error = &problem
		if !slices.ContainsFunc(d.Changes[:d.Done], func(c plan.Change) bool { return c.Trial }) {
			d.CleanUp = "" // nothing has been staged or renamed yet
		}
		return false
	}
	d.Backup = b.ID
	return true
}
