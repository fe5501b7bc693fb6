package backup

import (
	"context"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/manifest/upgrade"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// contents is what a dataset holds, or a backup of one.
type contents struct {
	dataset savedDataset
	objects []schema.Object

	// The rest is read from bqflat's records among the objects.
	state manifest.State
	nodes manifest.Nodes
	// stored is the manifest that apply wrote. An earlier release wrote none.
	stored manifest.Manifest
}

// readDataset reads what a dataset holds now.
func (s *Store) readDataset(ctx context.Context, target config.Target) (c contents, err error) {
	if c.dataset.Dataset, err = s.bq.Dataset(ctx, target.Ref("")); err != nil {
		return c, err
	}
	if c.objects, err = s.bq.Objects(ctx, target.Ref("")); err != nil {
		return c, err
	}
	tables := slices.DeleteFunc(slices.Clone(c.objects), func(o schema.Object) bool { return !o.Kind.HoldsRows() })
	hasPolicies, err := warehouse.Map(ctx, tables, func(ctx context.Context, o schema.Object) (bool, error) {
		return HasRowPolicies(ctx, s.bq, o.Ref)
	})
	if err != nil {
		return c, err
	}
	for i, o := range tables {
		if hasPolicies[i] {
			c.dataset.RowPolicies = append(c.dataset.RowPolicies, o.Ref.Name)
		}
	}
	err = c.readRecords(ctx, s.bq, target.Ref)
	return c, err
}

// readBackup reads what a backup in BigQuery holds.
func (s *Store) readBackup(ctx context.Context, b Backup) (contents, error) {
	c, err := s.readManifest(ctx, b, false)
	if err == nil {
		err = c.readRecords(ctx, s.bq, func(table string) schema.Ref { return s.cloneRef(b.ID, table) })
	}
	return c, err
}

// readRecords reads the state and the nodes, from the tables that locate gives.
func (c *contents) readRecords(ctx context.Context, bq *warehouse.Client, locate func(string) schema.Ref) (err error) {
	if _, hasState := c.stateTable(); hasState {
		if c.state, err = discover.StateIn(ctx, bq, locate(manifest.StateTable)); err != nil {
			return err
		}
	}
	if c.hasTable(manifest.Table) {
		parts, err := warehouse.List[manifest.Part](ctx, bq, locate(manifest.Table))
		if err != nil {
			return err
		}
		c.stored, _ = manifest.Parse(parts) // if it is damaged, the tables are still worth a backup or a restore
	}
	routines := map[string]schema.Object{}
	for _, o := range c.objects {
		if o.Kind.IsRoutine() {
			routines[o.Ref.Name] = o
		}
	}
	c.nodes = upgrade.Beside(c.stored, routines, c.state)
	return nil
}

// find returns the object that has another's name. A routine and a table may share one.
func (c contents) find(like schema.Object) (schema.Object, bool) {
	for _, o := range c.objects {
		if o.Ref.Name == like.Ref.Name && o.Kind.IsRoutine() == like.Kind.IsRoutine() {
			return o, true
		}
	}
	return schema.Object{}, false
}

// table gathers what is known of the table or view of a name, whether or not it is among the objects.
func (c contents) table(name string) master.Table {
	t := master.Table{State: c.state}
	t.Object, _ = c.find(schema.Object{Ref: schema.Ref{Name: name}})
	t.Node, _ = c.nodes.Find(name)
	t.Ref.Name = name
	return t
}

func (c contents) hasTable(name string) bool { return c.table(name).Kind.HoldsRows() }

func (c contents) stateTable() (schema.Object, bool) {
	state := c.table(manifest.StateTable).Object
	return state, state.Kind.HoldsRows() && manifest.IsState(state)
}

// put adds a table, in place of the table or view of its name.
func (c *contents) put(table schema.Object, hasRowPolicies bool) {
	c.objects = append(slices.DeleteFunc(slices.Clone(c.objects), func(o schema.Object) bool {
		return o.Ref.Name == table.Ref.Name && !o.Kind.IsRoutine()
	}), table)
	if hasRowPolicies {
		c.dataset.RowPolicies = append(slices.Clip(c.dataset.RowPolicies), table.Ref.Name)
	}
}

func (c contents) hasRowPolicies(table string) bool {
	return slices.Contains(c.dataset.RowPolicies, table)
}

// isRestricted reports a table of which not every reader of the dataset may see all rows and columns.
func (c contents) isRestricted(o schema.Object) bool {
	return o.Kind.HoldsRows() && (c.hasRowPolicies(o.Ref.Name) || o.Fields.HasPolicyTags())
}

// copyOf returns what a backup has of a table of the live dataset. A master table may be there under a former name.
func (s *Store) copyOf(name string, live, saved contents) master.Table {
	if saved.hasTable(name) {
		return saved.table(name)
	}
	var gone []master.Table
	for _, n := range saved.nodes {
		if saved.hasTable(n.Name) && !live.nodes.Of(config.FlatTable).Has(n.Name) {
			gone = append(gone, saved.table(n.Name))
		}
	}
	former, _ := live.table(name).BeforeRename(gone, s.config.RenamesOf(name).Table)
	return former
}

func namesOf(objects []schema.Object) []string {
	var names []string
	for _, o := range objects {
		names = append(names, o.Ref.Name)
	}
	return names
}
