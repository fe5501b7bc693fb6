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
			ms.Join(t.markPersonal(i, tiers.personalOrigins(s.Name, c.origins), "table"))
		}
	}
	return ms
}

// markPersonal marks a column if it has personal origins, and refuses it if its table or model denies those.
func (t Table) markPersonal(column int, personal []origin, kind string) (ms config.Mistakes) {
	c := &t.Columns[column]
	c.Personal = personal != nil
	if c.Personal && t.DenyPersonalData {
		fix := map[string]string{"table": " (`exclude` does so for a wildcard)"}[kind]
		ms.Add(c.Pos, "column %s of %s would hold personal data from %s, and `personal_data` is deny: "+
			"leave it out%s, or give the %s `personal_data: warn`", c.Name, t.Ref.Name, personal[0], fix, kind)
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

// named is the path to the field whose name says what an origin holds. `value` alone says nothing: cc_emails.value.
func (o origin) named() (parent []string, name string) {
	last := len(o.path) - 1
	if last > 0 && o.path[last] == "value" {
		last--
	}
	return o.path[:last:last], o.path[last]
}

// isAmount reports whether only a sum of money is taken from free text.
func (o origin) isAmount() bool {
	if o.form != asNumber || len(o.path) == 0 {
		return false
	}
	_, name := o.named()
	return ultracart.HoldsAmounts(name)
}

func (t Tiers) isPersonal(o origin) bool {
	parent, name := o.named()
	switch {
	case ultracart.IsHash(name):
		return false
	case t.Base != nil && !hasPath(t.Base, o.path):
		return true
	case o.isAmount():
		return false
	}
	return hasPath(t.View, append(parent, ultracart.HashOf(name))) || ultracart.LooksPersonal(name, o.field.Type)
}

// hasPath ignores whether a field is a struct or an array: it can be one in one tier, and the other in the next.
func hasPath(fields schema.Fields, path []string) bool {
	_, found := fields.At(path)
	return found
}
