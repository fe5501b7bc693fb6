package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
)

// trial is a table whose checks apply tries before it changes anything.
type trial struct {
	table        compile.Table
	mustHaveRows bool
}

// needsTrials reports whether tables are loaded into staging tables first. Only in a new dataset is there no row to
// lose and no run to break. It holds for all tables or none, because a model's trial reads those of its inputs.
func (p *planner) needsTrials() bool {
	return len(p.existing.Procedures) > 0 || slices.ContainsFunc(p.desired.Tables(), func(t compile.Table) bool {
		have, exists := p.existing.Tables[t.Ref.Name]
		return exists && !have.IsView() && (have.Rows > 0 || p.differences(t, have) != nil)
	})
}

// stage gives a table a staging table, unless its rebuild has, and has it tried.
// With keepRows, a table that has rows may not be left without any.
func (p *planner) stage(t compile.Table, effect effect, keepRows bool) {
	hasRows := p.existing.Tables[t.Ref.Name].Rows > 0
	p.trials = append(p.trials, trial{table: t, mustHaveRows: keepRows && hasRows && !p.options.AllowLoss})
	drop := dropStaging(manifest.Staging(t.Ref))
	p.markStaged(t.Ref, drop)
	if effect != rebuilt {
		p.builds.add(tableChange(Stage, t.Ref.Name, "try it first as "+drop.Name, sqlgen.CreateStaging(t)))
		p.drops.add(drop)
	}
	p.protectStaging(t.Ref, effect)
}

// markStaged makes the later trials read an object's staged copy, which is dropped if one of them fails.
func (p *planner) markStaged(ref schema.Ref, drop Change) {
	p.kept[drop.Name] = true
	p.staged = append(p.staged, ref)
	p.cleanUps = append(p.cleanUps, drop.SQL)
}

func dropStaging(staging schema.Ref) Change {
	return Change{
		Action: Drop,
		Kind:   TableObject,
		Name:   staging.Name,
		Bytes:  minimumBilled, // for its state row
		SQL:    sqlgen.DropStaging(staging),
	}
}

// replaceRows returns the change that gives a table its staging table's rows: the swap of its rebuild, or a new fill.
func (p *planner) replaceRows(t compile.Table, effect effect) *Change {
	name := t.Ref.Name
	if effect == rebuilt {
		return p.installs.find(Swap, name)
	}
	change := Change{
		Action: Fill,
		Kind:   TableObject,
		Name:   name,
		Detail: "from " + manifest.Staging(t.Ref).Name,
		Bytes:  p.loadBytes(name) + 2*minimumBilled,
		SQL:    sqlgen.Fill(t),
	}
	have := p.existing.Tables[name]
	if have.Rows > 0 {
		risk := fmt.Sprintf("the %d rows of %s are replaced, in one transaction", have.Rows, name)
		if p.wanted(t).IsMaster() {
			risk += "; those that its source no longer has are kept"
		}
		change.Risks = []string{risk}
	}
	if p.loses(t, have) {
		change.Destroys = []string{name}
	}
	p.fills.add(change)
	return p.fills.find(Fill, name)
}

// loses reports whether loading a table under its new definition may lose rows or empty columns.
func (p *planner) loses(t compile.Table, have schema.Object) bool {
	return have.Rows > 0 && (p.options.AllowLoss || len(have.Fields.Without(t.Fields())) > 0)
}

// tryNewChecks tries a table's checks on the rows that it has, unless it was applied from this very config.
func (p *planner) tryNewChecks(t compile.Table) {
	if applied, _ := p.nodes.Find(t.Ref.Name); applied.Config != t.Fingerprint {
		p.trials = append(p.trials, trial{table: t})
	}
}

// tryChecks comes after all the builds, because a `query` may read any staging table.
func (p *planner) tryChecks() {
	for _, trial := range p.trials {
		p.checks.add(trial.check(p.staged)...)
	}
}

// check returns the change that tries a table's checks, if it has any.
func (trial trial) check(staged []schema.Ref) []Change {
	t := trial.table
	var tried []string
	if trial.mustHaveRows {
		tried = append(tried, "that it still has rows")
	}
	for _, check := range t.Checks {
		tried = append(tried, strconv.Quote(check.Name))
	}
	if tried == nil {
		return nil
	}
	change := tableChange(Check, t.Ref.Name, list(tried), sqlgen.Trial(t, staged, trial.mustHaveRows))
	change.Tables, change.Bytes = []string{t.Ref.Name}, int64(len(t.Checks))*minimumBilled
	return []Change{change}
}
