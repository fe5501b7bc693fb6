package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse/price"
)

// This file has the wording that the text and the page share.

const (
	absent     = "–"
	timeLayout = "Jan 2 15:04"
)

// Words is the state as people read it.
func (s State) Words() string { return words(s) }

// predicate follows a table's name in a sentence.
func (s State) predicate() string {
	switch s {
	case Differs:
		return "differs from its source"
	case Warning:
		return "has a warning"
	case Unknown:
		return "could not be checked"
	}
	return "is " + s.Words()
}

// shorten cuts a message to about a line, between two words.
func shorten(text string) string {
	const most = 140
	head := fmt.Sprintf("%.*s", most, text)
	if head == text {
		return text
	}
	if space := strings.LastIndexByte(head, ' '); space > 0 {
		head = head[:space]
	}
	return head + "…"
}

func words[T ~string](name T) string { return strings.ReplaceAll(string(name), "_", " ") }

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return humanize.Comma(n) + " " + noun + "s"
}

func ago(now, t time.Time) string {
	if t.IsZero() {
		return absent
	}
	return outcome.FormatAge(now.Sub(t)) + " ago"
}

func (t Table) behind() string {
	switch {
	case t.Behind == nil:
		return absent
	case t.Behind.Changes == 0:
		return "up to date"
	}
	return outcome.FormatAge(time.Duration(t.Behind.Seconds)*time.Second) + ", " + plural(t.Behind.Changes, "change")
}

func (t Table) rows() string {
	if t.Rows == nil {
		return absent
	}
	return humanize.Comma(*t.Rows)
}

// headline counts the merchants in trouble, and the tables in each state, the worst first.
func (s Status) headline() string {
	counts := map[State]int64{}
	var total, troubled int64
	runFailed := false
	for _, d := range s.Datasets {
		for _, t := range d.Tables {
			counts[t.State]++
		}
		if !d.State.IsTrusted() {
			troubled++
		}
		total += int64(len(d.Tables))
		runFailed = runFailed || d.Error != nil
	}
	var parts []string
	for _, state := range slices.Backward(bestToWorst) {
		if counts[state] > 0 {
			parts = append(parts, humanize.Comma(counts[state])+" "+state.Words())
		}
	}
	line := plural(total, "table") + ": " + strings.Join(parts, ", ")
	if total == 0 {
		line = "No tables found"
	}
	if merchants := int64(len(s.Datasets)); merchants > 1 && troubled > 0 {
		line = fmt.Sprintf("%d of %d merchants in trouble. %s", troubled, merchants, line)
	}
	if runFailed {
		line += ". The last run failed"
	}
	if !s.IsFullyRead() {
		line += ". Not everything could be read"
	}
	return line
}

func (c Cost) rate() string {
	if c.Monthly == nil {
		return "The monthly cost shows after a day of runs."
	}
	return fmt.Sprintf("At this rate a month bills %s: %s at $%.2f per TiB, before any free allowance.",
		outcome.FormatBytes(c.Monthly.BytesBilled), price.Format(c.Monthly.BytesBilled), price.PerTiB)
}

func (b Backup) age(now time.Time) string {
	if b.LastSuccess.IsZero() {
		return fmt.Sprintf("none in the last %d days", historyDays)
	}
	return ago(now, b.LastSuccess)
}

const noTables = "Nothing here to refresh. Run `bqflat apply`, or check --project and --dataset."
