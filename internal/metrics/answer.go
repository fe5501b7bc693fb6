package metrics

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Answer is the figures that a question asked for.
type Answer struct {
	Merchant string
	Measures []Measure
	By       []string
	Period   Period
	Earlier  []Period
	// Rows is empty for a question without By.
	Rows  []Row
	Total Row
	// Empty is true if no table has a row in the period.
	Empty bool
	// Cut is true if Top left rows out. The total still counts them.
	Cut bool
	// Notes are what a reader must know to read the figures rightly.
	Notes       []string
	SQL         string
	Tables      []string
	BytesBilled int64

	where []Filter
}

// Row is the figures of one combination of the dimensions.
type Row struct {
	// Keys are in the order of By, and Values in that of Measures. Earlier has such values for each earlier period.
	Keys     []string
	Values   []Number
	Earlier  [][]Number
	Currency string
	// Span is the days of a row that is by time. They may reach outside the period.
	Span Period
}

// Previous is a measure's value in the first earlier period, or null if there is none.
func (r Row) Previous(measure int) Number {
	if len(r.Earlier) == 0 {
		return Number{}
	}
	return r.Earlier[0][measure]
}

// MixedCurrencies is the error of a question whose figure would add amounts of different currencies.
type MixedCurrencies struct{ Codes []string }

func (e *MixedCurrencies) Error() string {
	return "the amounts are in " + strings.Join(e.Codes, " and ") + ", which cannot be added"
}

func (e *MixedCurrencies) Unwrap() error {
	return outcome.Refusal("Group by currency, or filter on one, as in currency="+e.Codes[0]+".", "%v", e.Error())
}

func tooManyRows() *outcome.Problem {
	return outcome.Refusal("Shorten the period, group by less, filter, or keep only the top rows.",
		"the answer would have more than %d rows", MaxRows)
}

// record is a row of the SELECT's result.
type record struct {
	period, rank int
	isTotal      bool
	bucket       civil.Date
	dimensions   []string
	values       []Number
	// currencies are the least and the greatest code among the rows that were aggregated.
	currencies [2]string
}

func (q Query) record(cells []warehouse.Cell) record {
	next := func() string {
		text := cells[0].Text
		cells = cells[1:]
		return text
	}
	r := record{period: number(next()), isTotal: next() == totalScope}
	if Grain(q.question.By) != "" {
		r.bucket, _ = civil.ParseDate(next()) // a total has none
	}
	for range q.question.dimensions() {
		r.dimensions = append(r.dimensions, next())
	}
	for range q.figures {
		r.values = append(r.values, parseNumber(next()))
	}
	r.currencies = [2]string{next(), next()}
	r.rank = number(next())
	return r
}

// answer lays out the SELECT's result, with a row for every day, week or month.
func (q Query) answer(result warehouse.Grid) (Answer, error) {
	if result.Cut || len(result.Rows) >= maxResultRows {
		return Answer{}, tooManyRows()
	}
	a := Answer{
		Merchant: q.merchant, By: q.question.By, Period: q.periods[0], Earlier: q.periods[1:],
		SQL: q.SQL, Tables: q.Tables, Empty: true, Notes: q.Notes(), where: q.question.Where,
	}
	for _, f := range q.figures {
		a.Measures = append(a.Measures, f.Measure)
	}
	type place struct {
		bucket civil.Date
		rank   int
	}
	var totals, series []record
	rows := map[place][]record{}
	var seen Period
	for _, cells := range result.Rows {
		r := q.record(cells)
		switch {
		case r.isTotal:
			totals = append(totals, r)
			a.Empty = a.Empty && r.period > 0
		case q.question.Top > 0 && r.rank > q.question.Top:
			a.Cut = true
		default:
			rows[place{r.bucket, r.rank}] = append(rows[place{r.bucket, r.rank}], r)
			if len(series) == 0 || series[len(series)-1].rank != r.rank {
				series = append(series, r)
			}
			if r.period == 0 {
				seen = seen.including(r.bucket)
			}
		}
	}
	if len(series) == 0 && len(a.By) == 1 && Grain(a.By) != "" {
		series = []record{{}}
	}
	if q.question.Order == ByName {
		slices.SortStableFunc(series, func(a, b record) int {
			return slices.CompareFunc(a.dimensions, b.dimensions, CompareKeys)
		})
	}

	var mixed error
	if a.Total, mixed = q.row(totals, q.currency, Period{}); mixed != nil {
		if len(a.By) == 0 {
			return Answer{}, mixed
		}
		a.Notes = append(a.Notes, "Money has no total: "+mixed.Error()+".")
	}
	spans := q.spans(seen)
	if len(spans)*len(series) > MaxRows {
		return Answer{}, tooManyRows()
	}
	for _, span := range spans {
		for _, s := range series {
			row, mixed := q.row(rows[place{span.From, s.rank}], cmp.Or(s.currencies[0], a.Total.Currency), span)
			if mixed != nil {
				return Answer{}, mixed
			}
			row.Keys = slices.Clone(s.dimensions)
			if grain := Grain(a.By); grain != "" {
				row.Keys = slices.Insert(row.Keys, slices.Index(a.By, grain), Key(grain, span.From))
			}
			a.Rows = append(a.Rows, row)
		}
	}
	if n := len(spans); n > 0 && spans[n-1].Unfinished && !a.Period.Unfinished {
		a.Notes = append(a.Notes, "The last "+Grain(a.By)+" is unfinished.")
	}
	if a.Cut {
		a.Notes = append(a.Notes, fmt.Sprintf("The rows are cut to the top %d. The total counts all.", q.question.Top))
	}
	return a, nil
}

