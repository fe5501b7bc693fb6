package plan

// Questions are what a plan would like to know, and is too slow or too dear to read for every table.
// With the answers in Existing, the plan is made again.
type Questions struct {
	// Counts has the query that counts the rows which only a master table has, for each that may lose them.
	Counts map[string]string
	// Missing lists the master tables to look for in the backups.
	Missing []string
	// Replaced lists the tables that must not have a row access policy.
	Replaced []string
}

// IsEmpty reports whether the plan is final.
func (q Questions) IsEmpty() bool { return len(q.Counts)+len(q.Missing)+len(q.Replaced) == 0 }

// Answers are to a plan's Questions. One that could not be had is absent.
type Answers struct {
	KeptRows map[string]int64
	// Restores has the command that brings back each missing table. BackupsError says why there may be more.
	Restores     map[string]string
	BackupsError string
	RowPolicies  []string
}
