package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/master"
)

// held is a table as the dataset has it.
func (p *planner) held(name string) master.Table {
	t := master.Table{Object: p.existing.Tables[name], State: p.existing.State}
	t.Ref = p.desired.Target.Ref(name)
	t.Node, _ = p.nodes.Find(name)
	return t
}

// wanted is a table as the config defines it.
func (p *planner) wanted(t compile.Table) master.Table {
	node, _ := p.desired.Manifest.Nodes.Find(t.Ref.Name)
	return master.Table{Object: schema.Object{Ref: t.Ref, Fields: t.Fields(), Labels: t.Labels}, Node: node}
}

// rowLoss says why a table cannot go on keeping the rows that its source has lost, or is "". Such a table is
// rebuilt, so that its label and its rows change together.
func (p *planner) rowLoss(t compile.Table, have schema.Object) string {
	held := p.held(t.Ref.Name)
	held.Object = have
	return held.RowLoss(p.wanted(t))
}

// keptRows says how many rows only a master table has, and asks for them to be counted if they have not been.
func (p *planner) keptRows(t master.Table) string {
	name := t.Ref.Name
	if rows, isCounted := p.existing.Counts[name]; isCounted && rows != Unknown {
		return fmt.Sprintf("the %d rows that only it has, of %d", rows, t.Rows)
	}
	view, key := t.Node.Source.View, t.Key()
	for _, s := range p.desired.Sources { // a table that left the config earlier has no node
		hasOwner := func(row manifest.StateRow) bool { return row.Owner == manifest.Owner(s.View) }
		if key == nil && slices.ContainsFunc(t.State.Rows(name), hasOwner) {
			view, key = s.View, s.Key.Names()
		}
	}
	if key != nil {
		p.questions.Counts[name] = sqlgen.CountKeptRows(p.desired.Target.Ref(p.storedName(name)), view, key)
	}
	return fmt.Sprintf("those of its %d rows that its source no longer has", t.Rows)
}

// guardRows blocks a change by which a master table would lose its history, unless that is allowed.
func (p *planner) guardRows(change *Change, t master.Table, loss, remedy string) {
	if loss == "" || t.Rows == 0 {
		return
	}
	if p.options.AllowLoss {
		change.Risks = append(change.Risks, loss+", which loses "+p.keptRows(t))
		return
	}
	change.Blocked = cmp.Or(change.Blocked,
		fmt.Sprintf("%s, which would lose %s. %s, or pass --allow-loss", loss, p.keptRows(t), remedy))
}

// guardReload stops a load that would hide a master table's loss of rows, or spoil values that no source has.
func (p *planner) guardReload(t compile.Table) {
	name := t.Ref.Name
	have, next := p.held(name), p.wanted(t)
	if have.Kind != schema.TableKind || !next.IsMaster() || have.RowLoss(next) != "" {
		return
	}
	if have.IsShort() && !p.options.AllowLoss {
		p.block(TableObject, name, fmt.Sprintf("this master table has %d rows, and its last refresh left %d. Bring them "+
			"back with `bqflat restore %s --backup latest --in-place`, or pass --allow-loss",
			have.Rows, have.RecordedRows(), p.storedName(name)))
	}
	if stored := p.storedName(name); have.IsMaster() && !p.options.AllowLoss {
		if lost := have.LostColumns(); len(lost.Without(next.Fields)) < len(lost) { // the config still has one
			p.block(TableObject, name, "this master table has lost the column "+list(lost.Names())+". Bring that back with "+
				"`bqflat restore "+stored+" --backup latest --in-place`, or pass --allow-loss")
		}
		p.questions.Reloaded = append(p.questions.Reloaded, stored)
		if slices.Contains(p.existing.Edited, stored) {
			p.block(TableObject, name, "this master table was edited by hand. Undo that with `bqflat restore "+stored+
				" --backup latest --in-place`, or pass --allow-loss")
		}
	}
	loss := have.ValueLoss(next)
	if rows, isCounted := p.existing.Counts[name]; loss == "" || have.Rows == 0 || (isCounted && rows == 0) {
		return
	}
	if p.options.AllowLoss {
		p.note("In the master table %s, %s. No source can correct %s: to convert them, use an UPDATE, "+
			"and then run the table with --mode full.",
			name, loss, p.keptRows(have))
		return
	}
	p.block(TableObject, name, fmt.Sprintf("%s, and no source can correct %s. Add a new column beside the old, "+
		"give a renamed one `renamed_from`, or pass --allow-loss", loss, p.keptRows(have)))
}

