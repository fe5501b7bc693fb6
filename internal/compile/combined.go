package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// MerchantColumn leads each view over all merchants.
var MerchantColumn = schema.Field{
	Name:        "merchant",
	Type:        schema.String,
	Description: "The merchant in the config whose dataset the row is from",
}

// Member is one merchant's table.
type Member struct {
	Merchant    string
	Ref         schema.Ref
	Description string
	Fields      schema.Fields
}

// Combined is a view over the same table of several merchants.
type Combined struct {
	Ref         schema.Ref
	Description string
	Members     []Member
	// Fields are the columns that any member has, each in a type that holds all of their values.
	Fields schema.Fields
	// AsText names those whose types differ and are given as text, and LeftOut those that cannot be.
	AsText, LeftOut []string
}

// Combine lines the members' columns up by name.
func Combine(ref schema.Ref, members []Member) Combined {
	c := Combined{Ref: ref, Members: members}
	var order []string
	versions := map[string]schema.Fields{}
	for _, m := range members {
		c.Description = cmp.Or(c.Description, m.Description)
		for _, f := range m.Fields {
			name := strings.ToLower(f.Name)
			if versions[name] == nil {
				order = append(order, name)
			}
			versions[name] = append(versions[name], f)
		}
	}
	for _, name := range order {
		c.add(versions[name])
	}
	return c
}

// numbers are in the order in which BigQuery widens one to the next.
var numbers = []schema.Type{schema.Int64, "NUMERIC", "BIGNUMERIC", schema.Float64}

func (c *Combined) add(versions schema.Fields) {
	f := versions[0]
	f.Required = false
	f.Parameters = ""
	all := func(test func(schema.Field) bool) bool {
		return !slices.ContainsFunc(versions, func(v schema.Field) bool { return !test(v) })
	}
	width := func(v schema.Field) int { return slices.Index(numbers, v.Type) }
	switch {
	case all(func(v schema.Field) bool { return sameType(v, f) }):
	case all(func(v schema.Field) bool { return v.IsScalar() && width(v) >= 0 }):
		f.Type = slices.MaxFunc(versions, func(a, b schema.Field) int { return width(a) - width(b) }).Type
	case all(castsToText):
		f.Type = schema.String
		c.AsText = append(c.AsText, f.Name)
	default:
		c.LeftOut = append(c.LeftOut, f.Name)
		return
	}
	c.Fields = append(c.Fields, f)
}

func sameType(a, b schema.Field) bool {
	sameField := func(a, b schema.Field) bool { return strings.EqualFold(a.Name, b.Name) && sameType(a, b) }
	return a.Type == b.Type && a.Repeated == b.Repeated && slices.EqualFunc(a.Fields, b.Fields, sameField)
}

func castsToText(f schema.Field) bool {
	return f.IsScalar() && !slices.Contains([]schema.Type{"JSON", "GEOGRAPHY", "BYTES"}, f.Type)
}
