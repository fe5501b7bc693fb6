package backup

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Prune drops every backup that is older than the latest whole one, and returns them. It refuses if that would take
// the only copy of a master table's rows. It leaves exports alone.
func (s *Store) Prune(ctx context.Context) (Backups, error) {
	all, err := s.List(ctx)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	latest, found := all.Latest()
	if !found {
		return nil, refuse(outcome.BadRequest, "Make one first, with `bqflat run --mode backup`.",
			"%s has no whole backup to keep", s.target.Dataset)
	}
	if err := s.checkHasMasters(ctx, latest); err != nil {
		return nil, err
	}
	tables, err := s.bq.Tables(ctx, s.target.Backups().Ref(""))
	if err != nil {
		return nil, err
	}
	older := slices.DeleteFunc(all, func(b Backup) bool { return !b.AsOf.Before(latest.AsOf) })
	return older, cmp.Or(each(len(older), func(i int) error {
		var drops []string
		for _, name := range tables {
			if strings.HasSuffix(name, "__"+older[i].ID) {
				drops = append(drops, sqlgen.DropTable(s.target.Backups().Ref(name)))
			}
		}
		// The manifest goes last, so that a second try finds what is left.
		return s.run(ctx, "", append(drops, sqlgen.DropTable(s.manifestRef(older[i].ID)))...)
	})...)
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
		return false, refuse(outcome.BadRequest, "If you are sure, run this SQL: "+sqlgen.DropDataset(restored.Ref("")),
			"%s was not dropped, because no restore made it", restored.FullDataset())
	}
	return true, s.run(ctx, "", sqlgen.DropDataset(restored.Ref("")))
}

// checkHasMasters makes sure that a backup has all the rows of the master tables, wherever an older one has.
func (s *Store) checkHasMasters(ctx context.Context, b Backup) error {
	m, err := s.contents(ctx, b, false)
	if err != nil {
		return err
	}
	state, err := s.savedState(ctx, m, b.ID)
	if err != nil {
		return err
	}
	held, _ := discover.Manifest(ctx, s.bq, s.config, s.target) // it still lists the config's nodes
	for _, n := range held.Nodes {
		if table := m.table(n.Name, held.Nodes, state); !table.IsMaster() || (table.Kind != "" && !table.IsShort()) {
			continue
		}
		_, from, err := s.lastGoodCopy(ctx, n.Name)
		if err != nil || from.ID != "" {
			return cmp.Or(err, refuse(outcome.BadRequest, "Restore it from that backup, and make a new one.",
				"the latest backup lacks rows of the master table %s, which the backup %s has", n.Name, from.ID))
		}
	}
	return nil
}
