package sqlgen

import (
	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// OneRun reads a run from a history table. It began on one of the days from first to last, in UTC.
func OneRun(table schema.Ref, id string, first, last civil.Date) string {
	const midnight = " 00:00:00+00"
	return render("one_run", struct {
		Table           schema.Ref
		ID, From, Until string
	}{table, id, first.String() + midnight, last.AddDays(1).String() + midnight})
}
