package plan

// Questions are what a plan would like to know, and is too slow or too dear to read for every table.
// With the answers in Existing, the plan is made again.
type Questions struct {
	// Counts has, by table, a query of one number: the rows that only a master table has, or whether a
	// table that only apply writes was edited.
	Counts map[string]string
	// Backups has the master tables to look for in the backups, each with the least rows that a copy must have.
	Backups map[string]int64
	// Reloaded lists the master tables whose load would vouch for an edit by hand.
	Reloaded []string
	// Staged lists the tables that get a staging table, which needs their access rules.
	Staged []string
}

// IsEmpty reports whether the plan is final.
func (q Questions) IsEmpty() bool {
	return len(q.Counts)+len(q.Backups)+len(q.Reloaded)+len(q.Staged) == 0
}

// Answers are to a plan's Questions.
type Answers struct {
	// Counts has Unknown for a query that failed.
	Counts map[string]int64
	// Restores has the command that brings back each table of Backups. BackupsError says why there may be more.
	Restores     map[string]string
	BackupsError string
	Access       map[string]Access
	// Edited lists those of Reloaded that were edited.
	Edited []string
}

// Unknown is a count that could not be had.
const Unknown = -1
