package config

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

var crossMerchantKey = Key{"cross_merchant", scalar, "true lets it name another merchant's dataset or warehouse"}

// isolation finds SQL that runs for one merchant and names another's data, as SQL pasted from the console does.
type isolation struct {
	config *Config
	// owners has the merchant of each dataset, with and without the branch. The combined dataset has all of them.
	owners   map[string]string
	mistakes *Mistakes
}

func (c *Config) isolation(ms *Mistakes) isolation {
	is := isolation{config: c, owners: map[string]string{}, mistakes: ms}
	own := func(owner string, datasets ...string) {
		for _, dataset := range datasets {
			is.owners[dataset] = owner
			is.owners[strings.TrimPrefix(dataset, c.Branch+"_")] = owner
		}
	}
	own("every merchant", c.Combined)
	for _, t := range c.Targets {
		own(t.Merchant, t.Dataset, t.Backups().Dataset, t.Restored().Dataset)
	}
	return is
}

// CheckIndirectReads refuses another merchant's data that a model or a step reaches through a view or a routine.
func (c *Config) CheckIndirectReads(t Target, name string, reads []schema.Ref) (ms Mistakes) {
	u, _ := c.Units.Find(name)
	if len(c.Targets) < 2 || len(reads) == 0 || u.Model.CrossMerchant || u.Step.CrossMerchant || u.Step.HasCompanies() {
		return nil
	}
	is := c.isolation(&ms)
	for _, ref := range reads {
		is.check(name+", through a view or a routine,", u.Pos, t, ref)
	}
	return ms
}

func (c *Config) checkIsolation(ms *Mistakes) {
	if len(c.Targets) < 2 {
		return
	}
	is := c.isolation(ms)
	for _, source := range c.Sources {
		for _, table := range source.Tables {
			if !table.CrossMerchant {
				is.source(source, table)
				is.sql("table "+table.Name.Value, table.Only, checkQueries(table.Checks))
			}
		}
	}
	for _, u := range c.Units {
		// A for_each step's rows say whose data it reads.
		if !u.Model.CrossMerchant && !u.Step.CrossMerchant && u.Step.ForEach.Value == "" {
			what := string(u.Kind)
			if u.Kind.IsModel() {
				what = "model"
			}
			texts := append(checkQueries(u.Checks), u.Model.SQL, u.Step.sql())
			is.sql(what+" "+u.Name, u.Only, texts)
		}
	}
}

func checkQueries(checks []Check) (queries []Text) {
	for _, c := range checks {
		queries = append(queries, c.Query, c.FailIf)
	}
	return queries
}

func (is isolation) source(source Source, table Table) {
	for _, t := range is.config.Targets {
		if table.Only.Includes(t) {
			view, log, _ := t.Locate(source)
			is.check("table "+table.Name.Value, source.Table.Pos, t, view)
			is.check("table "+table.Name.Value, source.Log.Pos, t, log)
		}
	}
}

func (is isolation) sql(what string, only Only, texts []Text) {
	targets := slices.DeleteFunc(slices.Clone(is.config.Targets), func(t Target) bool { return !only.Includes(t) })
	for _, text := range texts {
		if text.Value == "" || text.Pos.Package != nil {
			continue
		}
		for i, t := range targets {
			// A fixed name is foreign to one of any two merchants. Only a variable can differ for the rest.
			if i == 2 && !strings.Contains(strings.ToLower(text.Value), "vars.") {
				break
			}
			access := bqsql.Scan(bqsql.FillKnown(text.Value, t.Vars), t.Project)
			for _, ref := range slices.Concat(access.Reads, access.Writes) {
				at := text.Pos
				at.Line += access.Lines[ref] - 1
				is.check(what, at, t, ref)
			}
		}
	}
}

// check reports a table of another merchant's, once for each place.
func (is isolation) check(what string, at Pos, t Target, ref schema.Ref) {
	owner, fix := "", "{{dataset}}."+ref.Name
	if id, isWarehouse := ultracart.MerchantOf(ref.Project); isWarehouse {
		if slices.ContainsFunc(is.config.Targets, func(o Target) bool { return strings.EqualFold(o.Merchant, id) }) {
			owner = strings.ToUpper(id)
		}
		fix = "`" + ultracart.Project("{{merchant}}") + "." + ref.Dataset + "." + ref.Name + "`"
	} else if ref.Project == t.Project && ref.Dataset != "" {
		owner = is.owners[ref.Dataset]
	}
	if owner != "" && owner != t.Merchant && at.File != "" {
		is.mistakes.Add(at, "%s names %s, which has the rows of %s, and it also runs for other merchants: write %s. "+
			"If that is meant, give it `cross_merchant: true`, or limit it with `only`", what, ref, owner, fix)
	}
}
