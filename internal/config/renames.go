package config

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
)

var renamedFromKey = Key{"renamed_from", scalar, "Its earlier name, so that apply renames it and keeps its rows"}

// Renames are the earlier names that the config gives for one table or model. Table is "" if it has none.
type Renames struct {
	Table   string
	Columns []ColumnRename
}

// ColumnRename is a column's earlier and present name.
type ColumnRename struct{ From, To string }

// renamable is a table or a model, as far as renames go.
type renamable struct {
	name, from Text
	columns    []Column
}

func (c *Config) renamables() []renamable {
	var all []renamable
	for _, t := range c.Tables() {
		all = append(all, renamable{t.Name, t.RenamedFrom, t.Columns})
	}
	for _, u := range c.Units {
		if u.Kind.IsModel() {
			all = append(all, renamable{u.Model.Name, u.Model.RenamedFrom, u.Model.Columns})
		}
	}
	return all
}

// RenamesOf returns the renames of a table or model.
func (c *Config) RenamesOf(name string) (renames Renames) {
	for _, r := range c.renamables() {
		if r.name.Value != name {
			continue
		}
		renames.Table = r.from.Value
		for _, column := range r.columns {
			if column.RenamedFrom.Value != "" {
				renames.Columns = append(renames.Columns, ColumnRename{column.RenamedFrom.Value, column.Name.Value})
			}
		}
	}
	return renames
}

func (r *reader) renamedFrom(n ast.Node) Text {
	from := r.text(n)
	if from.Value != "" && !bqsql.IsPlainName(from.Value) {
		r.mistakes.Add(from.Pos, "renamed_from is %.100q: write only the earlier name, without a dataset or a path",
			from.Value)
		return Text{}
	}
	return from
}

// checkRenames refuses an earlier name that could mean two things: one that is still in use, or is claimed twice.
func (c *Config) checkRenames(ms *Mistakes) {
	check := func(from Text, taken *[]string) {
		if from.Value != "" && slices.Contains(*taken, from.Value) {
			ms.Add(from.Pos, "renamed_from names %s, which the config still uses: rename in two applies, or remove "+
				"`renamed_from` if it has been applied", from.Value)
		}
		*taken = append(*taken, from.Value)
	}
	tables := c.Units.Names()
	for _, r := range c.renamables() {
		check(r.from, &tables)
		var columns []string
		for _, column := range r.columns {
			columns = append(columns, strings.ToLower(column.Name.Value))
		}
		for _, column := range r.columns {
			from := column.RenamedFrom
			if from.Value != "" && column.Name.Value == "" {
				ms.Add(from.Pos, "a column with `renamed_from` needs a `name:`")
			}
			check(Text{strings.ToLower(from.Value), from.Pos}, &columns)
		}
	}
}

var modelColumnKeys = Keys{descriptionKey, renamedFromKey}

// modelColumn reads an entry of a model's `columns`: a description, or a mapping.
func (r *reader) modelColumn(name Text, n ast.Node) Column {
	c := Column{Name: name}
	if r.isMapping(n) {
		f := r.fields(n, modelColumnKeys)
		n, c.RenamedFrom = f["description"], r.renamedFrom(f["renamed_from"])
	}
	c.Description = r.description(n, maxColumnDescription)
	return c
}
