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

// followPersonal follows personal data from the flat tables through the other nodes, in the order in which they run.
func (r *resolver) followPersonal(ctx context.Context) {
	d := &r.desired
	flow := compile.NewPersonalFlow(d.Target.Project, func(ref schema.Ref) (schema.Object, compile.Tiers) {
		object, err := r.bq.Table(ctx, ref) // a dry run has reported one that cannot be read
		if warehouse.IsNotFound(err) {
			object, _ = r.bq.Procedure(ctx, ref)
		}
		tiers, _ := Tiers(ctx, r.bq, ref, object.Fields)
		return object, tiers
	})
	tables := d.Tables()
	for _, n := range d.Manifest.Nodes {
		isNode := func(t compile.Table) bool { return t.Ref.Name == n.Name }
		model := slices.IndexFunc(d.Models, func(m compile.Model) bool { return isNode(m.Table) })
		step := slices.IndexFunc(d.Steps, func(s compile.Step) bool { return s.Ref.Name == n.Name })
		switch table := slices.IndexFunc(tables, isNode); {
		case model >= 0:
			r.report(flow.AddModel(d.Models[model]))
			for i, c := range d.Models[model].Table.Columns {
				n.Columns[i].Personal = c.Personal
			}
		case step >= 0:
			r.reportCopy(n.Name, flow.AddStep(d.Steps[step]))
		case table >= 0:
			flow.AddTable(tables[table])
		}
	}
}

// reportCopy tells of a step that writes a personal field to a table, if it does.
func (r *resolver) reportCopy(step, field string) {
	switch u, _ := r.desired.Config.Units.Find(step); {
	case field == "":
	case u.Step.DenyPersonalData:
		r.mistakes.Add(u.Step.Name.Pos, "step %s would copy personal data from %s, and `personal_data` is deny: "+
			"leave it out, or give the step `personal_data: warn`", step, field)
	default:
		r.desired.Notes = append(r.desired.Notes, "The step "+step+" copies personal data from "+field+".")
	}
}
