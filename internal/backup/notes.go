package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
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
	units, _ := discover.Units(ctx, r.store.bq, r.store.config.Units, r.into) // it still lists the config's
	tables := slices.DeleteFunc(namesOf(r.tables), manifest.IsRecord)
	var theirs config.Units
	for _, u := range units {
		if role, _ := manifest.RoleOf(u.Procedure); u.Kind.FillsTables() || role.FillsTable() {
			tables = slices.DeleteFunc(tables, func(table string) bool { return slices.Contains(u.Tables, table) })
		} else if u.Kind != config.ViewUnit {
			theirs = append(theirs, u)
		}
	}
	var names []string
	for _, u := range theirs {
		if len(tables) > 0 && r.mayWrite(ctx, u, tables) {
			names = append(names, u.Name)
		}
	}
	return names
}

// mayWrite is also true of SQL whose writes cannot be seen.
func (r *restore) mayWrite(ctx context.Context, u config.Unit, tables []string) bool {
	p := u.Procedure
	if role, _ := manifest.RoleOf(p); u.Kind == config.StepUnit || role == manifest.StepRole {
		p, _ = r.store.bq.Procedure(ctx, r.into.Ref(manifest.StepPrefix+u.Name)) // without it, nothing is seen
	}
	script, err := bqsql.ParseScript(p.SQL)
	if err != nil || script.Opaque != "" || script.Unparsed != nil {
		return true
	}
	return slices.ContainsFunc(script.Writes, func(name string) bool {
		ref, _ := schema.ParseRef(name, r.into.Ref(""))
		return ref == r.into.Ref(ref.Name) && slices.Contains(tables, ref.Name)
	})
}
