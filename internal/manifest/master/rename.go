package master

import (
	"cmp"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// A backup outlives the config's `renamed_from`, and a restore may have no config. So a renamed table or column is
// recognised by its definition.

// BeforeRename picks, among tables whose names have since gone, the one that a master table used to be: the master
// table of the same source rows. One with another `where` counts only if the config names it as renamedFrom.
func (t Table) BeforeRename(gone []Table, renamedFrom string) (former Table, found bool) {
	t.Fields = t.Node.Fields() // the table itself may have been dropped
	candidates := slices.DeleteFunc(slices.Clone(gone), func(old Table) bool {
		hasSameFilter := old.Ref.Name == renamedFrom || bqsql.Same(old.Node.Source.Where, t.Node.Source.Where)
		return !old.IsMaster() || old.Node.Owner != t.Node.Owner || !hasSameFilter || !old.WithNamesOf(t).HasRowsFor(t)
	})
	if !t.IsMaster() || len(candidates) == 0 {
		return Table{}, false
	}
	lacking := func(old Table) int { return len(t.Fields.Without(old.WithNamesOf(t).Fields)) }
	return slices.MinFunc(candidates, func(a, b Table) int { return cmp.Compare(lacking(a), lacking(b)) }), true
}

// WithNamesOf describes the table with the names that another definition gives its columns. A column counts as
// renamed if only its name differs. StoredAs then has the names in the table itself.
func (t Table) WithNamesOf(other Table) Table {
	renamed := t
	renamed.Fields, renamed.Cluster = slices.Clone(t.Fields), slices.Clone(t.Cluster)
	for i, f := range t.Fields {
		sql := t.expression(f.Name)
		at := slices.IndexFunc(other.Node.Fields(), func(c schema.Field) bool {
			_, isTaken := renamed.Fields.Find(c.Name)
			return !isTaken && bqsql.Same(sql, other.expression(c.Name))
		})
		if sql == "" || other.expression(f.Name) != "" || at < 0 {
			continue
		}
		name := other.Node.Columns[at].Name
		if renamed.StoredAs == nil {
			renamed.StoredAs = map[string]string{}
		}
		renamed.Fields[i].Name, renamed.StoredAs[name] = name, f.Name
		if at := slices.Index(t.Cluster, f.Name); at >= 0 {
			renamed.Cluster[at] = name
		}
		if t.Partitioning.Column == f.Name {
			renamed.Partitioning.Column = name
		}
	}
	return renamed
}
