package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/bqflat/bqflat/internal/outcome"
)

// tablesText lists tables' results, and then each distinct problem once.
func tablesText(tables []outcome.Table) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, t := range tables {
		fmt.Fprintf(w, "%s\t%s\t%s\n", t.Name(), t.Status, detail(t))
	}
	w.Flush()

	var order []string
	affected := map[string][]string{}
	note := func(t outcome.Table, text string) {
		if affected[text] == nil {
			order = append(order, text)
		}
		affected[text] = append(affected[text], t.Name())
	}
	for _, t := range tables {
		if c := t.Comparison; c != nil && c.Differing+c.Pending > 0 {
			note(t, comparisonText(c))
		}
		if t.Error != nil {
			note(t, t.Error.Text())
		}
		for _, warning := range t.Warnings {
			note(t, "warning "+warning.Text())
		}
	}
	for _, text := range order {
		fmt.Fprintf(&b, "\n%s\n  %s\n", strings.Join(affected[text], ", "),
			strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  "))
	}
	if order != nil {
		b.WriteString("\n")
	}
	return b.String()
}

func detail(t outcome.Table) string {
	var parts []string
	if t.Reason != "" {
		parts = append(parts, t.Reason)
	}
	if t.Status == outcome.Refreshed && t.RowsDeleted != nil {
		parts = append(parts, fmt.Sprintf("%d rows deleted, %d inserted", *t.RowsDeleted, *t.RowsInserted))
	}
	if t.Watermark != "" {
		parts = append(parts, "as of "+t.Watermark[:len("2006-01-02T15:04:05")])
	}
	if t.Status == outcome.TableFailed && t.JobID != "" {
		parts = append(parts, "job "+t.JobID)
	} else if c := t.Comparison; c != nil {
		parts = append(parts,
			fmt.Sprintf("partitions: %d, differing: %d, pending: %d", c.Partitions, c.Differing, c.Pending))
	}
	return strings.Join(parts, "; ")
}

func comparisonText(c *outcome.Comparison) string {
	var b strings.Builder
	if c.Differing > 0 {
		w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, "partition\tsource\tflat\tdifference")
		for _, d := range c.Differences {
			note := ""
			if d.SourceRows == d.FlatRows {
				note = " (values differ)"
			}
			fmt.Fprintf(w, "%s\t%d\t%d\t%d%s\n", d.Partition, d.SourceRows, d.FlatRows, d.SourceRows-d.FlatRows, note)
		}
		w.Flush()
		b.WriteString(more(c.Differing, len(c.Differences)))
	}
	if c.Pending > 0 {
		fmt.Fprintf(&b, "pending until the next refresh: %s\n%s", strings.Join(c.PendingPartitions, ", "),
			more(c.Pending, len(c.PendingPartitions)))
	}
	return b.String()
}

func more(total int64, listed int) string {
	if total <= int64(listed) {
		return ""
	}
	return fmt.Sprintf("and %d more\n", total-int64(listed))
}
