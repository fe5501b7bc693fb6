package plan

import (
	"fmt"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// view plans a model that is kept as a view or a table function.
func (p *planner) view(m compile.Model) {
	ref := m.Table.Ref
	as := m.Declared.Kind
	_, hasReaders := p.existing.Tables[ref.Name]
	installs, descriptions := &p.installs, &p.descriptions
	if p.awaitsLoad(ref.Name) {
		installs, descriptions = &p.loads, &p.loads
	}
	installs.add(p.freeName(ref, as)...)
	have, exists := p.existingView(ref.Name, as)
	rows := p.existing.State.Rows(ref.Name)
	// Taking over one that has this very SQL loses nothing, as when load_state has been dropped.
	hasSQL := exists && bqsql.Same(have.SQL, m.Query.Text[m.Query.Tree.Pos():])
	if exists && len(rows) == 0 && !hasSQL {
		p.block(objectOf(as), ref.Name, "something that bqflat did not make has this name, or load_state has lost "+
			"its record of it. Drop it, or rename one of the two")
		return
	}

	isCurrent := hasSQL && len(rows) == 1 && rows[0].IsValid(sqlgen.ModelDefinition(m)) &&
		(as == config.ViewModel || m.Table.Description == "" || m.Table.Description == have.Description)
	if (!isCurrent && p.needsTrials()) || p.readsStaged(m) {
		p.stageView(m)
		if hasReaders && !isCurrent {
			p.tryViewOnData(ref, as, p.modelBytes(m))
		}
	}
	if !isCurrent {
		m.Table = keepingMetadata(m.Table, have)
		installs.add(p.installView(m, have, exists))
		have = schema.Object{Description: m.Table.Description, Labels: m.Table.Labels, Fields: undescribed(&m.Table)}
	}
	if as == config.ViewModel {
		descriptions.add(describe(ViewObject, m.Table, have)...)
		installs.add(p.aliasView(ref)...)
	}
}

func objectOf(as config.Kind) Object { return Object(as.Traits().Object) }

// existingView describes a view, or a table function as if it were one.
func (p *planner) existingView(name string, as config.Kind) (schema.Object, bool) {
	if as == config.ViewModel {
		have, exists := p.existing.Tables[name]
		return have, exists
	}
	function, exists := p.existing.Procedures[name]
	return function, exists
}

// undescribed returns the columns of a view that has just been made, and marks each description as one to set.
func undescribed(t *compile.Table) schema.Fields {
	fields := t.Fields()
	for i := range fields {
		t.Columns[i].Described = fields[i].Description != ""
		fields[i].Description = ""
	}
	return fields
}

func (p *planner) installView(m compile.Model, have schema.Object, exists bool) Change {
	name := m.Table.Ref.Name
	if len(p.existing.State.Rows(name)) != 1 {
		p.void = append(p.void, name)
	}
	change := Change{
		Action:     Create,
		Kind:       objectOf(m.Declared.Kind),
		Name:       name,
		Detail:     fmt.Sprintf("%d columns, from %s", len(m.Table.Columns), m.Table.From),
		Downstream: p.downstream(name),
		Bytes:      minimumBilled, // for its state row
		SQL:        sqlgen.CreateView(m),
	}
	change.Risks = personal(m.Table, m.Table.Fields().Without(have.Fields))
	if exists {
		change.Action = Replace
	}
	if removed := have.Fields.Without(m.Table.Fields()); len(removed) > 0 {
		change.Risks = append(change.Risks, "reports that read "+list(removed.Names())+" will fail")
		change.Withdraws = removed.Names()
	}
	return change
}

// stageView makes a copy that reads the staging tables, for the trials of whatever reads it.
func (p *planner) stageView(m compile.Model) {
	drop := dropView(manifest.Staging(m.Table.Ref), m.Declared.Kind)
	p.builds.add(Change{
		Action: Stage,
		Kind:   drop.Kind,
		Name:   m.Table.Ref.Name,
		Detail: "try it first as " + drop.Name,
		SQL:    sqlgen.StageModel(m, p.staged),
	})
	p.markStaged(m.Table.Ref, drop)
	p.drops.add(drop)
}

func dropView(ref schema.Ref, as config.Kind) Change {
	return Change{Action: Drop, Kind: objectOf(as), Name: ref.Name, SQL: sqlgen.DropView(ref, as)}
}

// freeName returns the change that drops what bqflat made under a name, if that is to be another kind of object.
func (p *planner) freeName(ref schema.Ref, as config.Kind) []Change {
	rows := p.existing.State.Rows(ref.Name)
	have, exists := p.existing.Tables[ref.Name]
	switch {
	case len(rows) == 0:
	case rows[0].Kind().IsVirtual() && rows[0].Kind() != as:
		if have.IsView() {
			delete(p.existing.Tables, ref.Name)
		}
		return []Change{dropView(ref, rows[0].Kind())}
	case exists && !have.IsView() && as.IsVirtual():
		drop := p.dropTable(ref.Name)
		if !p.options.DropTables {
			drop.Blocked = fmt.Sprintf("it is a table, and its rows would go for it to become a %s. "+
				"Pass --drop-tables", as)
		}
		delete(p.existing.Tables, ref.Name)
		return []Change{drop}
	}
	return nil
}
