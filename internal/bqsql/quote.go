// Package bqsql is where text meets SQL: it quotes names and values, and
// reads the SQL that users write with a real GoogleSQL parser.
package bqsql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"cloud.google.com/go/civil"
	"github.com/sqlc-dev/zetajones/token"
)

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// IsPlainName reports whether name is letters, digits and underscores, and
// does not start with a digit.
func IsPlainName(name string) bool { return plainName.MatchString(name) }

// Name quotes one identifier, or a dotted project.dataset.table. A name that
// needs no backticks gets none, which keeps generated SQL easy to read.
func Name(name string) string {
	if IsPlainName(name) && !token.IsReservableKeyword(name) &&
		!token.NonReservedIdentifierMustBeBackquoted(name) && !opensClause[strings.ToLower(name)] {
		return name
	}
	return "`" + escape(name, "`") + "`"
}

// opensClause holds unreserved words that the grammar takes for a keyword in
// some place where bqflat writes a name, such as the start of a column list.
var opensClause = map[string]bool{
	"check": true, "constraint": true, "foreign": true, "primary": true, "column": true,
	"pivot": true, "unpivot": true, "offset": true, "table": true, "safe": true,
}

// Number is a decimal number as the user wrote it.
type Number string

var numberText = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// ParseNumber accepts plain decimal numbers only.
func ParseNumber(text string) (Number, bool) { return Number(text), numberText.MatchString(text) }

// Literal lists the Go types that Value can write.
type Literal interface {
	string | []string | bool | Number | civil.Date
}

// Value writes v as a literal, on one line. The zero date is NULL.
func Value[T Literal](v T) string {
	switch v := any(v).(type) {
	case string:
		return "'" + escape(v, "'") + "'"
	case []string:
		if len(v) == 0 {
			return "ARRAY<STRING>[]"
		}
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = Value(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case bool:
		return strings.ToUpper(strconv.FormatBool(v))
	case Number:
		if strings.HasPrefix(string(v), "-") {
			return "(" + string(v) + ")" // after another minus sign it would open a comment
		}
		return string(v)
	case civil.Date:
		if v.IsZero() {
			return "CAST(NULL AS DATE)"
		}
		return "DATE " + Value(v.String())
	}
	panic("unreachable: Literal has no other type")
}

// escape makes text safe between any of the given quote characters.
func escape(text, quotes string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\\' || strings.ContainsRune(quotes, r):
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case unicode.IsControl(r) || r == '\u2028' || r == '\u2029':
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
