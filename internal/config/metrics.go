package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// MaxMeasures is how many measures, and how many dimensions, one set of metrics may have.
const MaxMeasures = 100

// Grains are the dimensions of time that every dated set has, from the finest.
var Grains = []string{"day", "week", "month", "quarter", "year"}

// CurrencyDimension is the dimension that a set's `currency` gives it.
const CurrencyDimension = "currency"

// MetricSet is the measures and dimensions of one table. The manifest stores it with its variables filled in.
type MetricSet struct {
	Name string `json:"name"`
	Pos  Pos    `json:"-"`
	// Table is a table, view or model of the dataset.
	Table string `json:"table"`
	// Only is the merchants that have the table.
	Only Only `json:"-"`
	// CrossMerchant lets its SQL name another merchant's data.
	CrossMerchant bool `json:"-"`
	// Date is a DATE in the merchant's time zone, and Time an instant in UTC. Without either, the
	// table holds the present state, and periods do not apply.
	Date string `json:"date,omitempty"`
	Time string `json:"time,omitempty"`
	// Monthly marks a table whose rows each stand for a whole month.
	Monthly bool `json:"monthly,omitempty"`
	// Currency gives the code of each row's currency.
	Currency   string      `json:"currency,omitempty"`
	Dimensions []Dimension `json:"dimensions,omitempty"`
	Measures   []Measure   `json:"measures"`
}

// IsDated reports whether the set's rows belong to periods.
func (s MetricSet) IsDated() bool { return s.Date != "" || s.Time != "" }

// Dimension is something to group or filter by.
type Dimension struct {
	Name        string `json:"name"`
	Pos         Pos    `json:"-"`
	SQL         string `json:"sql"`
	Description string `json:"description,omitempty"`
	// Labels has what dashboards show in place of some values.
	Labels map[string]string `json:"labels,omitempty"`
}

// The formats of a measure.
const (
	MoneyFormat   = "money"
	PercentFormat = "percent"
	NumberFormat  = "number"
)

// The directions in which a measure gets better.
const (
	HigherIsBetter  = "higher"
	LowerIsBetter   = "lower"
	NeitherIsBetter = "neither"
)

// Measure is one figure: an aggregate, or the ratio of two other measures.
type Measure struct {
	Name string `json:"name"`
	Pos  Pos    `json:"-"`
	SQL  string `json:"sql,omitempty"`
	// Ratio names the numerator and the denominator.
	Ratio []string `json:"ratio,omitempty"`
	// Level makes a period's figure that of its last date.
	Level       bool   `json:"level,omitempty"`
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
	Format      string `json:"format"`
	Better      string `json:"better"`
}

// Label turns a name such as net_sales into a heading.
func Label(name string) string {
	words := strings.ReplaceAll(name, "_", " ")
	return strings.ToUpper(words[:min(1, len(words))]) + words[min(1, len(words)):]
}

var (
	metricSetKeys = Keys{
		{"table", scalar, "The table or model to read; by default, the one of the set's name"},
		{"date", scalar, "Its DATE column, in the merchant's time zone"},
		{"time", scalar, "Its DATETIME or TIMESTAMP column in UTC, for periods of hours"},
		{"grain", oneOf("day", "month"), "month, if each row stands for a whole month"},
		{"currency", scalar, "The column with each row's currency code; by default, vars.currency"},
		{"dimensions", Shape{Scalar: true, Keys: dimensionKeys, List: true}, "What to group and filter by"},
		{"measures", Shape{Named: &Shape{Scalar: true, Keys: measureKeys}}, "The figures, by name"},
		crossMerchantKey,
	}
	dimensionKeys = Keys{
		{"name", scalar, "The dimension's name"},
		{"sql", scalar, "An expression over the table's columns; by default, the column of that name"},
		{"description", scalar, "What the dimension means"},
		{"labels", namedScalars, "What dashboards show in place of some values, by value"},
	}
	measureKeys = Keys{
		{"sql", scalar, "An aggregate over the table's columns, such as SUM(net_sales)"},
		{"ratio", scalars, "Two other measures, of any set: the first is divided by the second"},
		{"level", scalar, "true takes a period's last value, as for MRR or stock"},
		{"format", oneOf(MoneyFormat, PercentFormat, NumberFormat), "How the figure is shown"},
		{"better", oneOf(HigherIsBetter, LowerIsBetter, NeitherIsBetter), "Which change is good news"},
		{"label", scalar, "The figure's heading"},
		{"description", scalar, "What the figure means"},
	}
)

var metricsSection = section{
	Key{"metrics", named(metricSetKeys), "Sets of measures and dimensions, each over one table, by name"},
	(*reader).metrics,
}

func (r *reader) metrics(c *Config, n ast.Node) {
	var sets []MetricSet
	for _, e := range r.entries(n) {
		f := r.fields(e.value, metricSetKeys)
		s := MetricSet{
			Name:          r.metricName("set of metrics", e.key),
			Pos:           e.key.Pos,
			Table:         cmp.Or(f.value("table"), e.key.Value),
			Date:          f.sql("date").Value,
			Time:          f.sql("time").Value,
			Monthly:       f.choice("grain") == "month",
			Currency:      f.sql("currency").Value,
			CrossMerchant: f.isOn("cross_merchant"),
		}
		dimensions, measures := f.items("dimensions"), f.entries("measures")
		if len(measures) == 0 || max(len(measures), len(dimensions)) > MaxMeasures {
			r.mistakes.Add(s.Pos, "metrics %s: give from 1 to %d `measures`, such as `orders: {sql: COUNT(*)}`, "+
				"and at most as many dimensions", s.Name, MaxMeasures)
			continue
		}
		if _, isConfigured := c.Units.Find(s.Table); isConfigured {
			s.Only = c.Units.entry(s.Table).Only
		} else if s.Pos.Package != nil && c.LeftOut(s.Table) {
			s.Only = Only{}
		} else if near := r.mayOverride(e.key); near != "" && !f.has("table") {
			r.mistakes.Add(s.Pos, "the store package has no metrics %s to override; did you mean %q? "+
				"For a new set, give its `table`", s.Name, near)
		}
		s.Dimensions = r.dimensions(s, dimensions)
		for _, m := range measures {
			s.Measures = append(s.Measures, r.measure(s, m))
		}
		sets = append(sets, s)
	}
	r.spreadOverrides(sets)
	r.relateMeasures(sets)
	c.Metrics = sets
}

