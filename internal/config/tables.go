package config

import (
	"slices"
	"strings"
)

// Table is one flat table.
type Table struct {
	Entry
	// From is the source's name and then the path to an array.
	From        Text
	Where       Text
	Columns     []Column
	PartitionBy Text
	// ClusterBy is nil for the default, and empty for none.
	ClusterBy []Text
	// Exclude takes fields out of the wildcards in Columns.
	Exclude []Text
	// Unguarded is `guard: false`.
	Unguarded bool
}

// Column is a path or an expression. Name may be absent with a path.
type Column struct {
	Name, Path, SQL, RenamedFrom Text
	Description                  string
}

func (t *Table) keys() Keys {
	guard := into(&t.Unguarded, scalar, (*reader).isOff)
	return t.keysBeside(Keys{
		{"from", asText(&t.From).defining(), "A view, or an array in it, such as uc_orders.items"},
		{"columns", listedOrShort(new(Column).keys()), "Paths, wildcards and computed columns"},
		{"where", asSQL(&t.Where), "Keeps the rows for which this is true"},
		partitionByKey(&t.PartitionBy),
		clusterByKey(&t.ClusterBy),
		{"exclude", asNames(&t.Exclude), "Fields to take out of the wildcards"},
		{"guard", guard, "false lets the table follow a source that has lost most of its rows"},
	})
}

func (c *Column) keys() Keys {
	return append(Keys{
		{"name", asText(&c.Name), "The column's name"},
		{"path", asText(&c.Path).defining(), "The field to copy"},
		{"sql", asSQL(&c.SQL).defining(), "An expression over the source row and the columns before this one"},
	}, c.describingKeys()...)
}

// describingKeys are those that a model's column has too.
func (c *Column) describingKeys() Keys {
	return Keys{descriptionKey(&c.Description, maxColumnDescription), renamedFromKey(&c.RenamedFrom)}
}

func partitionByKey(to *Text) Key {
	return Key{"partition_by", asText(to), "A date column, DATE_TRUNC(column, MONTH) or YEAR, or none"}
}

// clusterByKey leaves nil for the default, and gives an empty list for none.
func clusterByKey(to *[]Text) Key {
	return Key{"cluster_by", scalars.readBy(func(r *reader, d Datum) {
		if *to = r.names(d); d.Form != NullForm && (*to == nil || folded(*to...) == "none") {
			*to = []Text{}
		}
	}), "Up to four columns, or none"}
}

var tablesSection = Key{"tables", named(new(Table).keys(), (*reader).table), "The flat tables, by name"}

func (r *reader) table(e Datum) {
	t, name := Table{Entry: r.entry(e)}, e.Name.Value
	f := r.read(e, t.keys())
	for _, item := range r.namesOrMappings(f["columns"]) {
		t.addColumn(r, item)
	}
	t.renamedColumns = r.columnRenames(t.Columns)
	switch {
	case t.From.Value == "":
		r.mistakes.Add(e.Pos, "table %s needs `from:`, a view or an array in it, such as uc_orders.items", name)
	case f.has("columns") && len(r.items(f["columns"])) == 0:
		r.mistakes.Add(e.Pos, `table %s has an empty list of columns: list some, or write "*" for every field`, name)
	case len(t.Exclude) > MaxColumns:
		r.mistakes.Add(e.Pos, "table %s excludes %d fields, and the limit is %d: use wildcards",
			name, len(t.Exclude), MaxColumns)
	case len(t.Columns) > MaxColumns:
		r.mistakes.Add(e.Pos, "table %s lists %d columns, and the limit is %d: split it", name, len(t.Columns), MaxColumns)
	default:
		r.config.addTable(t, r.mistakes)
	}
}

func (t *Table) addColumn(r *reader, item Datum) {
	var c Column
	r.read(item.under("path"), c.keys())
	switch {
	case (c.Path.Value == "") == (c.SQL.Value == ""):
		r.mistakes.Add(item.Pos, "a column needs either `path:` or `sql:`")
	case c.SQL.Value != "" && c.Name.Value == "":
		r.mistakes.Add(c.SQL.Pos, "a column with `sql:` needs a `name:`")
	default:
		t.Columns = append(t.Columns, c)
	}
}

// addTable files a table under its source.
func (c *Config) addTable(t Table, ms *Mistakes) {
	name, _, _ := strings.Cut(t.From.Value, ".")
	source, wrong := c.Source(Text{name, t.From.Pos})
	if wrong != nil {
		ms.Join(wrong)
		return
	}
	i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name.Value == source.Name.Value })
	if i < 0 {
		i = len(c.Sources)
		c.Sources = append(c.Sources, source)
	}
	if len(c.Sources[i].Tables) == MaxTablesPerSource {
		ms.Add(c.Sources[i].Name.Pos, "%s has more than %d tables, the most that one transaction can safely hold: "+
			"move some to a second config with its own dataset", source.Name.Value, MaxTablesPerSource)
		return
	}
	c.Sources[i].Tables = append(c.Sources[i].Tables, t)
}
