package alert

import (
	"cmp"
	"strings"

	"github.com/bqflat/bqflat/internal/outcome"
)

func messageAbout(s outcome.Subject, news, footer string) message {
	return message{
		ID:     s.ID,
		URL:    webURL(s.URL),
		Link:   "Open the dashboard",
		Title:  outcome.OneLine(cmp.Or(s.Merchant, s.Dataset) + ": " + news),
		Footer: outcome.OneLine(footer),
	}
}

// composeDigest puts the first figure in the title, which is all that a phone's notification shows.
func composeDigest(d outcome.Digest) message {
	news := d.Period
	if len(d.Groups) > 0 && len(d.Groups[0].Figures) > 0 {
		first := d.Groups[0].Figures[0]
		news = first.Label + " " + first.Text + ", " + d.Period
	}
	footer := "bqflat digest " + d.Name
	if !d.AsOf.IsZero() {
		footer += " · Data as of " + d.AsOf.Format(localTime)
	}
	m := messageAbout(d.Subject, news, footer)
	m.Notes, m.Groups, m.DashboardGzip = d.Notes, d.Groups, d.DashboardGzip
	return m
}

// localTime keeps the offset, because JSON loses the zone's name.
const localTime = "Jan 2 15:04 (UTC-07:00)"

func composeWatch(w outcome.Watch) message {
	news := w.Figure.Label + " " + w.Limit + " (" + w.Name + ")"
	footer := "bqflat watch " + w.Name
	if w.State == outcome.Recovered {
		news = w.Figure.Label + " recovered (" + w.Name + ")"
		footer += " · Raised " + timestamp(w.RaisedAt)
	}
	m := messageAbout(w.Subject, news, footer)
	if w.Message != "" {
		m.Notes = []string{w.Message}
	}
	m.Groups = []outcome.FigureGroup{{Title: w.Period, Figures: []outcome.Figure{w.Figure}}}
	if w.Figure.EarlierText != "" {
		m.Groups[0].Against = "what is usual"
	}
	return m
}

// DigestText is a digest as an email's plain text has it.
func DigestText(d outcome.Digest) string {
	var text strings.Builder
	_ = textBody.Execute(&text, composeDigest(d)) // the template is fixed, and its data is typed
	return text.String()
}

// comparison words a figure's change, as in "+12.5% vs $80.00".
func comparison(f outcome.Figure) string {
	if f.EarlierText == "" {
		return ""
	}
	return strings.TrimSpace(f.Change + " vs " + f.EarlierText)
}
