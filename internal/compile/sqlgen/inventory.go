package sqlgen

import (
	"strings"
	"time"
)

// How LastReads came upon a name.
const (
	// ReadAsTable has a full name, which ends in * for a wildcard. The rest have one word of a job's text.
	ReadAsTable  = "table"
	ReadInQuery  = "query"
	ReadInScript = "script"
	// ReadInCache is also for the statements that copy or clone a table.
	ReadInCache = "cache"
	// ReadUnnamed has no name. It stands for the extract and copy jobs, whose source BigQuery does not list.
	ReadUnnamed = "unnamed"
)

// ReadRow is a row of LastReads.
type ReadRow struct {
	How      string    `bigquery:"how"`
	Name     string    `bigquery:"name"`
	IsBqflat bool      `bigquery:"is_bqflat"`
	LastRead time.Time `bigquery:"last_read"`
	Reads    int64     `bigquery:"reads_seen"`
}

// LastReads finds when the jobs of a project last read each table, and last had each of some words in their text.
func LastReads(project, location string, since time.Time, words []string) string {
	return render("last_reads", struct {
		Project, Region, Since string
		Words                  []string
	}{project, "region-" + strings.ToLower(location), timestamp(since), words})
}
