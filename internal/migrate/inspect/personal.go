package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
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
		object := r.describe(ctx, ref)
		tiers, _ := Tiers(ctx, r.bq, ref, object.Fields)
		return object, tiers
	})
	tables := d.Tables()
	for _, n := range d.Manifest.Nodes {
		isNode := func(t compile.Table) bool { return t.Ref.Name == n.Name }
		model := slices.IndexFunc(d.Models, func(m compile.Model) bool { return isNode(m.Table) })
		table := slices.IndexFunc(tables, isNode)
		switch {
		case model >= 0:
			r.report(flow.AddModel(d.Models[model]))
		case n.Kind == config.StepKind:
			r.reportCopy(n.Name, flow.AddStep(r.script(n.Name), n.Writes))
		case table >= 0:
			r.report(flow.AddTable(tables[table], n.Source.View))
		}
		for i := range n.Columns {
			n.Columns[i].Personal = tables[table].Columns[i].Personal
		}
	}
}

// describe looks up a table, a wildcard table or a routine. A dry run or the tracer reports one that cannot be read.
func (r *resolver) describe(ctx context.Context, ref schema.Ref) schema.Object {
	if ref.IsWildcard() {
		estimate, _ := r.bq.DryRun(ctx, sqlgen.SelectAll(ref))
		return schema.Object{Fields: estimate.Fields}
	}
	object, _ := r.bq.Object(ctx, ref)
	return object
}

// script is a step's SQL. That of a for_each step lacks what its rows give, and is nil if it has a mistake.
func (r *resolver) script(step string) *bqsql.Script {
	d := r.desired
	if at := slices.IndexFunc(d.Steps, func(s compile.Step) bool { return s.Ref.Name == step }); at >= 0 {
		return d.Steps[at].Script
	}
	u, _ := d.Config.Units.Find(step)
	script, _ := bqsql.ParseScript(bqsql.FillKnown(u.Step.SQL, d.Target.Vars))
	return script
}

// reportCopy tells of a step that writes personal data to a table, if it does.
func (r *resolver) reportCopy(step string, copied compile.Copy) {
	verb, reason := "copies", ""
	if copied.Unfollowed != "" {
		verb, reason = "may copy", " (bqflat cannot follow it through "+copied.Unfollowed+")"
	}
	switch u, _ := r.desired.Config.Units.Find(step); {
	case copied.Field == "":
	case u.Step.DenyPersonalData:
		r.mistakes.Add(u.Step.Name.Pos, "step %s %s personal data from %s%s, and `personal_data` is deny: "+
			"leave it out, or give the step `personal_data: warn`", step, verb, copied.Field, reason)
	default:
		r.desired.Notes = append(r.desired.Notes,
			fmt.Sprintf("The step %s %s personal data from %s%s.", step, verb, copied.Field, reason))
	}
}
