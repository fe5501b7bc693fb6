package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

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

func (s *MetricSet) keys() Keys {
	return Keys{
		{"table", asString(&s.Table), "The table or model to read; by default, the one of the set's name"},
		{"date", asExpression(&s.Date), "Its DATE column, in the merchant's time zone"},
		{"time", asExpression(&s.Time), "Its DATETIME or TIMESTAMP column in UTC, for periods of hours"},
		{"grain", asEither(&s.Monthly, "day", "month"), "month, if each row stands for a whole month"},
		{"currency", asExpression(&s.Currency), "The column with each row's currency code; by default, vars.currency"},
		{"dimensions", listedOrShort(new(Dimension).keys()), "What to group and filter by"},
		{"measures", namedOrShort(new(Measure).keys()), "The figures, by name"},
		crossMerchantKey(&s.CrossMerchant),
	}
}

func (d *Dimension) keys() Keys {
	return Keys{
		{"name", asString(&d.Name), "The dimension's name"},
		{"sql", asExpression(&d.SQL), "An expression over the table's columns; by default, the column of that name"},
		{"description", asString(&d.Description), "What the dimension means"},
		{"labels", namedScalars, "What dashboards show in place of some values, by value"},
	}
}

func (m *Measure) keys() Keys {
	return Keys{
		{"sql", asExpression(&m.SQL), "An aggregate over the table's columns, such as SUM(net_sales)"},
		{"ratio", asLowerNames(&m.Ratio), "Two other measures, of any set: the first is divided by the second"},
		{"level", asSwitch(&m.Level), "true takes a period's last value, as for MRR or stock"},
		{"format", asChoice(&m.Format, MoneyFormat, PercentFormat, NumberFormat), "How the figure is shown"},
		{"better", asChoice(&m.Better, HigherIsBetter, LowerIsBetter, NeitherIsBetter), "Which change is good news"},
		{"label", asString(&m.Label), "The figure's heading"},
		{"description", asString(&m.Description), "What the figure means"},
	}
}

var metricsSection = Key{
	"metrics", Shape{Named: &Shape{Keys: new(MetricSet).keys()}, read: (*reader).metrics},
	"Sets of measures and dimensions, each over one table, by name",
}

func (r *reader) metrics(d Datum) {
	c := r.config
	for _, e := range r.entries(d) {
		s := MetricSet{Name: r.metricName("set of metrics", e.Name), Pos: e.Pos, Table: e.Name.Value}
		f := r.read(e, s.keys())
		measures := r.entries(f["measures"])
		if len(measures) == 0 || max(len(measures), len(r.items(f["dimensions"]))) > MaxMeasures {
			r.mistakes.Add(s.Pos, "metrics %s: give from 1 to %d `measures`, such as `orders: {sql: COUNT(*)}`, "+
				"and at most as many dimensions", s.Name, MaxMeasures)
			continue
		}
		if _, isConfigured := c.Units.Find(s.Table); isConfigured {
			s.Only = c.Units.entry(s.Table).Only
		} else if s.Pos.Package != nil && c.LeftOut(s.Table) {
			s.Only = Only{}
		} else if near := r.use.nearest[e.Name]; near != "" && !f.has("table") {
			r.mistakes.Add(s.Pos, "the store package has no metrics %s to override; did you mean %q? "+
				"For a new set, give its `table`", s.Name, near)
		}
		s.Dimensions = r.dimensions(s, f["dimensions"])
		for _, m := range measures {
			s.Measures = append(s.Measures, r.measure(s, m))
		}
		c.Metrics = append(c.Metrics, s)
	}
	r.spreadOverrides(c.Metrics)
	r.relateMeasures(c.Metrics)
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

func (r *reader) dimensions(s MetricSet, list Datum) (dimensions []Dimension) {
	has := func(name string) bool {
		return slices.ContainsFunc(dimensions, func(d Dimension) bool { return d.Name == name })
	}
	for _, item := range r.namesOrMappings(list) {
		d := Dimension{Pos: item.Pos, Labels: map[string]string{}}
		f := r.read(item.under("name"), d.keys())
		for _, label := range r.entries(f["labels"]) {
			d.Labels[label.Name.Value] = r.text(label).Value
		}
		d.Name = r.metricName("dimension", Text{d.Name, d.Pos})
		d.SQL = cmp.Or(d.SQL, "`"+d.Name+"`")
		switch {
		case slices.Contains(Grains, d.Name):
			r.mistakes.Add(d.Pos, "%s comes with the set's `date`: remove this dimension, or rename it", d.Name)
		case d.Name == "merchant":
			r.mistakes.Add(d.Pos, "merchant is the column that names each of several merchants: rename this dimension")
		case has(d.Name):
			r.mistakes.Add(d.Pos, "metrics %s has the dimension %s twice: keep one", s.Name, d.Name)
		}
		dimensions = append(dimensions, d)
	}
	if s.Currency != "" && !has(CurrencyDimension) {
		const description = "The currency that the money is in"
		dimensions = append(dimensions, Dimension{CurrencyDimension, s.Pos, s.Currency, description, map[string]string{}})
	}
	return dimensions
}

func (r *reader) measure(s MetricSet, e Datum) Measure {
	m := Measure{Name: r.metricName("measure", e.Name), Pos: e.Pos}
	r.read(e.under("sql"), m.keys())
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
