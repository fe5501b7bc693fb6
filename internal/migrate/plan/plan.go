// Package plan compares what a config asks for with what a dataset has, and
// lists the changes as plain values. It does no I/O.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/upgrade"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Desired is a config resolved for one dataset.
type Desired struct {
	Config  *config.Config
	Target  config.Target
	Sources []compile.Source
	// Offline are the nodes that compile without BigQuery.
	Offline []nodes.Compiled
	// Models compile against the tables as they will be. Broken are those that do not.
	Models []compile.Model
	Broken []Broken
	// Steps are those to install. Failed are the steps and models that cannot be, while the rest can.
	Steps  []compile.Step
	Failed []outcome.Table
	// Manifest has a node for each of the config's entries that compiles.
	Manifest manifest.Manifest
	// Bytes is what a full load of each table reads, by dry run.
	Bytes map[string]int64
	// Breaks says which steps would no longer compile, and why.
	Breaks []string
	// Notes are things to know about what the config reads.
	Notes []string
}

// Tables are those of all nodes but the steps.
func (d Desired) Tables() []compile.Table {
	var tables []compile.Table
	for _, source := range d.Sources {
		tables = append(tables, source.Tables...)
	}
	for _, n := range d.Offline {
		tables = append(tables, n.Table)
	}
	for _, m := range d.Models {
		tables = append(tables, m.Table)
	}
	return tables
}

// Parameters are those that the nodes' SQL reads.
func (d Desired) Parameters() (parameters []schema.Parameter) {
	for _, n := range d.Offline {
		parameters = append(parameters, n.Parameter)
	}
	return parameters
}

// Relations are the flat tables, and the models that can be read as tables.
func (d Desired) Relations() []compile.Table {
	names := d.Config.Units.Relations()
	return slices.DeleteFunc(d.Tables(), func(t compile.Table) bool { return !slices.Contains(names, t.Ref.Name) })
}

// Existing is a dataset as it is. The zero value is one that does not exist.
type Existing struct {
	Dataset schema.Dataset
	// Tables describes the tables that bqflat keeps or has kept, their copies and load_state; Names lists every table.
	Tables map[string]schema.Object
	Names  []string
	// Procedures holds those whose names bqflat could have chosen.
	Procedures map[string]schema.Object
	State      manifest.State
	// Manifest is what apply last stored. A dataset of an earlier release has none.
	Manifest manifest.Manifest
	Answers
}

// Options say what the user has allowed to be dropped or lost.
type Options struct{ DropColumns, DropTables, AllowLoss, WithoutRowPolicies, NoBackup bool }

type planner struct {
	desired  Desired
	existing Existing
	options  Options
	// nodes are those that the dataset holds, under the names that they will have.
	nodes     manifest.Nodes
	questions Questions

	phases
	notes  []string
	breaks []string
	// void lists the state rows to reset before any table is touched.
	void []string
	// staged lists the tables that get a staging table, and trials those whose checks are tried.
	staged      []schema.Ref
	trials      []trial
	loadsModels bool
	// cleanUps are the statements that remove the staging tables.
	cleanUps []string
	// undoRenames takes the renames back. storedColumns has, by table, the old names that only a rebuild changes.
	undoRenames   []string
	storedColumns map[string]map[string]string
	// oldCopies lists the tables that this plan's swaps will leave.
	oldCopies []string
	// kept names the procedures and staging tables that the config accounts for.
	kept map[string]bool
}

// planners plan the nodes that compile without BigQuery. The file of each such kind adds its own.
var planners = map[config.Kind]func(*planner, nodes.Compiled){}

