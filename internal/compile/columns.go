package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// candidate is a column before collisions of names are settled.
type candidate struct {
	Column
	// written is what the user wrote, for messages.
	written string
	// automatic marks the leading columns, and wildcard those from a wildcard.
	automatic, wildcard bool
	at                  place
	// sql is the user's expression, until it has been resolved.
	sql config.Text
}

// columns resolves a table's columns, and returns them also as its `where` can use them.
func (r *resolver) columns(table config.Table, rows Scope) ([]Column, usableColumns) {
	var all []candidate
	for _, c := range r.leading {
		c.Pos = table.Name.Pos
		all = append(all, c)
	}
	for _, l := range rows.levels[1:] {
		field := schema.Field{Name: l.alias + PositionSuffix, Type: schema.Int64, Required: true}
		field.Description = "0-based position in " + l.from
		column := Column{Field: field, SQL: bqsql.Name(l.position), Pos: table.Name.Pos}
		all = append(all, candidate{Column: column, automatic: true})
	}

	listed := table.Columns
	if len(listed) == 0 {
		listed = []config.Column{{Path: config.Text{Value: "*", Pos: table.Name.Pos}}}
	}
	excluded := newExclusions(table.Exclude)
	for _, c := range listed {
		isAutomatic := func(a candidate) bool { return a.automatic && strings.EqualFold(a.Name, c.Path.Value) }
		i := slices.IndexFunc(all, isAutomatic)
		if i >= 0 && c.Name.Value == "" && !rows.inner().has(c.Path.Value) {
			all[i].describe(c.Description) // a key or a position, which is there already
			continue
		}
		found, err := r.expand(c, rows, excluded)
		if err != nil {
			r.mistakes.Add(c.Path.Pos, "%v", err)
		}
		all = append(all, found...)
		if len(all) > 2*config.MaxColumns {
			break
		}
	}
	excluded.reportUnused(&r.mistakes)
	usable := r.compute(table.Name.Value, all, rows)

	columns := r.resolveCollisions(all)
	if len(columns) > config.MaxColumns {
		r.mistakes.Add(table.Name.Pos, "table %s has over %d columns, which is the limit: list fewer, or split it",
			table.Name.Value, config.MaxColumns)
	}
	return columns, usable
}

// compute resolves the `sql` columns in order. Each can use the plain columns, and the computed ones before it.
func (r *resolver) compute(table string, all []candidate, rows Scope) usableColumns {
	usable := usableColumns{}
	for _, c := range all {
		name := strings.ToLower(c.Name)
		other, isTaken := usable[name]
		switch {
		case !c.wildcard:
		case !isTaken:
			usable[name] = usableColumn{column: &c.Column}
		case other.column != nil && other.column.SQL != c.SQL:
			usable[name] = usableColumn{refusal: "could be either of two fields: write its path"}
		}
	}
	for _, c := range slices.Backward(all) {
		switch {
		case c.Computed:
			usable[strings.ToLower(c.Name)] = usableColumn{
				refusal: "is not worked out yet: list it before this column", at: c.sql.Pos, isListed: true,
			}
		case !c.wildcard:
			usable[strings.ToLower(c.Name)] = usableColumn{column: &c.Column, at: c.Pos, isListed: !c.automatic}
		}
	}
	for i, c := range all {
		if c.Computed {
			usable[strings.ToLower(c.Name)] = usableColumn{refusal: "is this column, which cannot use itself"}
			column := r.expression(table, "column "+c.Name, c.sql, rows, usable)
			column.Field = c.Field
			column.Described = c.Described
			all[i].Column = column
			usable[strings.ToLower(c.Name)] = usableColumn{column: &column, at: c.sql.Pos, isListed: true}
		}
	}
	return usable
}

