package bqsql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/token"
)

// What is in this file needs only a script's tokens, so it also works on one that the parser gave up on.

// lexed is SQL as tokens, the last of which is EOF.
type lexed []token.Token

func (l lexed) is(i int, words ...string) bool {
	if i < 0 || i >= len(l) {
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, l[i].Image) })
}

func (l lexed) endsStatement(i int) bool { return i >= len(l)-1 || l.is(i, ";") }

// starts reports whether a statement may start at token i, with one of the words.
func (l lexed) starts(i int, words ...string) bool {
	return l.is(i, words...) && (i == 0 || l.is(i-1, ";", "BEGIN", "THEN", "ELSE", "DO", "LOOP", "REPEAT"))
}

// controlsTransaction is starts for BEGIN, COMMIT and ROLLBACK, with or without TRANSACTION.
func (l lexed) controlsTransaction(i int, words ...string) bool {
	return l.starts(i, words...) && (l.is(i+1, "TRANSACTION") || l.endsStatement(i+1))
}

// statement returns the tokens from i to the end of their statement.
func (l lexed) statement(i int) lexed {
	end := i
	for !l.endsStatement(end) {
		end++
	}
	return l[i:end]
}

func (l lexed) mentions(name string) bool {
	isName := func(t token.Token) bool { return strings.EqualFold(strings.Trim(t.Image, "`"), name) }
	return slices.ContainsFunc(l, isName)
}

// firstWords are what can follow a semicolon in BigQuery, other than a label.
var firstWords = strings.Fields(`( SELECT WITH FROM GRAPH INSERT UPDATE DELETE MERGE TRUNCATE CREATE ALTER DROP UNDROP
	GRANT REVOKE EXPORT LOAD ASSERT DECLARE SET EXECUTE CALL BEGIN COMMIT ROLLBACK EXCEPTION END IF ELSE ELSEIF CASE
	WHEN LOOP WHILE REPEAT UNTIL FOR BREAK LEAVE CONTINUE ITERATE RAISE RETURN`)

// certainMistake finds what BigQuery refuses too, whatever syntax it has that the parser lacks.
func (l lexed) certainMistake(sql string) *Error {
	var open []token.Token
	for i, t := range l {
		switch {
		case l.endsStatement(i) && len(open) > 0:
			return errorAt(sql, open[0].Pos, "Syntax error: this ( is not closed")
		case l.endsStatement(i):
		case (i == 0 || l.is(i-1, ";")) && !l.is(i, firstWords...) && !l.is(i+1, ":"):
			return errorAt(sql, t.Pos, "Syntax error: no statement starts with %.60s", t.Image)
		case l.is(i, "("):
			open = append(open, t)
		case l.is(i, ")") && len(open) == 0:
			return errorAt(sql, t.Pos, "Syntax error: this ) closes nothing")
		case l.is(i, ")"):
			open = open[:len(open)-1]
		}
	}
	return nil
}

// Declares reports whether the script declares a variable, and on which line.
func (s *Script) Declares(variable string) (line int, found bool) {
	for i, t := range s.tokens {
		if !s.tokens.starts(i, "DECLARE") {
			continue
		}
		last := i + 1
		for s.tokens.is(last+1, ",") {
			last += 2
		}
		if s.tokens[i+1 : min(last+1, len(s.tokens))].mentions(variable) {
			return lineAt(s.text, t.Pos), true
		}
	}
	return 0, false
}

// findTransaction returns the line of the first statement that starts with one of the words, or 0.
func (s *Script) findTransaction(words ...string) (line int) {
	for i, t := range s.tokens {
		if s.tokens.controlsTransaction(i, words...) {
			return lineAt(s.text, t.Pos)
		}
	}
	return 0
}

// BeginsTransaction reports whether the script has a transaction of its own.
func (s *Script) BeginsTransaction() bool { return s.findTransaction("BEGIN") > 0 }

// Hooks are the statements that Embed puts into a script. One that is "" is left out.
type Hooks struct {
	// OnReturn takes the place of RETURN.
	OnReturn string
	// OnSet follows each statement that can assign Variable.
	Variable, OnSet string
	// OnBegin follows BEGIN TRANSACTION, and OnEnd follows COMMIT and ROLLBACK.
	OnBegin, OnEnd string
}

// Embed returns the script ready to be the inside of a block, with a semicolon
// after its last statement. No line is added, so line numbers hold.
func (s *Script) Embed(hooks Hooks) string {
	var edits []Edit
	for i, t := range s.tokens {
		var after string
		switch {
		case s.tokens.starts(i, "RETURN") && s.tokens.endsStatement(i+1) && hooks.OnReturn != "":
			edits = append(edits, Edit{t.Pos, t.End, hooks.OnReturn})
		case s.tokens.starts(i, "SET", "CALL", "EXECUTE") && s.tokens.statement(i).mentions(hooks.Variable):
			after = hooks.OnSet
		case s.tokens.controlsTransaction(i, "BEGIN"):
			after = hooks.OnBegin
		case s.tokens.controlsTransaction(i, "COMMIT", "ROLLBACK"):
			after = hooks.OnEnd
		}
		if after != "" {
			statement := s.tokens.statement(i)
			end := statement[len(statement)-1].End
			edits = append(edits, Edit{end, end, "; " + after})
		}
	}
	if last := s.tokens[len(s.tokens)-2]; last.Kind != token.SEMICOLON {
		edits = append(edits, Edit{last.End, last.End, ";"})
	}
	return strings.TrimRight(Apply(s.text, edits), " \t\n")
}
