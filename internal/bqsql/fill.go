package bqsql

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/sqlc-dev/zetajones/lexer"
	"github.com/sqlc-dev/zetajones/token"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// Binding is what a {{variable}} stands for.
type Binding struct {
	// SQL replaces a variable that stands on its own.
	SQL string
	// Text replaces it inside a string literal, and InName inside a name.
	Text, InName string
}

// BindValue binds a variable to a literal.
func BindValue[T string | bool | Number](v T) Binding {
	text := fmt.Sprint(v)
	return Binding{SQL: Value(v), Text: text, InName: text}
}

// BindName binds a variable to a dataset or a table, given with its project.
func BindName(name string) Binding { return Binding{SQL: Name(name), Text: name, InName: name} }

// BindClause binds a variable to a condition.
func BindClause(e Expression) Binding { return Binding{SQL: "(" + e.Text + ")", Text: e.Text} }

// Vars maps variables, such as "vars.min_total", to what they stand for.
type Vars map[string]Binding

// Names lists the variables in order.
func (v Vars) Names() []string { return slices.Sorted(maps.Keys(v)) }

func (v Vars) lookup(name string) (Binding, error) {
	if b, ok := v[name]; ok {
		return b, nil
	}
	if b, ok := v[strings.ToLower(name)]; ok {
		return b, nil
	}
	for _, known := range v.Names() {
		if strings.EqualFold(known, name) {
			return v[known], nil
		}
	}
	return Binding{}, fmt.Errorf("unknown variable {{%s}}; %s", name, suggest.Hint(name, v.Names()))
}

// maskVariables makes each placeholder a name of the same length, for the lexer.
func maskVariables(sql string) string {
	return placeholder.ReplaceAllStringFunc(sql, func(m string) string { return strings.Repeat("_", len(m)) })
}

// tokenAt returns the token that holds an offset, or else the next one.
func tokenAt(tokens []token.Token, offset int) token.Token {
	return tokens[sort.Search(len(tokens)-1, func(i int) bool { return tokens[i].End > offset })]
}

var (
	placeholder = regexp.MustCompile(`\{\{[ \t]*([A-Za-z_][\w.-]*)[ \t]*\}\}`)
	namePart    = regexp.MustCompile(`^[.:` + schema.TableCharacters + `]+$`)
	// A literal that touched one of these would become part of another token.
	joinsToken = regexp.MustCompile("[\\w'\"`]|[{}]")
)

// Mentioned lists the variables that text has placeholders for, in lower case.
func Mentioned(text string) (names []string) {
	for _, m := range placeholder.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ToLower(m[1]))
	}
	return names
}

// FillName fills the variables in a dataset or table name.
func FillName(name string, vars Vars) (string, error) {
	var edits []Edit
	for _, m := range placeholder.FindAllStringSubmatchIndex(name, -1) {
		b, err := vars.lookup(name[m[2]:m[3]])
		if err != nil {
			return "", err
		}
		text, err := b.inName(name[:m[0]])
		if err != nil {
			return "", fmt.Errorf("%s %w", name[m[0]:m[1]], err)
		}
		edits = append(edits, Edit{m[0], m[1], text})
	}
	return Apply(name, edits), nil
}

func (b Binding) inName(before string) (string, error) {
	if !namePart.MatchString(b.InName) {
		return "", fmt.Errorf("is %.60q, which cannot be part of a name", b.Text)
	}
	if strings.HasSuffix(before, ".") { // the user wrote the project already
		return b.InName[strings.LastIndex(b.InName, ".")+1:], nil
	}
	return b.InName, nil
}

// Fill replaces each {{variable}} in SQL, quoted for the place where it stands.
// Comments are left alone, every other byte is kept, and so is every line number.
func Fill(sql string, vars Vars) (string, error) {
	matches := placeholder.FindAllStringSubmatchIndex(sql, -1)
	tokens, err := lexer.Lex(maskVariables(sql))
	if err != nil {
		return "", located(sql, err)
	}
	var edits []Edit
	for _, m := range matches {
		t := tokenAt(tokens, m[0])
		if t.Pos > m[0] {
			continue // between tokens: in a comment
		}
		b, err := vars.lookup(sql[m[2]:m[3]])
		if err != nil {
			return "", errorAt(sql, m[0], "%v%s", err, asText(t, sql[m[0]:m[1]]))
		}
		text, err := b.within(t, sql[:m[0]], sql[m[1]:])
		if err != nil {
			return "", errorAt(sql, m[0], "%s %v", sql[m[0]:m[1]], err)
		}
		edits = append(edits, Edit{m[0], m[1], text})
	}
	return Apply(sql, edits), nil
}

// Unfilled is the plain name that FillKnown gives a variable which has no value yet.
const Unfilled = "_"

// FillKnown is Fill for a search of the SQL.
func FillKnown(sql string, vars Vars) string {
	vars = maps.Clone(vars)
	for _, name := range Mentioned(sql) {
		if _, err := vars.lookup(name); err != nil {
			vars[name] = Binding{SQL: Unfilled, Text: Unfilled, InName: Unfilled}
		}
	}
	filled, _ := Fill(sql, vars) // the mistake is reported where the SQL is compiled
	return filled
}

// asText tells how to keep what looks like a variable in a string, which may be meant as text.
func asText(t token.Token, typed string) string {
	switch {
	case t.Kind != token.STRING && t.Kind != token.BYTES:
		return ""
	case isRaw(t):
		return fmt.Sprintf(` (to match it in a regular expression, write \{\{%s)`, typed[2:])
	}
	return fmt.Sprintf(` (to keep it as text, write {\x7b%s)`, typed[2:])
}

// within spells the binding for the token that holds its placeholder.
func (b Binding) within(t token.Token, before, after string) (string, error) {
	switch {
	case t.Kind == token.QUOTED_IDENT:
		return b.inName(before)
	case t.Kind == token.STRING || t.Kind == token.BYTES:
		if b.Text == "" && b.SQL != Value("") {
			return "", errors.New("is known only when the SQL runs: use it outside the quotes")
		}
		escaped := escape(b.Text, `'"`)
		if isRaw(t) && escaped != b.Text {
			return "", fmt.Errorf("is %.60q, which a raw string cannot hold: use the variable outside the quotes",
				b.Text)
		}
		return escaped, nil
	case joinsToken.MatchString(before[max(len(before)-1, 0):]+after[:min(len(after), 1)]) ||
		(strings.HasSuffix(before, "-") && strings.HasPrefix(after, ".")):
		return "", fmt.Errorf("touches the text beside it: add a space, or put the whole name in backticks")
	case strings.HasSuffix(before, "."):
		name, err := b.inName(before)
		return Name(name), err
	default:
		return b.SQL, nil
	}
}
