package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// Listing is what a view, a struct or an array offers to a table.
type Listing struct {
	From   string        `json:"from"`
	Fields []ListedField `json:"fields"`
}

// ListedField is one column or array of a Listing.
type ListedField struct {
	// Path is ready for `columns`, or for `from` if Array is set.
	Path string `json:"path"`
	// Name is set when the column's usual name is taken. It is the one that a wildcard gives.
	Name        string      `json:"name,omitempty"`
	Type        schema.Type `json:"type"`
	Array       bool        `json:"array,omitempty"`
	Personal    bool        `json:"personal,omitempty"`
	Description string      `json:"description,omitempty"`
}

// List lists the columns at the end of a path below a source, and the arrays there.
func List(target config.Target, source config.Source, tiers Tiers, path []string) (Listing, error) {
	view := tiers.View
	rows, err := descend(source.Name.Value, view, path)
	if err != nil {
		return Listing{}, err
	}
	columns, _ := newResolver(target, source, view).columns(config.Table{}, rows)
	listing := Listing{From: rows.inner().from}
	var visit func(at place)
	visit = func(at place) {
		f := at.field()
		listed := ListedField{Type: f.Type, Array: f.Repeated, Description: f.Description}
		switch {
		case f.Repeated:
			listed.Path = at.String()
		case f.IsScalar():
			listed.Path = cmp.Or(strings.Join(at.fields.Names(), "."), at.level.alias)
			listed.Personal = tiers.isPersonal(at.origin())
			sql := at.sql()
			i := slices.IndexFunc(columns, func(c Column) bool { return c.SQL == sql })
			if i >= 0 && columns[i].Name != at.columnName() {
				listed.Name = columns[i].Name
			}
		default:
			for _, child := range f.Fields {
				visit(at.to(child))
			}
			return
		}
		listing.Fields = append(listing.Fields, listed)
	}
	visit(place{rows.inner(), rows.rest})
	return listing, nil
}
