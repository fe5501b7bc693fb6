package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// tableCopy is a table as one backup has it. The zero value is none.
type tableCopy struct {
	master.Table
	backup         Backup
	hasRowPolicies bool
}

func (c tableCopy) exists() bool { return c.backup.ID != "" }

func isAny(master.Table) bool { return true }

// newestCopy finds the newest copy of a table of the live dataset that passes a test. It passes over damaged backups.
func (s *Store) newestCopy(
	ctx context.Context, all Backups, live contents, name string, passes func(master.Table) bool,
) (tableCopy, error) {
	for _, b := range all {
		if !b.has(name) && (b.Status == Unfinished || !live.table(name).IsMaster()) {
			continue
		}
		saved, err := s.readBackup(ctx, b)
		if err != nil && !isDamaged(err) {
			return tableCopy{}, err
		}
		if t := s.copyOf(name, live, saved); err == nil && b.has(t.Ref.Name) && passes(t) {
			return tableCopy{t, b, saved.hasRowPolicies(t.Ref.Name)}, nil
		}
	}
	return tableCopy{}, nil
}

// lastGoodCopy finds the newest copy with all the rows and columns that the table's last refresh had left in it.
// What a restore replaced was not good.
func (s *Store) lastGoodCopy(ctx context.Context, all Backups, live contents, name string) (tableCopy, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(b Backup) bool { return b.Cause == ByRestore })
	isComplete := func(t master.Table) bool {
		return t.Rows > 0 && t.Rows >= t.RecordedRows() && !t.IsUnrecorded() && len(t.LostColumns()) == 0
	}
	return s.newestCopy(ctx, all, live, name, isComplete)
}

// bestCopy is the one to restore: the last good copy, or else the newest.
func (s *Store) bestCopy(ctx context.Context, all Backups, live contents, name string) (tableCopy, error) {
	if good, err := s.lastGoodCopy(ctx, all, live, name); err != nil || good.exists() {
		return good, err
	}
	return s.newestCopy(ctx, all, live, name, isAny)
}

// keepGoodCopies puts in a backup the last good copy of each master table that has lost rows, was edited or is gone.
// So the newest backup always has that copy, and the older ones can expire.
func (s *Store) keepGoodCopies(ctx context.Context, t *taken, earlier Backups) (err error) {
	if _, hasState := t.saved.stateTable(); !hasState {
		return nil
	}
	// The counts must be of the same moment as the clones.
	if t.saved.state, err = discover.StateIn(ctx, s.bq, s.cloneRef(t.backup.ID, manifest.StateTable)); err != nil {
		return err
	}
	for _, row := range t.saved.state {
		table := t.saved.table(row.Table)
		if _, failed := t.missed[row.Table]; !failed && table.IsMaster() {
			err = cmp.Or(err, s.keepGoodCopy(ctx, t, earlier, table))
		}
	}
	return err
}

func (s *Store) keepGoodCopy(ctx context.Context, t *taken, earlier Backups, table master.Table) error {
	name := table.Ref.Name
	harm := fmt.Sprintf("has lost %d of its %d rows", table.RecordedRows()-table.Rows, table.RecordedRows())
	if lost := table.LostColumns(); len(lost) > 0 {
		harm = "has lost the column " + strings.Join(lost.Names(), ", ")
	} else if !table.IsShort() {
		isEdited, billed, err := discover.IsEdited(ctx, s.bq, s.target, name)
		if s.billed.Add(billed); !isEdited {
			return err
		}
		harm = "was edited by hand"
	}
	good, err := s.lastGoodCopy(ctx, earlier, t.live, name)
	kept := "no backup has it as it was"
	if good.exists() {
		kept = "this backup holds its copy of " + good.backup.AsOf.Format(time.DateTime) + " UTC"
		err = s.carry(ctx, t, good, table)
	}
	t.warn(name, outcome.Problem{
		Kind:    outcome.RowsChanged,
		Message: fmt.Sprintf("This master table %s, and %s.", harm, kept),
		Fix: fmt.Sprintf("Run `%s`, or accept that with `bqflat run %s --mode full`.",
			s.restoreCommand(name, "latest"), name),
	})
	return err
}

