package config

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// fields is a mapping whose keys are fixed. Each method reads one key's value, and gives the zero value if it is
// absent or has a mistake.
type fields struct {
	r     *reader
	keys  Keys
	nodes map[string]ast.Node
}

// fields reads a mapping that may have some keys.
func (r *reader) fields(n ast.Node, allowed Keys) fields {
	f := fields{r: r, keys: allowed, nodes: map[string]ast.Node{}}
	keys := allowed.Names()
	for _, e := range r.entries(r.withoutFragments(n, keys)) {
		key := strings.ReplaceAll(strings.ToLower(e.key.Value), "-", "_")
		if !slices.Contains(keys, key) {
			r.mistakes.Add(e.key.Pos, "unknown key %.100q; %s", e.key.Value, suggest.Hint(key, keys))
			// Read on as if a near miss were right, so that one slip is one mistake.
			key = suggest.Nearest(key, keys)
			if key == "" || f.has(key) {
				continue
			}
		}
		f.nodes[key] = e.value
	}
	return f
}

// fieldsOr is fields where one key's value may also stand alone, in place of the mapping.
func (r *reader) fieldsOr(key string, n ast.Node, allowed Keys) fields {
	if r.isMapping(n) {
		return r.fields(n, allowed)
	}
	return fields{r: r, keys: allowed, nodes: map[string]ast.Node{key: n}}
}

// withoutFragments reports a value inside { } that YAML has split at its commas,
// and takes out the pieces, which look like keys without values.
func (r *reader) withoutFragments(n ast.Node, keys []string) ast.Node {
	mapping, ok := r.value(n).(*ast.MappingNode)
	if !ok || !mapping.IsFlowStyle {
		return n
	}
	whole := *mapping
	whole.Values = nil
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken()
		if key.NextType() == token.MappingValueType || whole.Values == nil {
			whole.Values = append(whole.Values, pair)
		} else if !slices.Contains(keys, key.Value) {
			split := whole.Values[len(whole.Values)-1].Key
			r.mistakes.Add(r.pos(split), "inside { }, a comma ends the value of `%.100s`: "+
				`put the whole expression or text in quotes, as in "COALESCE(a, b)"`, split.GetToken().Value)
		}
	}
	return &whole
}

func (f fields) has(key string) bool         { return f.nodes[key] != nil }
func (f fields) text(key string) Text        { return f.r.text(f.nodes[key]) }
func (f fields) value(key string) string     { return f.text(key).Value }
func (f fields) sql(key string) Text         { return f.r.sql(f.nodes[key]) }
func (f fields) names(key string) []Text     { return f.r.names(f.nodes[key]) }
func (f fields) items(key string) []ast.Node { return f.r.items(f.nodes[key]) }
func (f fields) entries(key string) []entry  { return f.r.entries(f.nodes[key]) }

// values reads a list whose items may have commas in them.
func (f fields) values(key string) (values []string) {
	for _, item := range f.items(key) {
		values = append(values, f.r.text(item).Value)
	}
	return values
}

func (f fields) lowerNames(key string) (names []string) {
	for _, name := range f.names(key) {
		names = append(names, strings.ToLower(name.Value))
	}
	return names
}

// choice reads one of the words that the key's Shape lists, in lower case.
func (f fields) choice(key string) string {
	var options []string
	if at := slices.Index(f.keys.Names(), key); at >= 0 {
		options = f.keys[at].Shape.Choices
	}
	return f.among(key, options...)
}

func (f fields) among(key string, options ...string) string {
	text := f.text(key)
	value := strings.ToLower(text.Value)
	if value != "" && !slices.Contains(options, value) {
		f.r.mistakes.Add(text.Pos, "%s is %.100q; %s", key, text.Value, suggest.Hint(value, options))
		return ""
	}
	return value
}

// isOff reads a switch that is on unless the file says otherwise.
func (f fields) isOff(key string) bool {
	chosen := f.among(key, "true", "false", "on", "off", "yes", "no")
	return chosen == "false" || chosen == "off" || chosen == "no"
}

// isOn reads a switch that is off unless the file says otherwise.
func (f fields) isOn(key string) bool { return f.value(key) != "" && !f.isOff(key) }

// parsed reads a value with a parser, whose error says what to write.
func parsed[T any](f fields, key string, parse func(string) (T, error)) (value T) {
	text := f.text(key)
	if text.Value == "" {
		return value
	}
	value, err := parse(text.Value)
	if err != nil {
		f.r.mistakes.Add(text.Pos, "%s is %.100q: %v", key, text.Value, err)
	}
	return value
}
