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

// destroyed lists what a plan drops, or takes rows or columns from.
func destroyed(changes []plan.Change) []string {
	var names []string
	for _, c := range changes {
		names = append(names, c.Destroys...)
		if c.Action == plan.Drop && !manifest.IsStaging(c.Name) {
			names = append(names, c.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// noteBackup says where what is dropped will live on, which matters if it is personal data.
func (a Applier) noteBackup(d *Dataset) {
	if destroyed(d.Changes) != nil {
		d.Notes = append(d.Notes, fmt.Sprintf(
			"What is dropped or lost is backed up first, and stays in %s for %g days.",
			d.target.Backups().Dataset, a.Config.Backup.Keep.Hours()/24))
	}
}

// needsBackup is false for what release 427af21 would drop, whose users need no right to make a dataset.
func (a Applier) needsBackup(existing plan.Existing, options plan.Options) bool {
	return a.Config.Backup.Scheduled || options.AllowLoss || existing.HasMaster()
}

// backUpAt returns the index of the change that needs a backup before it, or -1. That is after the trials: they
// can be slow, and if one fails there is nothing to undo.
func backUpAt(changes []plan.Change) int {
	if destroyed(changes) == nil {
		return -1
	}
	for i, c := range slices.Backward(changes) {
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
		names = slices.Concat(names, []string{c.Name}, c.Tables, c.Destroys)
	}
	store := backup.NewStore(a.BQ, a.Config, d.target)
	b, err := store.Protect(ctx, backup.ByApply, slices.DeleteFunc(names, manifest.IsStaging))
	d.BytesBilled += store.BytesBilled()
	if err != nil {
		problem := *a.problem(err, d.target)
		if !d.needsBackup && strings.Contains(problem.Message, "bigquery.datasets.create") {
			d.Notes = append(d.Notes, fmt.Sprintf(
				"No backup was made after all, because this account may not create the dataset %s. "+
					"Have someone create it, and the next apply will use it.", d.target.Backups().Dataset))
			return true
		}
		problem.Message = fmt.Sprintf("%s could not be backed up, so no table was changed: %s",
			strings.Join(destroyed(d.Changes), ", "), problem.Message)
		d.Error = &problem
		return false
	}
	d.Backup = b.ID
	return true
}