var metricName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,99}$`)

// metricName reads a name that is typed in commands and addresses, and that names a column of a query.
func (r *reader) metricName(what string, text Text) string {
	name := strings.ToLower(text.Value)
	if !metricName.MatchString(name) {
		r.mistakes.Add(text.Pos, "%.100q cannot name a %s: use up to 100 letters, digits and underscores, "+
			"and start with a letter", text.Value, what)
	}
	return name
}

func (r *reader) dimensions(s MetricSet, items []ast.Node) []Dimension {
	var dimensions []Dimension
	add := func(text Text, sql, description string) {
		name := r.metricName("dimension", text)
		switch {
		case slices.Contains(Grains, name):
			r.mistakes.Add(text.Pos, "%s comes with the set's `date`: remove this dimension, or rename it", name)
		case name == "merchant":
			r.mistakes.Add(text.Pos, "merchant is the column that names each of several merchants: rename this dimension")
		case slices.ContainsFunc(dimensions, func(d Dimension) bool { return d.Name == name }):
			r.mistakes.Add(text.Pos, "metrics %s has the dimension %s twice: keep one", s.Name, name)
		}
		sql = cmp.Or(sql, "`"+name+"`")
		dimensions = append(dimensions, Dimension{name, text.Pos, sql, description, map[string]string{}})
	}
	for _, item := range items {
		if !r.isMapping(item) {
			for _, name := range r.names(item) {
				add(name, "", "")
			}
			continue
		}
		f := r.fields(item, dimensionKeys)
		add(Text{f.value("name"), r.pos(item)}, f.sql("sql").Value, f.value("description"))
		for _, label := range f.entries("labels") {
			dimensions[len(dimensions)-1].Labels[label.key.Value] = r.text(label.value).Value
		}
	}
	isCurrency := func(d Dimension) bool { return d.Name == CurrencyDimension }
	if s.Currency != "" && !slices.ContainsFunc(dimensions, isCurrency) {
		add(Text{CurrencyDimension, s.Pos}, s.Currency, "The currency that the money is in")
	}
	return dimensions
}

func (r *reader) measure(s MetricSet, e entry) Measure {
	f := r.fieldsOr("sql", e.value, measureKeys)
	m := Measure{
		Name:        r.metricName("measure", e.key),
		Pos:         e.key.Pos,
		SQL:         f.sql("sql").Value,
		Ratio:       f.lowerNames("ratio"),
		Level:       f.isOn("level"),
		Label:       f.value("label"),
		Description: f.value("description"),
		Format:      f.choice("format"),
		Better:      f.choice("better"),
	}
	switch {
	case (m.SQL == "") == (m.Ratio == nil) || (m.Ratio != nil && len(m.Ratio) != 2):
		r.mistakes.Add(m.Pos, "measure %s needs either `sql`, such as SUM(net_sales), "+
			"or `ratio` with two measures, such as [net_sales, orders]", m.Name)
	case m.Level && (m.Ratio != nil || !s.IsDated()):
		r.mistakes.Add(m.Pos, "measure %s is a level, which needs its own `sql` and a `date` in its set", m.Name)
	}
	return m
}

// relateMeasures gives a name one meaning in every set, and checks what ratios divide.
func (r *reader) relateMeasures(sets []MetricSet) {
	first := map[string]Measure{}
	var aggregates []string
	taken := map[string]bool{"merchant": true}
	for _, name := range Grains {
		taken[name] = true
	}
	for _, s := range sets {
		for _, d := range s.Dimensions {
			taken[d.Name] = true
		}
		for i, m := range s.Measures {
			known, isRepeat := first[m.Name]
			if !isRepeat {
				known = m
				known.Label = cmp.Or(m.Label, Label(m.Name))
				known.Format = cmp.Or(m.Format, NumberFormat)
				known.Better = cmp.Or(m.Better, HigherIsBetter)
				first[m.Name] = known
				if m.Ratio == nil {
					aggregates = append(aggregates, m.Name)
				}
			}
			if !slices.Equal(m.Ratio, known.Ratio) || cmp.Or(m.Format, known.Format) != known.Format {
				r.mistakes.Add(m.Pos, "measure %s has another `format` or `ratio` at %s: one name has one meaning, "+
					"so make them agree, or rename one", m.Name, known.Pos)
			}
			m.Label, m.Format, m.Better = known.Label, known.Format, known.Better
			m.Description = cmp.Or(m.Description, known.Description)
			s.Measures[i] = m
		}
	}
	for _, s := range sets {
		for _, m := range s.Measures {
			if taken[m.Name] {
				r.mistakes.Add(m.Pos, "%s is a measure and a dimension: rename one", m.Name)
			}
			for _, name := range m.Ratio {
				if !slices.Contains(aggregates, name) {
					r.mistakes.Add(m.Pos, "measure %s: a ratio divides measures that have `sql`, and %.100q is not one; %s",
						m.Name, name, suggest.Hint(name, aggregates))
				}
			}
		}
	}
}
