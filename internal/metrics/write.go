package metrics

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/bqflat/bqflat/internal/config"
)

func (t Table) header() (cells []Cell) {
	for _, column := range t.Columns {
		cells = append(cells, textCell(column.Name))
	}
	return cells
}

// lines are the header, the rows and any total.
func (t Table) lines() [][]Cell {
	lines := append([][]Cell{t.header()}, t.Rows...)
	if t.Total != nil {
		lines = append(lines, t.Total)
	}
	return lines
}

func (t Table) widths() []int {
	const widest = 60 // one long value should not stretch every line
	widths := make([]int, len(t.Columns))
	for _, line := range t.lines() {
		for i, cell := range line {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(printable(cell.Shown)), widest))
		}
	}
	return widths
}

// Text is the table for a terminal, with numbers to the right.
func (t Table) Text() string {
	var b strings.Builder
	if t.Period != nil {
		b.WriteString(t.Caption() + "\n\n")
	}
	widths := t.widths()
	for _, line := range t.lines() {
		var text string
		for i, cell := range line {
			width := -widths[i]
			if t.Columns[i].IsNumber {
				width = widths[i]
			}
			text += fmt.Sprintf("%*s  ", width, printable(cell.Shown))
		}
		b.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	if notes := t.footnotes(); len(notes) > 0 {
		b.WriteString("\n" + strings.Join(notes, "\n") + "\n")
	}
	return b.String()
}

// footnotes are the notes, and how fresh the figures are.
func (t Table) footnotes() []string {
	if t.AsOf.IsZero() {
		return t.Notes
	}
	return append(slices.Clip(t.Notes), "Data as of "+t.AsOf.UTC().Format("Jan 2, 2006, 15:04 UTC")+".")
}

// looksLikeFormula matches what a spreadsheet would run on opening a CSV file.
var looksLikeFormula = regexp.MustCompile(`^[\s\p{Z}\p{Cf}]*[-=+@－＝＋＠]|^[\t\r]`)

// WriteCSV writes the header and the rows, with exact numbers and no total.
func (t Table) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	for n, line := range append([][]Cell{t.header()}, t.Rows...) {
		record := make([]string, len(line))
		for i, cell := range line {
			record[i] = cell.Value
			if (n == 0 || !t.Columns[i].IsNumber) && looksLikeFormula.MatchString(cell.Value) {
				record[i] = "'" + cell.Value
			}
		}
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// WriteXLSX writes a workbook. Text is stored as text, so it is never a formula.
// A second sheet has the period and notes.
func (t Table) WriteXLSX(w io.Writer) (err error) {
	const sheet, about = "Figures", "About"
	book := excelize.NewFile()
	defer func() { err = errors.Join(err, book.Close()) }()
	if err := book.SetSheetName(book.GetSheetName(0), sheet); err != nil {
		return err
	}
	stream, err := book.NewStreamWriter(sheet)
	if err != nil {
		return err
	}
	err = stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"})
	for i, width := range t.widths() {
		err = errors.Join(err, stream.SetColWidth(i+1, i+1, float64(width+3)))
	}
	type look struct {
		format string
		isBold bool
	}
	styles := map[look]int{}
	for n, line := range t.lines() {
		var cells []any // as the library takes them
		for i, cell := range line {
			out, l := excelize.Cell{Value: cell.Value}, look{"@", n == 0 || n > len(t.Rows)}
			if cell.IsNull {
				out.Value = nil
			} else if n > 0 && t.Columns[i].IsNumber {
				out.Value, l.format = parseNumber(cell.Value).Float(), numberFormat(t.Columns[i], cell)
			}
			if _, known := styles[l]; !known && err == nil {
				styles[l], err = book.NewStyle(&excelize.Style{CustomNumFmt: &l.format, Font: &excelize.Font{Bold: l.isBold}})
			}
			out.StyleID = styles[l]
			cells = append(cells, out)
		}
		err = errors.Join(err, stream.SetRow(fmt.Sprint("A", n+1), cells))
	}
	err = errors.Join(err, stream.Flush())
	if notes := slices.DeleteFunc(append([]string{t.Merchant, t.Caption()}, t.footnotes()...), isEmpty); len(notes) > 0 {
		_, added := book.NewSheet(about)
		err = errors.Join(err, added, book.SetSheetCol(about, "A1", &notes))
	}
	if err != nil {
		return err
	}
	return book.Write(w)
}

func isEmpty(text string) bool { return text == "" }

func numberFormat(column Column, cell Cell) string {
	switch {
	case column.Format == config.MoneyFormat:
		symbol, places := Currency(cell.currency)
		return `"` + symbol + `"#,##` + fmt.Sprintf("%.*f", places, 0.0)
	case column.Format == config.PercentFormat:
		return "0.0%"
	case column.Format == "":
		return "General"
	case strings.Contains(cell.Value, "."):
		return "#,##0.00"
	}
	return "#,##0"
}
