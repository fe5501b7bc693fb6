package plan

import (
	"cmp"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Broken is a model, or a table's check, that would not compile against the tables as they will be.
type Broken struct{ Name, Reason string }

func (p *planner) models() {
	for _, broken := range p.desired.Broken {
		p.blockSQL(broken.Name, broken.Reason)
		p.keep(broken.Name)
	}
	if len(p.desired.Config.Units.Of(config.TableModel)) > 0 {
		p.install(sqlgen.ModelRoutines(p.desired.Target)...)
	}
	for _, m := range p.desired.Models {
		if m.IsTable() {
			p.tableModel(m)
		} else {
			p.view(m)
		}
	}
	p.loadIndirectReaders()
}

// loadIndirectReaders loads the models that read a changed table through someone else's view or function. They are
// not tried first, since such a view cannot be pointed at a staging table.
func (p *planner) loadIndirectReaders() {
	changed := slices.Clone(p.staged)
	for _, n := range p.desired.Manifest.Nodes {
		at := slices.IndexFunc(p.desired.Models, func(m compile.Model) bool { return m.Table.Ref.Name == n.Name })
		if at < 0 || !readsAny(n.Reads, changed) {
			continue
		}
		m := p.desired.Models[at]
		changed = append(changed, m.Table.Ref)
		if m.IsTable() && p.loads.find(Load, n.Name) == nil {
			p.loadModel(m, nil)
		}
	}
}

// blockSQL stops apply because of the user's SQL in a model, or in a table's check.
func (p *planner) blockSQL(name, reason string) {
	kind := TableObject
	if unit, _ := p.desired.Config.Units.Find(name); unit.Kind.IsModel() {
		kind = ModelObject
	}
	p.block(kind, name, reason)
}

// tableModel plans a model's table and procedures. It is built when it is owed
// that, or when an input will have been written; and it is tried first if any is.
func (p *planner) tableModel(m compile.Model) {
	t := m.Table
	name := t.Ref.Name
	if m.Volatile != "" {
		p.note("The model %s is rewritten on every run, because %s.", name, m.Volatile)
	}
	effect := p.table(t)
	owed := p.reconcileState(t, effect, sqlgen.ModelDefinition(m), manifest.ModelRole)
	tried := (owed && p.needsTrials()) || p.readsStaged(m)
	if tried {
		p.stage(t, effect, owed)
		p.swapForView(t.Ref)
		p.builds.add(Change{
			Action: Stage,
			Kind:   TableObject,
			Name:   manifest.Staging(t.Ref).Name,
			Detail: "fill it from " + t.From,
			Bytes:  p.modelBytes(m),
			SQL:    sqlgen.StageModel(m, p.staged),
		})
	}
	p.install(sqlgen.ModelProcedures(m)...)
	if have := p.existing.Tables[name]; owed && effect != rebuilt && p.loses(t, have) {
		p.loadModel(m, []string{name})
	} else if owed || tried {
		p.loadModel(m, nil)
	}
}

func (p *planner) loadModel(m compile.Model, destroys []string) {
	name := m.Table.Ref.Name
	load := Change{
		Action:     Load,
		Kind:       TableObject,
		Name:       name,
		Detail:     "from " + m.Table.From,
		Tables:     []string{name},
		Bytes:      p.modelBytes(m),
		Destroys:   destroys,
		Downstream: p.downstream(name),
	}
	if !p.loadsModels { // the models write their state together
		load.Bytes += minimumBilled
		p.loadsModels = true
	}
	p.loads.add(load)
}

func (p *planner) readsStaged(m compile.Model) bool { return readsAny(m.Reads, p.staged) }

func readsAny(reads, tables []schema.Ref) bool {
	return slices.ContainsFunc(reads, func(ref schema.Ref) bool { return slices.Contains(tables, ref) })
}

// modelBytes is what a build reads at most: all the columns of its inputs.
func (p *planner) modelBytes(m compile.Model) int64 {
	bytes := p.desired.Bytes[m.Table.Ref.Name] // of tables that are not the config's
	for _, input := range m.Inputs {
		if n, _ := p.desired.Manifest.Nodes.Find(input); n.Kind.IsVirtual() {
			continue // what it reads is among the inputs too
		}
		bytes += max(cmp.Or(p.existing.Tables[input].Bytes, p.desired.Bytes[input]), minimumBilled)
	}
	return bytes
}
