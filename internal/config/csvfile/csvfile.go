// Package csvfile reads the typed rows of a CSV file as people and spreadsheets save it. It does no I/O.
package csvfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// Limits on a file. Every plan reads it whole.
const (
	MaxRows     = 200_000
	MaxBytes    = 32 << 20
	maxRowBytes = 100 << 10
	// maxTitleLines is how far down the header is looked for.
	maxTitleLines = 100
)

// Column is a column to read.
type Column struct {
	// Header is what the file calls it, apart from letter case, spaces and punctuation.
	Header string
	// Aliases are looked for, in order, if the file lacks Header.
	Aliases []string
	Type    schema.Type
	// Optional makes it NULL if the file lacks it.
	Optional bool
}

// Format settles what a file may leave ambiguous. A field that is "" is worked out from the cells.
type Format struct{ DateOrder, Decimal string }

// Row has each value as text that BigQuery can cast to the column's type, or "" for NULL.
type Row []string

// Error is a mistake at a line of the file.
type Error struct {
	Line    int
	Message string
}

func errorAt(line int, format string, args ...any) []Error {
	return []Error{{line, fmt.Sprintf(format, args...)}}
}

// record is a row of the file, with a cell for each column to read.
type record struct {
	line  int
	cells []string
	// saysTotal is true if any of its cells does, read or not.
	saysTotal bool
}

// Read returns a file's rows, or else what is wrong with it. Lines end in \n.
func Read(text string, columns []Column, format Format) ([]Row, []Error) {
	h := findHeader(text, columns)
	if errs := h.check(columns); errs != nil {
		return nil, errs
	}
	records, errs := h.records(text, false)
	if errs != nil {
		return nil, errs
	}
	if errs := refuseTotals(records, columns); errs != nil {
		return nil, errs
	}
	return convert(records, columns, format, h.delimiter)
}

// header is the line that names most of the columns.
type header struct {
	line, offset int
	delimiter    rune
	cells        []string
	// places has each column's index among the cells, or -1.
	places []int
	found  int
}

func newReader(text string, delimiter rune, lazy bool) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = delimiter, -1, lazy, delimiter != '\t'
	return r
}

// folded keeps only the letters and digits of a header, so that "UTM Campaign" is utm_campaign.
func folded(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// placeAmong returns the column's index among a header's cells, or -1.
func (c Column) placeAmong(cells []string) int {
	for _, name := range append([]string{c.Header}, c.Aliases...) {
		if at := slices.IndexFunc(cells, func(cell string) bool { return folded(cell) == folded(name) }); at >= 0 {
			return at
		}
	}
	return -1
}

func findHeader(text string, columns []Column) header {
	best := header{line: 1}
	offset, number := 0, 0
	for line := range strings.Lines(text) {
		if number++; number > maxTitleLines || best.found == len(columns) {
			break
		}
		for _, delimiter := range ",;\t|" {
			h := header{line: number, offset: offset, delimiter: delimiter}
			h.cells, _ = newReader(text[offset:min(offset+maxRowBytes, len(text))], delimiter, true).Read()
			for _, c := range columns {
				at := c.placeAmong(h.cells)
				h.places = append(h.places, at)
				if at >= 0 {
					h.found++
				}
			}
			if line != "\n" && h.found > best.found {
				best = h
			}
		}
		offset += len(line)
	}
	return best
}

func (h header) check(columns []Column) (errs []Error) {
	if h.found == 0 {
		var names []string
		for _, c := range columns {
			names = append(names, c.Header)
		}
		return errorAt(1, "no line is a header: save the file as CSV, with a line that names the columns %s",
			strings.Join(names, ", "))
	}
	for i, c := range columns {
		isColumn := func(cell string) bool { return folded(cell) == folded(h.cells[h.places[i]]) }
		switch at := h.places[i]; {
		case at < 0 && !c.Optional:
			errs = append(errs, errorAt(h.line, "the header has no column %s: rename it in the file, or give the "+
				"column a `header:`; %s", c.Header, suggest.Hint(c.Header, h.cells))...)
		case at >= 0 && slices.ContainsFunc(h.cells[at+1:], isColumn):
			errs = append(errs, errorAt(h.line, "the header has the column %s twice: rename one", h.cells[at])...)
		}
	}
	return errs
}

func isBlank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }

// records reads what is below the header. With lazy, a quote may stand inside a cell, as in 12" ruler.
func (h header) records(text string, lazy bool) (records []record, errs []Error) {
	r := newReader(text[h.offset:], h.delimiter, lazy)
	named := len(h.cells)
	for isBlank(h.cells[named-1 : named]) {
		named--
	}
	widths := map[int]int{} // the first line with each number of cells
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, csv.ErrBareQuote) {
			return h.records(text, true)
		}
		if bad, isBad := errors.AsType[*csv.ParseError](err); isBad {
			return nil, errorAt(h.line+bad.StartLine-1, unclosedQuote)
		}
		line, _ := r.FieldPos(0)
		line += h.line - 1
		whole := strings.Join(cells, "")
		switch {
		case isBlank(cells) || slices.Equal(cells, h.cells): // pasted exports repeat their header
			continue
		case len(records) == MaxRows:
			return nil, errorAt(line, "the file has more than %d rows, which is the limit: "+
				"load it into a table with `bq load`, and read that in a model", MaxRows)
		case lazy && strings.Contains(whole, "\n"):
			return nil, errorAt(line, unclosedQuote)
		case len(whole) > maxRowBytes:
			return nil, errorAt(line, "this row is over the limit of %d bytes", maxRowBytes)
		case len(cells) <= slices.Max(h.places) || !isBlank(cells[min(named, len(cells)):]):
			return nil, h.wrongWidth(line, len(cells))
		case widths[len(cells)] == 0:
			widths[len(cells)] = line
		}
		records = append(records, record{line, h.pick(cells), slices.ContainsFunc(cells, totalLabel.MatchString)})
	}
	// Empty cells past the header may be harmless if every row has them. Otherwise a value was split.
	for width, line := range widths {
		if width > len(h.cells) && len(widths) > 1 {
			errs = append(errs, h.wrongWidth(line, width)...)
		}
	}
	return records, errs
}

const unclosedQuote = `a quote in this row is not closed where its cell ends: write "" for a quote inside a quoted cell`

func (h header) wrongWidth(line, width int) []Error {
	return errorAt(line, "the header on line %d has %d cells, and this row %d: "+
		"put quotes around a value that has a %q in it, and remove any notes", h.line, len(h.cells), width, h.delimiter)
}

// forcedText is how a spreadsheet is told to keep leading zeros.
var forcedText = regexp.MustCompile(`^="([^"]*)"$`)

func (h header) pick(cells []string) []string {
	picked := make([]string, len(h.places))
	for i, at := range h.places {
		if at >= 0 {
			picked[i] = forcedText.ReplaceAllString(strings.TrimSpace(cells[at]), "$1")
		}
	}
	return picked
}

var totalLabel = regexp.MustCompile(`(?i)^\s*(grand |sub-?)?totals?(:.*)?\s*$`)

// refuseTotals finds the sum that an export puts under its rows, which would count everything twice.
func refuseTotals(records []record, columns []Column) []Error {
	if !slices.ContainsFunc(columns, func(c Column) bool { return isNumber(c.Type) }) {
		return nil
	}
	for i, r := range records {
		isApart := i == len(records)-1 || slices.Contains(r.cells, "")
		if isApart && r.saysTotal {
			return errorAt(r.line, "this looks like a row of totals, which would be counted twice: remove it")
		}
	}
	return nil
}
