package examples

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
)

// Difference is how one table differs from what a test expects.
type Difference struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
	// Missing rows are expected and absent, and Unexpected rows are the reverse.
	// A cell is NULL, a value, or empty where the test does not name the column.
	Missing    [][]string `json:"missing,omitempty"`
	Unexpected [][]string `json:"unexpected,omitempty"`
}

// compare pairs each wanted row with a held one that agrees in the columns that it names.
func compare(e sqlgen.Expectation, rows []sqlgen.TestRow) Difference {
	slices.SortFunc(rows, func(a, b sqlgen.TestRow) int {
		return cmp.Or(a.Wanted-b.Wanted, slices.Compare(a.Cells, b.Cells))
	})
	var held, wanted [][]string
	for _, row := range rows {
		cells := make([]string, len(e.Columns))
		for i, column := range e.Columns {
			isNamed := row.Wanted < 0
			if !isNamed {
				_, isNamed = e.Rows[row.Wanted].Field(column.Name)
			}
			if isNamed {
				cells[i] = cell(column, row.Cells[i])
			}
		}
		if row.Wanted < 0 {
			held = append(held, cells)
		} else {
			wanted = append(wanted, cells)
		}
	}

	// A row that names few columns may take the partner of another, so partners can be asked to move.
	partners := map[int]int{}
	var pair func(w int, tried map[int]bool) bool
	pair = func(w int, tried map[int]bool) bool {
		for h := range held {
			if tried[h] || !slices.EqualFunc(wanted[w], held[h], func(a, b string) bool { return a == "" || a == b }) {
				continue
			}
			tried[h] = true
			if other, isTaken := partners[h]; !isTaken || pair(other, tried) {
				partners[h] = w
				return true
			}
		}
		return false
	}
	d := Difference{Table: e.Table.Value, Columns: e.Columns.Names()}
	for w, row := range wanted {
		if !pair(w, map[int]bool{}) {
			d.Missing = append(d.Missing, row)
		}
	}
	for h, row := range held {
		if _, isPaired := partners[h]; !isPaired {
			d.Unexpected = append(d.Unexpected, row)
		}
	}
	return d
}

// cell shows a value from its JSON. Different values stay different, but for the late digits of a float.
func cell(column schema.Field, value string) string {
	if value == "null" {
		return "NULL"
	}
	if x, err := strconv.ParseFloat(value, 64); err == nil && column.Type == schema.Float64 {
		return strconv.FormatFloat(x, 'g', 10, 64)
	}
	var text string
	if json.Unmarshal([]byte(value), &text) != nil || column.Type == "JSON" {
		return value
	}
	if text == "" || text == "NULL" || text != strings.TrimSpace(text) || text[0] == '"' ||
		strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

// shownRows is how many missing rows, and how many unexpected ones, the text has for one table.
const shownRows = 20

// Text shows the results in a terminal.
func Text(results []Result) string {
	var b strings.Builder
	failed := 0
	hasSeveral := slices.ContainsFunc(results, func(r Result) bool { return r.Merchant != results[0].Merchant })
	for _, r := range results {
		verdict := "ok  "
		if !r.Passed {
			verdict = "FAIL"
			failed++
		}
		if hasSeveral {
			verdict += "  " + r.Merchant
		}
		fmt.Fprintf(&b, "%s  %s\n", verdict, r.Name)
		for line := range strings.Lines(r.Error) {
			fmt.Fprintf(&b, "      %s\n", strings.TrimSpace(line))
		}
		for _, d := range r.Differences {
			w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
			list := func(label string, rows ...[]string) {
				for _, row := range rows[:min(len(rows), shownRows)] {
					fmt.Fprintf(w, "      %s\t%s\n", label, strings.Join(row, "\t"))
				}
				if more := len(rows) - shownRows; more > 0 {
					fmt.Fprintf(w, "      %s\tand %d more\n", label, more)
				}
			}
			list(d.Table, d.Columns)
			list("- expected", d.Missing...)
			list("+ got", d.Unexpected...)
			_ = w.Flush() // a Builder takes every write
		}
	}
	fmt.Fprintf(&b, "%d passed, %d failed.\n", len(results)-failed, failed)
	return b.String()
}
