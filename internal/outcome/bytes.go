package outcome

import "github.com/dustin/go-humanize"

// FormatBytes writes a size in the binary units that BigQuery bills in.
func FormatBytes(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