// expand turns one listed column into the columns that it stands for.
func (r *resolver) expand(c config.Column, rows Scope, excluded exclusions) ([]candidate, error) {
	if c.SQL.Value != "" {
		column := candidate{written: "the `sql` column " + c.Name.Value, sql: c.SQL}
		column.Name = c.Name.Value
		column.Computed = true
		column.describe(c.Description)
		return []candidate{column}, nil
	}

	path := splitPath(c.Path.Value)
	if strings.Contains(c.Path.Value, "*") {
		return r.expandWildcard(c, path, rows, excluded)
	}
	at, err := rows.find(path)
	switch {
	case err != nil:
		return nil, err
	case at.field().Repeated:
		return nil, at.errArray()
	case !at.field().IsScalar():
		return nil, fmt.Errorf("%s is a struct: write %s.* for all of its fields, or name one of %s",
			at, c.Path.Value, strings.Join(at.field().Fields.Names(), ", "))
	}
	column := r.leaf(at, c.Path.Pos)
	column.Name = cmp.Or(c.Name.Value, column.Name)
	column.written = c.Path.Value
	column.describe(c.Description)
	return []candidate{column}, nil
}

func (r *resolver) leaf(at place, pos config.Pos) candidate {
	f := at.field()
	if at.level.path == nil {
		r.reads[at.fields[0].Name] = true
	}
	field := schema.Field{Name: at.columnName(), Type: f.Type, Description: f.Description}
	column := Column{Field: field, SQL: at.sql(), Pos: pos, origins: []origin{at.origin()}}
	return candidate{Column: column, written: at.String(), at: at}
}

func (c *Column) describe(description string) {
	if description != "" {
		c.Description = description
		c.Described = true
	}
}

// resolveCollisions gives every column a name of its own. Automatic and listed
// columns keep theirs. A wildcard's column gives way by taking its row's alias
// as a prefix; among those, the inner row and then the shorter path go first,
// so the result does not depend on the order of the schema's fields.
func (r *resolver) resolveCollisions(all []candidate) []Column {
	taken := map[string]candidate{}
	present := map[string]bool{}
	dropped := map[int]bool{}
	var wildcard []int
	for i, c := range all {
		first, collides := taken[strings.ToLower(c.Name)]
		switch {
		case c.wildcard:
			wildcard = append(wildcard, i)
		case collides:
			dropped[i] = true
			if first.SQL != c.SQL {
				r.reportCollision(first, c)
			} else if c.Described {
				isFirst := func(other candidate) bool { return !other.wildcard && other.Name == first.Name }
				all[slices.IndexFunc(all, isFirst)].describe(c.Description)
			}
		default:
			taken[strings.ToLower(c.Name)] = c
			present[c.SQL] = true
		}
	}
	slices.SortStableFunc(wildcard, func(i, j int) int {
		a, b := all[i].at, all[j].at
		return cmp.Or(len(b.level.path)-len(a.level.path), len(a.fields)-len(b.fields), cmp.Compare(a.sql(), b.sql()))
	})
	var renamed []int
	for _, i := range wildcard {
		c := all[i]
		_, collides := taken[strings.ToLower(c.Name)]
		switch {
		case present[c.SQL]:
			dropped[i] = true
		case collides:
			renamed = append(renamed, i)
		default:
			taken[strings.ToLower(c.Name)] = c
		}
		present[c.SQL] = true
	}
	for _, i := range renamed {
		c := &all[i]
		c.CollidedName = c.Name
		for taken[strings.ToLower(c.Name)].Name != "" {
			c.Name = c.at.level.alias + "_" + c.Name
		}
		taken[strings.ToLower(c.Name)] = *c
	}

	var columns []Column
	for i, c := range all {
		if !dropped[i] {
			checkColumnName(c.Name, c.written, c.Pos, &r.mistakes)
			columns = append(columns, c.Column)
		}
	}
	return columns
}

func (r *resolver) reportCollision(first, second candidate) {
	fix := fmt.Sprintf("rename one, as in `- {name: other_%s, path: %s}`", second.Name, second.written)
	if second.Computed {
		fix = "give it another `name`"
	}
	where := fmt.Sprintf("%s (line %d)", first.written, first.Pos.Line)
	if first.automatic {
		where = "the automatic column " + first.Name
	}
	r.mistakes.Add(second.Pos, "%s and %s would both be the column %s: %s", where, second.written, second.Name, fix)
}
