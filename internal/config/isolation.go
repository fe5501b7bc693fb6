package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

func crossMerchantKey(to *bool) Key {
	return Key{"cross_merchant", asSwitch(to), "true lets it name another merchant's dataset or warehouse"}
}

// everyMerchant owns a table that has the rows of all the merchants.
const everyMerchant = "every merchant"

// isolation finds SQL that runs for one merchant and names another's data, as SQL pasted from the console does.
type isolation struct {
	config *Config
	target Target
	// shared has, for each table that a step fills for several merchants, that step.
	shared   map[schema.Ref]string
	mistakes *Mistakes
}

func (c *Config) isolation(t Target, ms *Mistakes) isolation {
	is := isolation{config: c, target: t, shared: map[schema.Ref]string{}, mistakes: ms}
	for _, u := range c.Units.Of(StepKind) {
		s := u.Step
		other := slices.IndexFunc(c.Targets, func(o Target) bool { return o.Merchant != t.Merchant && s.Only.Includes(o) })
		if other < 0 || s.ForEach.Value != "" {
			continue
		}
		own, others := bqsql.FillKnown(s.SQL, t.Vars), bqsql.FillKnown(s.SQL, c.Targets[other].Vars)
		if own == others {
			continue // it writes the same rows for each
		}
		for _, ref := range bqsql.Scan(others, t.Project).Writes {
			is.shared[ref] = u.Name
		}
	}
	return is
}

// checkIsolation judges all the SQL of a config that has been narrowed to a target, and whose models are parsed.
func (c *Config) checkIsolation(t Target, ms *Mistakes) {
	if len(c.Targets) < 2 {
		return
	}
	is := c.isolation(t, ms)
	for _, u := range c.Units {
		for _, e := range u.entries {
			if !e.CrossMerchant && u.Step.ForEach.Value == "" { // a for_each step's rows say whose data it reads
				is.entry(u, e)
			}
		}
	}
	for _, s := range c.Metrics {
		if s.CrossMerchant || !s.Only.Includes(t) {
			continue
		}
		for _, sql := range []string{s.Date, s.Time, s.Currency} {
			is.sql("metrics "+s.Name, Text{sql, s.Pos})
		}
		for _, d := range s.Dimensions {
			is.sql("metrics "+s.Name, Text{d.SQL, d.Pos})
		}
		for _, m := range s.Measures {
			is.sql("metrics "+s.Name, Text{m.SQL, m.Pos})
		}
	}
}

// CheckIndirectReads refuses another merchant's data that a model or a step reaches through a view or a routine.
func (c *Config) CheckIndirectReads(t Target, name string, reads, writes []schema.Ref) (ms Mistakes) {
	u, _ := c.Units.Find(name)
	e := c.Units.entry(name)
	if len(c.Targets) < 2 || len(reads)+len(writes) == 0 || e.CrossMerchant || u.Step.HasCompanies() {
		return nil
	}
	access := bqsql.Access{Reads: reads, Writes: writes}
	c.isolation(t, &ms).access(name+", through a view or a routine,", e.Name.Pos, access)
	return ms
}

func (is isolation) entry(u Unit, e Entry) {
	what := string(u.Kind) + " " + e.Name.Value
	switch {
	case u.Kind == FlatTable:
		what = "table " + e.Name.Value
		view, log, _ := is.target.Locate(u.Source)
		is.access(what, u.Source.Table.Pos, bqsql.Access{Reads: []schema.Ref{view}})
		is.access(what, u.Source.Log.Pos, bqsql.Access{Reads: []schema.Ref{log}})
	case u.Model.Query.Tree != nil:
		what = "model " + e.Name.Value
		is.access(what, u.Model.SQL.Pos, u.Model.Query.Access(is.target.Project))
	case u.Kind == StepKind:
		is.sql(what, u.Step.sql())
	}
	for _, c := range e.Checks {
		is.sql(what, cmp.Or(c.Query, c.FailIf))
	}
}

func (is isolation) sql(what string, text Text) {
	if text.Value != "" && text.Pos.Package == nil {
		is.access(what, text.Pos, bqsql.Scan(bqsql.FillKnown(text.Value, is.target.Vars), is.target.Project))
	}
}

// access reports each table of another merchant's, in SQL that starts at a place.
func (is isolation) access(what string, start Pos, access bqsql.Access) {
	for _, ref := range slices.Concat(access.Reads, access.Writes) {
		at := start
		at.Line += max(access.Lines[ref]-1, 0)
		owner, fix := is.ownerOf(ref), "{{dataset}}."+ref.Name
		if _, isWarehouse := ultracart.MerchantOf(ref.Project); isWarehouse {
			fix = "`" + ultracart.Project("{{merchant}}") + "." + ref.Dataset + "." + ref.Name + "`"
		}
		if step, isShared := is.shared[ref]; owner == "" && isShared && slices.Contains(access.Reads, ref) {
			owner, fix = everyMerchant, fix+" here and in the step "+step
		}
		if owner != "" && owner != is.target.Merchant && at.File != "" {
			is.mistakes.Add(at, "%s names %s, which has the rows of %s, and it also runs for other merchants: write %s. "+
				"If that is meant, give it `cross_merchant: true`, or limit it with `only`", what, ref, owner, fix)
		}
	}
}

// ownerOf returns the merchant whose warehouse or dataset has a table, or "". The datasets of a merchant's backups,
// restores and branches are that merchant's too.
func (is isolation) ownerOf(ref schema.Ref) (owner string) {
	c := is.config
	longest := 0
	for _, t := range append(slices.Clip(c.Targets), c.CombinedTarget()) {
		if t.Merchant != "" && ref.Project == ultracart.Project(t.Merchant) {
			return t.Merchant
		}
		if t.Branch != "" {
			t.Dataset = strings.TrimPrefix(t.Dataset, t.Branch+"_")
		}
		if ref.Project != c.Project || t.Dataset == "" {
			continue
		}
		// A branch and a restore put a prefix in front. Where one dataset's name ends in another's, the longer is meant.
		for _, name := range []string{t.Dataset, t.Backups().Dataset} {
			if strings.HasSuffix("_"+ref.Dataset, "_"+name) && len(name) > longest {
				owner, longest = cmp.Or(t.Merchant, everyMerchant), len(name)
			}
		}
	}
	return owner
}
