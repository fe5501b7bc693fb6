package metrics

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Limits on a question and its answer.
const (
	// MaxRows is the most rows that an answer may have.
	MaxRows = 50_000
	// maxTerms is the most measures, dimensions, filters or earlier periods, and maxValue the bytes of a filter's value.
	maxTerms = 100
	maxValue = 1000
)

// None is the value of a dimension that is NULL or empty.
const None = "(none)"

// Question asks for measures, by dimensions, over a period, filtered.
type Question struct {
	Measures []string
	// By has dimensions, and at most one of config.Grains.
	By    []string
	Where []Filter
	// Period is read by ParsePeriod. From and To are another way to give it.
	Period, From, To string
	// Compare is previous, day, week, month or year, or "" for none. Times is how many earlier periods, if several.
	Compare string
	Times   int
	// Top keeps only so many combinations of the dimensions, by the first measure.
	Top   int
	Order Order
}

// Order is the order of an answer's rows within each day, week or month.
type Order int

// The orders. ByValue and ByChange go by the first measure, from the largest.
const (
	ByValue Order = iota
	ByName
	ByChange
)

// Filter keeps the rows in which a dimension has a value, or has not. Several values of one dimension mean any of them.
type Filter struct {
	Dimension, Value string
	Not              bool
}

func (f Filter) String() string {
	if f.Not {
		return f.Dimension + "!=" + f.Value
	}
	return f.Dimension + "=" + f.Value
}

// ParseFilters reads filters of the forms dimension=value and dimension!=value. A value is taken as it is.
func ParseFilters(texts []string) ([]Filter, error) {
	var filters []Filter
	for _, text := range texts {
		name, value, found := strings.Cut(text, "=")
		if !found {
			return nil, outcome.Refusal("Write DIMENSION=VALUE, or DIMENSION!=VALUE.", "%.100q is not a filter", text)
		}
		name, not := strings.CutSuffix(name, "!")
		if strings.HasSuffix(name, " ") { // as in `state = NY`
			value = strings.TrimPrefix(value, " ")
		}
		filters = append(filters, Filter{strings.ToLower(strings.TrimSpace(name)), cmp.Or(value, None), not})
	}
	return filters, nil
}

// tidy spells the names as the config does, and refuses what no catalog could answer.
func (q Question) tidy() (Question, error) {
	if max(len(q.Measures), len(q.By), len(q.Where), q.Times) > maxTerms {
		return q, outcome.Refusal("Ask for fewer.", "a question may have %d measures, dimensions, filters "+
			"and earlier periods of each kind", maxTerms)
	}
	q.Measures, q.By = tidyNames(q.Measures), tidyNames(q.By)
	if q.Compare = strings.ToLower(strings.TrimSpace(q.Compare)); q.Compare == "none" {
		q.Compare = ""
	}
	switch {
	case len(q.Measures) == 0:
		return q, outcome.Refusal(seeListing, "name at least one measure")
	case len(q.By)-len(q.dimensions()) > 1:
		return q, outcome.Refusal("Keep the finest.", "group by only one of %s", strings.Join(config.Grains, ", "))
	case !slices.Contains([]string{"", "previous", "day", "week", "month", "year"}, q.Compare):
		return q, outcome.Refusal("Write previous, day, week, month, year or none.",
			"%.100q is nothing to compare with", q.Compare)
	case q.Period != "" && q.From+q.To != "":
		return q, outcome.Refusal("Keep one.", "both a period and from or to are given")
	case q.Top < 0:
		return q, outcome.Refusal("Write how many rows to keep.", "top is %d", q.Top)
	}
	for _, f := range q.Where {
		if isGrain(f.Dimension) {
			return q, outcome.Refusal("Give a period, such as 2026-11.", "%s cannot be a filter", f.Dimension)
		}
		if len(f.Value) > maxValue || !utf8.ValidString(f.Value) {
			return q, outcome.Refusal("Check the value.", "a filter's value must be UTF-8, of up to %d bytes", maxValue)
		}
	}
	return q, nil
}

// CheckScope refuses a comparison or filters that no measure of the catalog could take.
func (c Catalog) CheckScope(compare string, where []Filter) error {
	var valid []string
	for _, d := range c.List().Dimensions {
		valid = append(valid, d.Name)
	}
	_, err := Question{Measures: []string{"any"}, Compare: compare, Where: where}.tidy()
	for _, f := range where {
		if err == nil && !slices.Contains(valid, f.Dimension) {
			err = outcome.Refusal(seeListing, "there is no dimension %.100q%s. The dimensions are: %s",
				f.Dimension, didYouMean(f.Dimension, valid), listOrNone(valid))
		}
	}
	return err
}

func tidyNames(typed []string) (names []string) {
	for _, name := range strings.FieldsFunc(strings.Join(typed, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		names = appendNew(names, strings.ToLower(name))
	}
	return names
}

func isGrain(name string) bool { return slices.Contains(config.Grains, name) }

// Grain returns the unit of time among some dimensions, or "".
func Grain(by []string) string {
	if i := slices.IndexFunc(by, isGrain); i >= 0 {
		return by[i]
	}
	return ""
}

func (q Question) dimensions() []string { return slices.DeleteFunc(slices.Clone(q.By), isGrain) }

// periods returns the period that is asked for, and then those to compare with.
func (q Question) periods(now time.Time) ([]Period, error) {
	text := q.Period
	if q.From+q.To != "" {
		text = q.From + ".." + q.To
	}
	p, err := ParsePeriod(text, now)
	switch {
	case err != nil:
		return nil, err
	case p.isHours() && Grain(q.By) != "":
		return nil, outcome.Refusal("Ask for whole days.", "a period of hours cannot be grouped by %s", Grain(q.By))
	case q.Compare != "" && (p.From.IsZero() || p.To.IsZero()):
		return nil, outcome.Refusal("Give a period, such as last_month.", "a period with no start has no earlier one")
	}
	periods := []Period{p}
	for n := 1; q.Compare != "" && n <= max(q.Times, 1); n++ {
		periods = append(periods, p.earlier(q.Compare, n, now))
	}
	return periods, nil
}
