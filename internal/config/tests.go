package config

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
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

// Datum is a row in a test, or a value within one.
type Datum struct {
	// Name is the field that holds it, if any.
	Name Text
	Pos  Pos
	Form Form
	// Text is a scalar as it was typed, and Parts are a mapping's fields or a list's items.
	Text  string
	Parts []Datum
}

// Form is the kind of YAML value that a Datum is.
type Form int

// The forms.
const (
	NullForm Form = iota
	ScalarForm
	MappingForm
	ListForm
)

// Field finds a field of a mapping, in any letter case.
func (d Datum) Field(name string) (Datum, bool) {
	i := slices.IndexFunc(d.Parts, func(part Datum) bool { return strings.EqualFold(part.Name.Value, name) })
	if i < 0 {
		return Datum{}, false
	}
	return d.Parts[i], true
}

// rowList allows any value: only the table's schema can judge its rows.
var rowList = Shape{List: true}

var testKeys = Keys{
	{"name", scalar, "What the test shows"},
	{"given", Shape{Named: &rowList, Defines: true}, "Rows for sources, tables, models or seeds. The rest are empty"},
	{"expect", Shape{Named: &rowList}, "All the rows of tables or models, with only the columns that matter"},
	onlyKey,
}

var testsSection = section{
	Key{"tests", Shape{Keys: testKeys, List: true}, "Worked examples, which `bqflat test` runs"},
	func(r *reader, c *Config, n ast.Node) {
		for _, item := range r.items(n) {
			r.test(c, item)
		}
	},
}

func (r *reader) test(c *Config, n ast.Node) {
	f := r.fields(n, testKeys)
	t := Test{
		Name: f.text("name"), Given: r.testRows(f.nodes["given"]), Expect: r.testRows(f.nodes["expect"]), Only: f.only(),
	}
	switch {
	case t.Name.Value == "":
		r.mistakes.Add(r.pos(n), "a test needs a `name`, which says what it shows")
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

func (r *reader) testRows(n ast.Node) (tables []TestRows) {
	for _, e := range r.entries(n) {
		rows := r.datum(e.value)
		if rows.Form == MappingForm {
			rows.Parts = []Datum{rows}
		}
		isNoRow := func(row Datum) bool { return row.Form != MappingForm }
		if rows.Form == NullForm || rows.Form == ScalarForm || slices.ContainsFunc(rows.Parts, isNoRow) {
			r.mistakes.Add(e.key.Pos, "%.100s needs a list of rows, such as [{order_id: A}], or [] for none", e.key.Value)
		}
		tables = append(tables, TestRows{e.key, slices.DeleteFunc(rows.Parts, isNoRow)})
	}
	return tables
}

func (r *reader) datum(n ast.Node) Datum {
	d := Datum{Pos: r.pos(n), Form: ScalarForm}
	switch v := r.value(n).(type) {
	case nil:
		d.Form = NullForm
	case *ast.MappingNode:
		d.Form = MappingForm
		for _, e := range r.entries(v) {
			field := r.datum(e.value)
			field.Name, field.Pos = e.key, e.key.Pos
			d.Parts = append(d.Parts, field)
		}
	case *ast.SequenceNode:
		d.Form = ListForm
		for _, item := range v.Values {
			d.Parts = append(d.Parts, r.datum(item))
		}
	case *ast.StringNode: // its spaces may be what is tested
		d.Text = v.Value
	default:
		d.Text = r.text(v).Value
	}
	return d
}
