package config

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// Only lists the ids of the merchants that have something, in upper case. Nil means every merchant.
type Only []string

// Includes reports whether the target's merchant is listed. The combined dataset has no merchant, and has everything.
func (o Only) Includes(t Target) bool {
	return o == nil || t.Merchant == "" || slices.Contains(o, t.Merchant)
}

func (o *Only) key() Key {
	return Key{"only", into(o, scalars, (*reader).only), "The merchants that have it; without this key, all do"}
}

func (r *reader) only(d Datum) (only Only) {
	for _, name := range r.names(d) {
		id := strings.ToUpper(name.Value)
		if !slices.Contains(r.merchantIDs, id) {
			r.mistakes.Add(name.Pos, "`only` names %.100q, which is no merchant of this config; %s",
				name.Value, suggest.Hint(id, r.merchantIDs))
			return nil
		}
		only = append(only, id)
	}
	if only == nil {
		r.mistakes.Add(d.at, "`only` lists no merchant: name at least one, or remove the key")
	}
	return only
}

// For returns the config as it applies to one target: without what `only` keeps for other merchants.
func (c *Config) For(t Target) *Config {
	narrowed := *c
	narrowed.Sources, narrowed.Units = nil, nil
	for _, e := range c.Units.entries() {
		if !e.Only.Includes(t) {
			narrowed.withheld = append(slices.Clip(narrowed.withheld), e.Name.Value)
		}
	}
	isWithheld := func(name string) bool { return slices.Contains(narrowed.withheld, name) }
	for _, u := range c.Units {
		if u.Kind == FlatTable {
			source := u.Source
			source.Tables = slices.DeleteFunc(slices.Clone(source.Tables),
				func(table Table) bool { return isWithheld(table.Name.Value) })
			if len(source.Tables) == 0 {
				continue
			}
			narrowed.Sources = append(narrowed.Sources, source)
			u = sourceUnit(source)
		} else if isWithheld(u.Name) {
			continue
		}
		u.Inputs = slices.DeleteFunc(slices.Clone(u.Inputs), isWithheld)
		narrowed.Units = append(narrowed.Units, u)
	}
	return &narrowed
}

// Has reports whether `only` leaves a table, model or step to the target's merchant.
func (c *Config) Has(t Target, name string) bool { return c.Units.entry(name).Only.Includes(t) }
