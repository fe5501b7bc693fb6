package csvfile

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// The values of a Format's fields.
const (
	MonthFirst = "month_first"
	DayFirst   = "day_first"
	Point      = "point"
	Comma      = "comma"
)

// examples has a value of each type that a column may have.
var examples = map[schema.Type]string{
	"STRING": "text", "BOOL": "true or false", "INT64": "1234", "NUMERIC": "1234.50", "BIGNUMERIC": "1234.50",
	"FLOAT64": "1234.5", "DATE": "2026-03-14", "DATETIME": "2026-03-14 15:30:00", "TIME": "15:30:00",
	"TIMESTAMP": "2026-03-14 15:30:00-05:00",
}

// Types lists the types that a column may have.
var Types = []string{
	"STRING", "INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64", "BOOL", "DATE", "DATETIME", "TIMESTAMP", "TIME",
}

func isNumber(t schema.Type) bool {
	return slices.Contains([]schema.Type{"INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64"}, t)
}

// readings are a cell's values under each of two conventions, or "" where it has none.
type readings [2]string

// convention is a choice that holds for a whole file, such as whether the day comes first.
type convention struct {
	key     string
	choices [2]string
	// given is the config's choice. presumed is true if the first may be taken when no cell tells.
	given    string
	presumed bool
	// proofs has the first cell that only each choice can read, and doubt the first that they read differently.
	proofs [2]sighting
	doubt  sighting
}

type sighting struct {
	line int
	cell string
	readings
}

func (c *convention) see(s sighting) {
	switch {
	case s.readings[0] == s.readings[1]:
	case s.readings[1] == "":
		c.proofs[0] = cmp.Or(c.proofs[0], s)
	case s.readings[0] == "":
		c.proofs[1] = cmp.Or(c.proofs[1], s)
	case c.doubt.line == 0:
		c.doubt = s
	}
}

// choose returns the index of the choice that the file follows.
func (c *convention) choose() (int, []Error) {
	first, second := c.proofs[0], c.proofs[1]
	switch {
	case c.given != "":
		return slices.Index(c.choices[:], c.given), nil
	case first.line > 0 && second.line > 0:
		return 0, errorAt(max(first.line, second.line), "%q on line %d needs `%s: %s`, and %q on line %d needs `%[3]s: "+
			"%[7]s`: write them alike", first.cell, first.line, c.key, c.choices[0], second.cell, second.line, c.choices[1])
	case second.line > 0:
		return 1, nil
	case first.line > 0 || c.doubt.line == 0 || c.presumed:
		return 0, nil
	}
	return 0, errorAt(c.doubt.line, "%q is ambiguous, and no other cell settles it: give the seed `%s: %s` "+
		"if it is %s, or `%[2]s: %[5]s` if it is %[6]s",
		c.doubt.cell, c.key, c.choices[0], c.doubt.readings[0], c.choices[1], c.doubt.readings[1])
}

// convert reads every cell both ways, settles the file's conventions, and then picks the values.
func convert(records []record, columns []Column, format Format, delimiter rune) ([]Row, []Error) {
	const mostErrors = 10
	dates := &convention{key: "date_order", choices: [2]string{MonthFirst, DayFirst}, given: format.DateOrder}
	// Where a comma is the decimal mark, spreadsheets put semicolons between the cells.
	numbers := &convention{
		key: "decimal", choices: [2]string{Point, Comma}, given: format.Decimal, presumed: delimiter == ',',
	}
	all := make([]readings, 0, len(records)*len(columns))
	currencies := make([]sighting, len(columns))
	for _, r := range records {
		for i, c := range columns {
			seen := sighting{line: r.line, cell: r.cells[i]}
			switch {
			case seen.cell == "":
			case isNumber(c.Type):
				var currency string
				seen.readings, currency = readNumber(seen.cell, c.Type)
				numbers.see(seen)
				numbers.presumed = numbers.presumed && !strings.ContainsAny(seen.cell, ",€")
				if first := &currencies[i]; first.line == 0 && currency != "" {
					*first = sighting{r.line, seen.cell, readings{currency}}
				} else if currency != "" && currency != first.readings[0] {
					return nil, errorAt(r.line, "%s has %q, and on line %d %q: amounts in different currencies cannot "+
						"be added. Put the currency in a column of its own", c.Header, seen.cell, first.line, first.cell)
				}
			default:
				seen.readings = readOther(seen.cell, c.Type)
				dates.see(seen)
			}
			all = append(all, seen.readings)
		}
	}
	order, orderErrs := dates.choose()
	mark, markErrs := numbers.choose()
	if errs := slices.Concat(orderErrs, markErrs); errs != nil {
		return nil, errs
	}

	var errs []Error
	rows := make([]Row, len(records))
	for n, r := range records {
		rows[n] = make(Row, len(columns))
		for i, c := range columns {
			value := all[n*len(columns)+i][order]
			if isNumber(c.Type) {
				value = fitted(all[n*len(columns)+i][mark], c.Type)
			}
			rows[n][i] = value
			if value == "" && r.cells[i] != "" {
				errs = append(errs, badCell(r.line, r.cells[i], c)...)
			}
		}
		if len(errs) >= mostErrors {
			break
		}
	}
	if errs != nil {
		return nil, errs
	}
	return rows, nil
}

func badCell(line int, cell string, c Column) []Error {
	if !utf8.ValidString(cell) {
		return errorAt(line, "%s is not UTF-8, so it would be misread: save the file as CSV UTF-8", c.Header)
	}
	return errorAt(line, "%s is %.60q, which is no %s: write it like %s, or leave the cell empty",
		c.Header, cell, c.Type, examples[c.Type])
}

func readOther(cell string, t schema.Type) readings {
	value := ""
	switch lower := strings.ToLower(cell); {
	case t == schema.String && utf8.ValidString(cell):
		value = cell
	case t == schema.Bool && slices.Contains([]string{"true", "t", "yes", "y", "1", "on"}, lower):
		value = "true"
	case t == schema.Bool && slices.Contains([]string{"false", "f", "no", "n", "0", "off"}, lower):
		value = "false"
	case t != schema.String && t != schema.Bool:
		return readMoment(cell, t)
	}
	return readings{value, value}
}
