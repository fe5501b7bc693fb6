package alert

import (
	"strings"

	"github.com/bqflat/bqflat/internal/outcome"
)

// A group is the tables that have one problem.
type group struct {
	problem outcome.Problem
	tables  []outcome.Table
	// merged means that problem is the first table's, and that some of the
	// others have another dataset or merchant in theirs.
	merged bool
}

// A grouper gathers tables by problem, in order of first appearance. It also joins problems that differ
// only in the merchant or dataset they name, so that one cause across a hundred merchants is read once.
type grouper struct {
	groups []group
	index  map[outcome.Problem]int
}

func (g *grouper) add(p outcome.Problem, t outcome.Table) {
	if g.index == nil {
		g.index = map[outcome.Problem]int{}
	}
	general := withoutNames(p, t)
	i, seen := g.index[p]
	if !seen {
		i, seen = g.index[general]
	}
	if !seen {
		i = len(g.groups)
		g.groups = append(g.groups, group{problem: p})
	}
	g.index[p], g.index[general] = i, i
	g.groups[i].tables = append(g.groups[i].tables, t)
	g.groups[i].merged = g.groups[i].merged || p != g.groups[i].problem
}

func withoutNames(p outcome.Problem, t outcome.Table) outcome.Problem {
	// A warehouse's project id has the merchant id in lower case.
	for _, name := range []string{t.Dataset, t.Merchant, strings.ToLower(t.Merchant)} {
		if name != "" {
			p.Message = strings.ReplaceAll(p.Message, name, "\x00")
			p.Fix = strings.ReplaceAll(p.Fix, name, "\x00")
		}
	}
	return p
}

func (g group) section(o outcome.Outcome, heading string) section {
	if g.problem.Kind != "" {
		heading += ": " + outcome.OneLine(string(g.problem.Kind))
	}
	s := section{
		Heading: heading,
		Tables:  names(g.tables),
		Detail:  g.problem.Message,
		Fix:     g.problem.Fix,
		Jobs:    jobs(o, g.tables),
	}
	if g.merged {
		s.Facts = append(s.Facts,
			"The text is for "+s.Tables[0]+". The others have their own merchant or dataset in it.")
	}
	if g.problem.Kind == outcome.Mismatch || g.problem.Kind == outcome.Repaired {
		for _, t := range g.tables {
			if found := differences(t); found != "" {
				s.Facts = append(s.Facts, found)
			}
		}
	}
	return s
}
