// Package diff shows what apply would do to the numbers. It runs the stored and the new definitions over today's
// source, and writes nothing. Only counts and sums leave BigQuery.
package diff

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Dataset is what would move in one dataset.
type Dataset struct {
	Project  string `json:"project"`
	Dataset  string `json:"dataset"`
	Merchant string `json:"merchant,omitempty"`
	// Tables and Measures are those whose definitions change, or that read a table whose definition does.
	Tables      []Table          `json:"tables"`
	Measures    []*Measure       `json:"measures"`
	Notes       []string         `json:"notes,omitempty"`
	BytesBilled int64            `json:"bytes_billed"`
	Error       *outcome.Problem `json:"error,omitempty"`
}

// Status is what would become of a table or a measure.
type Status string

// The statuses. Same means that the definitions give the same rows or figures today.
const (
	Added   Status = "added"
	Removed Status = "removed"
	Changed Status = "changed"
	Same    Status = "same"
	Failed  Status = "failed"
)

// OK reports whether everything could be compared.
func (d Dataset) OK() bool {
	return d.Error == nil && !slices.ContainsFunc(d.Tables, func(t Table) bool { return t.Error != nil }) &&
		!slices.ContainsFunc(d.Measures, func(m *Measure) bool { return m.Error != nil })
}

type differ struct {
	bq     *warehouse.Client
	config *config.Config
	target config.Target
	// In before and after, a node without SQL is read as the table that it is.
	before, after manifest.Manifest
	// affected names the nodes whose rows may differ.
	affected []string
	// views has the SQL of the views between nodes that are no nodes themselves.
	views map[schema.Ref]string
	// keptBefore and keptAfter select the rows that only the master tables have.
	keptBefore, keptAfter map[schema.Ref]string

	now    time.Time
	notes  []string
	billed atomic.Int64
}

// Compare compares what a dataset holds with what is desired of it.
func Compare(ctx context.Context, bq *warehouse.Client, desired plan.Desired) Dataset {
	target := desired.Target
	result := Dataset{
		Project: target.Project, Dataset: target.Dataset, Merchant: target.Merchant,
		Tables: []Table{}, Measures: []*Measure{},
	}
	bq = bq.WithParameters(desired.Parameters())
	d := &differ{bq: bq, config: desired.Config, target: target, after: desired.Manifest, now: time.Now()}
	if err := d.prepare(ctx); err != nil {
		result.Error = d.problem(err)
		return result
	}
	result.Tables = d.affectedTables()
	var comparisons []comparison
	for i := range result.Tables {
		comparisons = append(comparisons, d.compareTable(ctx, &result.Tables[i]))
	}
	measures, ofMeasures := d.compareMeasures(ctx)
	d.run(ctx, append(comparisons, ofMeasures...)...)
	result.Measures, result.Notes, result.BytesBilled = measures, d.notes, d.billed.Load()
	return result
}

// affectedTables lists the tables and views to compare. One that is renamed stands once, under its new name.
func (d *differ) affectedTables() []Table {
	tables := []Table{}
	for _, name := range d.affected {
		t := Table{Name: name}
		before, after := d.versions(t)
		if from := d.config.RenamesOf(name).Table; before.Name == "" && d.before.Nodes.Has(from) {
			t.RenamedFrom = from
		}
		isOldName := slices.ContainsFunc(tables, func(t Table) bool { return t.RenamedFrom == name })
		if !isOldName && (before.Kind.IsRelation() || after.Kind.IsRelation()) {
			tables = append(tables, t)
		}
	}
	return tables
}

