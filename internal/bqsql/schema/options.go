package schema

import "time"

// Options are what a table has beside its columns and its layout.
type Options struct {
	Description string
	Labels      Labels
	// PartitionExpiry is 0 when partitions do not expire.
	PartitionExpiry time.Duration
	// RequiresFilter refuses a query that has no filter on the partition column.
	RequiresFilter bool
}
