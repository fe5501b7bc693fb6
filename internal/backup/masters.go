package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// keepGoodCopies puts in a backup the last good copy of each master table that has lost rows, or is gone. So the
// newest backup always has that copy, and the older ones can expire.
func (s *Store) keepGoodCopies(ctx context.Context, t *taken) error {
	state, err := s.savedState(ctx, t.manifest, t.backup.ID)
	if err != nil {
		return err
	}
	for _, row := range state {
		table := t.manifest.table(row.Table, t.nodes, state)
		if _, failed := t.missed[row.Table]; failed || !table.IsShort() {
			continue
		}
		good, from, err := s.lastGoodCopy(ctx, row.Table)
		if err != nil {
			return err
		}
		kept := "no backup has them"
		if from.ID != "" {
			kept = "this backup holds its copy of " + from.AsOf.Format(time.DateTime) + " UTC"
			if err := s.carry(ctx, t, good, from); err != nil {
				return err
			}
		}
		t.warnings[row.Table] = outcome.Problem{
			Kind: outcome.RowsChanged,
			Message: fmt.Sprintf("This master table has lost %d of its %d rows, and %s.",
				table.RecordedRows()-table.Rows, table.RecordedRows(), kept),
			Fix: fmt.Sprintf("Run `bqflat restore %s --backup latest --in-place`, "+
				"or accept the loss with `bqflat run %[1]s --mode full`.", row.Table),
		}
	}
	return nil
}

// lastGoodCopy finds the newest backup that has a table with all the rows that its last refresh had left in it.
func (s *Store) lastGoodCopy(ctx context.Context, name string) (schema.Object, Backup, error) {
	holders, err := s.holders(ctx)
	if err != nil {
		return schema.Object{}, Backup{}, err
	}
	for _, b := range holders(name) {
		m, err := s.contents(ctx, b, false)
		if err != nil {
			return schema.Object{}, b, err
		}
		state, err := s.savedState(ctx, m, b.ID)
		table := m.table(name, nil, state)
		if err != nil || (table.Rows > 0 && table.Rows >= table.RecordedRows()) {
			return table.Object, b, err
		}
	}
	return schema.Object{}, Backup{}, nil
}

// carry copies a table from an earlier backup, and makes the new backup's state agree with it.
func (s *Store) carry(ctx context.Context, t *taken, good schema.Object, from Backup) error {
	name := good.Ref.Name
	copied := good
	copied.Ref, copied.Expires = s.cloneRef(t.backup.ID, name), t.backup.Expires
	state := s.cloneRef(t.backup.ID, manifest.StateTable)
	others := slices.DeleteFunc(t.manifest.objects, func(o schema.Object) bool {
		return o.Ref.Name == name && !o.Kind.IsRoutine()
	})
	t.manifest.objects = append(others, good)
	t.stale = append(t.stale, name)
	return s.run(ctx, name, sqlgen.DropTable(copied.Ref), sqlgen.CopyTable(s.cloneRef(from.ID, name), copied, false),
		sqlgen.RecordRows(state, name, good.Rows))
}

// RestoreCommands returns the command that brings back each of some tables, if a backup or an export has it.
func (s *Store) RestoreCommands(ctx context.Context, tables []string) (map[string]string, error) {
	commands := map[string]string{}
	offer := func(table string, b Backup, all Backups, flags ...string) {
		if latest, _ := all.Latest(); latest.ID == b.ID {
			b.ID = "latest"
		}
		words := slices.Concat([]string{"bqflat restore", table, "--backup", b.ID, "--in-place"}, flags)
		if len(s.config.Targets) > 1 {
			words = append(words, "--merchant", s.target.Merchant)
		}
		commands[table] = strings.Join(words, " ")
	}
	holders, err := s.holders(ctx)
	for _, table := range tables {
		if held := holders(table); len(held) > 0 {
			offer(table, held[0], holders(manifest.StateTable))
		}
	}
	if len(commands) == len(tables) || s.config.Backup.Export == "" {
		return commands, err
	}
	exports, exportErr := s.ListExports(ctx)
	newest, found := exports.Latest()
	if !found {
		newest, found = exports.first(func(Backup) bool { return true })
	}
	var m contents
	if found {
		m, exportErr = s.contents(ctx, newest, true)
	}
	for _, table := range tables {
		if _, isOffered := commands[table]; !isOffered && m.table(table, nil, nil).Rows > 0 {
			offer(table, newest, exports, "--from-export")
		}
	}
	return commands, cmp.Or(err, exportErr)
}
