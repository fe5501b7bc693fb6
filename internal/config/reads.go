package config

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// ParseSQL parses a target's models, and judges what all of its SQL reads. It returns the target's units, with each
// model's Query, and with what that reads among its Inputs. Loading a config does none of this, so a run need not.
func (c *Config) ParseSQL(t Target) (_ Units, ms Mistakes) {
	c = c.For(t)
	for i, u := range c.Units {
		if u.Kind.IsModel() && u.Model.SQL != (Text{}) { // loading has reported a model without SQL
			query, mistakes := u.Model.Parse(t)
			ms.Join(mistakes)
			u.Model.Query = query
			c.Units[i] = c.withReads(u, t, &ms)
		}
	}
	c.checkIsolation(t, &ms)
	return c.Units.ordered(&ms), ms
}

// withReads puts what a model reads in its own dataset in front of its inputs. A name that the config lacks may be a
// hand-written procedure's table, unless it is left out, for all merchants or for this one.
func (c *Config) withReads(u Unit, t Target, ms *Mistakes) Unit {
	after, afterAt := u.Inputs, u.inputAt
	u.Inputs, u.inputAt = nil, map[string]Pos{}
	for _, use := range u.Model.Query.Tables {
		ref, at := use.Ref(t.Project), u.Model.At(use.Line)
		switch {
		case ref != t.Ref(ref.Name) || !bqsql.IsPlainName(ref.Name):
		case slices.Contains(c.withheld, ref.Name):
			ms.Add(at, "model %s reads %s, which `only` keeps from merchant %s: give both the same `only`",
				u.Name, ref.Name, t.Merchant)
		case c.LeftOut(ref.Name):
			ms.Add(c.leftOut[strings.ToLower(ref.Name)],
				"%s is left out, and the model %s reads it: keep %[1]s, or leave out %[2]s too", ref.Name, u.Name)
		default:
			u.addInput(ref.Name, at)
		}
	}
	for _, input := range after {
		u.addInput(input, afterAt[input])
	}
	return u
}
