package sqlgen

import (
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
)

// RecentRuns reads a history table from the start of a day in UTC, newest first.
func RecentRuns(table schema.Ref, since civil.Date, limit int) string {
	return render("recent_runs", struct {
		Table schema.Ref
		Since string
		Limit int
	}{table, since.String() + " 00:00:00+00", limit})
}

// WaitingRow is a row of WaitingChanges. A watermark with nothing after it has none.
type WaitingRow struct {
	Watermark civil.DateTime `bigquery:"watermark"`
	Changes   int64          `bigquery:"changes"`
	Oldest    civil.DateTime `bigquery:"oldest"`
}

// WaitingChanges counts the rows stamped after each of some distinct
// watermarks. It reads only the column of stamps.
func WaitingChanges(table schema.Ref, stamp schema.Field, watermarks []civil.DateTime) string {
	var texts []string
	for _, w := range watermarks {
		texts = append(texts, w.In(time.UTC).Round(time.Microsecond).Format("2006-01-02 15:04:05.999999"))
	}
	return render("waiting_changes", struct {
		Table      schema.Ref
		Stamp      string
		Watermarks []string
	}{table, inUTC(stamp), texts})
}

// RecountRow is the row of Recount. A check that passes has none.
type RecountRow struct {
	Message string `bigquery:"message"`
}

// Recount tries a check on the whole of a table as it is, where a refresh tries only the rows that it writes.
func Recount(table schema.Ref, c compile.Check) string {
	on := checksOn(table, []compile.Check{c})[0]
	return "SELECT " + on.Report("offending") + " AS message FROM (SELECT (" + on.Count() + ") AS offending) " +
		"WHERE offending > 0"
}
