package backup

import (
	"cmp"
	"context"
	"slices"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Prune drops every backup that is older than the latest whole one, and returns them. It refuses if that would take
// the only copy of a master table's rows. It leaves exports alone.
func (s *Store) Prune(ctx context.Context) (Backups, error) {
	all, live, err := s.listWithNodes(ctx)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	latest, found := all.Latest()
	if !found {
		return nil, outcome.Refusal("Make one first, with `bqflat run --mode backup`.",
			"%s has no whole backup to keep", s.target.Dataset)
	}
	if err := s.checkHasMasters(ctx, all, live, latest); err != nil {
		return nil, err
	}
	older := slices.DeleteFunc(all, func(b Backup) bool { return !b.AsOf.Before(latest.AsOf) })
	drop := func(_ int, b Backup) error { return s.runOnTables(ctx, b, sqlgen.DropTable) }
	return older, cmp.Or(warehouse.Each(older, drop)...)
}

// DropRestored drops the dataset that a restore made beside the real one, and reports whether there was one.
func (s *Store) DropRestored(ctx context.Context) (bool, error) {
	restored := s.target.Restored()
	dataset, err := s.bq.Dataset(ctx, restored.Ref(""))
	switch {
	case warehouse.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, err
	case dataset.Labels[backupLabel] == "":
		return false, outcome.Refusal("If you are sure, run this SQL: "+sqlgen.DropDataset(restored.Ref("")),
			"%s was not dropped, because no restore made it", restored.FullDataset())
	}
	return true, s.run(ctx, "", sqlgen.DropDataset(restored.Ref("")))
}

// checkHasMasters makes sure that a backup has all the rows of the master tables, wherever an older one has.
func (s *Store) checkHasMasters(ctx context.Context, all Backups, live contents, b Backup) error {
	saved, err := s.readBackup(ctx, b)
	if err != nil {
		return err
	}
	for _, n := range live.nodes {
		table := s.copyOf(n.Name, live, saved)
		if isMaster := n.Source.KeepsDeleted || table.IsMaster(); !isMaster || (table.Kind != "" && !table.IsShort()) {
			continue
		}
		good, err := s.lastGoodCopy(ctx, all, live, n.Name)
		if err != nil || good.exists() {
			return cmp.Or(err, refuse(outcome.BadRequest, "Restore it from that backup, and make a new one.",
				"the latest backup lacks rows of the master table %s, which the backup %s has", n.Name, good.backup.ID))
		}
	}
	return nil
}
