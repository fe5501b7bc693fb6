package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// The variables that bqflat itself uses: where a merchant's days start and end, and the currency of its figures.
const (
	timeZoneVar = "time_zone"
	currencyVar = "currency"
)

// TimeZone is the merchant's `vars.time_zone`, or UTC without one.
func (t Target) TimeZone() *time.Location {
	zone, err := bqsql.ParseZone(t.Vars["vars."+timeZoneVar].Text)
	if err != nil {
		return time.UTC
	}
	return zone
}

// declaredVar is a variable of the top level, or one that only a merchant has.
type declaredVar struct {
	name        Text
	isMerchants bool
}

// vars reads variables over those inherited. Numbers and booleans keep their type.
func (r *reader) vars(d Datum, inherited bqsql.Vars) bqsql.Vars {
	vars := bqsql.Vars{}
	maps.Copy(vars, inherited)
	for _, e := range r.entries(d) {
		if !bqsql.IsPlainName(e.Name.Value) {
			r.mistakes.Add(e.Pos, "variable name %.100q must be letters, digits and underscores", e.Name.Value)
		}
		text := r.text(e).Value
		binding := bqsql.BindValue(text)
		switch v := e.node.(type) {
		case nil, *ast.NullNode:
			r.mistakes.Add(e.Pos, `variable %s has no value: write one, or "" for empty text`, e.Name.Value)
		case *ast.StringNode:
			binding = bqsql.BindValue(v.Value) // spaces inside quotes are meant
		case *ast.BoolNode:
			binding = bqsql.BindValue(v.Value)
		case *ast.IntegerNode, *ast.FloatNode:
			number, ok := bqsql.ParseNumber(text)
			if !ok {
				r.mistakes.Add(e.Pos, "variable %s is %s: write a plain decimal number, "+
					"or put it in quotes to make it text", e.Name.Value, text)
				break
			}
			binding = bqsql.BindValue(number)
		}
		name := strings.ToLower(e.Name.Value)
		if _, err := bqsql.ParseZone(binding.Text); name == timeZoneVar && err != nil {
			r.mistakes.Add(e.Pos, "%s: %v", timeZoneVar, err)
		}
		vars["vars."+name] = binding
		if _, isShared := inherited["vars."+name]; !isShared {
			r.declaredVars = append(r.declaredVars, declaredVar{Text{name, e.Pos}, inherited != nil})
		}
	}
	return vars
}

// noteMentions records the variables that a text uses.
func (r *reader) noteMentions(text string) {
	for _, mention := range bqsql.Mentioned(text) {
		if name, isVar := strings.CutPrefix(mention, "vars."); isVar {
			r.usedVars[name] = true
		}
	}
}

// checkVars refuses a variable that nothing uses, where it is likely meant to replace another: on
// a merchant, beside the package's, or near the name of one that is used.
func (r *reader) checkVars(units Units) {
	if slices.ContainsFunc(units, func(u Unit) bool { return u.Step.Unreadable != nil }) {
		return // the missing file may use them
	}
	used := slices.Sorted(maps.Keys(r.usedVars))
	for _, v := range r.declaredVars {
		name := v.name.Value
		if r.usedVars[name] || r.isPackaged(v.name) {
			continue
		}
		if v.isMerchants || r.use.sections != nil || suggest.Nearest(name, used) != "" {
			r.mistakes.Add(v.name.Pos, "nothing uses the variable %.100q, so it would have no effect; %s",
				name, suggest.Hint(name, used))
		}
	}
}
