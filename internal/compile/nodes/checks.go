package nodes

import (
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
)

// withQueries gives each check the query that finds its offending rows, with some SELECTs in the place of their tables.
func withQueries(
	checks []manifest.Check, table schema.Ref, compiled []compile.Check, selects func(compile.Check) map[schema.Ref]string,
) []manifest.Check {
	checks = slices.Clone(checks)
	for _, c := range compiled {
		if at := slices.IndexFunc(checks, func(n manifest.Check) bool { return n.Name == c.Name && n.Find == "" }); at >= 0 {
			checks[at].Find = sqlgen.FindOffending(table, c, selects(c))
			if c.Warn {
				checks[at].Recount = sqlgen.Recount(table, c)
			}
		}
	}
	return checks
}

// sourceSelects reads each of a source's tables from the source, with only its key and the columns that a check uses.
func sourceSelects(s compile.Source, c compile.Check) map[schema.Ref]string {
	selects := map[schema.Ref]string{}
	for _, t := range s.Tables {
		if !bqsql.SelectsAll(c.Query) && !c.TakesWholeRow() {
			t.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(column compile.Column) bool {
				_, isKey := s.Key.Find(column.Name)
				return !isKey && !c.Uses(column.Name)
			})
		}
		selects[t.Ref] = sqlgen.Select(s, t)
	}
	return selects
}
