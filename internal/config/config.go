// Package config reads bqflat.yaml and the settings that flags and variables
// lay over it. It checks everything that can be checked without BigQuery.
package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Limits on a config. docs/config.md gives the reason for each.
const (
	MaxFileBytes       = 1 << 20
	MaxTablesPerSource = 60
	MaxColumns         = 2000
	MaxMerchants       = 200
	MaxKeys            = 2500
)

// Pos is a place in the user's files.
type Pos struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Package is set if File is one of the store package's.
	Package *PackageFile `json:"-"`
}

func (p Pos) String() string {
	if p.Package != nil {
		return p.userLine("").String() + " " + p.inPackage()
	}
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Text is a scalar of the file and where it stands. The zero value is absent.
type Text struct {
	Value string
	Pos   Pos
}

// Values returns the texts without their places.
func Values(texts []Text) []string {
	values := make([]string, len(texts))
	for i, t := range texts {
		values[i] = t.Value
	}
	return values
}

// Mistake is one thing that the user has to change.
type Mistake struct {
	Pos
	Message string `json:"message"`
}

func (m Mistake) String() string {
	if m.File == "" {
		return m.Message
	}
	return m.Pos.String() + ": " + m.Message
}

// Mistakes collects everything wrong with a config, to be reported at once.
type Mistakes []Mistake

// Add records a mistake, unless it is already there.
func (ms *Mistakes) Add(at Pos, format string, args ...any) {
	ms.Join(Mistakes{{at, fmt.Sprintf(format, args...)}})
}

// Join records each of more that is not already there.
func (ms *Mistakes) Join(more Mistakes) {
	const most = 200 // more than anyone reads, and it bounds the search below
	for _, m := range more {
		if m.Package != nil {
			m = Mistake{m.userLine(m.Message), m.Message + " " + m.inPackage()}
		}
		if len(*ms) < most && !slices.Contains(*ms, m) {
			*ms = append(*ms, m)
		}
	}
}

// Err returns the mistakes in file order, or nil if there are none.
func (ms Mistakes) Err() error {
	if len(ms) == 0 {
		return nil
	}
	return Mistakes(slices.SortedStableFunc(slices.Values(ms), func(a, b Mistake) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	}))
}

func (ms Mistakes) Error() string {
	lines := make([]string, len(ms))
	for i, m := range ms {
		lines[i] = m.String()
	}
	return strings.Join(lines, "\n")
}

// Config is the settings in force and what the file, if any, defines.
type Config struct {
	Settings
	// File is the path of the config file, or "" when there is none.
	File string
	// Targets has one entry for each merchant, and one when there is none.
	Targets []Target
	// DatasetUnknown means that a mistake may hide which dataset is meant, so that Targets are only a guess.
	DatasetUnknown bool
	// Sources are those that some table reads, in the order of first use.
	Sources []Source
	// Units are all that the file gives a run to do.
	Units Units
	// Tests are the worked examples that `bqflat test` runs.
	Tests []Test
	// Backup holds the defaults when the file has no `backup:`.
	Backup Backup
	// Combined is the dataset of the views over all merchants, with any branch in front, or "".
	Combined string
	// Digests and Watches are the figures that runs send.
	Digests []ScheduledDigest
	Watches []Watch
	// Viewers may open every merchant's pages.
	Viewers []string
	// Metrics and Dashboards are the figures, and the pages that show them.
	Metrics    []MetricSet
	Dashboards []Dashboard

	declared []Source
	leftOut  map[string]Pos
	// withheld are the names that For has taken out.
	withheld []string
}
