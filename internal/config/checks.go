package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Check is a test of a table's rows. It has one of FailIf, Query, Unique and NotNull.
type Check struct {
	Name Text
	// FailIf is a condition that no row may meet, and Query must give no rows.
	FailIf, Query Text
	// Unique are columns whose values no two rows may share, and NotNull those that must have a value.
	Unique, NotNull []Text
	// Message is the user's advice, which is told with a failure.
	Message string
	Warn    bool
}

func (c *Check) keys() Keys {
	return Keys{
		{"name", asText(&c.Name), "What an alert calls the check"},
		{"fail_if", asSQL(&c.FailIf).defining(), "A condition that no row may meet"},
		{"query", asSQL(&c.Query).defining(), "A query that must return no rows"},
		{"unique", asNames(&c.Unique).defining(), "Columns whose values no two rows may share"},
		{"not_null", asNames(&c.NotNull).defining(), "Columns that may not be NULL"},
		{"severity", asEither(&c.Warn, "error", "warn"), "With warn, the rows are committed all the same"},
		{"message", asString(&c.Message), "What to tell people when it fails"},
	}
}

func (e *Entry) addCheck(r *reader, d Datum) {
	var c Check
	r.read(d, c.keys())
	c.Message = strings.Join(strings.Fields(c.Message), " ")
	c.Name.Value = cmp.Or(c.Name.Value, c.shortName())
	given := slices.DeleteFunc([]int{len(c.FailIf.Value), len(c.Query.Value), len(c.Unique), len(c.NotNull)},
		func(length int) bool { return length == 0 })
	if c.Name.Value == "" || len(given) != 1 {
		r.mistakes.Add(d.Pos, "a check needs a `name:`, and either `fail_if:` or `query:`. "+
			"Or it has only one of `unique:` and `not_null:`, with its columns")
		return
	}
	e.Checks = append(e.Checks, c)
}

// shortName names a check that lists columns. It is "" for any other.
func (c Check) shortName() string {
	switch {
	case c.Unique != nil:
		return "unique: " + strings.Join(Values(c.Unique), ", ")
	case c.NotNull != nil:
		return "not_null: " + strings.Join(Values(c.NotNull), ", ")
	}
	return ""
}

// checkParts is what some checks add to a fingerprint.
func (t Target) checkParts(checks []Check) []string {
	var parts []string
	for _, c := range checks {
		parts = append(parts, c.Name.Value, t.Filled(c.FailIf), t.Filled(c.Query), fmt.Sprint(c.Warn))
		if name := c.shortName(); name != "" {
			parts = append(parts, name)
		}
	}
	return parts
}
