package bqsql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/lexer"
)

// Same reports whether two texts are the same SQL, apart from comments, the white space between tokens, a final
// semicolon and the parentheses around a query. BigQuery may not keep those in a view.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	if strings.HasPrefix(a, "(") || strings.HasPrefix(b, "(") {
		a, b = Bare(a), Bare(b)
	}
	return slices.Equal(spellings(a), spellings(b))
}

// spellings lists a text's tokens as they are written. A text that is not GoogleSQL is one token.
func spellings(sql string) (all []string) {
	tokens, err := lexer.Lex(sql)
	if err != nil {
		return []string{sql}
	}
	for _, t := range tokens[:len(tokens)-1] { // the last is EOF
		all = append(all, sql[t.Pos:t.End])
	}
	if n := len(all); n > 0 && all[n-1] == ";" {
		return all[:n-1]
	}
	return all
}