// CompareKeys orders values of a dimension: numbers by size, and then text.
func CompareKeys(a, b string) int {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	switch {
	case errX == nil && errY == nil:
		return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
	case errX == nil:
		return -1
	case errY == nil:
		return 1
	}
	return strings.Compare(a, b)
}

func (p Period) including(date civil.Date) Period {
	if p.From.IsZero() || date.Before(p.From) {
		p.From = date
	}
	if date.After(p.To) {
		p.To = date
	}
	return p
}

// spans lists the days, weeks or months to show. Those that are yet to come are shown only as far as they have rows.
func (q Query) spans(seen Period) (spans []Period) {
	grain, p := Grain(q.question.By), q.periods[0]
	if grain == "" {
		return []Period{{}}
	}
	first, last := cmp.Or(p.From, seen.From), cmp.Or(p.To, seen.To)
	if p.Unfinished {
		last = seen.including(q.today).To
	}
	for date := first; !first.IsZero() && !date.After(last) && len(spans) <= MaxRows; {
		span := unit(grain, date)
		span.Unfinished = !span.From.After(q.today) && !span.To.Before(q.today) && !cmp.Or(p.To, q.today).Before(q.today)
		spans = append(spans, span)
		date = span.To.AddDays(1)
	}
	return spans
}

// row joins the records of all periods. If they differ in currency, it has no money, and there is an error.
func (q Query) row(records []record, currency string, span Period) (Row, error) {
	var codes []string
	values := make([][]Number, len(q.periods))
	for _, r := range records {
		values[r.period] = r.values
		if r.currencies[0] != "" {
			codes = appendNew(codes, r.currencies[:]...)
		}
	}
	for period, p := range q.periods {
		hasRecord := values[period] != nil
		if !hasRecord {
			values[period] = make([]Number, len(q.figures))
		}
		// February has no day to compare with March 30.
		lacksDay := !span.From.IsZero() && span.From == span.To && addMonths(span.From, -p.MonthsBack).Day != span.From.Day
		for i, f := range q.figures {
			hasNoEarlier := lacksDay || f.isUndated || (f.isMonthly && p.wholeMonths() == 0)
			isAhead := p.From.After(q.today) || (period == 0 && span.From.After(q.today))
			if (period > 0 && hasNoEarlier) || (f.hasMoney && len(codes) > 1) || (f.hasLevel && isAhead) {
				values[period][i] = Number{}
			} else if !hasRecord && !f.needsRows {
				values[period][i] = zero
			}
		}
	}
	row := Row{Values: values[0], Earlier: values[1:], Currency: currency, Span: span}
	if len(codes) > 1 {
		row.Currency = ""
		return row, &MixedCurrencies{codes}
	}
	if len(codes) == 1 {
		row.Currency = codes[0]
	}
	return row, nil
}

// Notes names the measures that do not follow the period exactly.
func (q Query) Notes() (notes []string) {
	p := q.periods[0]
	for _, f := range q.figures {
		switch {
		case p.To.IsZero():
		case f.isUndated:
			notes = append(notes, f.Label+": as of now, whatever the period.")
		case f.isMonthly && p.wholeMonths() == 0:
			notes = append(notes, f.Label+": for the whole of each month in the period.")
		}
	}
	return notes
}
