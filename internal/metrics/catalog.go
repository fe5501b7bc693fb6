// Package metrics answers questions about a merchant's figures. Catalog.Compile turns a question into one
// SELECT, with no I/O, and an Engine runs it. Commands, dashboards, digests and assistants are views of its Answer.
package metrics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Measure is the definition of one figure.
type Measure = config.Measure

// Catalog is what can be asked about one merchant.
type Catalog struct {
	manifest.Metrics
	Target config.Target
	Zone   *time.Location
}

// NewCatalog makes the catalog of a target's metrics.
func NewCatalog(target config.Target, defined manifest.Metrics) (Catalog, error) {
	zone, err := bqsql.ParseZone(cmp.Or(defined.TimeZone, "UTC"))
	return Catalog{Metrics: defined, Target: target, Zone: zone}, err
}

const seeListing = "`bqflat query` lists the measures, each with its dimensions. A new one needs `bqflat apply`."

// Measure returns the first definition of a measure.
func (c Catalog) Measure(name string) (Measure, error) {
	var names []string
	for _, m := range c.measures() {
		if m.Name == name {
			return m, nil
		}
		names = append(names, m.Name)
	}
	return Measure{}, outcome.Refusal(seeListing, "there is no measure %.100q%s. The measures are: %s",
		name, didYouMean(name, names), strings.Join(names, ", "))
}

func didYouMean(name string, valid []string) string {
	if nearest := suggest.Nearest(name, valid); nearest != "" {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}

func (c Catalog) measures() (measures []Measure) {
	seen := map[string]bool{}
	for _, s := range c.Sets {
		for _, m := range s.Measures {
			if !seen[m.Name] {
				seen[m.Name] = true
				measures = append(measures, m)
			}
		}
	}
	return measures
}

// dimensionsOf lists what a set can be grouped by.
func dimensionsOf(s config.MetricSet) (names []string) {
	switch {
	case s.IsDated() && s.Monthly:
		names = slices.Clone(config.Grains[slices.Index(config.Grains, "month"):])
	case s.IsDated():
		names = slices.Clone(config.Grains)
	}
	for _, d := range s.Dimensions {
		names = append(names, d.Name)
	}
	return names
}

// Dimensions lists what a measure can be grouped or filtered by. A ratio has those that both its measures have.
func (c Catalog) Dimensions(m Measure) (names []string) {
	if m.Ratio != nil {
		below := c.Dimensions(Measure{Name: m.Ratio[1]})
		return slices.DeleteFunc(c.Dimensions(Measure{Name: m.Ratio[0]}), func(name string) bool {
			return !slices.Contains(below, name)
		})
	}
	for _, s := range c.Sets {
		if _, has := measureIn(s, m.Name); has {
			names = appendNew(names, dimensionsOf(s)...)
		}
	}
	return names
}

// ValueLabel is what a dashboard shows for a value of a dimension.
func (c Catalog) ValueLabel(dimension, value string) string {
	for _, s := range c.Sets {
		for _, d := range s.Dimensions {
			if d.Name == dimension && d.Labels[value] != "" {
				return d.Labels[value]
			}
		}
	}
	return value
}

func measureIn(s config.MetricSet, name string) (Measure, bool) {
	i := slices.IndexFunc(s.Measures, func(m Measure) bool { return m.Name == name })
	if i < 0 {
		return Measure{}, false
	}
	return s.Measures[i], true
}

func appendNew(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// setFor finds the first set that has an aggregate and all the dimensions. asked is the measure that needs it.
func (c Catalog) setFor(name string, dimensions []string, byHour bool, asked Measure) (config.MetricSet, error) {
	lacksTime := false
	for _, s := range c.Sets {
		m, has := measureIn(s, name)
		own := dimensionsOf(s)
		if !has || slices.ContainsFunc(dimensions, func(d string) bool { return !slices.Contains(own, d) }) {
			continue
		}
		if !byHour || s.Time != "" || m.Level || !s.IsDated() {
			return s, nil
		}
		lacksTime = true
	}
	if lacksTime {
		return config.MetricSet{}, outcome.Refusal("Ask for whole days, or give the measure's set a `time` column.",
			"%s is known only by day, so it has no figure for a period of hours", asked.Name)
	}
	valid := c.Dimensions(asked)
	for _, d := range dimensions {
		if !slices.Contains(valid, d) {
			return config.MetricSet{}, outcome.Refusal(seeListing, "%s has no dimension %.100q%s. Its dimensions are: %s",
				asked.Name, d, didYouMean(d, valid), listOrNone(valid))
		}
	}
	return config.MetricSet{}, outcome.Refusal("Ask for them one at a time.", "no table has %s by all of %s",
		asked.Name, strings.Join(dimensions, ", "))
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// Listing is what can be asked, with its meanings.
type Listing struct {
	Merchant   string            `json:"merchant,omitempty"`
	TimeZone   string            `json:"time_zone"`
	Measures   []ListedMeasure   `json:"measures"`
	Dimensions []ListedDimension `json:"dimensions"`
	Dashboards []string          `json:"dashboards,omitempty"`
}

// ListedMeasure is a measure, and what it can be grouped or filtered by.
type ListedMeasure struct {
	Measure
	Dimensions []string `json:"dimensions"`
}

// ListedDimension is a dimension and its meaning.
type ListedDimension struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// List gives each measure and dimension once.
func (c Catalog) List() Listing {
	l := Listing{Merchant: c.Target.Merchant, TimeZone: c.TimeZone, Dimensions: []ListedDimension{}}
	for _, m := range c.measures() {
		l.Measures = append(l.Measures, ListedMeasure{m, append([]string{}, c.Dimensions(m)...)})
	}
	for _, s := range c.Sets {
		for _, d := range s.Dimensions {
			if !slices.ContainsFunc(l.Dimensions, func(listed ListedDimension) bool { return listed.Name == d.Name }) {
				l.Dimensions = append(l.Dimensions, ListedDimension{d.Name, d.Description})
			}
		}
	}
	for _, d := range c.Dashboards {
		l.Dashboards = append(l.Dashboards, d.Name)
	}
	return l
}

// Formula says how a measure is worked out.
func Formula(m Measure) string {
	switch {
	case m.Ratio != nil:
		return strings.Join(m.Ratio, " / ")
	case m.Level:
		return m.SQL + ", on the period's last date"
	}
	return m.SQL
}

// String groups the measures that have the same dimensions.
func (l Listing) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	var groups []string
	for _, m := range l.Measures {
		groups = appendNew(groups, listOrNone(m.Dimensions))
	}
	for _, group := range groups {
		fmt.Fprintf(w, "Measures by: %s\n", group)
		for _, m := range l.Measures {
			if listOrNone(m.Dimensions) == group {
				fmt.Fprintf(w, "  %s\t%s\n", m.Name, printable(cmp.Or(m.Description, Formula(m.Measure))))
			}
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "Dimensions\n  %s\tIn %s. A week starts on Monday\n", "day to year", l.TimeZone)
	for _, d := range l.Dimensions {
		fmt.Fprintf(w, "  %s\t%s\n", d.Name, printable(d.Description))
	}
	_ = w.Flush() // a builder cannot fail
	fmt.Fprintf(&b, "\nTry: bqflat query %s --period last_month --compare previous\n", l.Measures[0].Name)
	return b.String()
}
