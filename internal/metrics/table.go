package metrics

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Table is an answer, or the result of a SELECT, as columns and rows.
type Table struct {
	Merchant string   `json:"merchant,omitempty"`
	Period   *Period  `json:"period,omitempty"`
	Earlier  *Period  `json:"compared_with,omitempty"`
	Currency string   `json:"currency,omitempty"`
	Columns  []Column `json:"columns"`
	Rows     [][]Cell `json:"-"`
	// Total is nil where the only row is the total, and where there can be none.
	Total []Cell `json:"-"`
	// AsOf is when the stalest input was last found up to date, or zero if that is not known.
	AsOf time.Time `json:"as_of,omitzero"`
	// Cut is true if rows were left out.
	Cut         bool     `json:"cut"`
	Notes       []string `json:"notes,omitempty"`
	SQL         string   `json:"sql,omitempty"`
	BytesBilled int64    `json:"bytes_billed"`

	// inputs names what the figures were read from, in the merchant's dataset.
	inputs []string
}

// Column is a dimension, a measure, or a measure's earlier value or change.
type Column struct {
	Name     string `json:"name"`
	IsNumber bool   `json:"numeric"`
	// Format is the measure's.
	Format string `json:"format,omitempty"`

	isBool bool
}

// Cell is one value.
type Cell struct {
	// Value is exact, and for programs. Shown is for people.
	Value, Shown string
	IsNull       bool

	currency string
}

func textCell(text string) Cell { return Cell{Value: text, Shown: text} }

// Table gives the answer a column for each dimension and measure, and two more for each comparison.
func (a Answer) Table() Table {
	t := Table{
		Merchant: a.Merchant, Period: &a.Period, Currency: a.Total.Currency,
		Cut: a.Cut, Notes: a.Notes, SQL: a.SQL, BytesBilled: a.BytesBilled, inputs: a.Tables,
	}
	if i := slices.IndexFunc(a.where, func(f Filter) bool { return !f.Not }); a.Empty && i >= 0 {
		t.Notes = append(slices.Clip(t.Notes), "No row matches. A filter takes one value, spelt exactly: group by "+
			a.where[i].Dimension+" to see its values.")
	}
	for _, name := range a.By {
		t.Columns = append(t.Columns, Column{Name: name})
	}
	for _, m := range a.Measures {
		t.Columns = append(t.Columns, Column{Name: m.Name, IsNumber: true, Format: m.Format})
		if len(a.Earlier) > 0 {
			t.Earlier = &a.Earlier[0]
			t.Columns = append(t.Columns, Column{Name: m.Name + "_previous", IsNumber: true, Format: m.Format},
				Column{Name: m.Name + "_change", IsNumber: true, Format: config.PercentFormat})
		}
	}
	cells := func(row Row, keys []string) (cells []Cell) {
		for _, key := range keys {
			cells = append(cells, textCell(key))
		}
		add := func(n Number, shown string) { cells = append(cells, Cell{n.String(), shown, n.IsNull(), row.Currency}) }
		for i, m := range a.Measures {
			add(row.Values[i], Format(m, row.Values[i], row.Currency))
			if len(a.Earlier) > 0 {
				add(row.Previous(i), Format(m, row.Previous(i), row.Currency))
				add(changeOf(m, row.Values[i], row.Previous(i)))
			}
		}
		return cells
	}
	if len(a.By) == 0 {
		t.Rows = [][]Cell{cells(a.Total, nil)}
		return t
	}
	for _, row := range a.Rows {
		t.Rows = append(t.Rows, cells(row, row.Keys))
	}
	t.Total = cells(a.Total, append([]string{"Total"}, make([]string, len(a.By)-1)...))
	return t
}

// stack puts the tables of several merchants under one another. It has no total, as their currencies may differ.
func stack(tables []Table) (Table, error) {
	if len(tables) == 1 {
		return tables[0], nil
	}
	first := tables[0]
	all := Table{Period: first.Period, Earlier: first.Earlier, AsOf: first.AsOf}
	all.Columns = append([]Column{{Name: "merchant"}}, first.Columns...)
	addsCurrency := slices.ContainsFunc(first.Columns, func(c Column) bool { return c.Format == config.MoneyFormat }) &&
		!slices.ContainsFunc(first.Columns, func(c Column) bool { return c.Name == config.CurrencyDimension })
	if addsCurrency {
		all.Columns = append(all.Columns, Column{Name: config.CurrencyDimension})
	}
	for _, t := range tables {
		if !slices.Equal(t.Columns, first.Columns) {
			return Table{}, outcome.Refusal("Ask for one merchant at a time.", "%s and %s have different columns",
				first.Merchant, t.Merchant)
		}
		for _, row := range t.Rows {
			stacked := append([]Cell{textCell(t.Merchant)}, row...)
			if addsCurrency {
				stacked = append(stacked, textCell(row[len(row)-1].currency))
			}
			all.Rows = append(all.Rows, stacked)
		}
		if t.Period != nil && t.Period.String() != first.Period.String() {
			all.Notes = append(all.Notes, t.Merchant+", in its own time zone: "+t.Period.String()+".")
		}
		all.Notes = appendNew(all.Notes, t.Notes...)
		if t.AsOf.Before(all.AsOf) {
			all.AsOf = t.AsOf
		}
		all.Cut = all.Cut || t.Cut
		all.BytesBilled += t.BytesBilled
	}
	return all, nil
}

// Limit keeps the first rows, and says so if there were more.
func (t Table) Limit(rows int) Table {
	if len(t.Rows) > rows {
		t.Rows, t.Cut, t.Notes = t.Rows[:rows], true, append(slices.Clip(t.Notes), cutNote(rows))
	}
	return t
}

// Caption says which period the figures are of, or is "" for a SELECT.
func (t Table) Caption() string {
	if t.Period == nil {
		return ""
	}
	caption := t.Period.String()
	if t.Period.Unfinished {
		caption += " (unfinished)"
	}
	if t.Earlier != nil {
		caption += ", compared with " + t.Earlier.String()
	}
	return caption
}

// MarshalJSON writes each row as an object whose fields are in the order of the columns.
func (t Table) MarshalJSON() ([]byte, error) {
	type fields Table
	whole := struct {
		fields
		Rows  []json.RawMessage `json:"rows"`
		Total json.RawMessage   `json:"total,omitempty"`
	}{fields: fields(t), Rows: []json.RawMessage{}}
	for _, row := range t.Rows {
		whole.Rows = append(whole.Rows, t.object(row, false))
	}
	if t.Total != nil {
		whole.Total = t.object(t.Total, true)
	} else if t.Period != nil && t.SQL != "" { // one merchant's only row
		whole.Total = whole.Rows[0]
	}
	return json.Marshal(whole)
}

func (t Table) object(row []Cell, numbersOnly bool) json.RawMessage {
	var members [][]byte
	for i, column := range t.Columns {
		name, _ := json.Marshal(column.Name) // a string cannot fail
		value, _ := json.Marshal(row[i].Value)
		switch {
		case numbersOnly && !column.IsNumber:
			continue
		case row[i].IsNull:
			value = []byte("null")
		case column.IsNumber || column.isBool:
			value = []byte(row[i].Value)
		}
		members = append(members, slices.Concat(name, []byte(":"), value))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// printable spells out the characters that a terminal would obey.
func printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
		return text
	}
	return strconv.Quote(text)
}
