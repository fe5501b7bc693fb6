package sqlgen

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/manifest"
)

// MaxViewCharacters is BigQuery's limit on a view's query.
const MaxViewCharacters = 256_000

type combinedMember struct {
	Merchant string
	Ref      schema.Ref
	Columns  []combinedColumn
}

type combinedColumn struct {
	Field schema.Field
	// Value is what to cast to the column's type, or "" when the member has it in that type.
	Value string
}

// CombinedView describes a view over several merchants as BigQuery will have it, marked as bqflat's.
func CombinedView(c compile.Combined) schema.Object {
	var members []combinedMember
	for _, m := range c.Members {
		member := combinedMember{Merchant: m.Merchant, Ref: m.Ref}
		for _, f := range c.Fields {
			column := combinedColumn{Field: f}
			if own, has := m.Fields.Find(f.Name); !has {
				column.Value = "NULL"
			} else if own.Type != f.Type {
				column.Value = bqsql.Name(own.Name)
			}
			member.Columns = append(member.Columns, column)
		}
		members = append(members, member)
	}
	const longestKept = 16_000 // a description has 16,384 characters, with the marker
	about := []rune(c.Description)
	query := render("combined query", members)
	return schema.Object{
		Kind:   schema.ViewKind,
		SQL:    query,
		Fields: slices.Concat(schema.Fields{compile.MerchantColumn}, c.Fields),
		Description: strings.TrimSpace(
			string(about[:min(len(about), longestKept)]) + "\n\n" + manifest.Mark(manifest.CombinedRole, query)),
	}
}

// CreateCombined makes or replaces a view that CombinedView has described.
func CreateCombined(ref schema.Ref, view schema.Object) string {
	return render("create_combined", struct {
		Ref                schema.Ref
		Fields             schema.Fields
		Description, Query string
	}{ref, view.Fields, view.Description, view.SQL})
}
