package compile

import (
	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
)

// ResolveTyped completes and checks a table whose columns the config itself names and types.
func (t *Table) ResolveTyped(target config.Target, u config.Unit) (ms config.Mistakes) {
	for i := range t.Columns {
		c := &t.Columns[i]
		c.SQL = bqsql.Name(c.Name)
		c.Described = c.Description != ""
		if c.Personal && t.DenyPersonalData {
			ms.Add(c.Pos, "column %s of %s would hold personal data, to judge by its name or header, and `personal_data` "+
				"is deny: leave it out, or give the %s `personal_data: warn`", c.Name, u.Name, u.Kind)
		}
		checkColumnName(c.Name, "it", c.Pos, &ms)
	}
	t.Checks = resolveChecks(u.Checks, u.Name, t.Fields(), target.Vars, &ms)
	return ms
}
