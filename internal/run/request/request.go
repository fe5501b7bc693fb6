// Package request reads what a caller asks for, from HTTP or from flags.
package request

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Request is what one run is to do.
type Request struct {
	// Tables and Merchants are as the caller spelled them. Empty means all.
	Tables, Merchants []string
	// Downstream adds whatever reads those tables.
	Downstream bool
	Mode       outcome.Mode
	Inline     bool
	Since      civil.Date
	CountsOnly bool
	From, To   civil.Date
}

// Default is the request that gives no parameter.
func Default() Request { return Request{Mode: outcome.Incremental} }

// IsNarrowed reports whether a comparison is to look at less than everything.
func (r Request) IsNarrowed() bool { return r.CountsOnly || !r.Since.IsZero() }

// HasDates reports whether the request replaces a date of a step's window.
func (r Request) HasDates() bool { return !r.From.IsZero() || !r.To.IsZero() }

// Param is one parameter as it was given. A name may come more than once.
type Param struct{ Name, Value string }

// Names lists the parameters.
var Names = []string{"table", "mode", "inline", "merchant", "since", "counts_only", "from", "to", "downstream"}

func refuse(fix, format string, args ...any) *outcome.Problem {
	return &outcome.Problem{Kind: outcome.BadRequest, Message: fmt.Sprintf(format, args...), Fix: fix}
}

// New checks parameters. The Request has a valid Mode even when they are refused.
func New(params []Param) (Request, *outcome.Problem) {
	r := Default()
	given := map[string]string{}
	for _, p := range params {
		name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(p.Name)), "-", "_")
		value := strings.TrimSpace(p.Value)
		if problem := r.set(name, value); problem != nil {
			return r, problem
		}
		if name == "table" || name == "merchant" {
			continue
		}
		if earlier, twice := given[name]; twice && !strings.EqualFold(earlier, value) {
			return r, refuse("Give it once.", "%s is given twice, as %q and as %q", name, earlier, value)
		}
		given[name] = value
	}
	r.Tables = distinct(r.Tables)
	r.Merchants = distinct(r.Merchants)
	traits := r.Mode.Traits()
	switch {
	case !traits.Verifies && r.IsNarrowed():
		return r, refuse("Add mode=verify or mode=repair, or leave them out.",
			"since and counts_only do not apply to mode=%s", r.Mode)
	case traits.BacksUp && len(r.Tables) > 0:
		return r, refuse("Leave the tables out. A restore can take one alone.",
			"mode=%s copies the whole dataset", r.Mode)
	case !traits.RunsSteps && r.HasDates():
		return r, refuse("Use since to narrow a verify.", "from and to are for steps, which %s does not run", r.Mode)
	case !r.To.IsZero() && r.From.After(r.To):
		return r, refuse("Swap them.", "from (%s) is after to (%s)", r.From, r.To)
	}
	return r, nil
}

func (r *Request) set(name, value string) (problem *outcome.Problem) {
	switch name {
	case "table":
		r.Tables, problem = appendNames(r.Tables, name, value)
	case "merchant":
		r.Merchants, problem = appendNames(r.Merchants, name, value)
	case "mode":
		mode := strings.ToLower(value)
		modes := outcome.Modes()
		if !slices.Contains(modes, mode) {
			return refuse("Use one of: "+strings.Join(modes, ", ")+".",
				"unknown mode %.100q; %s", value, suggest.Hint(mode, modes))
		}
		r.Mode = outcome.Mode(mode)
	case "downstream":
		r.Downstream, problem = parseSwitch(name, value)
	case "inline":
		r.Inline, problem = parseSwitch(name, value)
	case "counts_only":
		r.CountsOnly, problem = parseSwitch(name, value)
	case "since":
		r.Since, problem = parseDate(name, value)
	case "from":
		r.From, problem = parseDate(name, value)
	case "to":
		r.To, problem = parseDate(name, value)
	default:
		return refuse("Use these parameters: "+strings.Join(Names, ", ")+".",
			"unknown parameter %.100q; %s", name, suggest.Hint(name, Names))
	}
	return problem
}

// appendNames refuses an empty list. It is most often an unset shell variable,
// and must not turn a reload of one table into a reload of all.
func appendNames(names []string, param, value string) ([]string, *outcome.Problem) {
	found := strings.Fields(strings.ReplaceAll(value, ",", " "))
	if len(found) == 0 {
		return names, refuse("Name one, or leave the parameter out to mean all.", "%s is empty", param)
	}
	return append(names, found...), nil
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func parseSwitch(name, value string) (bool, *outcome.Problem) {
	switch strings.ToLower(value) {
	case "", "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, refuse("Use true or false.", "%s is %.100q", name, value)
}

func parseDate(name, value string) (civil.Date, *outcome.Problem) {
	t, err := time.Parse("2006-1-2", strings.ReplaceAll(value, "/", "-"))
	if err != nil || t.Year() < 1 {
		return civil.Date{}, refuse("Write the year first, as in 2026-01-31.", "%s is %.100q, which is not a date",
			name, value)
	}
	return civil.DateOf(t), nil
}
