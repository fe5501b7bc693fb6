package config

import (
	"slices"
	"strings"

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

// RenamesOf returns the renames of a table or model.
func (c *Config) RenamesOf(name string) Renames {
	e := c.Units.entry(name)
	return Renames{Table: e.RenamedFrom.Value, Columns: e.renamedColumns}
}

func (f fields) renamedFrom() Text {
	from := f.text("renamed_from")
	if from.Value != "" && !bqsql.IsPlainName(from.Value) {
		f.r.mistakes.Add(from.Pos, "renamed_from is %.100q: write only the earlier name, without a dataset or a path",
			from.Value)
		return Text{}
	}
	return from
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
