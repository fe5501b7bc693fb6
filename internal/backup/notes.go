package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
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
		return notes
	}
	if masters := r.replacedMasters(); masters != nil {
		notes = append(notes, fmt.Sprintf("These are master tables: %s. A row that they gained after the backup, "+
			"and that their source has lost, is now only in the backup %s.", strings.Join(masters, ", "), replaced))
	}
	if writers := r.usersWriters(ctx); writers != nil {
		notes = append(notes, fmt.Sprintf("Your own SQL fills some of these tables, and its next run may leave out "+
			"what has changed since the backup. Catch up with `bqflat run %s --mode full`. "+
			"If a table has older rows than its source, give its step --from instead.", strings.Join(writers, " ")))
	}
	return notes
}

func (r *restore) replacedMasters() []string {
	var names []string
	for _, o := range r.tables {
		present, exists := r.find(o)
		if !exists {
			continue
		}
		if _, isMaster := present.Labels.Find(compile.MasterLabel); isMaster {
			names = append(names, o.Ref.Name)
		}
	}
	return names
}

// usersWriters lists the steps and hand-written procedures that may write a restored table. A window covers only
// the last days, and UltraCart's log has by now lost the deletions that a watermark would look for.
func (r *restore) usersWriters(ctx context.Context) []string {
	m, _ := discover.Manifest(ctx, r.store.bq, r.store.config, r.into) // it still lists the config's
	tables := slices.DeleteFunc(namesOf(r.tables), func(table string) bool {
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
