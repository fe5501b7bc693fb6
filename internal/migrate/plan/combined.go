package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// TablesByName are the tables and views that bqflat has in one merchant's dataset, by name.
type TablesByName map[string]schema.Object

func dropsRelation(c Change) bool {
	return c.Action == Drop && (c.Kind == TableObject || c.Kind == ViewObject) && !manifest.IsStaging(c.Name)
}

// Shrinks reports whether a plan takes away a table, a view or a column.
func (held TablesByName) Shrinks(desired Desired, p Plan) bool {
	losesColumn := func(t compile.Table) bool { return len(held[t.Ref.Name].Fields.Without(t.Fields())) > 0 }
	return slices.ContainsFunc(p.Changes, dropsRelation) || slices.ContainsFunc(desired.Relations(), losesColumn)
}

// Surviving leaves out the tables and columns that a plan takes away.
func (held TablesByName) Surviving(desired Desired, p Plan) TablesByName {
	left := TablesByName{}
	maps.Copy(left, held)
	for _, change := range p.Changes {
		if dropsRelation(change) {
			delete(left, change.Name)
		}
	}
	for _, t := range desired.Relations() {
		if have, exists := held[t.Ref.Name]; exists {
			have.Fields = have.Fields.Without(have.Fields.Without(t.Fields()))
			left[t.Ref.Name] = have
		}
	}
	return left
}

// After is what the dataset will hold once a plan has been applied.
func (held TablesByName) After(desired Desired, p Plan) TablesByName {
	after := held.Surviving(desired, p)
	for _, t := range desired.Relations() {
		have, exists := after[t.Ref.Name]
		if !exists {
			have.Description = t.Description
		}
		for i, f := range have.Fields {
			have.Fields[i], _ = t.Fields().Find(f.Name)
			have.Fields[i].Name = f.Name
			have.Fields[i].Description = f.Description
		}
		have.Fields = append(have.Fields, t.Fields().Without(have.Fields)...)
		after[t.Ref.Name] = have
	}
	return after
}

// CombinedNames lists the views to keep: one for each of the config's tables and
// models, and those already there for tables that have left it.
func CombinedNames(c *config.Config, existing Existing) []string {
	names := c.Units.Relations()
	for _, name := range existing.Names {
		if isOwnCombined(c, existing.Tables[name]) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// isOwnCombined tells this config's views from those of people, and of another config that shares the dataset.
func isOwnCombined(c *config.Config, view schema.Object) bool {
	if !manifest.IsCombined(view.Description) {
		return false
	}
	query, _ := bqsql.ParseSelect(view.SQL)
	return slices.ContainsFunc(query.Tables, func(use bqsql.TableUse) bool {
		ref, _ := schema.ParseRef(use.Name, schema.Ref{Project: c.Project})
		return slices.ContainsFunc(c.Targets, func(t config.Target) bool { return ref == t.Ref(ref.Name) })
	})
}

// Combine plans the named views of the combined dataset. tables has an entry for each of the config's targets.
func Combine(c *config.Config, existing Existing, tables []TablesByName, names []string) Plan {
	target := c.CombinedTarget()
	p := &planner{desired: Desired{Config: c, Target: target}, existing: existing}
	p.createDataset()
	for _, name := range names {
		var members []compile.Member
		var lacking []string
		for i, t := range c.Targets {
			have, exists := tables[i][name]
			if !exists {
				lacking = append(lacking, t.Merchant)
				continue
			}
			member := compile.Member{Merchant: t.Merchant, Ref: t.Ref(name), Fields: have.Fields}
			if !manifest.IsDefaultDescription(have.Description) {
				member.Description = have.Description
			}
			members = append(members, member)
		}
		if members != nil && lacking != nil {
			p.note("The view %s leaves out the merchants that have no such table: %s.", name, list(lacking))
		}
		p.combined(compile.Combine(target.Ref(name), members))
	}
	return Plan{Project: target.Project, Dataset: target.Dataset, Changes: p.changes(), Notes: p.notes}
}

func (p *planner) combined(c compile.Combined) {
	name := c.Ref.Name
	have, exists := p.existing.Tables[name]
	isOwn := isOwnCombined(p.desired.Config, have)
	if c.Members == nil {
		if isOwn {
			p.drops.add(dropView(c.Ref, config.ViewModel))
		}
		return
	}
	if c.AsText != nil {
		p.note("The view %s has these as text, because merchants' types differ: %s.", name, list(c.AsText))
	}
	if c.LeftOut != nil {
		p.note("The view %s leaves these out, because merchants' types differ: %s.", name, list(c.LeftOut))
	}

	want := sqlgen.CombinedView(c)
	var merchants []string
	for _, m := range c.Members {
		merchants = append(merchants, m.Merchant)
	}
	change := Change{Action: Create, Kind: ViewObject, Name: name, Detail: "over " + list(merchants)}
	if exists {
		change.Action = Replace
	}
	_, hidesMerchant := c.Fields.Find(compile.MerchantColumn.Name)
	switch {
	case exists && !isOwn:
		change.Blocked = "something that this config did not make has this name. " +
			"Rename it, or choose another `combined`"
	case hidesMerchant:
		change.Blocked = "the table has a column `merchant`, and so does each combined view. Rename the table's"
	case len(want.SQL) > sqlgen.MaxViewCharacters:
		change.Blocked = fmt.Sprintf("its SQL would have %d characters, and BigQuery takes %d. "+
			"List fewer columns, or fewer merchants", len(want.SQL), sqlgen.MaxViewCharacters)
	case exists && isSameView(have, want):
		return
	default:
		change.SQL = sqlgen.CreateCombined(c.Ref, want)
	}
	p.installs.add(change)
}

func isSameView(have, want schema.Object) bool {
	sameColumn := func(a, b schema.Field) bool { return a.Type == b.Type && a.Description == b.Description }
	return have.Description == want.Description && bqsql.Same(have.SQL, want.SQL) &&
		slices.EqualFunc(have.Fields, want.Fields, sameColumn)
}
