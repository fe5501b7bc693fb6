package alert

import (
	"fmt"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
)

// partitionsNamed is how many of a table's differing partitions a message names.
const partitionsNamed = 5

func failureSections(o outcome.Outcome) []section {
	var sections []section
	if o.Error != nil {
		sections = append(sections, group{problem: *o.Error}.section(o, "The run failed"))
	}
	var failed, skipped grouper
	for _, t := range o.Tables {
		if t.Error != nil {
			failed.add(*t.Error, t)
		} else if t.Status == outcome.Skipped {
			skipped.add(outcome.Problem{Message: t.Reason}, t)
		}
	}
	add := func(heading string, groups []group) {
		for _, g := range groups {
			s := g.section(o, heading)
			s.Facts = append(staleness(o, g.tables), s.Facts...)
			sections = append(sections, s)
		}
	}
	add("Failed", failed.groups)
	add("Skipped", skipped.groups)
	return sections
}

func warningSections(o outcome.Outcome) []section {
	var sections []section
	for _, w := range o.Warnings {
		sections = append(sections, group{problem: w}.section(o, "Warning"))
	}
	var warned grouper
	for _, t := range o.Tables {
		for _, w := range t.Warnings {
			warned.add(w, t)
		}
	}
	for _, g := range warned.groups {
		sections = append(sections, g.section(o, "Warning"))
	}
	return sections
}

func recoverySections(o outcome.Outcome) []section {
	recovered := tablesWhere(o, func(t outcome.Table) bool { return t.Recovered })
	if len(recovered) == 0 {
		if o.Alert != outcome.AlertRecovery {
			return nil
		}
		return []section{{Heading: "Recovered", Facts: []string{"The failure that stopped whole runs has ended."}}}
	}
	s := section{Heading: "Recovered", Tables: names(recovered), Jobs: jobs(o, recovered)}
	if since, _ := earliest(recovered, failingSince); !since.IsZero() {
		s.Facts = []string{"The failure began " + when(o, since) + "."}
	}
	return []section{s}
}

func omittedSections(o outcome.Outcome) []section {
	left := o.Omitted
	if left == (outcome.Omitted{}) {
		return nil
	}
	fact := fmt.Sprintf("This message leaves out %d tables (%d failing, %d recovered, %d with a warning) "+
		"and %d warnings about the run.", left.Tables, left.Failing, left.Recovered, left.Warned, left.Warnings)
	return []section{{
		Heading: "Too much for one message",
		Facts:   []string{fact, "The status page has them, and so does refresh_runs in each dataset."},
	}}
}

// staleness gives the worst case among tables.
func staleness(o outcome.Outcome, tables []outcome.Table) []string {
	var facts []string
	if last, shared := earliest(tables, lastSuccess); !last.IsZero() {
		label := "The stalest was last refreshed "
		if shared {
			label = "Last refreshed "
		}
		facts = append(facts, label+when(o, last)+".")
	}
	if since, _ := earliest(tables, failingSince); !since.IsZero() && since.Before(o.StartedAt) {
		facts = append(facts, "Failing since "+when(o, since)+".")
	}
	return facts
}

func lastSuccess(t outcome.Table) time.Time  { return t.LastSuccess }
func failingSince(t outcome.Table) time.Time { return t.FailingSince }

// earliest returns the first of the known times, and whether every table has that time.
func earliest(tables []outcome.Table, of func(outcome.Table) time.Time) (first time.Time, shared bool) {
	shared = true
	for _, t := range tables {
		at := of(t)
		shared = shared && at.Equal(of(tables[0]))
		if !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	return first, shared
}

// when measures from the run's start, so that a late delivery is still true.
func when(o outcome.Outcome, t time.Time) string {
	age := o.StartedAt.Sub(t).Round(time.Minute)
	if age < time.Minute {
		return timestamp(t)
	}
	return timestamp(t) + ", " + outcome.FormatAge(age) + " before this run"
}

// differences words what verifying found in t. It is empty when t matched.
func differences(t outcome.Table) string {
	c := t.Comparison
	if c == nil || c.Differing == 0 {
		return ""
	}
	var parts []string
	for _, d := range c.Differences[:min(len(c.Differences), partitionsNamed)] {
		if d.SourceRows == d.FlatRows {
			parts = append(parts, d.Partition+" (same row count, other values)")
		} else {
			parts = append(parts, fmt.Sprintf("%s (rows: source %d, table %d)", d.Partition, d.SourceRows, d.FlatRows))
		}
	}
	if rest := c.Differing - int64(len(parts)); rest > 0 {
		parts = append(parts, fmt.Sprintf("%d more", rest))
	}
	return fmt.Sprintf("%s differed in %d of %d partitions: %s.", t.Name(), c.Differing, c.Partitions,
		strings.Join(parts, ", "))
}

func names(tables []outcome.Table) []string {
	list := make([]string, len(tables))
	for i, t := range tables {
		list[i] = outcome.OneLine(t.Name())
	}
	return list
}
