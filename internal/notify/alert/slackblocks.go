package alert

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bqflat/bqflat/internal/outcome"
)

// Slack drops a whole message that has over 50 blocks, or over 3,000 characters
// in one. These budgets count bytes after escaping, which is never less than
// Slack counts, and those that share a block add up to under 3,000.
const (
	titleBytes   = 300
	headingBytes = 100
	tablesBytes  = 1000
	detailBytes  = 1500
	fixBytes     = 1000
	factsBytes   = 1000
	jobsBytes    = 800
	footerBytes  = 500
	figuresBytes = 2500
	// slackSections and slackBytes keep the whole message readable on one screen
	// or two. A section takes two blocks.
	slackSections = 10
	slackBytes    = 10000
)

type slackPayload struct {
	// Text is what notifications show.
	Text   string       `json:"text"`
	Blocks []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string      `json:"type"`
	Text     slackText   `json:"text,omitzero"`
	Elements []slackText `json:"elements,omitempty"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim stops Slack from turning a bare @here into a mention.
	Verbatim bool `json:"verbatim"`
}

func slackMessage(m message) slackPayload {
	title := escape(m.Title, titleBytes)
	p := slackPayload{Text: title}
	add := func(text string) {
		if text != "" {
			p.Blocks = append(p.Blocks, slackBlock{Type: "section", Text: mrkdwn(text)})
		}
	}
	heading := "*" + title + "*"
	if link := escaper.Replace(m.URL); link != "" && len(link) <= jobsBytes {
		heading += "\n<" + link + "|" + m.Link + ">"
	}
	add(heading)

	add(fit(m.Notes, func(note string) string { return escape(note, fixBytes) }, "\n", figuresBytes))
	for _, g := range m.Groups[:min(len(m.Groups), slackSections)] {
		add(slackGroup(g))
	}

	used := 0
	for i, s := range m.Sections {
		what, advice := slackSection(s)
		used += len(what) + len(advice)
		if i == slackSections || used > slackBytes {
			add(slackRest(m.Sections[i:]))
			break
		}
		add(what)
		add(advice)
	}
	p.Blocks = append(p.Blocks,
		slackBlock{Type: "context", Elements: []slackText{mrkdwn(escape(m.Footer, footerBytes))}})
	return p
}

// slackSection puts the job apart from the error, so that no error is long enough to push it out.
func slackSection(s section) (what, advice string) {
	var detail, fix string
	if s.Detail != "" {
		// Three backticks in the text would end the code block.
		detail = "```\n" + escape(strings.ReplaceAll(s.Detail, "```", "'''"), detailBytes) + "\n```"
	}
	if s.Fix != "" {
		fix = "*What to do:* " + escape(s.Fix, fixBytes)
	}
	what = joinLines("*"+escape(s.Heading, headingBytes)+"*", fit(s.Tables, slackCode, ", ", tablesBytes), detail)
	facts := fit(s.Facts, func(fact string) string { return escape(fact, factsBytes/2) }, "\n", factsBytes)
	return what, joinLines(fix, facts, fit(s.Jobs, slackJob, ", ", jobsBytes))
}

func slackGroup(g outcome.FigureGroup) string {
	heading := "*" + escape(g.Title, headingBytes) + "*"
	if g.Against != "" {
		heading += ", against " + escape(g.Against, headingBytes)
	}
	line := func(f outcome.Figure) string {
		text := escape(outcome.OneLine(f.Label), headingBytes) + ": *" + escape(f.Text, headingBytes) + "*"
		if change := comparison(f); change != "" {
			text += " (" + escape(change, headingBytes) + ")"
		}
		return text
	}
	return joinLines(heading, fit(g.Figures, line, "\n", figuresBytes))
}

// slackRest sums up the sections that did not fit.
func slackRest(rest []section) string {
	summary := func(s section) string {
		return escape(s.Heading, headingBytes) + " " + fit(s.Tables, slackCode, ", ", 250)
	}
	return fmt.Sprintf("*%d more, in full in the run's outcome:*\n%s", len(rest), fit(rest, summary, "\n", 2000))
}

func slackCode(name string) string {
	return "`" + escape(strings.ReplaceAll(name, "`", "'"), 200) + "`"
}

func slackJob(j job) string {
	link := "<" + escaper.Replace(j.URL) + "|job " + escape(j.ID, 200) + ">"
	if j.URL == "" || len(link) > jobsBytes {
		return "job " + slackCode(j.ID)
	}
	return link
}

// fit joins as many rendered items as there is room for, and counts the rest.
func fit[T any](items []T, render func(T) string, separator string, room int) string {
	var shown []string
	for i, item := range items {
		text := render(item)
		room -= len(text) + len(separator)
		if room < 0 {
			shown = append(shown, fmt.Sprintf("and %d more", len(items)-i))
			break
		}
		shown = append(shown, text)
	}
	return strings.Join(shown, separator)
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// escape makes text inert in Slack, where <…> is a mention or a link, and at
// most limit bytes long. A cut splits neither a character nor an entity.
func escape(text string, limit int) string {
	const ellipsis = "…"
	text = escaper.Replace(text)
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	if entity := strings.LastIndexByte(text[:end], '&'); entity >= 0 && !strings.Contains(text[entity:end], ";") {
		end = entity
	}
	return text[:end] + ellipsis
}

func mrkdwn(text string) slackText { return slackText{Type: "mrkdwn", Text: text, Verbatim: true} }

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}
