package config

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// Renames are the earlier names that the config gives for one table or model. Table is "" if it has none.
type Renames struct {
	Table   string
	Columns []ColumnRename
}

// ColumnRename is a column's earlier and present name.
type ColumnRename struct{ From, To string }

// RenamesOf returns the renames of a table or model.
func (c *Config) RenamesOf(name string) Renames {
	e := c.Units.entry(name)
	return Renames{Table: e.RenamedFrom.Value, Columns: e.renamedColumns}
}

func renamedFromKey(to *Text) Key {
	return Key{"renamed_from", scalar.readBy(func(r *reader, d Datum) {
		if *to = r.text(d); to.Value != "" && !bqsql.IsPlainName(to.Value) {
			r.mistakes.Add(to.Pos, "renamed_from is %.100q: write only the earlier name, without a dataset or a path", to.Value)
			*to = Text{}
		}
	}), "Its earlier name, so that apply renames it and keeps its rows"}
}

func (r *reader) columnRenames(columns []Column) (renames []ColumnRename) {
	var taken []string
	for _, column := range columns {
		taken = append(taken, strings.ToLower(column.Name.Value))
	}
	for _, column := range columns {
		from := column.RenamedFrom
		if from.Value == "" {
			continue
		}
		if column.Name.Value == "" {
			r.mistakes.Add(from.Pos, "a column with `renamed_from` needs a `name:`")
		}
		claimEarlierName(Text{strings.ToLower(from.Value), from.Pos}, &taken, r.mistakes)
		renames = append(renames, ColumnRename{from.Value, column.Name.Value})
	}
	return renames
}

// claimEarlierName refuses one that could mean two things: it is still in use, or is claimed twice.
func claimEarlierName(from Text, taken *[]string, ms *Mistakes) {
	if from.Value == "" {
		return
	}
	if slices.Contains(*taken, from.Value) {
		ms.Add(from.Pos, "renamed_from names %s, which the config still uses: rename in two applies, or remove "+
			"`renamed_from` if it has been applied", from.Value)
	}
	*taken = append(*taken, from.Value)
}
