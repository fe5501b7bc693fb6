package config

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

var crossMerchantKey = Key{"cross_merchant", scalar, "true lets it name another merchant's dataset or warehouse"}

// checkIsolation refuses SQL that runs for one merchant and names another's data, as SQL pasted from the console does.
func (c *Config) checkIsolation(t Target, ms *Mistakes) {
	if len(c.Targets) < 2 {
		return
	}
	for _, u := range c.Units {
		for _, e := range u.entries {
			if !e.CrossMerchant && u.Step.ForEach.Value == "" { // a for_each step's rows say whose data it reads
				c.checkOwnData(t, u, e, ms)
			}
		}
	}
}

func (c *Config) checkOwnData(t Target, u Unit, e Entry, ms *Mistakes) {
	what := string(u.Kind) + " " + e.Name.Value
	switch {
	case u.Kind == FlatTable:
		what = "table " + e.Name.Value
		view, log, _ := t.Locate(u.Source)
		c.refuseForeign(what, u.Source.Table.Pos, t, view, ms)
		c.refuseForeign(what, u.Source.Log.Pos, t, log, ms)
	case u.Kind.IsModel():
		what = "model " + e.Name.Value
	}
	check := func(start Pos, access bqsql.Access) {
		for _, ref := range slices.Concat(access.Reads, access.Writes) {
			at := start
			at.Line += access.Lines[ref] - 1
			c.refuseForeign(what, at, t, ref, ms)
		}
	}
	if query := u.Model.Query; query.Tree != nil {
		check(u.Model.SQL.Pos, query.Access(t.Project))
	}
	texts := []Text{u.Step.sql()}
	for _, c := range e.Checks {
		texts = append(texts, c.Query, c.FailIf)
	}
	for _, text := range texts {
		check(text.Pos, bqsql.Scan(bqsql.FillKnown(text.Value, t.Vars), t.Project))
	}
}

// CheckIndirectReads refuses another merchant's data that a model or a step reaches through a view or a routine.
func (c *Config) CheckIndirectReads(t Target, name string, reads []schema.Ref) (ms Mistakes) {
	u, _ := c.Units.Find(name)
	e := c.Units.entry(name)
	if len(c.Targets) < 2 || e.CrossMerchant || u.Step.HasCompanies() {
		return nil
	}
	for _, ref := range reads {
		c.refuseForeign(name+", through a view or a routine,", e.Name.Pos, t, ref, &ms)
	}
	return ms
}

// refuseForeign reports a table of another merchant's, once for each place.
func (c *Config) refuseForeign(what string, at Pos, t Target, ref schema.Ref, ms *Mistakes) {
	owner := c.ownerOf(ref)
	if owner == "" || owner == t.Merchant || at.File == "" {
		return
	}
	fix := "{{dataset}}." + ref.Name
	if ref.Project != c.Project {
		fix = "`" + ultracart.Project("{{merchant}}") + "." + ref.Dataset + "." + ref.Name + "`"
	}
	ms.Add(at, "%s names %s, which has the rows of %s, and it also runs for other merchants: write %s. "+
		"If that is meant, give it `cross_merchant: true`, or limit it with `only`", what, ref, owner, fix)
}

// ownerOf returns the merchant whose warehouse or dataset has a table, or "". A branch's merchant also owns its
// datasets in production.
func (c *Config) ownerOf(ref schema.Ref) string {
	isIn := func(t Target) bool {
		return ref.Project == c.Project && t.Dataset != "" &&
			(ref.Dataset == t.Dataset || ref.Dataset == strings.TrimPrefix(t.Dataset, c.Branch+"_"))
	}
	for _, t := range c.Targets {
		if ref.Project == ultracart.Project(t.Merchant) || isIn(t) || isIn(t.Backups()) || isIn(t.Restored()) {
			return t.Merchant
		}
	}
	if isIn(c.CombinedTarget()) {
		return "every merchant"
	}
	return ""
}