// carry puts a good copy in the new backup, under the names that the table has now, and makes the backup's
// state agree with it.
func (s *Store) carry(ctx context.Context, t *taken, good tableCopy, now master.Table) error {
	name := now.Ref.Name
	renamed := good.WithNamesOf(now)
	from := renamed.Object
	from.Ref = s.cloneRef(good.backup.ID, good.Ref.Name)
	carried, err := warehouse.WithFields(renamed.Object, renamed.Fields)
	if err != nil {
		return err
	}
	carried.Ref.Name = name
	t.saved.put(carried, good.hasRowPolicies)
	t.stale = append(t.stale, name)

	carried.Ref, carried.Expires = s.cloneRef(t.backup.ID, name), t.backup.Expires
	fill := sqlgen.CopyTable(from.Ref, carried, false)
	err = s.run(ctx, name, sqlgen.DropTable(carried.Ref))
	if err == nil && renamed.StoredAs != nil {
		fill = sqlgen.RefillTable(from, carried, nil, renamed.StoredAs)
		err = s.bq.CreateEmpty(ctx, carried.Ref, carried, carried.Expires)
	}
	if err != nil {
		return err
	}
	return s.run(ctx, name, fill, sqlgen.RecordRows(s.cloneRef(t.backup.ID, manifest.StateTable), name, good.Rows))
}

func (s *Store) restoreCommand(table, backup string, flags ...string) string {
	words := slices.Concat([]string{strings.TrimSpace("bqflat restore " + table), "--backup", backup, "--in-place"}, flags)
	if len(s.config.Targets) > 1 {
		words = append(words, "--merchant", s.target.Merchant)
	}
	return strings.Join(words, " ")
}

// listWithNodes lists the backups, and reads the dataset's nodes, by which a renamed master table is recognised.
func (s *Store) listWithNodes(ctx context.Context) (Backups, contents, error) {
	held, _ := discover.Manifest(ctx, s.bq, s.config, s.target) // it still lists the config's nodes
	all, err := s.List(ctx)
	return all, contents{nodes: held.Nodes}, err
}

// Lacking returns those of some tables that no backup has.
func (s *Store) Lacking(ctx context.Context, tables []string) (lacking []string, err error) {
	all, live, err := s.listWithNodes(ctx)
	for _, table := range tables {
		found, findErr := s.bestCopy(ctx, all, live, table)
		if err = cmp.Or(err, findErr); !found.exists() {
			lacking = append(lacking, table)
		}
	}
	return lacking, err
}

// RestoreCommands returns the command that brings back each of some tables, if a backup or an export has it
// with at least the given number of rows.
func (s *Store) RestoreCommands(ctx context.Context, tables map[string]int64) (map[string]string, error) {
	commands := map[string]string{}
	all, live, err := s.listWithNodes(ctx)
	for table, rows := range tables {
		found, findErr := s.bestCopy(ctx, all, live, table)
		if err = cmp.Or(err, findErr); found.exists() && found.Rows >= rows {
			commands[table] = s.restoreCommand(table, all.nameOf(found.backup))
		}
	}
	if len(commands) == len(tables) || s.config.Backup.Export == "" {
		return commands, err
	}
	exports, exportErr := s.ListExports(ctx)
	if len(exports) == 0 {
		return commands, cmp.Or(err, exportErr)
	}
	newest, found := exports.Latest()
	if !found {
		newest = exports[0]
	}
	saved, exportErr := s.readManifest(ctx, newest, true)
	for table, rows := range tables {
		isExported := saved.table(table).Rows >= max(rows, 1) && !slices.Contains(saved.dataset.Unexported, table)
		if commands[table] == "" && isExported {
			commands[table] = s.restoreCommand(table, exports.nameOf(newest), "--from-export")
		}
	}
	return commands, cmp.Or(err, exportErr)
}
