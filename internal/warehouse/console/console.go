// Package console builds addresses in the BigQuery console.
package console

import (
	"fmt"
	"net/url"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

const base = "https://console.cloud.google.com/bigquery?project="

// Job is the page of a job, with its statements and its error.
func Job(project, location, id string) string {
	return fmt.Sprintf("%s%s&j=bq:%s:%s&page=queryresults",
		base, url.QueryEscape(project), url.QueryEscape(location), url.QueryEscape(id))
}

// Table is the page of a table or a view.
func Table(ref schema.Ref) string {
	query := url.Values{"p": {ref.Project}, "d": {ref.Dataset}, "t": {ref.Name}, "page": {"table"}}
	return base + url.QueryEscape(ref.Project) + "&" + query.Encode()
}
