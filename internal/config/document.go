package config

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// layout matches a line up to its value. Text pasted from a web page has
// no-break spaces there, which YAML would take for part of a key.
var layout = regexp.MustCompile(`(?m)^[- \x{a0}]*(\w+:[ \x{a0}]*)?`)

// parse returns a file's content, and whether that is valid YAML as it was typed.
func (r *reader) parse(at Pos, text string) (_ Datum, isSound bool) {
	before := len(*r.mistakes)
	root := r.root(at, text)
	isSound = len(*r.mistakes) == before
	doc := document{reader: r, file: at, anchors: map[string]anchor{}}
	return doc.datum(root), isSound
}

// root returns nil for an empty or broken file.
func (r *reader) root(at Pos, text string) ast.Node {
	if strings.ContainsRune(text, 0) {
		r.mistakes.Add(at, "this file %s", notUTF8)
		return nil
	}
	// The parser's time and memory grow with the square of the nesting.
	if tooDeep(text) {
		r.mistakes.Add(at, "lists are nested too deeply to be a bqflat config")
		return nil
	}
	text = layout.ReplaceAllStringFunc(text, func(m string) string { return strings.ReplaceAll(m, "\u00a0", " ") })
	tokens := lexer.Tokenize(text + "\n") // the lexer loses a tag at the very end
	r.checkTokens(tokens, utf8.ValidString(text))
	// The parser's time also grows with the square of a mapping's length.
	if longest := longestMapping(tokens); longest > MaxKeys {
		r.mistakes.Add(at, "%d keys stand side by side, and the limit is %d: split the config", longest, MaxKeys)
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		message := err.Error()
		if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
			at.Line = e.GetToken().Position.Line
			message = e.GetMessage()
		}
		r.mistakes.Add(at, "this is not valid YAML: %s. Indent with spaces, and put quotes around a value that starts "+
			`with *, {, a quote or a backtick, that holds ": " or " #", or that has , or [ inside { }`, message)
		return nil
	}
	var root ast.Node
	for _, doc := range file.Docs {
		if _, isDirective := doc.Body.(*ast.DirectiveNode); doc.Body == nil || isDirective {
			continue
		}
		if root != nil {
			at.Line = doc.Body.GetToken().Position.Line
			r.mistakes.Add(at, "a second YAML document starts here: remove the --- above it")
			break
		}
		root = doc.Body
	}
	return root
}

// checkTokens refuses what would be read as something other than what was typed.
func (r *reader) checkTokens(tokens token.Tokens, isUTF8 bool) {
	for _, t := range tokens {
		at := Pos{File: r.config.File, Line: t.Position.Line}
		switch {
		case t.Type == token.TagType && !strings.HasPrefix(t.Value, "!!"):
			r.mistakes.Add(at, "YAML takes ! for a tag, and would drop it: in SQL, write NOT")
		case !isUTF8 && t.Type != token.CommentType && strings.ContainsRune(t.Value, utf8.RuneError):
			r.mistakes.Add(at, "this value %s", notUTF8)
		}
	}
}

func tooDeep(text string) bool {
	const deepest = 200
	depth := 0
	for _, c := range text {
		switch c {
		case '[', '{':
			depth++
			if depth > deepest {
				return true
			}
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return strings.Contains(text, strings.Repeat("- ", deepest))
}

// longestMapping is the most keys that start in one column, with no key further left between them.
func longestMapping(tokens token.Tokens) (longest int) {
	type mapping struct{ column, keys int }
	var open []mapping
	for _, t := range tokens {
		isKey := t.NextType() == token.MappingValueType
		if !isKey && t.Type != token.SequenceEntryType {
			continue
		}
		for len(open) > 0 && open[len(open)-1].column > t.Position.Column {
			open = open[:len(open)-1]
		}
		if len(open) == 0 || open[len(open)-1].column < t.Position.Column {
			open = append(open, mapping{column: t.Position.Column})
		}
		if last := &open[len(open)-1]; isKey {
			last.keys++
			longest = max(longest, last.keys)
		}
	}
	return longest
}
