package metrics

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

var numberTypes = []schema.Type{schema.Int64, schema.Float64, "NUMERIC", "BIGNUMERIC"}

// Term is one expression of a set, for `plan` to compile.
type Term struct {
	// What names the term in a message, and Fix says what to do if it has none of the Types.
	What, Fix string
	Pos       config.Pos
	Types     []schema.Type

	sql         string
	isAggregate bool
}

// Terms lists a set's expressions, with the aggregates last.
func Terms(s config.MetricSet) []Term {
	text := []schema.Type{schema.String}
	terms := []Term{
		{What: "the date of metrics " + s.Name, Pos: s.Pos, Types: []schema.Type{schema.Date}, sql: s.Date,
			Fix: "`date` is a DATE in the merchant's time zone. Give an instant in UTC as `time`"},
		{What: "the time of metrics " + s.Name, Pos: s.Pos, Types: []schema.Type{schema.Datetime, schema.Timestamp},
			sql: s.Time, Fix: "`time` is a DATETIME or TIMESTAMP in UTC. Give a DATE as `date`"},
		{What: "the currency of metrics " + s.Name, Pos: s.Pos, Types: text, sql: s.Currency,
			Fix: "name a column of codes such as USD"},
	}
	for _, d := range s.Dimensions {
		terms = append(terms, Term{What: "dimension " + d.Name, Pos: d.Pos, Types: text, sql: dimensionText(s, d.Name)})
	}
	for _, m := range s.Measures {
		terms = append(terms, Term{What: "measure " + m.Name, Pos: m.Pos, Types: numberTypes, sql: m.SQL,
			isAggregate: true, Fix: "a measure is a number"})
	}
	return slices.DeleteFunc(terms, func(t Term) bool { return t.sql == "" })
}

// Trial is a query whose dry run shows whether terms compile. Its first columns have their types.
func Trial(table schema.Ref, terms []Term) string {
	var outer, ofRows, aggregates strings.Builder
	for i, t := range terms {
		list := &ofRows
		if t.isAggregate {
			list = &aggregates
		}
		fmt.Fprintf(list, "%s AS _%d, ", t.sql, i)
		fmt.Fprintf(&outer, "_%d, ", i)
	}
	return fmt.Sprintf(`SELECT %s_one
FROM (SELECT %s1 AS _one FROM %[4]s AS _row)
CROSS JOIN (SELECT %[3]sCOUNT(*) AS _rows FROM %[4]s AS _row)`,
		&outer, &ofRows, &aggregates, bqsql.Name(table.String()))
}

// Without returns the catalog without some sets, and without the ratios that need them.
func (c Catalog) Without(drop func(config.MetricSet) bool) Catalog {
	c.Sets = slices.DeleteFunc(slices.Clone(c.Sets), drop)
	isMissing := func(name string) bool {
		_, err := c.Measure(name)
		return err != nil
	}
	for i, s := range c.Sets {
		c.Sets[i].Measures = slices.DeleteFunc(slices.Clone(s.Measures), func(m Measure) bool {
			return slices.ContainsFunc(m.Ratio, isMissing)
		})
	}
	c.Sets = slices.DeleteFunc(c.Sets, func(s config.MetricSet) bool { return len(s.Measures) == 0 })
	return c
}
