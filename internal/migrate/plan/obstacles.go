package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// block stops the plan for a reason that no change of bqflat's can remove.
func (p *planner) block(kind Object, name, reason string) {
	change := Change{Action: Replace, Kind: kind, Name: name, Blocked: reason}
	if _, exists := p.existing.Tables[name]; kind == ModelObject && !exists && len(p.existing.State.Rows(name)) == 0 {
		change.Action = Create
	}
	p.setup.add(change)
}

// obstacle says why a table that exists cannot be kept equal to its definition.
func (p *planner) obstacle(ref schema.Ref, have schema.Object) string {
	_, hasProcedure := p.existing.Procedures[manifest.RefreshPrefix+ref.Name]
	held, _ := p.nodes.Find(ref.Name)
	switch {
	case have.IsView():
		return "a view or an external table has this name. Rename one of the two"
	case have.Rows > 0 && !hasProcedure && len(p.existing.State.Rows(ref.Name)) == 0 && !held.Kind.FillsTables():
		// A load would delete rows that neither bqflat nor the tutorial put there.
		return fmt.Sprintf("it has %d rows, and no refresh procedure or load_state row, "+
			"so it is not a flat table to take over. Rename one of the two", have.Rows)
	case have.Rows > 0 && !p.options.AllowLoss && p.isWrittenByScript(held, ref.Name):
		return fmt.Sprintf("a step or a hand-written procedure wrote its %d rows, which may exist nowhere else, and "+
			"they would be replaced. Choose another name, or pass --allow-loss", have.Rows)
	case have.PartitionExpiration > 0:
		return "its partitions expire, so BigQuery would remove old rows as they are loaded. Run: " +
			sqlgen.UnsetOption(ref, "partition_expiration_days")
	case have.RequiresFilter:
		return "it requires a partition filter, which a full load and a count cannot give. Run: " +
			sqlgen.UnsetOption(ref, "require_partition_filter")
	case !have.Expires.IsZero():
		return fmt.Sprintf("BigQuery will delete it on %s. Run: %s",
			have.Expires.UTC().Format(time.DateOnly), sqlgen.UnsetOption(ref, "expiration_timestamp"))
	}
	return ""
}

// isWrittenByScript reports whether a table's rows come from SQL that bqflat did not write. The tutorial's
// procedures do not count, since a flat table is meant to take their place.
func (p *planner) isWrittenByScript(held manifest.Node, name string) bool {
	wanted, _ := p.desired.Manifest.Nodes.Find(name)
	role, _ := manifest.RoleOf(p.existing.Procedures[manifest.RefreshPrefix+name])
	if wanted.Kind == config.FlatTable && role == manifest.HandWritten {
		return false
	}
	wasLoaded := held.Kind.IsRelation() || role == manifest.TableRole || role == manifest.ModelRole ||
		slices.ContainsFunc(p.existing.State.Rows(name), func(row manifest.StateRow) bool { return row.Definition != "" })
	return held.Kind == config.StepKind || !wasLoaded
}

// renameObstacle says why BigQuery would refuse a rebuild's swap, once the rebuild had been paid for.
func renameObstacle(ref schema.Ref, have schema.Object) string {
	switch {
	case len(have.KeyColumns) > 0:
		return fmt.Sprintf("BigQuery cannot rename a table that has a primary or foreign key, as %s does on %s. "+
			"Drop the constraint first", ref.Name, list(have.KeyColumns))
	case have.Streaming:
		return "rows have been streamed into it, and BigQuery cannot rename it until they have left its buffer. " +
			"Stop what streams them, and apply again in some hours"
	}
	return ""
}

// refuseExpiringDataset stops a plan that would make a table which BigQuery then deletes, whole or in part.
func (p *planner) refuseExpiringDataset() {
	makesTable := slices.ContainsFunc(p.changes(), func(c Change) bool {
		return c.Kind == TableObject && (c.Action == Create || c.Action == Stage || c.Action == Rebuild)
	})
	var options []string
	if p.existing.Dataset.TableExpiration > 0 {
		options = append(options, "default_table_expiration_days")
	}
	if p.existing.Dataset.PartitionExpiration > 0 {
		options = append(options, "default_partition_expiration_days")
	}
	if makesTable && options != nil {
		p.block(DatasetObject, p.desired.Target.Dataset,
			"new tables in this dataset expire, whole or by partition, and would lose their rows. "+
				"Use another dataset, or run: "+sqlgen.UnsetDatasetOptions(p.desired.Target, options))
	}
}

const otherOwnerFix = "Give each config a dataset of its own, or pass --allow-loss if that is meant"

// refuseOtherSource stops a table from being loaded with the rows of another merchant or source table.
func (p *planner) refuseOtherSource(s compile.Source, t compile.Table) {
	name := t.Ref.Name
	if p.options.AllowLoss || p.existing.Tables[name].Rows == 0 {
		return
	}
	if owner := p.otherOwner(name, s.View); owner != "" {
		p.block(TableObject, name, fmt.Sprintf("it holds the rows of %s, and this config would replace them "+
			"with those of %s. %s", manifest.DescribeOwner(owner), manifest.DescribeOwner(manifest.Owner(s.View)),
			otherOwnerFix))
	}
}

// otherOwner returns whose rows a table holds, unless they are the view's or that is not known.
func (p *planner) otherOwner(table string, view schema.Ref) string {
	node, _ := p.nodes.Find(table)
	owner := node.Owner
	for _, row := range p.existing.State.Rows(table) {
		owner = cmp.Or(row.Owner, owner) // the state changes with the rows, and the node before them
	}
	if owner == manifest.Owner(view) {
		return ""
	}
	return owner
}

// refuseOtherMerchant stops a config from taking over a dataset in which every
// procedure serves someone else, whatever its tables are called.
func (p *planner) refuseOtherMerchant() {
	wanted := p.desired.Manifest.Nodes.Of(config.FlatTable).Merchants()
	other := p.nodes.Where(func(n manifest.Node) bool {
		// A hand-written procedure is left alone, unless the config takes its name.
		return n.Kind == config.FlatTable || (n.Kind == config.ProcedureKind && p.desired.Manifest.Nodes.Has(n.Name))
	}).OtherMerchant(wanted...)
	if other != "" && !p.options.AllowLoss {
		p.block(DatasetObject, p.desired.Target.Dataset, fmt.Sprintf("it is kept for the merchant %s, "+
			"and this config is for %s. %s", other, wanted[0], otherOwnerFix))
	}
}

// refuseOtherBranch stops a branch from writing over a dataset that only happens to have its name.
func (p *planner) refuseOtherBranch() {
	stored, target := p.existing.Manifest, p.desired.Target
	if target.Branch != "" && stored.Version > 0 && stored.Branch != target.Branch && !p.options.AllowLoss {
		p.block(DatasetObject, target.Dataset, "it was not applied as the branch "+target.Branch+
			", and may be in production. Choose another name for the branch, or pass --allow-loss")
	}
}
