package diagnose

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/bqflat/bqflat/internal/warehouse"
)

var (
	// position is a place in SQL that the user has not seen as it was sent.
	position = regexp.MustCompile(`\s*at \[(\d+):\d+\]`)
	// noise is a script's preamble, or a list of every signature that a function has.
	noise = regexp.MustCompile(`(?s)^Query error: |\s+Signature: .*`)
)

// Complaint returns BigQuery's objection to the SQL itself, on one line, or "" for any other error. line is where
// in the SQL it arose, or 0.
func Complaint(err error) (text string, line int) {
	e, ok := errors.AsType[*warehouse.Error](err)
	if !ok || (e.Reason != "invalidQuery" && e.Reason != "invalid") {
		return "", 0
	}
	if m := position.FindStringSubmatch(e.Message); m != nil {
		line, _ = strconv.Atoi(m[1])
	}
	text = noise.ReplaceAllString(position.ReplaceAllString(e.Message, ""), "")
	return Shorten(strings.ReplaceAll(text, "\n ", ".")), line
}
