package inspect

import (
	"context"
	"slices"

	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/lineage"
)

// manifest makes a node of all that has been compiled, with what it really reads, and puts the nodes in order.
func (r *resolver) manifest(ctx context.Context) error {
	d := &r.desired
	declared := nodes.Beside(d.Config, d.Target, d.Config.Units.Names())
	compiled := declared.Where(func(n manifest.Node) bool { return n.Step.ForEach })
	for _, s := range d.Sources {
		for _, t := range s.Tables {
			n, _ := declared.Find(t.Ref.Name)
			u, _ := d.Config.Units.Find(n.Name)
			compiled = append(compiled, nodes.Table(n, d.Target, u.Source, s, t))
		}
	}
	for _, n := range d.Offline {
		compiled = append(compiled, n.Node)
	}
	for _, m := range d.Models {
		n, _ := declared.Find(m.Table.Ref.Name)
		compiled = append(compiled, nodes.Model(n, m))
	}
	for _, step := range d.Steps {
		n, _ := declared.Find(step.Ref.Name)
		u, _ := d.Config.Units.Find(n.Name)
		compiled = append(compiled, nodes.Step(n, u.Step, step))
	}
	names := declared.Names()
	slices.SortFunc(compiled, func(a, b manifest.Node) int {
		return slices.Index(names, a.Name) - slices.Index(names, b.Name)
	})

	dataset := d.Target.Ref("")
	nodes.AddProbes(dataset, compiled)
	tracer := lineage.NewTracer(r.bq, dataset, declared)
	for i := range compiled {
		n := &compiled[i]
		reads, writes := len(n.Reads), len(n.Writes)
		if err := tracer.Follow(ctx, n); err != nil {
			return err
		}
		r.report(d.Config.CheckIndirectReads(d.Target, n.Name, n.Reads[reads:], n.Writes[writes:]))
	}
	for i, n := range compiled {
		r.reportUnseen(ctx, compiled, i, tracer.Hidden(n))
	}
	d.Manifest.Nodes = compiled.Link(dataset)
	return nil
}
