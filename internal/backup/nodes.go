package backup

import (
	"cmp"
	"context"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// definedBy names the object with which a node is restored: a view or a seed itself, or the first of the node's
// routines that the backup has. An earlier release had fewer.
func (r *restore) definedBy(n manifest.Node) string {
	saved, routines := namesOf(r.source.objects), n.Procedures()
	if routines == nil {
		return n.Name
	}
	return routines[max(0, slices.IndexFunc(routines, func(name string) bool { return slices.Contains(saved, name) }))]
}

// restoredNodes returns the nodes to store, once the named objects are as the backup has them.
func (r *restore) restoredNodes(restored []string) manifest.Nodes {
	isRestored := func(n manifest.Node) bool { return slices.Contains(restored, r.definedBy(n)) }
	saved := r.source.nodes.Where(isRestored)
	nodes := r.present.nodes.Where(func(n manifest.Node) bool { return !isRestored(n) && !saved.Has(n.Name) })
	for _, n := range saved {
		nodes = append(nodes, r.movedNode(n))
	}
	// An earlier release's procedure is read again by each command. Its views are known only from the state, and
	// only while nothing is stored.
	isStored := func(n manifest.Node) bool { return n.Origin == manifest.Stored }
	if !slices.ContainsFunc(nodes, isStored) {
		return nil
	}
	nodes = nodes.Where(func(n manifest.Node) bool { return isStored(n) || n.Kind.IsVirtual() })
	order := slices.Concat(r.present.nodes.Names(), r.source.nodes.Names())
	if len(saved) == len(r.source.nodes) {
		order = slices.Concat(saved.Names(), order)
	}
	slices.SortStableFunc(nodes, func(a, b manifest.Node) int {
		return slices.Index(order, a.Name) - slices.Index(order, b.Name)
	})
	return nodes
}

// movedNode makes a node name the dataset that is restored into, as moved does for SQL.
func (r *restore) movedNode(n manifest.Node) manifest.Node {
	from := r.source.origin()
	n.Reads, n.Writes = slices.Clone(n.Reads), slices.Clone(n.Writes)
	refs := []*schema.Ref{&n.Source.View, &n.Source.Log, &n.Step.Calls}
	for _, list := range [][]schema.Ref{n.Reads, n.Writes} {
		for i := range list {
			refs = append(refs, &list[i])
		}
	}
	for _, ref := range refs {
		if *ref == from.Sibling(ref.Name) {
			*ref = r.into.Ref(ref.Name)
		}
	}
	n.Checks = slices.Clone(n.Checks)
	queries := []*string{&n.SQL, &n.Model.Probe}
	for i := range n.Checks {
		queries = append(queries, &n.Checks[i].Query, &n.Checks[i].Find, &n.Checks[i].Recount)
	}
	for _, sql := range queries {
		*sql, _ = r.movedSQL(*sql) // it was parsed when it was applied
	}
	return n
}

// restoreNodes comes last, so that a restore which was cut short does it when it is run again.
func (r *restore) restoreNodes(ctx context.Context) {
	var restored []string
	for _, item := range r.items {
		if item.Status == Restored || item.Status == Unchanged {
			restored = append(restored, item.Name)
		}
	}
	stored := r.present.stored
	wanted := manifest.Manifest{Nodes: r.restoredNodes(restored), Metrics: stored.Metrics, Branch: r.into.Branch}
	// Metrics and dashboards belong to no one node, so they come back only with the whole backup.
	if len(r.request.Names) == 0 && r.source.stored.Version != 0 {
		wanted.Metrics = r.source.stored.Metrics
	}
	if len(stored.Nodes)+len(wanted.Nodes) == 0 || slices.Equal(stored.Parts(), wanted.Parts()) {
		return
	}
	table := schema.Object{Ref: r.into.Ref(manifest.Table), Kind: schema.TableKind}
	statements := []string{sqlgen.DropTable(table.Ref)}
	if len(wanted.Nodes) > 0 {
		statements = sqlgen.StoreManifest(table.Ref, wanted)
	}
	var err error
	for i := 0; i < len(statements) && err == nil; i++ {
		err = r.store.run(ctx, manifest.Table, statements[i])
	}
	r.record(table, err)
}

// merchantOf says whose data some nodes hold. The config may not: there may be none, or an apply may be about to
// give the dataset to another merchant.
func (s *Store) merchantOf(nodes manifest.Nodes) string {
	return cmp.Or(nodes.OtherMerchant(s.target.Merchant), s.target.Merchant)
}

// checkMerchant refuses a backup of another merchant than the config's, or without one, than the dataset's.
func (r *restore) checkMerchant() error {
	target := r.store.target
	expected := nodes.Declared(r.store.config, target).Of(config.FlatTable).Merchants()
	if target.Merchant != "" {
		expected = append([]string{target.Merchant}, expected...)
	}
	if expected == nil && r.request.InPlace {
		expected = r.present.nodes.Merchants()
	}
	b := r.source.backup
	if b.Merchant == "" || expected == nil || slices.Contains(expected, b.Merchant) {
		return nil
	}
	return outcome.Refusal("Check --merchant and --dataset. If it is to be theirs again, restore with "+
		"their config.", "the backup %s holds the data of %s, and %s is now the dataset of %s",
		b.ID, b.Merchant, target.Dataset, expected[0])
}
