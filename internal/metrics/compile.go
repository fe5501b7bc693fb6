package metrics

import (
	"cmp"
	_ "embed" // for the template
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
)

// Query is a question as one SELECT.
type Query struct {
	SQL string
	// Tables names what it reads in the merchant's dataset.
	Tables []string

	question Question
	// periods are the one that was asked for, and then the earlier ones.
	periods []Period
	today   civil.Date
	figures []figure
	// merchant and currency are the catalog's.
	merchant, currency string
}

// figure is a measure that was asked for, with the traits of the aggregates that it is made of.
type figure struct {
	Measure
	hasMoney, hasLevel, isMonthly, isUndated, needsRows bool
}

// maxResultRows leaves room for an earlier figure beside each row, and for the totals.
const maxResultRows = 2*MaxRows + 2*maxTerms

// Compile turns a question into one SELECT, in which every date is a literal.
func (c Catalog) Compile(q Question, now time.Time) (Query, error) {
	q, err := q.tidy()
	if err != nil {
		return Query{}, err
	}
	now = now.In(c.Zone)
	query := Query{question: q, today: civil.DateOf(now), merchant: c.Target.Merchant, currency: c.Currency}
	if query.periods, err = q.periods(now); err != nil {
		return Query{}, err
	}
	s := newStatement(query)
	needed := slices.Clone(q.By)
	for _, f := range q.Where {
		needed = appendNew(needed, f.Dimension)
	}
	for _, name := range q.Measures {
		asked, err := c.Measure(name)
		if err != nil {
			return Query{}, err
		}
		f := figure{Measure: asked, hasMoney: asked.Format == config.MoneyFormat}
		aggregates := asked.Ratio
		if aggregates == nil {
			aggregates = []string{name}
		}
		for _, aggregate := range aggregates {
			set, err := c.setFor(aggregate, needed, s.ByHour, asked)
			if err != nil {
				return Query{}, err
			}
			m, _ := measureIn(set, aggregate)
			if asked.Ratio == nil {
				f.Measure = m
			}
			f.hasMoney = f.hasMoney || m.Format == config.MoneyFormat
			f.hasLevel = f.hasLevel || m.Level
			f.isMonthly = f.isMonthly || (set.Monthly && !m.Level)
			f.isUndated = f.isUndated || !set.IsDated()
			s.add(c.part(set, m.Level, q, s), m)
			query.Tables = appendNew(query.Tables, set.Table)
		}
		f.needsRows = needsRows(f.Measure)
		query.figures = append(query.figures, f)
		s.Measures = append(s.Measures, f.Measure)
	}
	var b strings.Builder
	err = selectTemplate.Execute(&b, s)
	query.SQL = b.String()
	return query, err
}

//go:embed question.sql.tmpl
var selectText string

var selectTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"name":      bqsql.Name,
	"names":     names,
	"text":      bqsql.Value[string],
	"texts":     bqsql.Value[[]string],
	"date":      bqsql.Value[civil.Date],
	"needsRows": needsRows,
	"time": func(t time.Time) string {
		if t.IsZero() {
			return "CAST(NULL AS TIMESTAMP)"
		}
		return "TIMESTAMP " + bqsql.Value(t.UTC().Format(time.DateTime+"+00"))
	},
}).Parse(selectText))

func names(list []string) string {
	quoted := make([]string, len(list))
	for i, name := range list {
		quoted[i] = bqsql.Name(name)
	}
	return strings.Join(quoted, ", ")
}

// The scopes. Each is aggregated from the table's rows, so that no total is a sum of other figures.
const (
	totalScope = "total"
	rowScope   = "row"
	// seriesScope is the dimensions over the whole period, which ranks them when the rows are also by time.
	seriesScope = "series"
)

// statement is what the template needs.
type statement struct {
	// Periods have no open end.
	Periods             []Period
	Today               civil.Date
	ByHour, CutsLastDay bool
	Grain               string
	Dimensions, Scopes  []string
	RankedScope         string
	Parts               []part
	Measures            []Measure
	ByChange            bool
	Top, Limit          int
}

// part is the aggregates that come from one reading of a table. Its strings are SQL.
type part struct {
	Name, Table, Date, Time, Currency string
	Level, Monthly                    bool
	// First and Last take in every period, so that BigQuery can prune partitions.
	First, Last civil.Date
	Dimensions  []config.Dimension
	Filters     []string
	Measures    []Measure

	ownCurrency string
}

func newStatement(query Query) *statement {
	q := query.question
	s := &statement{
		Today: query.today, ByHour: query.periods[0].isHours(), Grain: Grain(q.By), Dimensions: q.dimensions(),
		Scopes: []string{totalScope}, ByChange: q.Order == ByChange, Top: min(q.Top, MaxRows), Limit: maxResultRows,
	}
	if len(q.By) > 0 {
		s.Scopes = append(s.Scopes, rowScope)
	}
	if s.Grain != "" && len(s.Dimensions) > 0 {
		s.Scopes = append(s.Scopes, seriesScope)
	}
	s.RankedScope = s.Scopes[len(s.Scopes)-1]
	for _, p := range query.periods {
		p.From = cmp.Or(p.From, civil.Date{Year: 1, Month: time.January, Day: 1})
		p.To = cmp.Or(p.To, civil.Date{Year: 9999, Month: time.December, Day: 31})
		s.Periods = append(s.Periods, p)
		s.CutsLastDay = s.CutsLastDay || (!s.ByHour && !p.End.IsZero())
	}
	return s
}

