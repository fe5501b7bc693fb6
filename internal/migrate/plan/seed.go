package plan

import (
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

func init() { planners[config.SeedKind] = (*planner).seed }

// seed plans a seed's table. Its rows go to a staging table, and from there to the table in one step.
func (p *planner) seed(s nodes.Compiled) {
	t := s.Table
	name := t.Ref.Name
	effect := p.table(t)
	rows := p.existing.State.Rows(name)
	if effect == same && len(rows) == 1 && rows[0].IsValid(s.Definition) && rows[0].Config == t.Fingerprint &&
		p.existing.Tables[name].Rows == int64(len(s.Rows)) {
		return
	}
	if !p.needsTrials() {
		p.firstSeed(s)
		return
	}
	p.stage(t, effect, true)
	p.phases.builds = append(p.phases.builds, seedRows(s, manifest.Staging(t.Ref))...)
	phase := &p.phases.installs
	if effect != rebuilt {
		p.fill(t)
		phase = &p.phases.fills
	}
	isLast := func(c Change) bool { return c.Name == name && (c.Action == Fill || c.Action == Swap) }
	if at := slices.IndexFunc(*phase, isLast); at >= 0 {
		p.loadsSeed(&(*phase)[at], s)
	}
}

// loadsSeed marks the change that gives a seed's table its rows.
func (p *planner) loadsSeed(change *Change, s nodes.Compiled) {
	change.Detail = fmt.Sprintf("%d rows, from %s", len(s.Rows), s.Table.From)
	change.Result = &outcome.Table{
		Table: change.Name, Dataset: p.desired.Target.Dataset, Merchant: p.desired.Target.Merchant,
		Status: outcome.Refreshed, RowsInserted: new(int64(len(s.Rows))),
		RowsDeleted: new(p.existing.Tables[change.Name].Rows),
	}
}

// firstSeed loads a seed in a new dataset, where nothing is tried first.
func (p *planner) firstSeed(s nodes.Compiled) {
	t := s.Table
	if len(s.Rows) == 0 {
		p.phases.fills = append(p.phases.fills, seedRows(s, t.Ref)...)
		return
	}
	staging := manifest.Staging(t.Ref)
	p.kept[staging.Name] = true
	changes := []Change{{Action: Stage, Kind: TableObject, Name: staging.Name, SQL: sqlgen.CreateStaging(t)}}
	changes = append(changes, seedRows(s, staging)...)
	if len(t.Checks) > 0 {
		changes = append(changes, Change{
			Action: Check, Kind: TableObject, Name: staging.Name, Tables: []string{t.Ref.Name},
			Bytes: int64(len(t.Checks)) * minimumBilled, SQL: sqlgen.Trial(t, []schema.Ref{staging}, false),
		})
	}
	fill := Change{Action: Fill, Kind: TableObject, Name: t.Ref.Name, Bytes: 3 * minimumBilled, SQL: sqlgen.Fill(t)}
	p.loadsSeed(&fill, s)
	changes = append(changes, fill)
	phase := &p.phases.fills
	if slices.ContainsFunc(t.Checks, func(c compile.Check) bool { return c.Query != "" }) {
		phase = &p.phases.loads // a query may need the rows of the flat tables
	}
	*phase = append(*phase, changes...)
	p.phases.drops = append(p.phases.drops, dropStaging(staging))
}

// seedRows are the changes that put a seed's rows in an empty table, and vouch for them.
func seedRows(s nodes.Compiled, into schema.Ref) (changes []Change) {
	change := Change{Action: Fill, Kind: TableObject, Name: into.Name, Detail: "from " + s.Table.From}
	for _, change.SQL = range sqlgen.InsertSeed(into, s.Fields(), s.Rows) {
		changes = append(changes, change)
	}
	return append(changes, Change{
		Action: Reset, Kind: TableObject, Name: manifest.StateTable, Detail: "record " + into.Name,
		Bytes: 2 * minimumBilled, SQL: sqlgen.RecordLoaded(into, s.Node, len(s.Rows)),
	})
}

// leftoverSeeds lists the seeds that have left the config, apart from those that are known already.
func (p *planner) leftoverSeeds(known []string) (names []string) {
	for _, row := range p.existing.State {
		if row.Kind().FillsTables() && !manifest.IsScratch(row.Table) && !slices.Contains(known, row.Table) {
			names = append(names, row.Table)
		}
	}
	return names
}
