// Package discover reads from a dataset what the config alone cannot tell: its manifest, its state, the live
// schemas of its sources, and the companies of a for_each step.
package discover

import (
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/lineage"
	"github.com/bqflat/bqflat/internal/manifest/upgrade"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Manifest reads all that a dataset holds, in order, beside what a config wants of it. It runs no job.
// With an error, it still lists the config's nodes.
func Manifest(
	ctx context.Context, bq *warehouse.Client, c *config.Config, target config.Target,
) (manifest.Manifest, error) {
	held, err := Held(ctx, bq, target)
	stored := held.Nodes.Where(func(n manifest.Node) bool { return n.Origin == manifest.Stored })
	return held.WithConfig(target.Ref(""), nodes.Beside(c, target, stored.Names())), err
}

// Stored reads what apply last stored, which is empty for a dataset without a manifest.
func Stored(ctx context.Context, bq *warehouse.Client, target config.Target) (manifest.Manifest, error) {
	parts, err := warehouse.List[manifest.Part](ctx, bq, target.Ref(manifest.Table))
	if warehouse.IsNotFound(err) {
		return manifest.Manifest{}, nil
	}
	if err != nil {
		return manifest.Manifest{}, err
	}
	m, err := manifest.Parse(parts)
	if err != nil {
		return m, &outcome.Problem{
			Kind:    outcome.NotApplied,
			Message: err.Error(),
			Fix:     "Use the newest release of bqflat. If this is it, drop that table and run `bqflat apply`.",
		}
	}
	return m, nil
}

// Held reads the stored manifest, and adds the procedures that it does not account for.
func Held(ctx context.Context, bq *warehouse.Client, target config.Target) (manifest.Manifest, error) {
	m, err := Stored(ctx, bq, target)
	if err != nil {
		return m, err
	}
	procedures, err := otherProcedures(ctx, bq, target, m.Nodes)
	if err != nil {
		return m, err
	}
	var state manifest.State
	if m.Version == 0 {
		state, _ = State(ctx, bq, target) // hand-written procedures need not keep one that bqflat can read
	}
	m.Nodes = slices.Concat(m.Nodes, upgrade.Nodes(m, procedures, state))
	tracer := lineage.NewTracer(bq, target.Ref(""), m.Nodes)
	for i, n := range m.Nodes {
		if n.Origin == manifest.Stored && n.Kind == config.FlatTable {
			continue
		}
		// Someone else's view or routine may have been given other inputs since apply followed it.
		if err := tracer.Follow(ctx, &m.Nodes[i]); err != nil {
			return m, err
		}
	}
	return m, nil
}

// otherProcedures fetches the procedures that could be a node's, apart from those of the stored nodes.
func otherProcedures(
	ctx context.Context, bq *warehouse.Client, target config.Target, stored manifest.Nodes,
) (map[string]schema.Object, error) {
	names, err := bq.Routines(ctx, target.Ref(""))
	if err != nil {
		return nil, err
	}
	accounted := map[string]bool{}
	for _, n := range stored {
		for _, name := range n.Procedures() {
			accounted[name] = true
		}
		if callee := n.Step.Calls; callee == target.Ref(callee.Name) {
			accounted[callee.Name] = true
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		prefixes := []string{manifest.RefreshPrefix, manifest.SourcePrefix, manifest.StepPrefix}
		return accounted[name] || !slices.ContainsFunc(prefixes, hasPrefix)
	})
	procedures := map[string]schema.Object{}
	return procedures, Describe(ctx, procedures, target, names, bq.Procedure)
}
