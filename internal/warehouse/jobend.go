package warehouse

import (
	"context"
	"time"

	"cloud.google.com/go/bigquery"
)

// JobEnd is when a job ended, or the zero time while it runs. Another account's job needs bigquery.jobs.get.
func (c *Client) JobEnd(ctx context.Context, id string) (time.Time, error) {
	job, err := call(ctx, func(ctx context.Context) (*bigquery.Job, error) {
		return c.bq.JobFromIDLocation(ctx, id, c.settings.Location)
	})
	if err != nil || job.LastStatus().Statistics == nil {
		return time.Time{}, err
	}
	return job.LastStatus().Statistics.EndTime, nil
}
