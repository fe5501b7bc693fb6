package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Old backups may expire because newer ones have all that is still wanted. That is not so while no backup can be
// made, or after the dataset was dropped and made again without its master tables. The last backups are then held:
// they have no expiry, so they also outlast a schedule that is paused.

// lastResorts picks the backups that may have to be held: the latest whole one, the newest partial one if that is
// newer, and those that are held already.
func (bs Backups) lastResorts() Backups {
	latest, _ := bs.Latest()
	newest, _ := bs.first(func(b Backup) bool { return b.Cause == ByRun && b.Status != Unfinished })
	return slices.DeleteFunc(slices.Clone(bs), func(b Backup) bool {
		return b.ID != latest.ID && b.ID != newest.ID && !b.Expires.IsZero()
	})
}

// holdForLostTables holds each earlier backup that has a table which was lost with the dataset, and lets the others
// expire again. The new backup misses such a table, so it is partial, and "latest" still means the earlier one.
func (s *Store) holdForLostTables(ctx context.Context, t *taken, earlier Backups) error {
	for _, b := range slices.Backward(earlier.lastResorts()) {
		lost, err := s.lostSince(ctx, b, t)
		switch {
		case err != nil:
		case lost != nil:
			err = s.hold(ctx, b)
		case b.Expires.IsZero():
			err = s.release(ctx, b, t.backup.AsOf)
		}
		if err != nil {
			return err
		}
		for _, name := range lost {
			t.missed[name] = refuse(outcome.NotFound, fmt.Sprintf("Bring it back with `%s`. "+
				"To accept the loss, run this SQL: %s",
				s.restoreCommand(name, b.ID), sqlgen.DropTable(s.cloneRef(b.ID, name))),
				"rows of it were lost with the dataset's state. The backup %s has them, and is kept meanwhile", b.ID)
		}
	}
	return nil
}

// lostSince lists the master tables of which a backup has more rows than the new one, if the dataset's state table is
// newer than that backup, or has lost a master table's row. Without a state table, any missing table counts. A whole,
// older state tells of each loss by itself: see keepGoodCopies.
func (s *Store) lostSince(ctx context.Context, b Backup, t *taken) (lost []string, err error) {
	state, isApplied := t.live.stateTable()
	isUnrecorded := func(name string) bool { return t.live.table(name).IsUnrecorded() }
	isStateLost := !isApplied || state.Created.After(b.AsOf)
	if !b.has(manifest.StateTable) || (!isStateLost && !slices.ContainsFunc(b.clones, isUnrecorded)) {
		return nil, nil
	}
	saved, err := s.readBackup(ctx, b)
	if isDamaged(err) {
		return nil, nil
	}
	rows := map[string]int64{} // of each table now, by its name in the backup
	for _, o := range slices.Concat(t.live.objects, t.saved.objects) {
		if o.Kind.HoldsRows() {
			rows[s.copyOf(o.Ref.Name, t.live, saved).Ref.Name] = o.Rows
		}
	}
	for _, name := range b.clones {
		table := saved.table(name)
		left, exists := rows[name]
		isShort := table.IsMaster() && left < table.Rows && (isStateLost || isUnrecorded(name))
		if isShort || (!isApplied && !exists && !manifest.IsRecord(name)) {
			lost = append(lost, name)
		}
	}
	return lost, err
}

// hold writes the summary first, and release last, so a table without an expiry is never forgotten.
func (s *Store) hold(ctx context.Context, b Backup) error {
	b.Expires = time.Time{}
	if err := s.describe(ctx, b); err != nil {
		return err
	}
	return s.setExpiry(ctx, b)
}

// release gives a backup its expiry again. If that has passed, it gets one more day.
func (s *Store) release(ctx context.Context, b Backup, now time.Time) error {
	b.Expires = now.Add(max(s.config.Backup.Keep-now.Sub(b.AsOf), 24*time.Hour)).Truncate(time.Second)
	if err := s.setExpiry(ctx, b); err != nil {
		return err
	}
	return s.describe(ctx, b)
}

func (s *Store) setExpiry(ctx context.Context, b Backup) error {
	return s.runOnTables(ctx, b, func(table schema.Ref) string { return sqlgen.SetExpiry(table, b.Expires) })
}

// runOnTables runs a statement on each table of a backup. The manifest comes last, so a second try finds the backup.
func (s *Store) runOnTables(ctx context.Context, b Backup, statement func(schema.Ref) string) error {
	var statements []string
	for _, table := range b.clones {
		statements = append(statements, statement(s.cloneRef(b.ID, table)))
	}
	return s.run(ctx, "", append(statements, statement(s.manifestRef(b.ID)))...)
}
