package config

import (
	"cmp"
	"slices"
)

// Key is a key that the file may have. The loader, the package's overrides and the JSON Schema all go by it.
type Key struct {
	Name  string
	Shape Shape
	Help  string
}

// Keys are those of one mapping.
type Keys []Key

// Names lists the keys in order.
func (ks Keys) Names() []string {
	names := make([]string, len(ks))
	for i, k := range ks {
		names[i] = k.Name
	}
	return names
}

// Shape says what a value may be.
type Shape struct {
	// Scalar allows text, a number or a boolean. Choices, if there are any, allow only those words.
	Scalar  bool
	Choices []string
	// Keys allows a mapping with those keys, and Named one whose keys the user chooses.
	Keys  Keys
	Named *Shape
	// List allows a list of such values, as well as one alone.
	List bool
	// Defines marks a key that gives a definition its source or SQL. An override of the package
	// that has such a key starts afresh, and one that has none must name something in the package.
	Defines bool

	// read stores the value. Without it, the reader of the mapping looks the key up.
	read func(*reader, Datum)
}

// HasNamedItems reports whether a list's items have names, by which a file overrides the package's.
func (s Shape) HasNamedItems() bool { return s.List && slices.Contains(s.Keys.Names(), "name") }

var (
	scalar       = Shape{Scalar: true}
	scalars      = Shape{Scalar: true, List: true}
	namedScalars = Shape{Named: &scalar}
)

func oneOf(choices ...string) Shape { return Shape{Scalar: true, Choices: choices} }

// namedOrShort is a mapping of names, whose entries may each be the value of one key alone.
func namedOrShort(keys Keys) Shape { return Shape{Named: &Shape{Scalar: true, Keys: keys}} }

// listedOrShort is namedOrShort for a list.
func listedOrShort(keys Keys) Shape { return Shape{Scalar: true, Keys: keys, List: true} }

func (s Shape) defining() Shape {
	s.Defines = true
	return s
}

func (s Shape) readBy(read func(*reader, Datum)) Shape {
	s.read = read
	return s
}

// named is a mapping of names, whose entries are read one by one.
func named(keys Keys, read func(*reader, Datum)) Shape {
	return Shape{Named: &Shape{Keys: keys}}.readBy(func(r *reader, d Datum) {
		for _, entry := range r.entries(d) {
			read(r, entry)
		}
	})
}

// listed is named for a list.
func listed(keys Keys, read func(*reader, Datum)) Shape {
	return Shape{Keys: keys, List: true}.readBy(func(r *reader, d Datum) {
		for _, item := range r.items(d) {
			read(r, item)
		}
	})
}

// into is a shape whose value is stored in a field.
func into[T any](field *T, shape Shape, read func(*reader, Datum) T) Shape {
	return shape.readBy(func(r *reader, d Datum) { *field = read(r, d) })
}

func asText(to *Text) Shape           { return into(to, scalar, (*reader).text) }
func asSQL(to *Text) Shape            { return into(to, scalar, (*reader).sql) }
func asSwitch(to *bool) Shape         { return into(to, scalar, (*reader).isOn) }
func asNames(to *[]Text) Shape        { return into(to, scalars, (*reader).names) }
func asLowerNames(to *[]string) Shape { return into(to, scalars, (*reader).lowerNames) }
func asValues(to *[]string) Shape     { return into(to, scalars, (*reader).values) }

func asExpression(to *string) Shape {
	return scalar.readBy(func(r *reader, d Datum) { *to = r.sql(d).Value })
}

// With the shapes below, an empty value leaves the field's default.

func asString(to *string) Shape {
	return scalar.readBy(func(r *reader, d Datum) { *to = cmp.Or(r.text(d).Value, *to) })
}

func asChoice(to *string, choices ...string) Shape {
	return oneOf(choices...).readBy(func(r *reader, d Datum) { *to = cmp.Or(r.choice(d, choices...), *to) })
}

// asEither is a choice between a word for false and one for true.
func asEither(to *bool, no, yes string) Shape {
	return oneOf(no, yes).readBy(func(r *reader, d Datum) {
		if chosen := r.choice(d, no, yes); chosen != "" {
			*to = chosen == yes
		}
	})
}

// parsed takes a parser whose error says what to write.
func parsed[T any](to *T, parse func(string) (T, error)) Shape {
	return scalar.readBy(func(r *reader, d Datum) {
		if text := r.text(d); text.Value != "" {
			var err error
			if *to, err = parse(text.Value); err != nil {
				r.mistakes.Add(text.Pos, "%s is %.100q: %v", d.Name.Value, text.Value, err)
			}
		}
	})
}
