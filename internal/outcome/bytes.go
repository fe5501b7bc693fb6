package outcome

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// FormatBytes writes a size in the binary units that BigQuery bills in.
func FormatBytes(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// FormatDuration writes 25m and 1h, where Go would write 25m0s and 1h0m0s.
func FormatDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
