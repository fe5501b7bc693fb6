package compile

import (
	"slices"
	"strings"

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
			field := tiers.firstPersonal(c.origins)
			t.Columns[i].Personal = field != ""
			if field != "" && t.DenyPersonalData {
				ms.Add(c.Pos, "column %s of %s would hold personal data from %s.%s, and `personal_data` is deny: "+
					"leave it out (`exclude` does so for a wildcard), or give the table `personal_data: warn`",
					c.Name, t.Ref.Name, s.Name, field)
			}
		}
	}
	return ms
}

// firstPersonal returns the path of a personal field at or below the origins, or "".
func (t Tiers) firstPersonal(origins []origin) string {
	for _, o := range origins {
		if o.field.Type != schema.Struct && t.isPersonal(o) {
			return strings.Join(o.path, ".")
		}
		for _, f := range o.field.Fields {
			if path := t.firstPersonal([]origin{o.child(f)}); path != "" {
				return path
			}
		}
	}
	return ""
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
