package config

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// Datum is a value of the file, with its aliases and `<<` resolved. Scalars are as they were typed: the merchant 007
// is not the number 7. The zero value is absent.
type Datum struct {
	// Name is the key that holds it, if any. Pos is where that key stands, or else the value.
	Name Text
	Pos  Pos
	Form Form
	// Text is a scalar, and Parts are a mapping's fields or a list's items.
	Text  string
	Parts []Datum

	// node is the value itself, and at is where that stands. For an alias, they are its anchor's.
	node ast.Node
	at   Pos
	// splitFrom is set on a key without a colon inside { }, which may be the rest of that earlier key's value.
	splitFrom Text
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

func (d Datum) isBool() bool  { return d.node != nil && d.node.Type() == ast.BoolType }
func (d Datum) isFalse() bool { return d.isBool() && strings.EqualFold(d.Text, "false") }

// maxValues stops aliases from making a small file endless.
const maxValues = 1_000_000

// document turns the nodes of one file into a Datum.
type document struct {
	*reader
	file    Pos
	anchors map[string]anchor
	// values counts those so far, with each alias as all that it stands for.
	values int
}

type anchor struct {
	Datum
	values int
}

func (doc *document) datum(n ast.Node) Datum {
	d := Datum{Pos: doc.file, node: n}
	if n != nil && n.GetToken() != nil {
		d.Pos.Line = n.GetToken().Position.Line
	}
	d.at = d.Pos
	doc.values++
	switch v := n.(type) {
	case nil, *ast.NullNode:
	case *ast.TagNode:
		return doc.datum(v.Value)
	case *ast.AnchorNode:
		before := doc.values
		value := doc.datum(v.Value)
		value.Pos = d.Pos
		doc.anchors[v.Name.GetToken().Value] = anchor{value, doc.values - before}
		return value
	case *ast.AliasNode:
		return doc.alias(v.Value.GetToken().Value, d.Pos)
	case *ast.MappingNode:
		d.Form, d.Parts = MappingForm, doc.mapping(v)
	case *ast.SequenceNode:
		d.Form = ListForm
		for _, item := range v.Values {
			d.Parts = append(d.Parts, doc.datum(item))
		}
	case *ast.LiteralNode:
		d.Form, d.Text = ScalarForm, strings.TrimSpace(v.Value.Value)
	case *ast.StringNode: // spaces inside quotes are meant
		d.Form, d.Text = ScalarForm, v.Value
	case ast.ScalarNode:
		d.Form, d.Text = ScalarForm, v.GetToken().Value
	default:
		doc.mistakes.Add(d.Pos, notOneValue)
	}
	return d
}

// alias is the value of the last anchor of its name that ended before it.
func (doc *document) alias(name string, at Pos) Datum {
	anchored, found := doc.anchors[name]
	doc.values += anchored.values
	switch {
	case !found:
		doc.mistakes.Add(at, `*%s refers to no &%[1]s above it. For a wildcard, write "*" in quotes`, name)
	case doc.values > maxValues:
		doc.mistakes.Add(doc.file, "its aliases expand to too much: write the values out")
	default:
		anchored.Pos = at
		return anchored.Datum
	}
	return Datum{Pos: at, at: at}
}

// mapping lists the fields in order, with what `<<` merges in last.
func (doc *document) mapping(mapping *ast.MappingNode) (parts []Datum) {
	var merged []Datum
	var lastWhole Text
	seen := map[string]Pos{}
	add := func(part Datum) (first Pos, twice bool) {
		name := strings.ToLower(part.Name.Value)
		if first, twice = seen[name]; !twice {
			seen[name], parts = part.Pos, append(parts, part)
		}
		return first, twice
	}
	for _, pair := range mapping.Values {
		key, part := doc.datum(pair.Key), doc.datum(pair.Value)
		if pair.Key.IsMergeKey() {
			for _, item := range doc.items(part) {
				merged = append(merged, doc.entries(item)...)
			}
			continue
		}
		part.Name, part.Pos = Text{doc.text(key).Value, key.Pos}, key.Pos
		if mapping.IsFlowStyle && pair.Key.GetToken().NextType() != token.MappingValueType && lastWhole != (Text{}) {
			part.splitFrom = lastWhole
			parts = append(parts, part)
			continue
		}
		lastWhole = part.Name
		if first, twice := add(part); twice {
			doc.mistakes.Add(part.Pos, "%q is already given on line %d: keep one", part.Name.Value, first.Line)
		}
	}
	for _, part := range merged {
		add(part)
	}
	return parts
}
