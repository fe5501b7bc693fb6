package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/inspect"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
	"github.com/bqflat/bqflat/internal/warehouse/price"
)

// dataset runs the checks of one target.
func (e *exam) dataset(ctx context.Context) {
	existing, known, queryable := e.existing(ctx)
	desired, unresolved := e.resolve(ctx)
	e.watermarks(existing.State)
	if !known {
		return
	}

	e.dailyBackup(ctx, existing)
	e.masterBackups(ctx, existing)
	var changes []plan.Change
	if e.Mistakes != nil {
		e.note("The dataset was not compared with the config, which has mistakes.")
	} else if e.Config.File != "" {
		changes = e.compare(desired, existing, unresolved)
	}
	if !queryable {
		e.note("The dataset's procedures and rows were not checked, because jobs in %s cannot reach it.",
			e.Config.Location)
		return
	}
	e.standalone(ctx, existing)
	if e.Mistakes != nil {
		return
	}
	for _, source := range desired.Sources {
		e.installed(ctx, source, existing, changes)
	}
	e.modelDays(ctx, desired.Models, changes)
	// A step may read a table or a column that apply has yet to make.
	altersTables := slices.ContainsFunc(changes, func(c plan.Change) bool {
		return !c.IsRoutine() && c.Action != plan.Load
	})
	e.steps(ctx, desired.Steps, !altersTables)
}

// existing reads the dataset. One in the wrong location can be described, but not queried.
func (e *exam) existing(ctx context.Context) (existing plan.Existing, known, queryable bool) {
	existing, err := inspect.Existing(ctx, e.bq, e.Config, e.target)
	queryable = existing.Dataset.Location == "" || strings.EqualFold(existing.Dataset.Location, e.Config.Location)
	if !queryable {
		e.find(WrongLocation, locationFix, "The dataset %s is in %s, and jobs run in %s.",
			e.target.Dataset, existing.Dataset.Location, e.Config.Location)
	}
	m, nodesErr := discover.Manifest(ctx, e.bq, e.Config, e.target)
	e.nodes = m.Nodes
	if err == nil && !warehouse.IsNotFound(nodesErr) {
		err = nodesErr
	}
	return existing, !e.failed(err), queryable
}

const locationFix = "The dataset, its sources and --location must agree, and UltraCart's warehouse is in US. " +
	"BigQuery cannot move a dataset: choose a new --dataset, or correct --location."

// resolve checks each unit, and returns what is desired of those that are sound.
func (e *exam) resolve(ctx context.Context) (desired plan.Desired, unresolved config.Units) {
	desired = plan.Desired{Config: e.Config, Target: e.target}
	for _, u := range e.Config.Units.Of(config.FlatTable) {
		if source, sound := e.source(ctx, u.Source); sound {
			desired.Sources = append(desired.Sources, source)
		} else {
			unresolved = append(unresolved, u)
		}
	}
	desired, mistakes, err := inspect.Derived(ctx, e.bq, desired)
	for _, failed := range desired.Failed {
		e.failed(failed.Error)
	}
	if e.failed(err) {
		return desired, e.Config.Units
	}
	if unresolved == nil && !e.failed(mistakes.Err()) {
		return desired, nil
	}
	// A model cannot be judged without the tables that it reads.
	desired.Models = nil
	desired.Broken = nil
	return desired, append(unresolved, e.Config.Units.Of(config.TableModel)...)
}

// compare turns the plan into findings, and returns its changes. The procedures
// of what could not be resolved are not left over, though the plan takes them to be.
func (e *exam) compare(desired plan.Desired, existing plan.Existing, unresolved config.Units) []plan.Change {
	var unknown []string
	if unresolved != nil { // what all nodes share may be needed by those
		unknown = []string{manifest.Table, manifest.SaveState, manifest.ReadState}
	}
	for _, n := range e.nodes {
		if _, isUnresolved := unresolved.Find(n.Name); isUnresolved {
			unknown = append(unknown, n.Procedures()...)
		}
	}
	changes := plan.Make(desired, existing, plan.Options{}).Changes
	hasNewLoad := slices.ContainsFunc(changes, func(c plan.Change) bool {
		return strings.HasPrefix(c.Name, manifest.LoadPrefix)
	})
	changes = slices.DeleteFunc(changes, func(c plan.Change) bool {
		// A function's name changes with its SQL, which shows in the procedures that call it.
		if servesLoad(c) || (manifest.IsHashedFunction(c.Name) && c.Action != plan.Save && hasNewLoad) {
			return true
		}
		return (c.IsRoutine() || c.Kind == plan.ManifestObject) && slices.Contains(unknown, c.Name)
	})

	if len(changes) > 1 { // the manifest follows from the other changes
		changes = slices.DeleteFunc(changes, func(c plan.Change) bool { return c.Kind == plan.ManifestObject })
	}

	var edited, outdated, owed, pending []string
	for _, c := range changes {
		switch {
		case c.Blocked != "":
			e.find(outcome.NotApplied, "Deal with that, then run `bqflat apply`.", "apply cannot change %s: %s.",
				c.Name, c.Blocked)
		case c.Action == plan.Save:
			edited = append(edited, c.Name)
		case c.IsRoutine() && c.Action != plan.Create:
			if !slices.Contains(edited, c.Name) {
				outdated = append(outdated, c.Name)
			}
		case c.Action == plan.Load:
			owed = append(owed, c.Tables...)
		default:
			pending = append(pending, string(c.Action)+" "+string(c.Kind)+" "+c.Name)
		}
	}
	if edited != nil {
		e.find(ProcedureDiffers,
			"Put what you need of it into the config, and run `bqflat apply`, which keeps a copy of each.",
			"Written or edited by hand, in place of what the config gives: %s.", some(edited))
	}
	if outdated != nil {
		e.find(ProcedureDiffers, diagnose.ApplyFix, "Not what the config and the live schema give now: %s.",
			some(outdated))
	}
	if pending != nil {
		e.find(outcome.NotApplied, diagnose.ApplyFix, "apply has yet to %s.", some(pending))
	} else if owed != nil {
		e.note("Owed a full load, which the next run gives: %s.", some(owed))
	}
	return changes
}

