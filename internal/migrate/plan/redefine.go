package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Redefinition is a column that keeps its name and changes its meaning, or a table's filter.
type Redefinition struct {
	Table string `json:"table"`
	// Column is absent for the filter.
	Column string `json:"column,omitempty"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// redefinitions compares how two versions of a procedure fill each of their tables.
func redefinitions(have, want schema.Procedure) []Redefinition {
	before := routine.Loads(have)
	after := routine.Loads(want)
	var all []Redefinition
	for _, table := range slices.Sorted(maps.Keys(after)) {
		if load, existed := before[table]; existed && !strings.HasPrefix(table, "bqflat_") {
			all = append(all, redefined(table, load, after[table])...)
		}
	}
	return all
}

func redefined(table string, before, after routine.Load) []Redefinition {
	var all []Redefinition
	for _, now := range after.Columns {
		for _, was := range before.Columns {
			if now.Name != "" && strings.EqualFold(was.Name, now.Name) && was.SQL != now.SQL {
				all = append(all, Redefinition{Table: table, Column: now.Name, Before: was.SQL, After: now.SQL})
			}
		}
	}
	if before.Where != after.Where {
		all = append(all, Redefinition{Table: table, Before: before.Where, After: after.Where})
	}
	return all
}
