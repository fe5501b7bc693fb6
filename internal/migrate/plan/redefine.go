package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Redefinition is a column that keeps its name and changes its meaning, or a table's filter.
type Redefinition struct {
	Table string `json:"table"`
	// Column is absent for the filter.
	Column string `json:"column,omitempty"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// noteRedefinitions adds to the change that loads or replaces each node how its formulas change.
func (p *planner) noteRedefinitions() {
	for _, phase := range [][]Change{p.installs, p.loads} {
		for i, c := range phase {
			for _, wanted := range p.desired.Manifest.Nodes {
				before, isHeld := p.nodes.Find(wanted.Name)
				isReplaced := c.Action == Replace && c.Name == wanted.Name && wanted.Kind.IsVirtual()
				if isReplaced && !isHeld {
					view, _ := p.existingView(wanted.Name, wanted.Kind)
					before.SQL = view.SQL
				}
				if before.SQL != "" && (isReplaced || slices.Contains(c.Tables, wanted.Name)) {
					phase[i].Redefines = append(phase[i].Redefines, redefinitions(before, wanted)...)
				}
			}
		}
	}
}

// redefinitions compares two versions of a node. Where both have a formula as the user wrote it, that is what is shown,
// and a column that changes only through the columns which it uses is left out.
func redefinitions(before, after manifest.Node) []Redefinition {
	was, now := routine.LoadOf(before.SQL), routine.LoadOf(after.SQL)
	var all []Redefinition
	for _, column := range now.Columns {
		at := slices.IndexFunc(was.Columns, func(old routine.LoadedColumn) bool {
			return column.Name != "" && strings.EqualFold(old.Name, column.Name)
		})
		if at < 0 || was.Columns[at].SQL == column.SQL {
			continue
		}
		all = append(all, Redefinition{
			Table:  after.Name,
			Column: column.Name,
			Before: cmp.Or(formula(before, column.Name), was.Columns[at].SQL),
			After:  cmp.Or(formula(after, column.Name), column.SQL),
		})
	}
	if was.Where != now.Where {
		all = append(all, Redefinition{
			Table:  after.Name,
			Before: cmp.Or(before.Source.Where, was.Where),
			After:  cmp.Or(after.Source.Where, now.Where),
		})
	}
	return slices.DeleteFunc(all, func(r Redefinition) bool { return r.Before == r.After })
}

func formula(n manifest.Node, column string) string {
	at := slices.IndexFunc(n.Columns, func(c manifest.Column) bool { return strings.EqualFold(c.Name, column) })
	if at < 0 {
		return ""
	}
	return n.Columns[at].Formula
}
