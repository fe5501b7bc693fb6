package compile

import (
	"errors"
	"maps"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
)

// CheckOffline finds what is wrong with a config's SQL, as far as can be told
// without BigQuery. The warnings are what only BigQuery can settle, or may be meant.
func CheckOffline(c *config.Config) (mistakes, warnings config.Mistakes) {
	var o offline
	for _, target := range c.Targets {
		_, wrong := ResolveModels(c, target)
		o.mistakes.Join(wrong)
		for _, u := range c.For(target).Units {
			switch u.Kind {
			case config.FlatTable:
				for _, table := range u.Source.Tables {
					o.table(target, table)
				}
			case config.TableModel:
				resolveChecks(u.Model.Checks, u.Name, nil, target.Vars, &o.mistakes)
			case config.StepKind:
				o.step(target, u.Step)
			}
		}
	}
	return o.mistakes, o.warnings
}

type offline struct {
	mistakes, warnings config.Mistakes
}

func (o *offline) table(target config.Target, table config.Table) {
	o.expression("`where`", table.Where, target.Vars)
	for _, c := range table.Columns {
		o.expression("column "+c.Name.Value, c.SQL, target.Vars)
		if c.Name.Value != "" {
			checkColumnName(c.Name.Value, "it", c.Name.Pos, &o.mistakes)
		}
	}
	if by := table.PartitionBy; by.Value != "" {
		if _, _, ok := parsePartitionBy(by.Value); !ok {
			o.mistakes.Add(by.Pos, badPartitionBy, by.Value)
		}
	}
	resolveChecks(table.Checks, table.Name.Value, nil, target.Vars, &o.mistakes)
}

func (o *offline) expression(what string, text config.Text, vars bqsql.Vars) {
	if text.Value == "" {
		return
	}
	if _, err := parseFilled(text.Value, vars); err != nil {
		o.mistakes.Add(text.Pos, "%s: %v", what, err)
	}
}

func (o *offline) step(target config.Target, declared config.Step) {
	vars := target.Vars
	if declared.ForEach.Value != "" {
		vars = anyCompany(target, declared)
		if _, err := target.ParseRef(declared.ForEach.Value, target.Ref("")); err != nil {
			o.mistakes.Add(declared.ForEach.Pos, "for_each: %v", err)
		}
	}
	step, err := ResolveStep(target, declared, vars, nil)
	if mistakes, ok := errors.AsType[config.Mistakes](err); ok {
		o.mistakes.Join(mistakes)
		return
	}
	if unparsed := step.Script.Unparsed; unparsed != nil {
		o.warnings.Add(declared.Line(unparsed.Line), "step %s may have a mistake, which `bqflat plan` will ask "+
			"BigQuery about: %v", declared.Name.Value, unparsed)
	}
	if note := step.Note(); note != "" {
		o.warnings.Add(declared.Name.Pos, "%s", note)
	}
}

// anyCompany stands in for a for_each row that has every table and clause that the step mentions.
func anyCompany(target config.Target, step config.Step) bqsql.Vars {
	vars := maps.Clone(target.Vars)
	vars["company"] = bqsql.BindValue("company")
	for _, name := range mentioned(step) {
		prefix, _, _ := strings.Cut(name, ".")
		switch prefix {
		case "source", "target":
			vars[name] = bqsql.BindName("project.dataset.table")
		case "where":
			vars[name] = bqsql.BindClause(bqsql.Expression{Text: "TRUE"})
		}
	}
	return vars
}
