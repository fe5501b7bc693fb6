package sqlgen

import (
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
)

// check is a compile.Check and the table that it is on.
type check struct {
	compile.Check
	Table string
	// From is where its rows are read. Filter picks those that a condition is tried on, or is "" for all.
	From   schema.Ref
	Filter string
}

func checksOn(table schema.Ref, checks []compile.Check) []check {
	named := make([]check, len(checks))
	for i, c := range checks {
		named[i] = check{Check: c, Table: table.Name, From: table}
	}
	return named
}

// Checks are the table's, for these of its rows.
func (s selection) Checks() []check {
	checks := checksOn(s.Table.Ref, s.Table.Checks)
	for i := range checks {
		if s.FlatFilter != "" {
			checks[i].Filter = renderFor(s.Table.Source.Detect, s.FlatFilter, s.FlatRow())
		}
	}
	return checks
}
