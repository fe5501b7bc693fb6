package plan

import (
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/csvfile"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

func init() { planners[config.SeedKind] = (*planner).seed }

// seed plans a seed's table. Its rows go to a staging table, and from there to the table in one step.
func (p *planner) seed(s nodes.Compiled) {
	t := s.Table
	effect := p.table(t)
	switch {
	case effect == same && p.hasSeedRows(s):
	case p.needsTrials():
		p.stage(t, effect, true)
		p.builds.add(insertSeed(s, manifest.Staging(t.Ref))...)
		p.finishSeed(p.replaceRows(t, effect), s)
	case len(s.Rows) == 0:
		p.fills.add(insertSeed(s, t.Ref)...)
	default:
		p.firstSeed(s)
	}
}

// hasSeedRows reports whether a table has the file's rows. It asks for the table's digest if the table has been
// modified since that was last confirmed.
func (p *planner) hasSeedRows(s nodes.Compiled) bool {
	have := p.existing.Tables[s.Name]
	row, isLoaded := p.existing.State.Built(s.Node)
	if !isLoaded || row.Config != s.Config || have.Rows != int64(len(s.Rows)) {
		return false
	}
	if !p.existing.State.IsConfirmed(s.Node, have) {
		p.questions.Counts[s.Name] = sqlgen.CountEdited(s.Table.Ref, s.Node)
	}
	return p.existing.Counts[s.Name] == 0
}

// finishSeed completes the change that gives a seed's table its rows. It also confirms their digest,
// so that runs and plans need not.
func (p *planner) finishSeed(change *Change, s nodes.Compiled) {
	change.Detail = fmt.Sprintf("%d rows, from %s", len(s.Rows), s.Table.From)
	change.SQL += "\n" + sqlgen.ConfirmLoaded(s.Table.Ref, s.Node)
	change.Bytes += 2 * minimumBilled
	change.Result = &outcome.Table{
		Table: s.Name, Dataset: p.desired.Target.Dataset, Merchant: p.desired.Target.Merchant,
		Status: outcome.Refreshed, RowsInserted: new(int64(len(s.Rows))),
		RowsDeleted: new(p.existing.Tables[s.Name].Rows),
	}
}

// firstSeed loads a seed in a new dataset, where nothing is tried first.
func (p *planner) firstSeed(s nodes.Compiled) {
	t, staging := s.Table, manifest.Staging(s.Table.Ref)
	phase := &p.fills
	if slices.ContainsFunc(t.Checks, func(c compile.Check) bool { return c.Query != "" }) {
		phase = &p.loads // a query may need the rows of the flat tables
	}
	p.kept[staging.Name] = true
	phase.add(tableChange(Stage, staging.Name, "", sqlgen.CreateStaging(t)))
	phase.add(insertSeed(s, staging)...)
	phase.add(trial{table: t}.check([]schema.Ref{t.Ref})...)
	fill := Change{Action: Fill, Kind: TableObject, Name: s.Name, Bytes: 3 * minimumBilled, SQL: sqlgen.Fill(t)}
	p.finishSeed(&fill, s)
	phase.add(fill)
	p.drops.add(dropStaging(staging))
}

// insertSeed returns the changes that put a seed's rows in an empty table, and record them in its state row.
func insertSeed(s nodes.Compiled, into schema.Ref) (changes []Change) {
	if len(s.Rows) > 0 {
		comment := fmt.Sprintf("-- Here `bqflat apply` uploads the rows of %q into %s.", s.Table.From, into.Name)
		upload := tableChange(Fill, into.Name, "from "+s.Table.From, comment)
		upload.Upload = csvfile.JSONLines(s.Fields(), s.Rows)
		changes = append(changes, upload)
	}
	record := stateChange("record "+into.Name, sqlgen.RecordLoaded(into, s.Node, len(s.Rows)))
	record.Bytes = 2 * minimumBilled
	return append(changes, record)
}