// prepare reads the stored definitions, and finds the nodes that the new ones can move.
func (d *differ) prepare(ctx context.Context) (err error) {
	if d.before, err = discover.Held(ctx, d.bq, d.target); warehouse.IsMissingDataset(err) {
		d.notes, err = append(d.notes, "The dataset does not exist yet, so every table is new."), nil
	} else if err != nil {
		return err
	}
	d.after.Nodes = slices.Clone(d.after.Nodes)
	d.views, d.keptBefore, d.keptAfter = map[schema.Ref]string{}, map[schema.Ref]string{}, map[schema.Ref]string{}
	for i, n := range d.after.Nodes {
		old, existed := d.before.Nodes.Find(n.Name)
		hasSameRows := n.SQL != "" && old.SQL == n.SQL && old.Source.KeepsDeleted == n.Source.KeepsDeleted &&
			old.Kind.IsRelation() == n.Kind.IsRelation()
		isRedefined := !existed || (old.Definition != n.Definition && !hasSameRows)
		readsAffected := slices.ContainsFunc(n.Reads, d.isAffected)
		switch {
		case n.Kind.Traits().IsScript && readsAffected:
			d.notes = append(d.notes, "The step "+n.Name+" reads a table that is compared here. It was not run.")
		case n.Kind.Traits().IsScript:
		case isRedefined || readsAffected || d.mayBeEdited(ctx, n):
			d.affected = append(d.affected, n.Name)
			d.followViews(ctx, n)
		case n.Source.KeepsDeleted || old.SQL == "": // only the table has all its rows
			d.after.Nodes[i].SQL = ""
		}
	}
	for i, old := range d.before.Nodes {
		n, stays := d.after.Nodes.Find(old.Name)
		if !stays && old.Kind.IsRelation() {
			d.affected = append(d.affected, old.Name)
		}
		if !slices.Contains(d.affected, old.Name) {
			d.before.Nodes[i] = n
		} else if err := d.complete(ctx, &d.before.Nodes[i]); err != nil {
			return err
		}
	}
	for _, t := range d.affectedTables() {
		err = cmp.Or(err, d.keepRows(ctx, t))
	}
	return err
}

// mayBeEdited reports a table that only apply writes, and that apply may have to put right.
func (d *differ) mayBeEdited(ctx context.Context, n manifest.Node) bool {
	if !n.Kind.Traits().LoadedByApply {
		return false
	}
	state, _ := discover.State(ctx, d.bq, d.target) // whatever cannot be read is reported by the comparison
	table, _ := d.bq.Table(ctx, d.target.Ref(n.Name))
	return !state.IsConfirmed(n, table)
}

func (d *differ) isAffected(ref schema.Ref) bool {
	return ref == d.target.Ref(ref.Name) && slices.Contains(d.affected, ref.Name)
}

// followViews lets a model's inputs be stood in for where it reads them through someone else's view.
func (d *differ) followViews(ctx context.Context, n manifest.Node) {
	for _, ref := range d.after.Nodes.Outside(d.target.Ref(""), n) {
		if !n.Kind.IsModel() || ref.Project != d.target.Project {
			continue
		}
		if view, err := d.bq.Table(ctx, ref); err == nil && view.Kind == schema.ViewKind && view.HasGoogleSQL() {
			d.views[ref] = view.SQL
		}
	}
}

// complete finds the columns of a stored node that an earlier release did not record. If its definition does not run
// on today's source, the table is compared as it stands.
func (d *differ) complete(ctx context.Context, n *manifest.Node) error {
	if n.Kind == config.FlatTable && n.SQL != "" {
		if _, err := d.bq.DryRun(ctx, n.SQL); err != nil {
			n.SQL = ""
			d.notes = append(d.notes, "The stored definition of "+n.Name+" does not run by itself today, "+
				"so its table was read, with the rows of its last refresh.")
		}
	}
	if n.Columns != nil || n.Kind == config.FunctionModel {
		return nil
	}
	table, err := d.bq.Table(ctx, d.target.Ref(n.Name))
	if warehouse.IsNotFound(err) {
		return nil
	}
	for _, f := range table.Fields {
		n.Columns = append(n.Columns, manifest.Column{Field: f})
	}
	if n.Kind == config.ViewModel {
		n.SQL = table.SQL
	}
	return err
}

func (d *differ) problem(err error) *outcome.Problem {
	return diagnose.Problem(err, diagnose.Subject{Settings: d.config.Settings, Dataset: d.target.Dataset})
}
