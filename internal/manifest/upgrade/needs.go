package upgrade

import (
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Needs are what a hand-written procedure must have in order to run.
type Needs struct {
	// Tables are those that it names itself. A node's Reads also has those behind views, which need no access.
	Tables []schema.Ref
	// FirstLoad marks a procedure that, like the tutorial's, refuses to run without a state row.
	FirstLoad bool
}

// NeedsOf reads the needs of the procedure that fills a table.
func NeedsOf(table string, p schema.Object) Needs {
	body, _ := routine.Parse(p) // one that cannot be parsed names no table that is known
	return Needs{Tables: body.Reads, FirstLoad: strings.Contains(p.SQL, table+" has never been loaded")}
}
