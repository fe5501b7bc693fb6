package script

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/lexer"
	"github.com/sqlc-dev/zetajones/token"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
)

// mask returns the text as the parser can take it, with every offset unchanged. Statements reach the engine from
// the original.
func (p *program) mask() string {
	tokens, err := lexer.Lex(p.sql)
	if err != nil {
		return p.sql // the parser reports it, with a position
	}
	masked := []byte(p.sql)
	maskQualify(masked, tokens)
	maskMergeAlias(masked, tokens)
	p.maskLabels(masked, tokens)
	return string(masked)
}

// maskQualify shows QUALIFY as HAVING in a query that has none: BigQuery allows it straight after FROM, and the
// parser does not.
func maskQualify(masked []byte, tokens []token.Token) {
	depth, hasHaving := 0, map[int]bool{}
	for i, t := range tokens {
		switch word := strings.ToUpper(t.Image); word {
		case "(":
			depth++
		case ")":
			depth--
		case "SELECT", "HAVING":
			hasHaving[depth] = word == "HAVING"
		case "QUALIFY":
			if i > 0 && tokens[i-1].Image != "." && !hasHaving[depth] {
				copy(masked[t.Pos:], "HAVING ")
			}
		}
	}
}

// maskDotStars shows each .* as a column of its own: BigQuery allows one after a subquery, and the parser does not.
func maskDotStars(sql string) string {
	tokens, _ := lexer.Lex(sql) // the parser reports an error
	masked := []byte(sql)
	for i, t := range tokens {
		if t.Image == "." && tokens[i+1].Image == "*" {
			masked[t.Pos] = ','
		}
	}
	return string(masked)
}

// maskMergeAlias blanks out the alias of a table that a MERGE is USING, which the parser has no grammar for.
func maskMergeAlias(masked []byte, tokens []token.Token) {
	merging, pathEnd := false, -1
	for i, t := range tokens {
		switch word := strings.ToUpper(t.Image); {
		case word == "MERGE" || word == ";":
			merging, pathEnd = word == "MERGE", -1
		case merging && word == "USING":
			if merging = false; tokens[i+1].Kind != token.LPAREN {
				pathEnd = tokens[i+1].Pos
			}
		case pathEnd >= 0 && word == "ON":
			copy(masked[pathEnd:t.Pos], strings.Repeat(" ", t.Pos-pathEnd))
			pathEnd = -1
		case t.Pos == pathEnd:
			pathEnd = t.End
		}
	}
}

// maskLabels records the script's labels, which the parser has no grammar for, and blanks them out.
func (p *program) maskLabels(masked []byte, tokens []token.Token) {
	is := func(i int, words ...string) bool {
		return i >= 0 && i < len(tokens) && slices.Contains(words, strings.ToUpper(tokens[i].Image))
	}
	blank := func(t token.Token) { copy(masked[t.Pos:t.End], strings.Repeat(" ", t.End-t.Pos)) }
	known := map[string]bool{}
	for i, t := range tokens {
		if t.Kind != token.IDENT && t.Kind != token.QUOTED_IDENT {
			continue
		}
		label := strings.ToLower(strings.Trim(t.Image, "`"))
		switch {
		case is(i+1, ":") && is(i+2, "BEGIN", "LOOP", "WHILE", "REPEAT", "FOR"):
			known[label] = true
			p.labels[tokens[i+2].Pos] = label
			blank(tokens[i+1])
		case !is(i+1, ";", ""):
			continue
		case is(i-1, "LEAVE", "BREAK", "CONTINUE", "ITERATE") && is(i-2, statementLeads...):
			p.labels[tokens[i-1].Pos] = label
		case known[label] && (is(i-1, "END") && is(i-2, ";", "BEGIN") || is(i-2, "END") && is(i-1, "LOOP", "WHILE", "REPEAT", "FOR")):
			p.endLabels[tokens[i-1].End] = label
		default:
			continue
		}
		blank(t)
	}
}

var (
	engineVerbs    = strings.Fields("SELECT WITH INSERT UPDATE DELETE MERGE TRUNCATE CREATE ALTER DROP EXPORT LOAD")
	statementLeads = []string{";", "THEN", "ELSE", "DO", "BEGIN", "LOOP", "REPEAT"}
	// interpreted matches the definitions whose parts this package reads.
	interpreted = regexp.MustCompile(`(?i)^\w+\s+(OR\s+REPLACE\s+)?(PROCEDURE|TEMP\w*\s+FUNCTION)\b`)
)

// maskStatements shows each statement that the engine can parse, and will run, as a SELECT of the same extent.
// The parser lacks the grammar of some, and only has to find where they end.
func (p *program) maskStatements(sql string) string {
	tokens, _ := lexer.Lex(sql) // the parser reports an error
	masked, start := []byte(sql), -1
	for i, t := range tokens {
		switch {
		case start >= 0 && (t.Image == ";" || t.Kind == token.EOF):
			if end := tokens[i-1].End; engine.Parses(p.sql[start:end]) {
				copy(masked[start:], "SELECT"+strings.Repeat(" ", end-start-len("SELECT1"))+"1")
			}
			start = -1
		case start < 0 && slices.Contains(engineVerbs, strings.ToUpper(t.Image)) && !interpreted.MatchString(sql[t.Pos:]):
			if i == 0 || slices.Contains(statementLeads, strings.ToUpper(tokens[i-1].Image)) {
				start = t.Pos
			}
		}
	}
	return string(masked)
}
