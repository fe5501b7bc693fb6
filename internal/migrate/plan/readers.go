package plan

import (
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
)

// refuseReaders finds the SQL that still reads what has left the config, as after a rename. It
// compiles, and would give the same rows for ever. A model is blocked, and so is a check on what
// is about to be dropped. Any other check, and a step, get a warning.
func (p *planner) refuseReaders(left []string) {
	reason := func(use bqsql.TableUse) string {
		ref, _ := schema.ParseRef(use.Name, schema.Ref{Project: p.desired.Target.Project})
		writes := func(step compile.Step) bool { return slices.Contains(step.Writes(), ref) }
		isTakenOver := !p.options.DropTables && slices.ContainsFunc(p.desired.Steps, writes)
		if ref != p.desired.Target.Ref(ref.Name) || !slices.Contains(left, ref.Name) || isTakenOver {
			return ""
		}
		return fmt.Sprintf("reads %s, which has left the config and is no longer kept up to date. "+
			"Read what replaces it, put it back, or read a copy of it under another name", ref.Name)
	}
	for _, m := range p.desired.Models {
		for _, use := range m.Query.Tables {
			if why := reason(use); why != "" {
				p.blockSQL(m.Table.Ref.Name, fmt.Sprintf("%s: it %s", m.Declared.At(use.Line), why))
			}
		}
	}
	for _, t := range p.desired.Tables() {
		for _, check := range t.Checks {
			uses, _ := bqsql.Tables(check.Query)
			for _, use := range uses {
				why := reason(use)
				message := fmt.Sprintf("%s: the check %q %s", check.Pos, check.Name, why)
				switch {
				case why == "":
				case p.options.DropTables:
					p.blockSQL(t.Ref.Name, message)
				default:
					p.breaks = append(p.breaks, message)
				}
			}
		}
	}
	for _, step := range p.desired.Steps {
		unit, _ := p.desired.Config.Units.Find(step.Ref.Name)
		uses, _ := bqsql.Tables(step.Script.Text()) // one that cannot be parsed reads nothing that is known
		for _, use := range uses {
			if why := reason(use); why != "" {
				at := config.Pos{File: unit.Step.Path, Line: use.Line}
				p.breaks = append(p.breaks, fmt.Sprintf("%s: the step %s %s", at, unit.Name, why))
			}
		}
	}
}
