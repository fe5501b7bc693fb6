package manifest

// The tables in which bqflat keeps what was applied and what runs did, beside StateTable.
const (
	// Table holds the manifest.
	Table        = "bqflat_manifest"
	HistoryTable = "refresh_runs"
	AlertTable   = "bqflat_alert_state"
)

// ApplyLock is an empty table that exists while an apply is at work.
const ApplyLock = "bqflat_apply_lock"

// IsRecord reports whether a table holds bqflat's own records, and none of the user's data.
func IsRecord(name string) bool {
	return name == Table || name == StateTable || name == HistoryTable || name == AlertTable || name == ApplyLock
}
