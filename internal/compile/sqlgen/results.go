package sqlgen

import "cloud.google.com/go/civil"

// RefreshRow is a row of the SELECT that ends a refresh or a step. A step's has
// no counts and no watermark.
type RefreshRow struct {
	Table     string `bigquery:"table_name"`
	Refreshed bool   `bigquery:"refreshed"`
	Reloaded  bool   `bigquery:"reloaded"`
	Deleted   int64  `bigquery:"rows_deleted"`
	Inserted  int64  `bigquery:"rows_inserted"`
	// Missing is how many fewer rows the table had than its last refresh left in it.
	Missing   int64          `bigquery:"rows_missing"`
	Watermark civil.DateTime `bigquery:"watermark"`
	Config    string         `bigquery:"config"`
	// Drift says how the source's view disagrees with its change log, or is "".
	Drift string `bigquery:"drift"`
	// TiedKeys is how many keys of a cursor source have several newest rows that differ. Only a full load counts them.
	TiedKeys int64 `bigquery:"tied_keys"`
	// Warnings are those of every table in the run.
	Warnings []struct {
		Table   string `bigquery:"table_name"`
		Message string `bigquery:"message"`
	} `bigquery:"warnings"`
}

// VerifyRow is a row of the SELECT that ends a verify.
type VerifyRow struct {
	Table string `bigquery:"table_name"`
	// Unverifiable says why a model cannot be compared with its SELECT, or is "".
	Unverifiable string `bigquery:"unverifiable"`
	// Loaded is false for a table that is owed a full load.
	Loaded      bool   `bigquery:"loaded"`
	Config      string `bigquery:"config"`
	Partitions  int64  `bigquery:"partitions"`
	Differing   int64  `bigquery:"differing"`
	Differences []struct {
		Partition  string `bigquery:"part"`
		SourceRows int64  `bigquery:"source_rows"`
		FlatRows   int64  `bigquery:"flat_rows"`
	} `bigquery:"differences"`
	Pending           int64    `bigquery:"pending"`
	PendingPartitions []string `bigquery:"pending_partitions"`
}
