package plan

import (
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
)

// recordManifest stores the wanted nodes, right after the procedures that they describe, and returns them. A node that
// cannot be installed keeps its procedures, and so stays as it is stored.
func (p *planner) recordManifest() manifest.Manifest {
	dataset := p.desired.Target.Ref("")
	wanted := p.desired.Manifest
	wanted.Branch = p.desired.Target.Branch
	kept := p.existing.Manifest.Nodes.Where(func(n manifest.Node) bool {
		return p.isConfigured(n.Name) && !wanted.Nodes.Has(n.Name)
	})
	wanted.Nodes = slices.Concat(wanted.Nodes, kept).Link(dataset)

	change := Change{
		Action: Replace,
		Kind:   ManifestObject,
		Name:   manifest.Table,
		Detail: fmt.Sprintf("record the %d tables, models and steps", len(wanted.Nodes)),
	}
	if m := wanted.Metrics; len(m.Sets) > 0 {
		change.Detail += fmt.Sprintf(", %d sets of metrics and %d dashboards", len(m.Sets), len(m.Dashboards))
	}
	switch stored := p.existing.Manifest; {
	case stored.Version == 0 && len(wanted.Nodes)+len(wanted.Metrics.Sets) == 0:
		return wanted
	case stored.Version == 0:
		change.Action = Create
	case slices.Equal(stored.Parts(), wanted.Parts()):
		return wanted
	}
	statements := sqlgen.StoreManifest(dataset, wanted)
	if len(statements) > 1 {
		change.Action = Fill // each adds to what the last has left
	}
	for _, change.SQL = range statements {
		p.installs.add(change)
	}
	return wanted
}
