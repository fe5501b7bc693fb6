package alert

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse/console"
)

// A message is an alert in words. Every string in it is plain text, which each
// channel escapes and shortens in its own way.
type message struct {
	// ID is the same for each copy of the message.
	ID string
	// URL is the page that Link describes, if the deployment's address is known.
	URL, Link string
	Title     string
	// Notes come before the figures or the sections.
	Notes         []string
	Groups        []outcome.FigureGroup
	Sections      []section
	Footer        string
	DashboardGzip []byte
}

// A section is one piece of news, and the tables that share it.
type section struct {
	Heading string
	Tables  []string
	// Detail is the problem in its own words, often BigQuery's.
	Detail string
	Fix    string
	Facts  []string
	Jobs   []job
}

// A job has no URL when the outcome does not say where it ran.
type job struct{ ID, URL string }

func compose(o outcome.Outcome) message {
	failures := failureSections(o)
	recoveries := recoverySections(o)
	warnings := warningSections(o)
	// The reason for the alert leads, because Slack may lack room for the rest.
	sections := slices.Concat(failures, recoveries, warnings)
	switch o.Alert {
	case outcome.AlertRecovery:
		sections = slices.Concat(recoveries, failures, warnings)
	case outcome.AlertWarning:
		sections = slices.Concat(warnings, failures, recoveries)
	}
	sections = append(omittedSections(o), sections...)
	return message{
		ID: o.RunID, URL: webURL(o.URL), Link: "Open this run", Title: title(o), Sections: sections, Footer: footer(o),
	}
}

func title(o outcome.Outcome) string {
	failing := subject(o, o.Omitted.Failing, func(t outcome.Table) bool { return t.Error != nil })
	var news string
	switch o.Alert {
	case outcome.AlertRecovery:
		recovered := subject(o, o.Omitted.Recovered, func(t outcome.Table) bool { return t.Recovered })
		news = cmp.Or(recovered, "runs") + " recovered"
		if failing != "" {
			news += "; " + failing + " still failing"
		}
	case outcome.AlertWarning:
		warned := subject(o, o.Omitted.Warned, func(t outcome.Table) bool { return len(t.Warnings) > 0 })
		news = "warning about " + cmp.Or(warned, "the run")
	case outcome.AlertReminder:
		news = cmp.Or(failing, "runs") + " still failing"
	default:
		news = cmp.Or(failing, "the run") + " failed"
	}
	if o.Mode != "" && !o.Mode.Traits().Refreshes {
		news += " (" + string(o.Mode) + ")"
	}
	prefix := "bqflat"
	if o.Branch != "" {
		prefix += " [" + o.Branch + "]"
	}
	return outcome.OneLine(prefix + ": " + news)
}

// subject names one table and counts several. For none it is empty.
func subject(o outcome.Outcome, omitted int, matches func(outcome.Table) bool) string {
	tables := tablesWhere(o, matches)
	switch {
	case len(tables)+omitted == 0:
		return ""
	case len(tables) == 1 && omitted == 0:
		return tables[0].Name()
	}
	return fmt.Sprintf("%d tables", len(tables)+omitted)
}

// webURL is empty unless it is given a web address: anyone who may publish can choose the text.
func webURL(address string) string {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") {
		return ""
	}
	return strings.NewReplacer("|", "%7C", " ", "%20").Replace(u.String())
}

func footer(o outcome.Outcome) string {
	parts := []string{
		"Run " + o.RunID, o.Project, string(o.Mode), string(o.Trigger), timestamp(o.StartedAt),
		outcome.FormatBytes(o.BytesBilled) + " billed",
	}
	return outcome.OneLine(strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), " · "))
}

func jobs(o outcome.Outcome, tables []outcome.Table) []job {
	var list []job
	for _, t := range tables {
		j := job{ID: t.JobID}
		if o.Project != "" && o.Location != "" {
			j.URL = console.Job(o.Project, o.Location, t.JobID)
		}
		if j.ID != "" && !slices.Contains(list, j) {
			list = append(list, j)
		}
	}
	return list
}

func tablesWhere(o outcome.Outcome, keep func(outcome.Table) bool) []outcome.Table {
	return slices.DeleteFunc(slices.Clone(o.Tables), func(t outcome.Table) bool { return !keep(t) })
}

// timestamp is empty for an unknown time.
func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}
