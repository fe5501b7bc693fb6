package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// leftovers deals with what bqflat once made and the config no longer has.
func (p *planner) leftovers() {
	procedureDrops := p.retireProcedures()
	var forgotten, kept []string
	var tableDrops, viewDrops phase
	for _, row := range p.leftoverRows() {
		forgotten = append(forgotten, row.Table)
		switch {
		case row.Kind().IsVirtual():
			viewDrops.add(dropView(p.desired.Target.Ref(row.Table), row.Kind()))
		case slices.Contains(p.existing.Names, row.Table):
			tableDrops.add(p.dropTable(row.Table))
		}
	}
	for _, name := range p.scratchTables() {
		tableDrops.add(p.dropTable(name))
	}
	drops := slices.Concat(tableDrops, viewDrops)
	p.refuseReaders(forgotten)

	if p.options.DropTables {
		// Tables go first: their procedures and state rows are what marks them as ours.
		p.drops.add(drops...)
		if forgotten != nil {
			p.drops.add(stateChange("forget "+list(forgotten), sqlgen.ForgetState(p.desired.Target, forgotten)))
		}
		p.drops.add(procedureDrops...)
		return
	}
	for _, drop := range drops {
		if drop.Kind == ViewObject && p.isAlias(drop.Name) {
			p.note("The old name %s stays as a view. To remove it, pass --drop-tables.", drop.Name)
		} else {
			kept = append(kept, drop.Name)
		}
	}
	if kept != nil {
		p.note("Kept, but no longer refreshed: %s. To remove them, pass --drop-tables.", list(kept))
	}
}

// retireProcedures makes the procedures that have left the config fail, so that nothing refreshes from an old
// definition. With --drop-tables, it returns the changes that drop them.
func (p *planner) retireProcedures() (drops phase) {
	for _, name := range slices.Sorted(maps.Keys(p.existing.Procedures)) {
		have := p.existing.Procedures[name]
		role, untouched := manifest.RoleOf(have)
		if p.kept[name] || role == manifest.HandWritten {
			continue
		}
		phase := &drops
		if have.Kind == schema.TableFunctionKind { // it holds nothing, and only our procedures call it
			phase = &p.drops
		} else if !p.options.DropTables {
			p.installs.add(p.installation(sqlgen.Retired(have), Change{Action: Retire})...)
			continue
		}
		if !untouched {
			p.installs.add(save(have))
		}
		phase.add(Change{Action: Drop, Kind: routineObject(have), Name: name, SQL: sqlgen.DropObject(have)})
	}
	return drops
}

// leftoverRows has a state row for each table, view and function that bqflat has made and the config lacks. A
// step's own SQL may keep a state row too, but not with a definition.
func (p *planner) leftoverRows() manifest.State {
	rows := slices.DeleteFunc(slices.Clone(p.existing.State), func(row manifest.StateRow) bool {
		role, _ := manifest.RoleOf(p.existing.Procedures[manifest.RefreshPrefix+row.Table])
		isOurs := row.Kind() != "" || (row.Definition != "" && role != manifest.HandWritten)
		return !isOurs || p.isConfigured(row.Table) || manifest.IsScratch(row.Table)
	})
	slices.SortFunc(rows, func(a, b manifest.StateRow) int { return strings.Compare(a.Table, b.Table) })
	return slices.CompactFunc(rows, func(a, b manifest.StateRow) bool { return a.Table == b.Table })
}

func (p *planner) isConfigured(name string) bool {
	_, found := p.desired.Config.Units.Find(name)
	return found
}

func (p *planner) dropTable(name string) Change {
	change := tableChange(Drop, name, "", sqlgen.DropTable(p.desired.Target.Ref(name)))
	change.Risks = []string{"its rows are deleted"}
	if manifest.IsScratch(name) && p.isSpare(name) {
		return change // a backup would keep it for longer than it would have stayed
	}
	change.Destroys = []string{name}
	if t := p.held(name); t.IsMaster() && p.options.DropTables {
		p.guardRows(&change, t, "this master table is dropped", "If it has a new name, give that `renamed_from`")
	}
	return change
}

// scratchTables returns the copies that rebuilds have left. A staging table whose
// own table is there holds nothing that is needed, so it is dropped unasked.
func (p *planner) scratchTables() (copies []string) {
	for _, name := range slices.Concat(p.existing.Names, p.oldCopies) {
		table, isScratch := manifest.ScratchOf(name)
		switch {
		case !isScratch || p.kept[name] || p.isConfigured(name):
		case manifest.IsStaging(name) && p.existing.Tables[name].IsView():
			p.drops.add(dropView(p.desired.Target.Ref(name), config.ViewModel))
		case manifest.IsStaging(name) && slices.Contains(p.existing.Names, table):
			p.drops.add(dropStaging(p.desired.Target.Ref(name)))
		default:
			copies = append(copies, name)
			if !p.options.DropTables {
				p.expireOldCopy(name)
			}
		}
	}
	return copies
}