// dimensionText is a dimension's value as answers show it and filters name it.
func dimensionText(set config.MetricSet, name string) string {
	i := slices.IndexFunc(set.Dimensions, func(d config.Dimension) bool { return d.Name == name })
	return fmt.Sprintf("COALESCE(NULLIF(CAST(%s AS STRING), ''), %s)", set.Dimensions[i].SQL, bqsql.Value(None))
}

func (c Catalog) part(set config.MetricSet, isLevel bool, q Question, s *statement) part {
	p := part{
		Name: "from_" + set.Name, Table: bqsql.Name(c.Target.Ref(set.Table).String()), Date: set.Date,
		Level: isLevel, Monthly: set.Monthly, First: s.Periods[len(s.Periods)-1].From, Last: s.Periods[0].To,
		Currency: "CAST(NULL AS STRING)", ownCurrency: set.Currency,
	}
	if isLevel {
		p.Name = "level_" + set.Name
	}
	if set.Time != "" {
		p.Time = "CAST(" + set.Time + " AS TIMESTAMP)"
		p.Date = cmp.Or(p.Date, "DATE("+p.Time+", "+bqsql.Value(c.TimeZone)+")")
	}
	if set.Date != "" && !bqsql.IsPlainName(set.Date) {
		p.Date = "(" + set.Date + ")"
	}
	if set.Currency == "" && c.Currency != "" {
		p.ownCurrency = bqsql.Value(c.Currency)
	}
	switch {
	case s.ByHour: // the date may be in another zone
		p.First, p.Last = p.First.AddDays(-1), p.Last.AddDays(1)
	case set.Monthly:
		p.First, p.Last = unit("month", p.First).From, unit("month", p.Last).To
	}
	for _, name := range s.Dimensions {
		p.Dimensions = append(p.Dimensions, config.Dimension{Name: name, SQL: dimensionText(set, name)})
	}
	for _, f := range q.Where {
		var values []string
		for _, other := range q.Where {
			if other.Dimension == f.Dimension && other.Not == f.Not {
				values = append(values, bqsql.Value(other.Value))
			}
		}
		operator := " IN ("
		if f.Not {
			operator = " NOT IN ("
		}
		p.Filters = appendNew(p.Filters, dimensionText(set, f.Dimension)+operator+strings.Join(values, ", ")+")")
	}
	return p
}

// add gives an aggregate to a part, which may be there already.
func (s *statement) add(p part, m Measure) {
	i := slices.IndexFunc(s.Parts, func(other part) bool { return other.Name == p.Name })
	if i < 0 {
		i = len(s.Parts)
		s.Parts = append(s.Parts, p)
	}
	if !slices.ContainsFunc(s.Parts[i].Measures, func(other Measure) bool { return other.Name == m.Name }) {
		s.Parts[i].Measures = append(s.Parts[i].Measures, m)
	}
	if m.Format == config.MoneyFormat && p.ownCurrency != "" {
		s.Parts[i].Currency = "NULLIF(UPPER(" + p.ownCurrency + "), '')"
	}
}

// keys are the columns that identify a row of the result.
func (s *statement) keys() []string {
	keys := []string{"_period", "_scope"}
	if s.Grain != "" {
		keys = append(keys, s.Grain)
	}
	return append(keys, s.Dimensions...)
}

// Keys lists the columns that identify a row of the result.
func (s *statement) Keys() string { return names(s.keys()) }

// Ordinals lists the keys by position, since a key may have the name of a column that it is made from.
func (s *statement) Ordinals() string {
	var ordinals []string
	for i := range s.keys() {
		ordinals = append(ordinals, strconv.Itoa(i+1))
	}
	return strings.Join(ordinals, ", ")
}

// Bucket is the first day of the row that a date counts in, or "" if the rows are not by time.
func (s *statement) Bucket(date string) string {
	if s.Grain == "" {
		return ""
	}
	if len(s.Periods) > 1 {
		date = "DATE_ADD(DATE_ADD(" + date + ", INTERVAL _months MONTH), INTERVAL _days DAY)"
	}
	datePart := strings.Replace(strings.ToUpper(s.Grain), "WEEK", "ISOWEEK", 1)
	return "IF(_scope = 'row', DATE_TRUNC(" + date + ", " + datePart + "), NULL)"
}

// HasDay is a condition that keeps October 31 out of the row of November 30, or "" if no such date can arise.
func (s *statement) HasDay(date string) string {
	if s.Grain != "day" || s.Periods[len(s.Periods)-1].MonthsBack == 0 {
		return ""
	}
	return fmt.Sprintf("(_scope != 'row' OR EXTRACT(DAY FROM DATE_ADD(%s, INTERVAL _months MONTH)) = "+
		"EXTRACT(DAY FROM %[1]s))", date)
}
