package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// effect is what a plan does to a table's structure.
type effect int

const (
	same effect = iota
	altered
	created
	rebuilt
)

// table plans the changes to a table's columns and layout.
func (p *planner) table(t compile.Table) effect {
	name := t.Ref.Name
	p.installs.add(p.freeName(t.Ref, config.TableModel)...)
	have, exists := p.existing.Tables[name]
	if !exists {
		p.create(t)
		return created
	}
	if reason := p.obstacle(t.Ref, have); reason != "" {
		p.block(TableObject, name, reason)
		return same
	}
	if reasons := p.differences(t, have); reasons != nil {
		p.rebuild(t, have, reasons)
		return rebuilt
	}

	added := t.Fields().Without(have.Fields)
	p.trim(t, have)
	p.installs.add(describe(TableObject, t, have)...)
	p.uncluster(t, have)
	change := Change{Action: Alter, Kind: TableObject, Name: name, Downstream: p.downstream(name)}
	// Each is a job of its own, which can be tried again if it meets the limit on a table's changes.
	for _, f := range tooStrict(t, have) {
		change.Detail = "allow NULL in " + f.Name
		change.SQL = sqlgen.RelaxColumn(t.Ref, f.Name)
		p.installs.add(change)
	}
	if len(added) == 0 {
		return same
	}
	change.Detail = "add " + list(added.Names())
	change.SQL = sqlgen.AddColumns(t.Ref, added)
	change.Risks = append(personal(t, added), displaced(t, have)...)
	p.installs.add(change)
	return altered
}

func (p *planner) create(t compile.Table) {
	name := t.Ref.Name
	staging := manifest.Staging(t.Ref)
	change := Change{Kind: TableObject, Name: name, Downstream: p.downstream(name)}
	built, found := p.existing.Tables[staging.Name]
	if found && p.fits(t, built) && built.Expires.IsZero() && len(p.oldCopiesOf(name)) > 0 {
		// It comes first, before a trial makes that staging table anew.
		p.kept[staging.Name] = true
		change.Action = Swap
		change.Detail = "finish a rebuild that was interrupted"
		change.SQL = sqlgen.RenameTable(staging, name)
		p.setup.add(p.reset([]string{name}), change)
		return
	}
	change.Action = Create
	change.Detail = fmt.Sprintf("%d columns, from %s", len(t.Columns), t.From)
	change.SQL = sqlgen.CreateTable(t)
	change.Risks = personal(t, t.Fields())
	p.installs.add(change)
}

// trim drops the columns that have left the config.
func (p *planner) trim(t compile.Table, have schema.Object) {
	removed := have.Fields.Without(t.Fields())
	if len(removed) == 0 {
		return
	}
	name := t.Ref.Name
	change := Change{
		Action:     Alter,
		Kind:       TableObject,
		Name:       name,
		Detail:     "drop " + list(removed.Names()),
		Risks:      p.dropRisks(name, removed),
		Blocked:    p.unlessDropsAllowed(removed),
		Downstream: p.downstream(name),
		Destroys:   []string{name},
		Withdraws:  removed.Names(),
		SQL:        sqlgen.DropColumns(t.Ref, removed),
	}
	for _, f := range removed {
		if slices.Contains(have.KeyColumns, f.Name) {
			change.Blocked = fmt.Sprintf("BigQuery cannot drop %s, which is in a primary or foreign key. "+
				"Drop that constraint first", f.Name)
		}
	}
	p.trims.add(change)
}

func (p *planner) unlessDropsAllowed(removed schema.Fields) string {
	if len(removed) == 0 || p.options.DropColumns {
		return ""
	}
	return fmt.Sprintf("the config does not have %s, which would be left empty. "+
		"List them under `columns`, give a renamed one `renamed_from`, or pass --drop-columns", list(removed.Names()))
}

// dropRisks also says where dropped columns live on, which matters if they are personal data.
func (p *planner) dropRisks(name string, removed schema.Fields, newCopies ...string) []string {
	risks := []string{"reports that read those columns will fail"}
	if p.held(name).IsMaster() {
		risks = append(risks, "the rows that only this master table has lose those values")
	}
	holders := slices.DeleteFunc(p.oldCopiesOf(name), func(old string) bool {
		return len(removed.Without(p.existing.Tables[old].Fields)) == len(removed)
	})
	holders = append(holders, newCopies...)
	if len(holders) > 0 && !p.options.DropTables {
		risks = append(risks, "old copies still hold them: "+list(holders)+". --drop-tables drops those")
	}
	return risks
}

// fits reports whether a table needs no change at all.
func (p *planner) fits(t compile.Table, have schema.Object) bool {
	return p.differences(t, have) == nil && len(have.Fields) == len(t.Columns) &&
		len(t.Fields().Without(have.Fields)) == 0 && len(tooStrict(t, have)) == 0
}

// differences lists what cannot be changed in place.
func (p *planner) differences(t compile.Table, have schema.Object) (reasons []string) {
	for _, want := range t.Fields() {
		f, found := have.Fields.Find(want.Name)
		if !found {
			continue
		}
		// A column such as NUMERIC(10, 2) would round what it is given.
		if from, to := sqlgen.TypeOf(f)+f.Parameters, sqlgen.TypeOf(want); from != to {
			reasons = append(reasons, fmt.Sprintf("%s changes from %s to %s", want.Name, from, to))
		}
	}
	if !strings.EqualFold(have.Partitioning.String(), t.Partitioning.String()) {
		reasons = append(reasons, fmt.Sprintf("partitioning changes from %s to %s", have.Partitioning, t.Partitioning))
	}
	if needsOtherCluster(t, have) {
		reasons = append(reasons,
			fmt.Sprintf("clustering changes from (%s) to (%s)", list(have.Cluster), list(t.Cluster)))
	}
	if loss := p.rowLoss(t, have); loss != "" {
		reasons = append(reasons, loss)
	}
	return reasons
}

// tooStrict returns the columns that are NOT NULL and may now have to hold NULL.
// One that is to be dropped is among them, because the table is loaded before that.
func tooStrict(t compile.Table, have schema.Object) schema.Fields {
	wanted := t.Fields()
	return slices.DeleteFunc(slices.Clone(have.Fields), func(f schema.Field) bool {
		want, _ := wanted.Find(f.Name)
		return want.Required || !f.Required
	})
}

// displaced warns where a new field may have taken the name of a column that reports read.
func displaced(t compile.Table, have schema.Object) (risks []string) {
	for _, c := range t.Columns {
		_, wasThere := have.Fields.Find(c.CollidedName)
		if _, isThere := have.Fields.Find(c.Name); wasThere && !isThere {
			risks = append(risks, fmt.Sprintf(
				"two fields want the name %s, and %s goes to %s: if %[1]s holds it now, list it with that `name`",
				c.CollidedName, c.SQL, c.Name))
		}
	}
	return risks
}

func personal(t compile.Table, among schema.Fields) []string {
	var names []string
	for _, c := range t.Columns {
		if _, isNew := among.Find(c.Name); isNew && c.Personal {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return nil
	}
	return []string{"would hold personal data, outside UltraCart's access control: " + list(names)}
}
