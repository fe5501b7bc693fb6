package doctor

import (
	"context"
	"time"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/migrate/plan"
)

// dailyBackup looks for the backup that the config schedules. A new dataset has had no time for one.
func (e *exam) dailyBackup(ctx context.Context, existing plan.Existing) {
	if !e.Config.Backup.Scheduled {
		return
	}
	all, err := backup.NewStore(e.bq, e.Config, e.target).List(ctx)
	if e.failed(err) {
		return
	}
	now, err := e.bq.Now(ctx, "doctor")
	if e.failed(err) {
		return
	}
	due := now.Add(-backup.Overdue)
	latest, found := all.Latest()
	state, isApplied := existing.Tables[manifest.StateTable]
	switch {
	case found && latest.AsOf.Before(due):
		e.find(NoBackup, backup.OverdueFix,
			"The config asks for a backup each day, and the last whole one is of %s UTC.",
			latest.AsOf.Format(time.DateTime))
	case !found && isApplied && state.Created.Before(due):
		e.find(NoBackup, backup.OverdueFix, "The config asks for a backup each day, and there is no whole one.")
	}
}

// masterBackups looks for a backup of the master tables, whose rows nothing else can bring back.
func (e *exam) masterBackups(ctx context.Context, existing plan.Existing) {
	masters := e.nodes.Where(func(n manifest.Node) bool {
		return n.Source.KeepsDeleted && existing.Tables[n.Name].Rows > 0
	}).Names()
	if len(masters) == 0 {
		return
	}
	lacking, err := backup.NewStore(e.bq, e.Config, e.target).Lacking(ctx, masters)
	switch {
	case e.failed(err):
	case lacking != nil:
		e.find(NoBackup, "Run `bqflat run --mode backup`. For one each day, add `backup:` to the config and deploy.",
			"No backup has these master tables, which hold rows that their source may not: %s.", some(lacking))
	case !e.Config.Backup.Scheduled:
		e.note("The config has no `backup:`, so the backups of %s will expire and no new one is scheduled.",
			some(masters))
	}
}