// guardLeavers stops a master table from leaving the config: its rows would not be in the table that replaces it.
func (p *planner) guardLeavers() {
	for _, n := range p.nodes.Of(config.FlatTable) {
		t := p.held(n.Name)
		unit, _ := p.desired.Config.Units.Find(n.Name)
		isPlanned := unit.Kind.FillsTables() || unit.Kind.IsVirtual() || (unit.Kind == "" && p.options.DropTables)
		if isPlanned || p.options.AllowLoss || !t.IsMaster() || t.Rows == 0 {
			continue
		}
		p.block(TableObject, n.Name, fmt.Sprintf("this master table has left the config, which ends its history: no "+
			"other table gets %s. If it has a new name, give that `renamed_from: %s`. Or pass --allow-loss",
			p.keptRows(t), n.Name))
	}
}

// isSwapping reports whether the plan starts by finishing a table's interrupted rebuild.
func (p *planner) isSwapping(name string) bool { return p.setup.find(Swap, name) != nil }

// tableBeforeTrials is a table as it is once any interrupted rebuild has been finished.
func (p *planner) tableBeforeTrials(name string) (schema.Object, bool) {
	if p.isSwapping(name) {
		name += manifest.StagingSuffix
	}
	have, exists := p.existing.Tables[name]
	return have, exists
}

// keepRows has a master table's own rows put into its staging table: before that is loaded, so that the checks see
// them and a value that does not fit its new type stops the trial, and again just before it takes their place.
func (p *planner) keepRows(s compile.Source, t compile.Table, replacement *Change) {
	name := t.Ref.Name
	have, exists := p.tableBeforeTrials(name)
	if !p.wanted(t).IsMaster() || !exists || p.rowLoss(t, have) != "" {
		return
	}
	early, late := sqlgen.KeepRows(s, t, have.Fields, p.storedColumns[name])
	p.builds.add(Change{
		Action: Fill,
		Kind:   TableObject,
		Name:   manifest.Staging(t.Ref).Name,
		Detail: "with the rows that only " + name + " has",
		Bytes:  2*max(have.Bytes, minimumBilled) + 2*minimumBilled,
		SQL:    early,
	})
	replacement.SQL = late + "\n" + replacement.SQL
}

// refuseToStartAgain stops a master table that has gone from being made anew, as if it had never had other rows.
// One whose state row has gone may have lost rows too, which only a backup can tell.
func (p *planner) refuseToStartAgain(t compile.Table) {
	name := t.Ref.Name
	have := p.held(name)
	_, exists := p.existing.Tables[name]
	if (exists && !have.IsUnrecorded()) || !p.wanted(t).IsMaster() || p.options.AllowLoss || p.isSwapping(name) {
		return
	}
	if p.questions.Backups == nil {
		p.questions.Backups = map[string]int64{}
	}
	if exists {
		p.questions.Backups[name] = have.Rows + 1
		if restore := p.existing.Restores[name]; restore != "" {
			p.block(TableObject, name, fmt.Sprintf("this master table has %d rows and no state, and a backup has more. "+
				"Bring them back with `%s`, or pass --allow-loss", have.Rows, restore))
		}
		return
	}
	names := []string{name}
	if from := p.renamedFrom(name); from != "" {
		names = append(names, from)
	}
	var remedy string
	for _, name := range names {
		p.questions.Backups[name] = 0
		switch copies := p.oldCopiesOf(name); {
		case remedy != "":
		case len(copies) > 0:
			remedy = "Restore it, or rename " + slices.Max(copies) + " back to it"
		case p.existing.Restores[name] != "":
			remedy = "Bring it back with `" + p.existing.Restores[name] + "`"
		case p.held(name).RecordedRows() > 0:
			remedy = "No backup was found, but BigQuery's time travel can bring a table back for some days. Use that"
		}
	}
	if remedy != "" {
		p.block(TableObject, name,
			"this master table is missing, and would start again without its history. "+remedy+", or pass --allow-loss")
	} else if p.existing.BackupsError != "" && len(p.existing.State) == 0 {
		p.block(TableObject, name, "this master table is missing, and it is not known whether a backup has it: "+
			p.existing.BackupsError+" Correct that, or if the table is new, pass --allow-loss")
	}
}
