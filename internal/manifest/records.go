package manifest

// The tables in which bqflat keeps what runs did, beside StateTable.
const (
	HistoryTable = "refresh_runs"
	AlertTable   = "bqflat_alert_state"
)

// IsRecord reports whether a table holds bqflat's own records, and none of the user's data.
func IsRecord(name string) bool {
	return name == StateTable || name == HistoryTable || name == AlertTable
}
