package bqsql

import "strings"

// parsable rewrites, for the parser's eyes only, the forms that BigQuery accepts
// and the parser does not. Every byte keeps its offset, so positions in the tree
// are positions in the user's text, and that text is what runs.
func parsable(sql string, tokens lexed) string {
	m := masker{tokens, []byte(sql)}
	m.qualify()
	m.labels()
	m.dotStars()
	for i := range tokens {
		switch {
		case m.is(i, "MERGE"):
			m.mergeAlias(i)
		case m.is(i, "CALL"):
			m.dashedCall(i)
		case m.is(i, "CASE") || (m.is(i, "WHEN") && m.is(i-1, ";")):
			m.caseStatement(i)
		}
	}
	return string(m.text)
}

type masker struct {
	lexed
	text []byte
}

// mask overwrites the tokens from first to last with a text that is no longer.
func (m masker) mask(first, last int, with string) {
	span := m.text[m.lexed[first].Pos:m.lexed[last].End]
	copy(span, with+strings.Repeat(" ", len(span)))
}

// next finds the first of the words after token i, outside any CASE expression,
// or else the end of the statement.
func (m masker) next(i int, words ...string) int {
	for depth := 0; i < len(m.lexed)-1; {
		i++
		switch {
		case m.is(i, ";"), depth == 0 && m.is(i, words...):
			return i
		case m.is(i, "CASE"):
			depth++
		case m.is(i, "END"):
			depth--
		}
	}
	return i
}

// qualify shows a QUALIFY that comes straight after FROM as a WHERE.
func (m masker) qualify() {
	afterFrom := []bool{false} // for each open parenthesis
	for i := range m.lexed {
		top := len(afterFrom) - 1
		switch {
		case m.is(i, "("):
			afterFrom = append(afterFrom, false)
		case m.is(i, ")") && top > 0:
			afterFrom = afterFrom[:top]
		case m.is(i, "FROM") && !m.is(i-1, "DISTINCT"):
			afterFrom[top] = true
		case m.is(i, "WHERE", "GROUP", "HAVING", "SELECT", ";"):
			afterFrom[top] = false
		case m.is(i, "QUALIFY") && afterFrom[top] && !m.is(i-1, "."):
			m.mask(i, i, "WHERE")
		}
	}
}

// dotStars shows (SELECT …).* as two columns, (SELECT …),* because the parser
// forgets that a .* may follow once it has read a subquery. See rejoinDotStars.
func (m masker) dotStars() {
	afterSubquery := false
	for i := range m.lexed {
		switch {
		case m.is(i, "(") && m.is(i+1, "SELECT", "WITH"):
			afterSubquery = true
		case m.is(i, ";", "|>"):
			afterSubquery = false
		case afterSubquery && m.is(i, ".") && m.is(i+1, "*"):
			dot := i
			for m.is(dot-2, ".") {
				dot -= 2
			}
			if m.is(dot-1, ")", "]") {
				m.mask(i, i, ",")
			}
		}
	}
}

// labels hides the labels of blocks and loops.
func (m masker) labels() {
	blocks := []string{"BEGIN", "LOOP", "WHILE", "REPEAT", "FOR"}
	var labels []string
	for i, t := range m.lexed {
		switch {
		case m.is(i+1, ":") && m.is(i+2, blocks...):
			labels = append(labels, t.Image)
			m.mask(i, i+1, "")
		case !m.is(i, labels...):
		case m.is(i-1, "LEAVE", "BREAK", "CONTINUE", "ITERATE", "END"), m.is(i-2, "END") && m.is(i-1, blocks...):
			m.mask(i, i, "")
		}
	}
}

// mergeAlias hides the alias in MERGE … USING table AS alias.
func (m masker) mergeAlias(merge int) {
	using := m.next(merge, "USING")
	on := m.next(using, "ON")
	switch {
	case !m.is(on, "ON") || m.is(using+1, "("):
	case m.is(on-2, "AS"):
		m.mask(on-2, on-1, "")
	case on-2 > using && !m.is(on-2, ".", "-"):
		m.mask(on-1, on-1, "")
	}
}

// dashedCall hides the dashes in CALL my-project.dataset.procedure().
func (m masker) dashedCall(call int) {
	if open := m.next(call, "("); m.is(call+2, "-") && m.is(open, "(") {
		m.mask(call+1, open-1, strings.Repeat("p", m.lexed[open-1].End-m.lexed[call+1].Pos))
	}
}

// caseStatement shows a CASE statement as an IF with all of its statements.
func (m masker) caseStatement(i int) {
	then := m.next(i, "THEN")
	switch {
	case m.is(i-1, "END"):
		m.mask(i, i, "IF")
	case !m.is(then, "THEN"):
	case m.is(i, "WHEN"):
		m.mask(i, then, "")
	case m.is(m.next(i, "END"), ";"): // an expression would have ended first
		m.mask(i, then-1, "IF x")
	}
}
