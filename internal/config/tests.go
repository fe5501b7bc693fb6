package config

import (
	"slices"
	"strings"
)

// Test is a worked example: rows that stand in for some tables, and the rows that others must then hold.
type Test struct {
	Name          Text
	Given, Expect []TestRows
	Only          Only
}

// TestRows are all the rows of one table in a test.
type TestRows struct {
	Table Text
	Rows  []Datum
}

// rowList allows any value: only the table's schema can judge its rows.
var rowList = Shape{List: true}

func (t *Test) keys() Keys {
	rows := func(to *[]TestRows) Shape { return into(to, Shape{Named: &rowList}, (*reader).testRows) }
	return Keys{
		{"name", asText(&t.Name), "What the test shows"},
		{"given", rows(&t.Given).defining(), "Rows for sources, tables, models or seeds. The rest are empty"},
		{"expect", rows(&t.Expect), "All the rows of tables or models, with only the columns that matter"},
		t.Only.key(),
	}
}

var testsSection = Key{"tests", listed(new(Test).keys(), (*reader).test), "Worked examples, which `bqflat test` runs"}

func (r *reader) test(d Datum) {
	var t Test
	c := r.config
	r.read(d, t.keys())
	switch {
	case t.Name.Value == "":
		r.mistakes.Add(d.Pos, "a test needs a `name`, which says what it shows")
	case t.Expect == nil:
		r.mistakes.Add(t.Name.Pos, "the test %.100q checks nothing: give it `expect`, with a table and its rows",
			t.Name.Value)
	case slices.ContainsFunc(c.Tests, func(other Test) bool { return strings.EqualFold(other.Name.Value, t.Name.Value) }):
		r.mistakes.Add(t.Name.Pos, "two tests are named %.100q: rename one", t.Name.Value)
	}
	// The package's tests do not ask for what the user has left out.
	isLeftOut := func(rows TestRows) bool { return rows.Table.Pos.Package != nil && c.LeftOut(rows.Table.Value) }
	t.Expect = slices.DeleteFunc(t.Expect, isLeftOut)
	t.Given = slices.DeleteFunc(t.Given, isLeftOut)
	if len(t.Expect) > 0 {
		c.Tests = append(c.Tests, t)
	}
}

func (r *reader) testRows(d Datum) (tables []TestRows) {
	for _, rows := range r.entries(d) {
		if rows.Form == MappingForm {
			rows.Parts = r.items(rows)
		}
		isNoRow := func(row Datum) bool { return row.Form != MappingForm }
		if rows.Form == NullForm || rows.Form == ScalarForm || slices.ContainsFunc(rows.Parts, isNoRow) {
			r.mistakes.Add(rows.Name.Pos, "%.100s needs a list of rows, such as [{order_id: A}], or [] for none",
				rows.Name.Value)
		}
		tables = append(tables, TestRows{rows.Name, slices.DeleteFunc(slices.Clone(rows.Parts), isNoRow)})
	}
	return tables
}
