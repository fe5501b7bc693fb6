package diff

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
)

// section is a sentence about a table or a measure, and any figures under it. The first row is their header.
type section struct {
	name, text string
	rows       [][]string
}

func (d Dataset) sections() []section {
	var all []section
	for _, t := range d.Tables {
		if t.Status != Same {
			all = append(all, t.section())
		}
	}
	for _, m := range d.Measures {
		if m.Status == Changed || m.Status == Failed {
			all = append(all, m.section())
		}
	}
	if all == nil && d.Error == nil {
		all = append(all, section{text: "No number would move."})
	}
	names := map[string][]string{}
	for _, t := range d.Tables {
		names["table "+string(t.Status)] = append(names["table "+string(t.Status)], t.Name)
	}
	for _, m := range d.Measures {
		names["measure "+string(m.Status)] = append(names["measure "+string(m.Status)], m.Name)
	}
	for _, list := range [][2]string{
		{"table same", "Tables with the same rows"}, {"measure same", "Measures with the same figures"},
		{"measure added", "New measures"}, {"measure removed", "Measures that have left the config"},
	} {
		if text := listing(list[1], names[list[0]]); text != "" {
			all = append(all, section{text: text})
		}
	}
	for _, note := range d.Notes {
		all = append(all, section{text: note})
	}
	if d.Error != nil {
		all = append(all, section{text: failure(d.Error)})
	}
	billed := outcome.FormatBytes(d.BytesBilled)
	return append(all, section{text: "Nothing was written. The comparison billed " + billed + "."})
}

// listing is a sentence that lists some names, or is "" if there are none.
func listing(title string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return title + ": " + strings.Join(names, ", ") + "."
}

func failure(p *outcome.Problem) string {
	return "could not be compared. " + strings.TrimSpace(p.Text())
}

func (t Table) section() section {
	s := section{name: "table " + t.Name}
	if t.RenamedFrom != "" {
		s.name += " (was " + t.RenamedFrom + ")"
	}
	count := humanize.Comma
	switch t.Status {
	case Failed:
		s.text = failure(t.Error)
	case Added:
		s.text = "new. Rows: " + count(t.After) + " added."
	case Removed:
		s.text = "no longer a table of the config. Rows: " + count(t.Before) + " removed."
	default:
		s.text = fmt.Sprintf("%s added, %s removed, %s changed. Rows: %s before, %s after.",
			count(t.Added), count(t.Removed), count(t.Changed), count(t.Before), count(t.After))
	}
	s.text += listing(" New columns", t.ColumnsAdded) + listing(" Columns removed", t.ColumnsRemoved) +
		listing(" Columns of another type", t.ColumnsRetyped)
	if t.Sums != nil {
		s.rows = [][]string{{"sum of", "before", "after", "change", "%"}}
	}
	for _, sum := range t.Sums {
		s.rows = append(s.rows, line(sum.Column, metrics.Measure{}, Figure{Before: sum.Before, After: sum.After}))
	}
	return s
}

func (m Measure) section() section {
	s := section{name: "measure " + m.Name}
	if m.Error != nil {
		s.text = failure(m.Error)
		return s
	}
	s.text = "its total moves."
	if len(m.Months) > 0 && m.Months[0].Month != "" {
		s.text = "moves in these months."
	}
	s.rows = [][]string{{"month", "before", "after", "change", "%"}}
	for _, f := range m.Months {
		label := cmp.Or(f.Month, "all")
		if m.Total.Currency == "" { // there are several
			label += " " + f.Currency
		}
		s.rows = append(s.rows, line(strings.TrimSpace(label), m.definition, f))
	}
	if !m.Total.Before.IsNull() || !m.Total.After.IsNull() { // several currencies have no total
		s.rows = append(s.rows, line("total", m.definition, *m.Total))
	}
	return s
}

func line(label string, m metrics.Measure, f Figure) []string {
	cells := []string{label, metrics.Format(m, f.Before, f.Currency), metrics.Format(m, f.After, f.Currency), "", ""}
	if moves(f.Before, f.After) && !f.Before.IsNull() && !f.After.IsNull() {
		change := metrics.NumberOf(new(big.Rat).Sub(f.After.Rat(), f.Before.Rat()))
		cells[3] = metrics.Format(m, change, f.Currency)
		if change.Sign() > 0 {
			cells[3] = "+" + cells[3]
		}
		cells[4] = metrics.FormatChange(metrics.Change(f.After, f.Before))
	}
	return cells
}

// Text is the report for a terminal.
func Text(datasets []Dataset) string {
	var b strings.Builder
	for _, d := range datasets {
		fmt.Fprintf(&b, "%s.%s\n\n", d.Project, d.Dataset)
		for _, s := range d.sections() {
			if s.name != "" {
				b.WriteString(s.name + ": ")
			}
			b.WriteString(s.text + "\n" + s.grid() + "\n")
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func (s section) grid() string {
	if s.rows == nil {
		return ""
	}
	var table metrics.Table
	for i, name := range s.rows[0] {
		table.Columns = append(table.Columns, metrics.Column{Name: name, IsNumber: i > 0})
	}
	for _, row := range s.rows[1:] {
		cells := make([]metrics.Cell, len(row))
		for i, text := range row {
			cells[i].Shown = text
		}
		table.Rows = append(table.Rows, cells)
	}
	return "  " + strings.ReplaceAll(strings.TrimSuffix(table.Text(), "\n"), "\n", "\n  ") + "\n"
}

// maxComment keeps the report within a comment on GitHub, which has 65,536 characters at most.
const maxComment = 64_000

// plain keeps text from being read as Markdown, HTML or a mention. An underscore within a word is safe.
var plain = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "`", "\\`", "[", `\[`, "<", "&lt;", "@", "@&#8203;",
	"\n", " ", "\r", " ").Replace

// Markdown is the report for a pull request.
func Markdown(datasets []Dataset) string {
	var b strings.Builder
	for _, d := range datasets {
		fmt.Fprintf(&b, "## %s\n\n", plain(d.Project+"."+d.Dataset))
		for _, s := range d.sections() {
			text := plain(s.text) + "\n\n"
			if s.name != "" {
				text = "**" + plain(s.name) + "**: " + text
			}
			for i, row := range s.rows {
				for _, cell := range row {
					text += "| " + plain(cell) + " "
				}
				if text += "|\n"; i == 0 {
					text += "|---|--:|--:|--:|--:|\n"
				}
			}
			if b.Len()+len(text) > maxComment {
				return b.String() + "The rest does not fit in a comment. `bqflat diff` shows all of it.\n"
			}
			b.WriteString(strings.TrimRight(text, "\n") + "\n\n")
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}
