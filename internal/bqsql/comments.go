package bqsql

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/zetajones/lexer"
)

// comment matches either kind in the text between two tokens.
var comment = regexp.MustCompile(`(?s)/\*.*?\*/|((?:--|#)[^\n]*)`)

// LineComments returns the comments that run to the end of their lines. SQL that cannot be read has none.
func LineComments(sql string) (comments []string) {
	tokens, _ := lexer.Lex(maskVariables(sql))
	end := 0
	for _, t := range tokens {
		for _, m := range comment.FindAllStringSubmatch(sql[end:t.Pos], -1) {
			if m[1] != "" {
				comments = append(comments, m[1])
			}
		}
		end = t.End
	}
	return comments
}

// MisencodedLine returns the first line that is not UTF-8 outside its comments, or 0.
func MisencodedLine(sql string) int {
	var misencoded []int
	readable := []byte(sql)
	for i, r := range sql {
		if r == 0 || (r == utf8.RuneError && !strings.HasPrefix(sql[i:], string(utf8.RuneError))) {
			misencoded = append(misencoded, i)
			readable[i] = '_'
		}
	}
	if misencoded == nil {
		return 0
	}
	tokens, err := lexer.Lex(maskVariables(string(readable)))
	for _, offset := range misencoded {
		if err != nil || tokenAt(tokens, offset).Pos <= offset {
			return lineAt(sql, offset)
		}
	}
	return 0
}
