package config

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// reader walks YAML nodes. It records a mistake and carries on where a decoder
// would stop, and it takes scalars as typed: the merchant 007 is not the number 7.
type reader struct {
	file     string
	aliases  map[*ast.AliasNode]ast.Node
	visits   int
	mistakes *Mistakes
	// files has the file of each token that is not the user's own.
	files map[*token.Token]Pos
	// use is nil unless the file uses the package.
	use         *packageUse
	merchantIDs []string
	// personalData is the top level's `personal_data`.
	personalData string
	declaredVars []declaredVar
	usedVars     map[string]bool
}

func newReader(file string, mistakes *Mistakes) *reader {
	return &reader{
		file: file, mistakes: mistakes, aliases: map[*ast.AliasNode]ast.Node{}, files: map[*token.Token]Pos{},
		usedVars: map[string]bool{timeZoneVar: true, currencyVar: true},
	}
}

// maxVisits stops aliases from making a small file endless.
const maxVisits = 1_000_000

func (r *reader) pos(n ast.Node) Pos {
	if n == nil || n.GetToken() == nil {
		return Pos{File: r.file}
	}
	at, isKnown := r.files[n.GetToken()]
	if !isKnown {
		at.File = r.file
	}
	at.Line = n.GetToken().Position.Line
	return at
}

// value follows anchors, aliases and tags. It returns nil for null.
func (r *reader) value(n ast.Node) ast.Node {
	r.visits++
	if r.visits > maxVisits {
		r.mistakes.Add(Pos{File: r.file}, "its aliases expand to too much: write the values out")
		return nil
	}
	switch v := n.(type) {
	case *ast.NullNode:
		return nil
	case *ast.AnchorNode:
		return r.value(v.Value)
	case *ast.TagNode:
		return r.value(v.Value)
	case *ast.AliasNode:
		if anchored, found := r.aliases[v]; found {
			return r.value(anchored)
		}
		name := v.Value.GetToken().Value
		r.mistakes.Add(r.pos(n), `*%s refers to no &%s above it. For a wildcard, write "*" in quotes`, name, name)
		return nil
	}
	return n
}

// text reads a scalar.
func (r *reader) text(n ast.Node) Text {
	switch v := r.value(n).(type) {
	case nil:
		return Text{}
	case *ast.LiteralNode:
		r.noteMentions(v.Value.Value)
		return Text{strings.TrimSpace(v.Value.Value), r.pos(v)}
	case *ast.StringNode:
		r.noteMentions(v.Value)
		return Text{strings.TrimSpace(v.Value), r.pos(v)}
	case ast.ScalarNode:
		return Text{v.GetToken().Value, r.pos(v)}
	default:
		r.mistakes.Add(r.pos(v),
			`expected one value here. Put quotes around text that starts with { or [, or that holds ": "`)
		return Text{}
	}
}

// items reads a list. A lone value is a list of one.
func (r *reader) items(n ast.Node) []ast.Node {
	switch v := r.value(n).(type) {
	case nil:
		return nil
	case *ast.SequenceNode:
		return slices.DeleteFunc(slices.Clone(v.Values), func(item ast.Node) bool { return r.value(item) == nil })
	default:
		return []ast.Node{v}
	}
}

// names reads a list of names, also when it is written "a, b" without brackets.
func (r *reader) names(n ast.Node) []Text {
	var names []Text
	for _, item := range r.items(n) {
		text := r.text(item)
		for name := range strings.SplitSeq(text.Value, ",") {
			name = strings.TrimSpace(name)
			if name != "" {
				names = append(names, Text{name, text.Pos})
			}
		}
	}
	return names
}

func (r *reader) isMapping(n ast.Node) bool {
	_, ok := r.value(n).(*ast.MappingNode)
	return ok
}

type entry struct {
	key   Text
	value ast.Node
}

// entries reads a mapping in order, with what `<<` merges into it last.
func (r *reader) entries(n ast.Node) []entry {
	n = r.value(n)
	mapping, ok := n.(*ast.MappingNode)
	if !ok {
		if n != nil {
			r.mistakes.Add(r.pos(n), "expected indented `name: value` lines here")
		}
		return nil
	}
	var entries, merged []entry
	seen := map[string]Pos{}
	for _, pair := range mapping.Values {
		if pair.Key.IsMergeKey() {
			for _, item := range r.items(pair.Value) {
				merged = append(merged, r.entries(item)...)
			}
			continue
		}
		key := Text{r.text(pair.Key).Value, r.pos(pair.Key)}
		if first, twice := seen[strings.ToLower(key.Value)]; twice {
			r.mistakes.Add(key.Pos, "%q is already given on line %d: keep one", key.Value, first.Line)
			continue
		}
		seen[strings.ToLower(key.Value)] = key.Pos
		entries = append(entries, entry{key, pair.Value})
	}
	for _, e := range merged {
		if _, own := seen[strings.ToLower(e.key.Value)]; !own {
			seen[strings.ToLower(e.key.Value)] = e.key.Pos
			entries = append(entries, e)
		}
	}
	return entries
}
