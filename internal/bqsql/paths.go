package bqsql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/lexer"
	"github.com/sqlc-dev/zetajones/token"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Path is a dotted name in SQL, from Start up to End.
type Path struct {
	Start, End int
	Ref        schema.Ref
}

// Paths finds the names that have the form dataset.name or project.dataset.name, in any statement or expression.
// Some may be columns, such as o.total: the caller knows which objects exist. It goes by tokens, so it also
// reads the statements that the parser lacks, and never looks into a comment, or a string that is not a listed delete.
func Paths(sql, project string) ([]Path, error) {
	tokens, err := lexer.Lex(sql)
	if err != nil {
		return nil, located(sql, err)
	}
	var paths []Path
	for first := 0; first < len(tokens)-1; first++ {
		if lexed(tokens).isListedDelete(first) {
			literal := tokens[first+2]
			inner, err := Paths(literal.Image[1:len(literal.Image)-1], project)
			if err != nil {
				return nil, err
			}
			for _, p := range inner {
				paths = append(paths, Path{Start: literal.Pos + 1 + p.Start, End: literal.Pos + 1 + p.End, Ref: p.Ref})
			}
		}
		if !isWord(tokens[first]) || (first > 0 && tokens[first-1].Image == ".") {
			continue
		}
		last := first
		name := tokens[first].Image
		isWhole := tokens[first].Kind == token.QUOTED_IDENT && strings.Count(name, ".") == 2 // a column may follow
		for !isWhole && continues(tokens[last], tokens[last+1]) {
			last++
			name += tokens[last].Image
		}
		isNumber := strings.Trim(name, "0123456789.") == ""
		if ref := refOf(name, project); ref.Name != "" && !isNumber {
			paths = append(paths, Path{Start: tokens[first].Pos, End: tokens[last].End, Ref: ref})
			first = last
		}
	}
	return paths, nil
}

// isWord is true for a name, a keyword and a number, any of which can be part of a project's id.
func isWord(t token.Token) bool {
	letters := strings.ReplaceAll(t.Image, ".", "")
	return t.Kind == token.QUOTED_IDENT || (letters != "" && IsPlainName("_"+letters))
}

// continues reports whether the next token is part of the same dotted name. A dash is, only without spaces.
func continues(t, next token.Token) bool {
	touches := t.End == next.Pos
	switch {
	case next.Image == ".":
		return isWord(t)
	case next.Image == "-":
		return touches && isWord(t) && t.Kind != token.QUOTED_IDENT
	case t.Image == ".":
		return isWord(next)
	}
	return touches && isWord(next) && (t.Image == "-" || strings.HasSuffix(t.Image, ".") || next.Image[0] == '.')
}

// anyToken reports whether a test holds at some token. Paths reports a text that has none.
func anyToken(sql string, test func(l lexed, i int) bool) bool {
	tokens, _ := lexer.Lex(sql)
	for i := range tokens {
		if test(tokens, i) {
			return true
		}
	}
	return false
}

// IsDynamic reports whether a script runs SQL that it makes from text, where Paths sees nothing.
func IsDynamic(sql string) bool { return anyToken(sql, lexed.isDynamic) }

// SelectsAll reports whether SQL has a * that stands for columns.
func SelectsAll(sql string) bool {
	return anyToken(sql, func(l lexed, i int) bool {
		return l.is(i, "*") && l.is(i-1, "SELECT", "DISTINCT", "ALL", "STRUCT", ",", ".")
	})
}

// Mentions reports whether SQL has any of the names, outside its comments and strings.
func Mentions(sql string, names []string) bool {
	tokens, _ := lexer.Lex(sql)
	return slices.ContainsFunc(names, lexed(tokens).mentions)
}

func (l lexed) isDynamic(i int) bool {
	return l.is(i, "EXECUTE") && l.is(i+1, "IMMEDIATE") && !l.isListedDelete(i)
}

// isListedDelete reports whether a statement that starts at token i is the one kind of dynamic SQL that
// bqflat writes: EXECUTE IMMEDIATE 'DELETE … IN ' || a variable that holds only dates.
func (l lexed) isListedDelete(i int) bool {
	return l.is(i, "EXECUTE") && l.is(i+1, "IMMEDIATE") && l.is(i+3, "||") &&
		l.is(i+4, "changed_dates_sql", "bqflat_listed") && l.is(i+5, ";") &&
		strings.HasPrefix(l[i+2].Image, "'DELETE FROM ")
}
