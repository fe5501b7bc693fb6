package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
)

// notes say what a restore has left that no ordinary run puts right. replaced is the backup of what it replaced.
func (r *restore) notes(ctx context.Context, replaced string) []string {
	var notes []string
	if r.source.backup.Status == Partial {
		notes = append(notes, "That backup is partial: it lacks tables that could not be copied.")
	}
	if id := r.source.passedOver; id != "" {
		notes = append(notes, fmt.Sprintf("The backup %s is newer, but partial. To use it, pass --backup %[1]s.", id))
	}
	if !r.request.InPlace {
		return append(notes, "The restored tables expire on "+r.besideExpiry().Format(time.DateOnly)+".")
	}
	notes = append(notes, r.masterNotes(replaced)...)
	if writers := r.usersWriters(ctx); writers != nil {
		notes = append(notes, fmt.Sprintf("Your own SQL fills some of these tables, and its next run may leave out "+
			"what has changed since the backup. Catch up with `bqflat run %s --mode full`. "+
			"If a table has older rows than its source, give its step --from instead.", strings.Join(writers, " ")))
	}
	return notes
}

// masterNotes say what has become of the rows that a master table gained after the backup.
func (r *restore) masterNotes(replaced string) (notes []string) {
	for _, t := range r.tables {
		switch name := t.next.Ref.Name; {
		case t.redefined != nil:
			notes = append(notes, fmt.Sprintf("The master table %s kept the keys that it has gained since the backup, "+
				"without %s, which was worked out differently. The next run fills that in where the source still has "+
				"the row. The other values are in the backup %s.", name, strings.Join(t.redefined, ", "), replaced))
		case t.key != nil:
			notes = append(notes, fmt.Sprintf("The master table %s kept the keys that it has gained since the backup.", name))
		case t.present.IsMaster() && t.present.Rows > 0:
			notes = append(notes, fmt.Sprintf("The rows that only the master table %s had are now only in the backup %s.",
				name, replaced))
		}
	}
	return notes
}

// usersWriters lists the steps and hand-written procedures that may write a restored table. A window covers only
// the last days, and UltraCart's log has by now lost the deletions that a watermark would look for.
func (r *restore) usersWriters(ctx context.Context) []string {
	m, _ := discover.Manifest(ctx, r.store.bq, r.store.config, r.into) // it still lists the config's
	tables := slices.DeleteFunc(namesOf(r.nextTables()), func(table string) bool {
		n, _ := m.Nodes.Find(table)
		return manifest.IsRecord(table) || n.Kind.FillsTables()
	})
	return m.Nodes.Where(func(n manifest.Node) bool {
		return n.Kind.Traits().IsScript && len(tables) > 0 && r.mayWrite(ctx, n, tables)
	}).Names()
}

// mayWrite is also true of SQL whose writes cannot be seen.
func (r *restore) mayWrite(ctx context.Context, n manifest.Node, tables []string) bool {
	p, _ := r.store.bq.Procedure(ctx, r.into.Ref(n.Procedures()[0])) // without it, nothing is seen
	script, err := bqsql.ParseScript(p.SQL)
	if err != nil || script.Opaque != "" || script.Unparsed != nil {
		return true
	}
	return slices.ContainsFunc(n.Writes, func(ref schema.Ref) bool {
		return ref == r.into.Ref(ref.Name) && slices.Contains(tables, ref.Name)
	})
}
