package plan

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
)

func masterLabel(labels schema.Labels) string {
	value, _ := labels.Find(compile.MasterLabel)
	return value
}

// masterLoss says why a table cannot go on keeping the rows that its source has lost, or is "". Such a table is
// rebuilt, so that its label and its rows change together.
func masterLoss(t compile.Table, have schema.Table) string {
	was := masterLabel(have.Labels)
	switch {
	case was != "" && t.MasterKey == nil:
		return "it stops being a master table"
	case was != "" && was != masterLabel(t.Labels),
		len(t.MasterKey.Without(have.Fields)) > 0,
		was == "" && t.MasterKey != nil && hasOtherArrays(t, have):
		return "its key or its `from` changes"
	}
	return ""
}

// hasOtherArrays tells by a table's columns that its rows are not from the same arrays as t's. One that is only
// now becoming a master table has no label to say so.
func hasOtherArrays(t compile.Table, have schema.Table) bool {
	lacking := positions(t.Fields()).Without(have.Fields)
	surplus := positions(have.Fields).Without(t.Fields())
	return len(lacking) > 0 || len(surplus) > 0
}

// positions returns the columns that say where in its arrays a row is.
func positions(fields schema.Fields) schema.Fields {
	return slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool {
		return !f.Required || !strings.HasSuffix(f.Name, compile.PositionSuffix)
	})
}

func (p *planner) unlessLossAllowed(t compile.Table, have schema.Table) string {
	loss := masterLoss(t, have)
	if loss == "" || have.Rows == 0 || p.options.AllowLoss {
		return ""
	}
	return loss + ", so it would lose the rows that its source no longer has. Put that back, or pass --allow-loss"
}

// keepRows has a master table's own rows put into its staging table: before that is loaded, so that the checks see
// them and a value that does not fit its new type stops the trial, and again just before it takes their place.
func (p *planner) keepRows(s compile.Source, t compile.Table) {
	name := t.Ref.Name
	have, exists := p.existing.Tables[name]
	isOwn := func(actions ...Action) func(Change) bool {
		return func(c Change) bool { return c.Name == name && slices.Contains(actions, c.Action) }
	}
	if slices.ContainsFunc(p.phases.setup, isOwn(Swap)) { // an interrupted rebuild is finished first
		have, exists = p.existing.Tables[manifest.Staging(t.Ref).Name]
	}
	if t.MasterKey == nil || !exists || masterLoss(t, have) != "" {
		return
	}
	p.phases.builds = append(p.phases.builds, Change{
		Action: Fill,
		Kind:   TableObject,
		Name:   manifest.Staging(t.Ref).Name,
		Detail: "with the rows that only " + name + " has",
		Bytes:  2*max(have.Bytes, minimumBilled) + 2*minimumBilled,
		SQL:    sqlgen.KeepRows(s, t, have.Fields),
	})
	for _, changes := range [][]Change{p.phases.installs, p.phases.fills} {
		if at := slices.IndexFunc(changes, isOwn(Fill, Swap)); at >= 0 {
			changes[at].SQL = sqlgen.KeepLateRows(s, t, have.Fields) + "\n" + changes[at].SQL
		}
	}
}

// refuseToStartAgain stops a master table that has gone from being made anew, as if it had never had other rows.
func (p *planner) refuseToStartAgain(t compile.Table) {
	name := t.Ref.Name
	if _, exists := p.existing.Tables[name]; exists || t.MasterKey == nil || p.options.AllowLoss {
		return
	}
	if slices.ContainsFunc(p.phases.setup, func(c Change) bool { return c.Name == name && c.Action == Swap }) {
		return // an interrupted rebuild has its rows
	}
	var remedy string
	switch copies := p.oldCopiesOf(name); {
	case len(copies) > 0:
		remedy = "Restore it, or rename " + slices.Max(copies) + " back to it"
	case slices.Contains(p.existing.Restorable, name):
		remedy = "Bring it back with `bqflat restore " + name + " --backup latest --in-place`"
	case slices.ContainsFunc(p.existing.State.Rows(name), func(row manifest.StateRow) bool { return row.Rows > 0 }):
		remedy = "No backup was found, but BigQuery's time travel can bring a table back for some days. Use that"
	default:
		return
	}
	p.block(TableObject, name,
		"this master table is missing, and would start again without its history. "+remedy+", or pass --allow-loss")
}

// withdrawn lists the columns that a table loses, or that change their type.
func withdrawn(t compile.Table, have schema.Table) []string {
	var names []string
	wanted := t.Fields()
	for _, f := range have.Fields {
		if want, stays := wanted.Find(f.Name); !stays || sqlgen.TypeOf(want) != sqlgen.TypeOf(f) {
			names = append(names, f.Name)
		}
	}
	return names
}

// HasMaster reports whether the dataset has a master table, whose rows no source could give back.
func (e Existing) HasMaster() bool {
	for _, table := range e.Tables {
		if masterLabel(table.Labels) != "" {
			return true
		}
	}
	return false
}
