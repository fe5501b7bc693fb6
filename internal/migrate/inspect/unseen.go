package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
)

// This file assumes the worst of SQL that may use tables which it does not name.

// reportUnseen judges a node whose own SQL, or a view or routine that it reaches, may hide tables.
func (r *resolver) reportUnseen(ctx context.Context, nodes manifest.Nodes, i int, hidden string) {
	u, _ := r.desired.Config.Units.Find(nodes[i].Name)
	if u.Kind == config.StepKind {
		if script := r.script(u.Name); script != nil {
			hidden = cmp.Or(script.Access(r.desired.Target.Project).Hidden, hidden)
		}
		if u.Step.UsesCompanyTables("source") {
			hidden = "the tables that its `for_each` rows name"
		}
		if hidden != "" || u.Step.UsesCompanyTables("target") {
			r.orderUnseen(ctx, nodes, i, u, hidden != "")
		}
	}
	switch {
	case hidden == "":
	case u.Step.DenyPersonalData || u.Model.DenyPersonalData:
		r.mistakes.Add(u.Pos, "bqflat cannot see all that %s %s reads, because of %s, and `personal_data` is deny: "+
			"name its tables in plain SQL, or give it `personal_data: warn`", u.Kind, u.Name, hidden)
	case u.Kind == config.StepKind:
		r.desired.Notes = append(r.desired.Notes, fmt.Sprintf("bqflat cannot see all that the step %s reads and "+
			"writes, because of %s. Check that it copies no personal data and no other merchant's rows.", u.Name, hidden))
	}
}

// orderUnseen puts a step before the models that read a table which it may fill. Unless its `after` says what it
// reads, it goes after all other tables and models, and a model that could be on either side is a mistake.
func (r *resolver) orderUnseen(ctx context.Context, nodes manifest.Nodes, at int, step config.Unit, readsUnseen bool) {
	dataset := r.desired.Target.Ref("")
	g := nodes.Link(dataset).Graph()
	readsAnything := readsUnseen && len(step.Inputs) == 0
	for i, n := range nodes {
		u, _ := r.desired.Config.Units.Find(n.Name)
		var table schema.Ref
		if n.Kind.IsModel() {
			table = r.mayFill(ctx, nodes, nodes[at], n)
		}
		if table.Name != "" && readsUnseen && u.Model.DenyPersonalData {
			r.mistakes.Add(u.Pos, "model %s reads %s, which the step %s may fill from tables that bqflat cannot see, and "+
				"`personal_data` is deny: give the model `personal_data: warn`", n.Name, table, step.Name)
		}
		switch {
		case table.Name == "" || slices.Contains(g.Upstream(n.Name), step.Name):
		case slices.Contains(g.Upstream(step.Name), n.Name):
		case readsAnything:
			r.mistakes.Add(step.Pos, "bqflat cannot see whether step %s fills %s, which the model %s reads, or reads that "+
				"model: give the model `after: [%[1]s]`, or list under the step's `after` all that it reads",
				step.Name, table, n.Name)
		default:
			nodes[i].Inputs = append(slices.Clip(n.Inputs), step.Name)
			g.Add(n.Name, step.Name)
		}
	}
	later := nodes[at:].Of(config.StepKind) // steps keep the config's order
	for _, n := range nodes {
		if readsAnything && n.Kind != config.StepKind && !slices.ContainsFunc(g.Upstream(n.Name), later.Has) {
			nodes[at].Inputs = append(slices.Clip(nodes[at].Inputs), n.Name)
		}
	}
}

// mayFill returns a table that a model reads, and that a step is seen to fill or no node is. It may be none.
func (r *resolver) mayFill(ctx context.Context, nodes manifest.Nodes, step, model manifest.Node) schema.Ref {
	dataset := r.desired.Target.Ref("")
	outside := nodes.Outside(dataset, model)
	for _, ref := range model.Reads {
		_, isUltraCart := ultracart.MerchantOf(ref.Project)
		fills := func(n manifest.Node) bool { return slices.ContainsFunc(n.Writes, ref.Covers) }
		isUnexplained := slices.Contains(outside, ref) && !isUltraCart && !slices.ContainsFunc(nodes, fills)
		if fills(step) || ref == dataset.Sibling(step.Name) || (isUnexplained && r.describe(ctx, ref).SQL == "") {
			return ref
		}
	}
	return schema.Ref{}
}
