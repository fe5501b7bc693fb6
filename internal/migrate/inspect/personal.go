package inspect

import (
	"context"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Tiers reads the base tier's fields, if the view is in a higher one. With an
// error the result can still be used, to judge by the fields' names alone.
func Tiers(ctx context.Context, bq *warehouse.Client, view schema.Ref, fields schema.Fields) (compile.Tiers, error) {
	ref, isHigher := compile.BaseTier(view)
	if !isHigher {
		return compile.Tiers{View: fields}, nil
	}
	base, err := bq.Table(ctx, ref)
	return compile.Tiers{View: fields, Base: base.Fields}, err
}

// markPersonal finds the columns of a source's tables that would hold personal data.
func (r *resolver) markPersonal(ctx context.Context, source *compile.Source, fields schema.Fields) {
	tiers, err := Tiers(ctx, r.bq, source.View, fields)
	mistakes := source.MarkPersonal(tiers)
	denying := slices.IndexFunc(source.Tables, func(t compile.Table) bool { return t.DenyPersonalData })
	if err != nil && denying >= 0 {
		base, _ := compile.BaseTier(source.View)
		mistakes.Add(source.Tables[denying].Pos,
			"`personal_data: deny` compares %s with %s, which cannot be read: %v. "+
				"Get access to it, or write `personal_data: warn`", source.View, base, err)
	}
	r.report(mistakes)
}
