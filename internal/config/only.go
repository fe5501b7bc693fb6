package config

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

var onlyKey = Key{"only", scalars, "The merchants that have it; without this key, all do"}

// Only lists the ids of the merchants that have something, in upper case. Nil means every merchant.
type Only []string

// Includes reports whether the target's merchant is listed. The combined dataset has no merchant, and has everything.
func (o Only) Includes(t Target) bool {
	return o == nil || t.Merchant == "" || slices.Contains(o, t.Merchant)
}

// only reads an `only` key.
func (r *reader) only(n ast.Node) Only {
	var only Only
	for _, name := range r.names(n) {
		id := strings.ToUpper(name.Value)
		if !slices.Contains(r.merchantIDs, id) {
			r.mistakes.Add(name.Pos, "`only` names %.100q, which is no merchant of this config; %s",
				name.Value, suggest.Hint(id, r.merchantIDs))
			return nil
		}
		only = append(only, id)
	}
	if n != nil && only == nil {
		r.mistakes.Add(r.pos(n), "`only` lists no merchant: name at least one, or remove the key")
	}
	return only
}

// For returns the config as it applies to one target: without what `only` keeps for other merchants.
func (c *Config) For(t Target) *Config {
	narrowed := *c
	narrowed.Sources, narrowed.Units = nil, nil
	for _, u := range c.Units {
		if u.Kind == FlatTable {
			source := u.Source
			source.Tables = slices.DeleteFunc(slices.Clone(source.Tables),
				func(table Table) bool { return !table.Only.Includes(t) })
			if len(source.Tables) == 0 {
				continue
			}
			narrowed.Sources = append(narrowed.Sources, source)
			u = sourceUnit(source)
		}
		if u.only(u.Name).Includes(t) {
			u.Inputs = slices.DeleteFunc(slices.Clone(u.Inputs), func(input string) bool { return !c.Has(t, input) })
			narrowed.Units = append(narrowed.Units, u)
		}
	}
	return &narrowed
}

// Has reports whether `only` leaves a table, model or step to the target's merchant.
func (c *Config) Has(t Target, name string) bool {
	u, _ := c.Units.Find(name)
	return u.only(name).Includes(t)
}

// only returns the merchants that have one of the unit's names.
func (u Unit) only(name string) Only {
	for _, table := range u.Source.Tables {
		if table.Name.Value == name {
			return table.Only
		}
	}
	return u.Only
}

// checkReads refuses a model that reads what is left out, for all merchants or for one.
func (c *Config) checkReads(ms *Mistakes) {
	for _, u := range c.Units {
		m := u.Model
		for _, read := range c.modelReads(m, ms) {
			if at, isLeftOut := c.leftOut[strings.ToLower(read.Value)]; isLeftOut && c.LeftOut(read.Value) {
				ms.Add(at, "%s is left out, and the model %s reads it: keep %[1]s, or leave out %[2]s too",
					read.Value, m.Name.Value)
			}
			lacks := func(t Target) bool { return m.Only.Includes(t) && !c.Has(t, read.Value) }
			if i := slices.IndexFunc(c.Targets, lacks); i >= 0 {
				ms.Add(read.Pos, "model %s reads %s, which `only` keeps from merchant %s: give both the same `only`",
					m.Name.Value, read.Value, c.Targets[i].Merchant)
			}
		}
	}
}
