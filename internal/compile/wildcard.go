package compile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
)

// splitPath reads a dotted path, with or without backticks.
func splitPath(text string) []string {
	path := strings.Split(strings.ReplaceAll(text, "`", ""), ".")
	for i := range path {
		path[i] = strings.TrimSpace(path[i])
	}
	return path
}

// glob matches a path in any letter case, and whatever is below it. A * stands for any text.
func glob(pattern string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))
	return regexp.MustCompile(`(?i)^` + strings.ReplaceAll(quoted, `\*`, `.*`) + `(\.|$)`)
}

// expandWildcard gives the columns of a path whose last name has a * in it.
func (r *resolver) expandWildcard(
	c config.Column, path []string, rows Scope, excluded exclusions,
) ([]candidate, error) {
	parent := path[:len(path)-1]
	pattern := path[len(path)-1]
	at, err := rows.find(parent)
	switch {
	case strings.Contains(strings.Join(parent, "."), "*"):
		return nil, fmt.Errorf("%s has a * before its last name: write a wildcard for each struct", c.Path.Value)
	case err != nil:
		return nil, err
	case at.field().Repeated:
		return nil, at.errArray()
	case c.Name.Value != "":
		return nil, fmt.Errorf("%s stands for many columns, so it cannot take a `name`", c.Path.Value)
	case c.Description != "":
		return nil, fmt.Errorf("%s stands for many columns, so it cannot take a `description`", c.Path.Value)
	}
	leaves := at.leaves()
	if pattern != "*" {
		matcher := glob(pattern)
		leaves = slices.DeleteFunc(leaves, func(leaf place) bool {
			return len(leaf.fields) == len(at.fields) || !matcher.MatchString(leaf.fields[len(at.fields)].Name)
		})
		if len(leaves) == 0 {
			return nil, fmt.Errorf("%s matches no plain field or struct of %s, and a wildcard never enters an array: "+
				"see `bqflat fields %[2]s`", c.Path.Value, at)
		}
	}
	var found []candidate
	for _, leaf := range leaves {
		if !excluded.cover(leaf) {
			column := r.leaf(leaf, c.Path.Pos)
			column.wildcard = true
			found = append(found, column)
		}
	}
	return found, nil
}

// exclusion is one item of `exclude`.
type exclusion struct {
	text    config.Text
	matcher *regexp.Regexp
	used    bool
	// missed are the paths that it did not match, for a hint.
	missed []string
}

type exclusions []*exclusion

func newExclusions(patterns []config.Text) (es exclusions) {
	for _, text := range patterns {
		es = append(es, &exclusion{text: text, matcher: glob(strings.Join(splitPath(text.Value), "."))})
	}
	return es
}

// cover reports whether a field is left out, by its path or by the name of its column.
func (es exclusions) cover(leaf place) (covered bool) {
	path := strings.Join(leaf.fields.Names(), ".")
	spellings := []string{path, leaf.level.alias + "." + path, leaf.String(), leaf.columnName()}
	for _, e := range es {
		if slices.ContainsFunc(spellings, e.matcher.MatchString) {
			e.used = true
			covered = true
		} else if !e.used {
			e.missed = append(e.missed, path)
		}
	}
	return covered
}

// reportUnused refuses a pattern that takes nothing out: a slip in it would let the field in.
func (es exclusions) reportUnused(ms *config.Mistakes) {
	for _, e := range es {
		if !e.used {
			ms.Add(e.text.Pos, "exclude: %.100q matches no field of the table's wildcards; %s",
				e.text.Value, suggest.Hint(e.text.Value, e.missed))
		}
	}
}
