package compile

import (
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// BaseTier returns the view of the same name in the tier without personal data.
// It reports false for a view that is in no higher tier.
func BaseTier(view schema.Ref) (schema.Ref, bool) {
	base := view
	base.Dataset = ultracart.BaseTier(view.Dataset)
	return base, base != view
}

// Tiers are a view's fields, and those that its base tier shows.
type Tiers struct {
	View schema.Fields
	// Base is nil for a view that is in no higher tier, or when it could not be read.
	Base schema.Fields
}

// MarkPersonal marks the columns that personal data reaches. They are mistakes
// in a table that denies it.
func (s *Source) MarkPersonal(tiers Tiers) (ms config.Mistakes) {
	for _, t := range s.Tables {
		for i, c := range t.Columns {
			personal := tiers.personalOrigins(s.Name, c.origins)
			t.Columns[i].Personal = personal != nil
			if personal != nil && t.DenyPersonalData {
				ms.Add(c.Pos, "column %s of %s would hold personal data from %s, and `personal_data` is deny: "+
					"leave it out (`exclude` does so for a wildcard), or give the table `personal_data: warn`",
					c.Name, t.Ref.Name, personal[0])
			}
		}
	}
	return ms
}

// personalOrigins lists the personal fields at or below some fields of a table.
func (t Tiers) personalOrigins(table string, origins []origin) (personal []origin) {
	for _, o := range origins {
		personal = append(personal, t.personalValue(table, o).origins...)
	}
	return personal
}

// personalValue is the value of a field of a table, with an origin for each personal field at or below it.
func (t Tiers) personalValue(table string, at origin) value {
	columns := []namedValue{}
	for _, f := range at.field.Fields {
		columns = append(columns, namedValue{f.Name, t.personalValue(table, at.child(f))})
	}
	v := rowOf(columns)
	if at.field.Type != schema.Struct && t.isPersonal(at) {
		v.origins = []origin{{path: slices.Concat([]string{table}, at.path)}}
	}
	return v
}

func (t Tiers) isPersonal(o origin) bool {
	path := o.path
	if len(path) > 1 && path[len(path)-1] == "value" { // `value` alone says nothing: cc_emails.value
		path = path[:len(path)-1]
	}
	name := path[len(path)-1]
	hashed := append(slices.Clone(path[:len(path)-1]), ultracart.HashOf(name))
	switch {
	case ultracart.IsHash(name):
		return false
	case t.Base != nil && !hasPath(t.Base, o.path):
		return true
	case o.isAmount && ultracart.HoldsAmounts(name):
		return false
	}
	return hasPath(t.View, hashed) || (o.field.Type == schema.String && ultracart.LooksPersonal(name))
}

// hasPath ignores whether a field is a struct or an array: it can be one in one tier, and the other in the next.
func hasPath(fields schema.Fields, path []string) bool {
	_, found := fields.At(path)
	return found
}
