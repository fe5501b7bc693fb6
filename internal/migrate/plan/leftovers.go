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

// leftovers deals with what bqflat once made and the config no longer has. Its
// procedures are made to fail, so that nothing refreshes from an old definition.
func (p *planner) leftovers() {
	configured := p.desired.Config.Units.Names()
	var tables, forgotten []string
	var procedures []Change
	for _, name := range slices.Sorted(maps.Keys(p.existing.Procedures)) {
		have := p.existing.Procedures[name]
		role, untouched := manifest.RoleOf(have)
		if p.kept[name] || role == manifest.HandWritten {
			continue
		}
		table, isRefresh := strings.CutPrefix(name, manifest.RefreshPrefix)
		if isRefresh && p.wasLoaded(table) && !slices.Contains(configured, table) {
			forgotten = append(forgotten, table)
			if slices.Contains(p.existing.Names, table) {
				tables = append(tables, table)
			}
		}
		isFunction := have.Kind == schema.TableFunctionKind // it holds nothing, and only our procedures call it
		if !p.options.DropTables && !isFunction {
			p.install(sqlgen.Retired(have), Change{Action: Retire})
			continue
		}
		if !untouched {
			p.phases.installs = append(p.phases.installs, save(have))
		}
		drop := Change{Action: Drop, Kind: ProcedureObject, Name: name, SQL: sqlgen.DropProcedure(have)}
		if isFunction {
			p.phases.drops = append(p.phases.drops, drop)
		} else {
			procedures = append(procedures, drop)
		}
	}
	seeds := p.leftoverSeeds(slices.Concat(configured, forgotten))
	forgotten = append(forgotten, seeds...)
	tables = slices.Concat(tables, seeds, p.scratchTables(configured))
	var drops []Change
	for _, name := range tables {
		drops = append(drops, p.dropTable(name))
	}
	for _, drop := range p.leftoverViews(configured) {
		drops = append(drops, drop)
		if !p.isAlias(drop.Name) {
			tables = append(tables, drop.Name)
		} else if !p.options.DropTables {
			p.note("The old name %s stays as a view. To remove it, pass --drop-tables.", drop.Name)
		}
		forgotten = append(forgotten, drop.Name)
	}
	p.refuseReaders(forgotten)

	if !p.options.DropTables {
		if len(tables) > 0 {
			p.note("Kept, but no longer refreshed: %s. To remove them, pass --drop-tables.", list(tables))
		}
		return
	}
	// Tables go first: their procedures and state rows are what marks them as ours.
	p.phases.drops = append(p.phases.drops, drops...)
	if len(forgotten) > 0 {
		p.phases.drops = append(p.phases.drops, Change{
			Action: Reset,
			Kind:   TableObject,
			Name:   manifest.StateTable,
			Detail: "forget " + list(forgotten),
			SQL:    sqlgen.ForgetState(p.desired.Target, forgotten),
		})
	}
	p.phases.drops = append(p.phases.drops, procedures...)
}

func (p *planner) dropTable(name string) Change {
	change := Change{
		Action: Drop,
		Kind:   TableObject,
		Name:   name,
		Risks:  []string{"its rows are deleted"},
		SQL:    sqlgen.DropTable(p.desired.Target.Ref(name)),
	}
	if manifest.IsScratch(name) && p.isSpare(name) {
		return change // a backup would keep it for longer than it would have stayed
	}
	change.Destroys = []string{name}
	if t := p.held(name); t.IsMaster() && p.options.DropTables {
		p.guardRows(&change, t, "this master table is dropped", "If it has a new name, give that `renamed_from`")
	}
	return change
}

// wasLoaded reports whether bqflat has loaded a table. A step's own SQL may keep
// a state row too, but not with a definition.
func (p *planner) wasLoaded(table string) bool {
	hasDefinition := func(row manifest.StateRow) bool {
		return row.Definition != "" && !row.Kind().IsVirtual()
	}
	return slices.ContainsFunc(p.existing.State.Rows(table), hasDefinition)
}

// scratchTables returns the copies that rebuilds have left. A staging table whose
// own table is there holds nothing that is needed, so it is dropped unasked.
func (p *planner) scratchTables(configured []string) (copies []string) {
	for _, name := range slices.Concat(p.existing.Names, p.oldCopies) {
		table, isScratch := manifest.ScratchOf(name)
		switch {
		case !isScratch || p.kept[name] || slices.Contains(configured, name):
		case manifest.IsStaging(name) && p.existing.Tables[name].IsView():
			p.phases.drops = append(p.phases.drops, dropView(p.desired.Target.Ref(name), config.ViewModel))
		case manifest.IsStaging(name) && slices.Contains(p.existing.Names, table):
			p.phases.drops = append(p.phases.drops, dropStaging(p.desired.Target.Ref(name)))
		default:
			copies = append(copies, name)
			if !p.options.DropTables {
				p.expireOldCopy(name)
			}
		}
	}
	return copies
}
