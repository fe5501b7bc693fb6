package outcome

import (
	"fmt"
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

// FormatAge writes a length of time roughly, in one unit.
func FormatAge(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "under 1 min"
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

// OneLine keeps a text's tabs and line breaks from upsetting a layout or a mail's header.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
