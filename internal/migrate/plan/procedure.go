package plan

import (
	"fmt"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

func (p *planner) install(routines ...schema.Object) {
	for _, routine := range routines {
		p.installs.add(p.installation(routine, Change{Action: Replace})...)
	}
}

// installation creates or replaces a routine, and first saves one that is not as
// bqflat left it. The change gives the action for one that exists, and any risks.
func (p *planner) installation(want schema.Object, change Change) (changes []Change) {
	name := want.Ref.Name
	p.kept[name] = true
	have, exists := p.existing.Procedures[name]
	_, untouched := manifest.RoleOf(have)
	switch {
	case !exists:
		change.Action = Create
	case untouched && have.Description == want.Description:
		return nil
	case !untouched:
		changes = append(changes, save(have))
	}
	change.Kind = routineObject(want)
	change.Name = name
	change.SQL = sqlgen.CreateProcedure(want)
	return append(changes, change)
}

func routineObject(routine schema.Object) Object {
	if routine.Kind == schema.TableFunctionKind {
		return FunctionObject
	}
	return ProcedureObject
}

func save(have schema.Object) Change {
	saveAs := "saved_" + have.Ref.Name + "_" + config.Hash(have.SQL)[:8]
	return Change{
		Action: Save,
		Kind:   routineObject(have),
		Name:   have.Ref.Name,
		SaveAs: saveAs,
		Detail: "as " + saveAs + ", because bqflat did not write it as it is",
	}
}

// keep leaves the procedures of a step or a model that cannot be installed as they are.
func (p *planner) keep(name string) {
	unit, _ := p.desired.Config.Units.Find(name)
	for _, procedure := range (manifest.Node{Name: name, Kind: unit.Kind}).Procedures() {
		p.kept[procedure] = true
	}
}

func (p *planner) steps() {
	for _, failed := range p.desired.Failed {
		p.keep(failed.Table)
	}
	for _, step := range p.desired.Steps {
		name := step.Ref.Name
		if step.Skip != "" {
			p.note("Step %s is not installed: %s.", name, step.Skip)
			continue
		}
		if note := step.Note(); note != "" {
			p.note("%s", note)
		}
		worker, refresh := sqlgen.StepProcedures(step)
		change := Change{Action: Replace, Downstream: p.downstream(name), Risks: stepRisks(step)}
		p.installs.add(p.installation(worker, change)...)
		// A step that calls refresh_<its own name> must not replace what it calls.
		if step.Calls != refresh.Ref {
			p.install(refresh)
		}
	}
}

func stepRisks(step compile.Step) (risks []string) {
	if step.WindowDays > 0 {
		risks = append(risks, fmt.Sprintf(
			"a run covers only the window: fill the days before it with `bqflat run %s --mode full`", step.Ref.Name))
	}
	if !step.Script.Transactional {
		risks = append(risks,
			"it cannot run in a transaction, so it is not rolled back, retried or kept apart from a second run")
	}
	return risks
}
