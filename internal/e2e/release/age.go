package release

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	api "google.golang.org/api/bigquery/v2"
)

// age is how far a release's stored times must move for its last run to be a minute old. Only what is compared with
// the clock moves. Watermarks are the sources' times, and stay.
type age time.Duration

func (v Release) age(t testing.TB) age {
	takenAt, err := time.Parse(time.RFC3339, strings.TrimSpace(v.Read(t, "stored/taken_at.txt")))
	if err != nil {
		t.Fatal(err)
	}
	return age((time.Since(takenAt) - time.Minute).Truncate(time.Second))
}

var (
	recordRows = regexp.MustCompile("(?s)(load_state|refresh_runs)` VALUES.*?;\n")
	sqlTime    = regexp.MustCompile(`20\d\d-\d\d-\d\d \d\d:\d\d:\d\d`)
	jsonTime   = regexp.MustCompile(`20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d`)
	// runTime matches the start of a run's id, by which its row in the history is found.
	runTime = regexp.MustCompile(`"20\d{6}_\d{6}_`)
	// unixTime matches the times in the alert state, whose other numbers are shorter.
	unixTime = regexp.MustCompile(`\b\d{10}\b`)
)

// moveRows moves the timestamps and the runs' ids in the INSERT statements of the state and the history.
func (a age) moveRows(script string) string {
	return recordRows.ReplaceAllStringFunc(script, func(rows string) string {
		return a.moveText(a.moveText(rows, sqlTime, time.DateTime), runTime, `"20060102_150405_`)
	})
}

// moveTable moves a table's expiry, and the times in the description of the alert state or of a backup.
func (a age) moveTable(table *api.Table) {
	if table.ExpirationTime != 0 {
		table.ExpirationTime += time.Duration(a).Milliseconds()
	}
	table.Description = a.moveText(table.Description, jsonTime, "2006-01-02T15:04:05")
	table.Description = unixTime.ReplaceAllStringFunc(table.Description, func(text string) string {
		at, _ := strconv.ParseInt(text, 10, 64) // it is ten digits
		return strconv.FormatInt(at+int64(time.Duration(a).Seconds()), 10)
	})
}

func (a age) moveText(text string, pattern *regexp.Regexp, layout string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		at, _ := time.Parse(layout, match) // the pattern matches the layout
		return at.Add(time.Duration(a)).Format(layout)
	})
}
