package warehouse

import (
	"context"
	"strings"

	"cloud.google.com/go/bigquery"
)

// notePrefix makes a note a query that reads nothing.
const notePrefix = "SELECT 1 -- "

// AddJobNote keeps one line of text in the job history, under a job id. That needs no dataset and bills
// nothing. It reports false if the id is taken.
func (c *Client) AddJobNote(ctx context.Context, id, line string) (added bool, err error) {
	q := c.bq.Query(notePrefix + line)
	q.JobID = id
	q.Location = c.settings.Location
	q.Labels = map[string]string{"app": "bqflat", "mode": "note"}
	_, err = call(ctx, q.Run)
	if IsDuplicate(err) {
		return false, nil
	}
	return err == nil, err
}

// JobNote returns what AddJobNote kept.
func (c *Client) JobNote(ctx context.Context, id string) (line string, found bool, err error) {
	job, err := c.job(ctx, id)
	if IsNotFound(err) {
		return "", false, nil
	} else if err != nil {
		return "", false, err
	}
	config, err := job.Config()
	if query, isQuery := config.(*bigquery.QueryConfig); isQuery {
		line = strings.TrimPrefix(query.Q, notePrefix)
	}
	return line, true, err
}