// servesLoad reports whether a change is only one of the steps by which apply loads a table.
func servesLoad(c plan.Change) bool {
	switch {
	case c.Blocked != "" || c.Action == plan.Rebuild:
		return false
	case c.Action == plan.Reset:
		return !strings.Contains(c.Detail, manifest.LockRow)
	}
	return c.Trial || c.Action == plan.Fill || manifest.IsStaging(c.Name)
}

func isChanging(name string, changes []plan.Change) bool {
	return slices.ContainsFunc(changes, func(c plan.Change) bool { return c.Name == name && c.Action != plan.Load })
}

// installed checks a source's tables against it, or, if its procedure is out of
// date, whether their SELECTs still compile.
func (e *exam) installed(ctx context.Context, source compile.Source, existing plan.Existing, changes []plan.Change) {
	if isChanging(manifest.LoadPrefix+source.Name, changes) {
		e.selects(ctx, source.Name, diagnose.ApplyFix)
	}
	e.clustering(source, existing)
	e.rowCounts(ctx, source.Name, existing, changes)
}

// clustering names the tables that pay for their deletes only because they have kept their clustering.
func (e *exam) clustering(source compile.Source, existing plan.Existing) {
	var names []string
	for _, t := range source.Tables {
		if t.KeepsCluster && source.HasPartitionsOf(t) && len(existing.Tables[t.Ref.Name].Cluster) > 0 {
			names = append(names, t.Ref.Name)
		}
	}
	if names != nil {
		e.note("`cluster_by: none` on %s would save at least %s in each run that changes them, and needs no reload. "+
			"BigQuery bills for deleting the partitions of a clustered table.",
			some(names), outcome.FormatBytes(int64(len(names))*price.Minimum))
	}
}

// rowCounts verifies the loaded tables of one source by counts alone. The result goes to nobody else.
func (e *exam) rowCounts(ctx context.Context, source string, existing plan.Existing, changes []plan.Change) {
	const fix = "Run `bqflat run --mode repair`, which rewrites those partitions, " +
		"and look for something else that writes to the table."
	tables := e.nodes.Where(func(n manifest.Node) bool {
		_, isLoaded := existing.State.Built(n)
		return n.Source.Name == source && isLoaded && !isChanging(n.Name, changes)
	}).Names()
	// Only a procedure that is as bqflat wrote it is known to change nothing.
	_, isUntouched := manifest.RoleOf(existing.Procedures[manifest.VerifyPrefix+source])
	if len(tables) == 0 || !isUntouched || isChanging(manifest.VerifyPrefix+source, changes) {
		return
	}
	rows, _ := query[sqlgen.VerifyRow](ctx, e, source,
		sqlgen.CallVerify(e.target, source, tables, civil.Date{}, true).SQL())
	for _, row := range rows {
		var missing, odd []string
		for _, d := range row.Differences {
			if d.FlatRows == 0 {
				missing = append(missing, d.Partition)
			} else {
				odd = append(odd, sizes(d.Partition, d.FlatRows, d.SourceRows))
			}
		}
		if row.Loaded && missing != nil {
			e.find(MissingPartitions, fix, "%s lacks partitions that its source has: %s.", row.Table, some(missing))
		}
		if row.Loaded && odd != nil {
			e.find(OddPartitions, fix, "%s has partitions of the wrong size: %s.", row.Table, some(odd))
		}
	}
}

func (e *exam) watermarks(state manifest.State) {
	const skew = 5 * time.Minute // between this machine's clock and BigQuery's
	for _, row := range state {
		if row.Table == manifest.LockRow || time.Until(row.Watermark.In(time.UTC)) <= skew {
			continue
		}
		fix := "Run `bqflat run " + row.Table + " --mode full`, and then this, " +
			"since a full load in the tutorial's style keeps the later watermark: " +
			sqlgen.ResetWatermark(e.target, row.Table)
		if n, _ := e.nodes.Find(row.Table); n.Kind == config.FlatTable {
			fix = "Run `bqflat apply` and then `bqflat run " + row.Table + " --mode full`. " +
				"Turn off anything else that writes load_state."
		}
		e.find(FutureWatermark, fix,
			"The watermark of %s is %s UTC, in the future. "+
				"A refresh that goes by it skips every change until then.", row.Table, row.Watermark)
	}
}