// Make works out a dataset's plan.
func Make(desired Desired, existing Existing, options Options) Plan {
	p := &planner{desired: desired, existing: existing, options: options, kept: map[string]bool{}}
	p.existing.Tables = maps.Clone(existing.Tables) // what is to be dropped first is taken out
	p.notes = slices.Clone(desired.Notes)
	p.breaks = slices.Clone(desired.Breaks)
	p.nodes = upgrade.Beside(existing.Manifest, existing.Procedures, existing.State)
	p.questions.Counts = map[string]string{}
	p.storedColumns = map[string]map[string]string{}
	p.dataset()
	p.renames()
	for _, source := range desired.Sources {
		p.source(source)
	}
	for _, n := range desired.Offline {
		planners[n.Kind](p, n)
	}
	p.models()
	p.steps()
	p.tryChecks()
	p.leftovers()
	p.guardLeavers()
	p.voidState()
	p.noteRedefinitions()
	recorded := p.recordManifest()
	p.refuseExpiringDataset()

	plan := Plan{
		Project:   desired.Target.Project,
		Dataset:   desired.Target.Dataset,
		Merchant:  desired.Target.Merchant,
		Changes:   p.changes(),
		Notes:     p.notes,
		Failed:    desired.Failed,
		Breaks:    p.breaks,
		Manifest:  recorded,
		CleanUp:   strings.Join(slices.Concat(p.cleanUps, p.undoRenames), "\n"),
		Questions: p.questions,
		NoBackup:  options.NoBackup,
	}
	for _, c := range plan.Changes {
		plan.Bytes += c.Bytes
	}
	return plan
}

func (p *planner) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *planner) downstream(names ...string) []string {
	var all []string
	for _, name := range names {
		all = append(all, p.desired.Manifest.Nodes.Graph().Downstream(name)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func (p *planner) createDataset() {
	target := p.desired.Target
	if p.existing.Dataset.Location == "" {
		location := p.desired.Config.Location
		p.setup.add(Change{
			Action: Create,
			Kind:   DatasetObject,
			Name:   target.Dataset,
			Detail: "in " + location,
			SQL:    sqlgen.CreateDataset(target, location),
		})
	}
}

func (p *planner) dataset() {
	p.createDataset()
	p.refuseOtherMerchant()
	p.refuseOtherBranch()
	if len(p.desired.Sources) > 0 || len(p.desired.Config.Units) > len(p.desired.Config.Sources) {
		p.stateTable()
	}
}

func (p *planner) stateTable() {
	state, exists := p.existing.Tables[manifest.StateTable]
	missing := manifest.StateFields.Without(state.Fields)
	change := Change{Action: Alter, Kind: TableObject, Name: manifest.StateTable}
	switch {
	case !exists:
		change.Action = Create
		change.SQL = sqlgen.CreateState(p.desired.Target)
	case !manifest.IsState(state):
		change.Blocked = "it is not the load_state of UltraCart's tutorial. Rename it, or use another dataset"
	case len(missing) > 0:
		change.Detail = "add " + list(missing.Names())
		change.SQL = sqlgen.AddColumns(p.desired.Target.Ref(manifest.StateTable), missing)
	}
	if change.SQL != "" || change.Blocked != "" {
		p.setup.add(change)
	}
	if len(p.existing.State.Rows(manifest.LockRow)) == 0 {
		p.setup.add(p.reset([]string{manifest.LockRow}))
	}
	// The trials need these, so they cannot wait for the other routines.
	for _, routine := range sqlgen.StateRoutines(p.desired.Target) {
		p.setup.add(p.installation(routine, Change{Action: Replace})...)
	}
}

// voidState comes after the trials, which can be slow or fail. Before them, a run
// could load the old table again, and its state row would then vouch for the new one.
func (p *planner) voidState() {
	_, hasState := p.existing.Tables[manifest.StateTable]
	lock := slices.IndexFunc(p.setup, func(c Change) bool { return c.Action == Reset })
	if !hasState && lock >= 0 { // nothing can have run yet, so one statement makes all the rows
		p.setup[lock] = p.reset(append([]string{manifest.LockRow}, p.void...))
	} else if len(p.void) > 0 {
		p.resets.add(p.reset(p.void))
	}
}

func (p *planner) reset(names []string) Change {
	return stateChange("one row each for "+list(names), sqlgen.VoidState(p.desired.Target, names))
}

func list(names []string) string { return suggest.Some(names, 12) }
