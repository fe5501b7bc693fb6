package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Measure is what would move in one of the config's figures.
type Measure struct {
	Name   string `json:"measure"`
	Status Status `json:"status"`
	// Months are those that move, and Total is over all time.
	Months []Figure         `json:"months,omitempty"`
	Total  *Figure          `json:"total,omitempty"`
	Error  *outcome.Problem `json:"error,omitempty"`

	definition metrics.Measure
}

// Figure is a measure's value under the stored and the new definitions.
type Figure struct {
	Month    string         `json:"month,omitempty"`
	Currency string         `json:"currency,omitempty"`
	Before   metrics.Number `json:"before"`
	After    metrics.Number `json:"after"`
}

// moves reports a difference beyond the last digits of a sum of floats.
func moves(before, after metrics.Number) bool {
	return before.IsNull() != after.IsNull() ||
		math.Abs(after.Float()-before.Float()) > max(1e-9, 1e-13*math.Abs(before.Float()))
}

// measureGroup is the measures that one question asks for, since they read the same tables.
type measureGroup struct {
	before, after metrics.Catalog
	by            []string
	measures      []*Measure
	// isSplit marks a part of a group whose question would have added currencies.
	isSplit bool
}

// compile asks the group's question of one version. Money that was split off is by currency, if the version has any.
func (g measureGroup) compile(version metrics.Catalog, now time.Time) (metrics.Query, error) {
	q := metrics.Question{By: g.by}
	for _, m := range g.measures {
		q.Measures = append(q.Measures, m.Name)
	}
	if g.isSplit && g.hasMoney(g.measures[0]) {
		byCurrency := metrics.Question{Measures: q.Measures, By: append(slices.Clip(g.by), "currency")}
		if query, err := version.Compile(byCurrency, now); err == nil {
			return query, nil
		}
	}
	return version.Compile(q, now)
}

// hasMoney reports whether a measure, or a part of its ratio, is an amount in either version.
func (g measureGroup) hasMoney(m *Measure) bool {
	return slices.ContainsFunc(append([]string{m.Name}, m.definition.Ratio...), func(name string) bool {
		was, _ := g.before.Measure(name) // one that is missing has no format
		is, _ := g.after.Measure(name)
		return was.Format == config.MoneyFormat || is.Format == config.MoneyFormat
	})
}

// split parts the measures that have money from those that do not.
func (g measureGroup) split() (parts []measureGroup) {
	for _, isMoney := range []bool{true, false} {
		part := g
		part.isSplit = true
		part.measures = slices.DeleteFunc(slices.Clone(g.measures), func(m *Measure) bool { return g.hasMoney(m) != isMoney })
		if len(part.measures) > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

// compareMeasures lists the measures that may move, and the comparisons that complete them.
func (d *differ) compareMeasures(ctx context.Context) (measures []*Measure, comparisons []comparison) {
	before, _ := metrics.NewCatalog(d.target, d.before.Metrics) // the config checks time zones
	after, _ := metrics.NewCatalog(d.target, d.after.Metrics)
	measures = []*Measure{}
	groups := map[string]measureGroup{}
	for _, set := range slices.Concat(after.Sets, before.Sets) {
		for _, defined := range set.Measures {
			if slices.ContainsFunc(measures, func(m *Measure) bool { return m.Name == defined.Name }) {
				continue
			}
			q := metrics.Question{Measures: []string{defined.Name}}
			if slices.Contains(before.Dimensions(defined), "month") && slices.Contains(after.Dimensions(defined), "month") {
				q.By = []string{"month"}
			}
			was, errBefore := before.Compile(q, d.now)
			is, errAfter := after.Compile(q, d.now)
			m := &Measure{Name: defined.Name, definition: defined}
			switch {
			case errBefore != nil:
				m.Status = Added
			case errAfter != nil:
				m.Status = Removed
			case was.SQL == is.SQL && !slices.ContainsFunc(is.Tables, func(name string) bool {
				return slices.Contains(d.affected, name)
			}):
				continue
			default:
				key := fmt.Sprint(q.By, is.Tables)
				groups[key] = measureGroup{before: before, after: after, by: q.By, measures: append(groups[key].measures, m)}
			}
			measures = append(measures, m)
		}
	}
	for _, group := range groups {
		comparisons = append(comparisons, d.compareGroup(ctx, group))
	}
	return measures, comparisons
}

// compareGroup asks one question of both versions. If that would add currencies, it splits the group.
func (d *differ) compareGroup(ctx context.Context, g measureGroup) comparison {
	before, errBefore := g.compile(g.before, d.now)
	after, errAfter := g.compile(g.after, d.now)
	record := func(replies []reply) {
		was, errBefore := readAnswer(ctx, before, replies[0])
		is, errAfter := readAnswer(ctx, after, replies[1])
		err := cmp.Or(errBefore, errAfter)
		if _, isMixed := errors.AsType[*metrics.MixedCurrencies](err); isMixed && !g.isSplit {
			for _, part := range g.split() {
				d.run(ctx, d.compareGroup(ctx, part))
			}
			return
		}
		for i, m := range g.measures {
			if err != nil {
				m.Status, m.Error = Failed, d.problem(err)
			} else {
				m.compare(was, is, i)
			}
		}
	}
	inline := func(in *sqlgen.Inliner, query metrics.Query) (string, error) {
		sql, err := in.Query(query.SQL)
		return sql, cmp.Or(errBefore, errAfter, err)
	}
	return comparison{record: record, queries: []query{
		func(in inliners) (string, error) { return inline(in.before, before) },
		func(in inliners) (string, error) { return inline(in.after, after) },
	}}
}

func readAnswer(ctx context.Context, query metrics.Query, r reply) (metrics.Answer, error) {
	if r.err != nil {
		return metrics.Answer{}, r.err
	}
	return query.Read(ctx, r.Result)
}

// compare takes the measure's figures from the given place in two answers.
func (m *Measure) compare(was, is metrics.Answer, place int) {
	var absent metrics.Number // a month outside an answer's dates has nothing, and so no ratio
	if m.definition.Ratio == nil {
		absent = metrics.NumberOf(new(big.Rat))
	}
	figures := map[string]*Figure{}
	figure := func(a metrics.Answer, row metrics.Row) *Figure {
		key := strings.Join(row.Keys, " ")
		if figures[key] == nil {
			figures[key] = &Figure{Currency: row.Currency, Before: absent, After: absent}
			if a.By[0] == "month" {
				figures[key].Month = row.Keys[0]
			}
		}
		return figures[key]
	}
	for _, row := range is.Rows {
		figure(is, row).After = row.Values[place]
	}
	for _, row := range was.Rows {
		figure(was, row).Before = row.Values[place]
	}
	for _, key := range slices.Sorted(maps.Keys(figures)) {
		if f := figures[key]; moves(f.Before, f.After) {
			m.Months = append(m.Months, *f)
		}
	}
	m.Total = &Figure{
		Currency: cmp.Or(is.Total.Currency, was.Total.Currency),
		Before:   was.Total.Values[place], After: is.Total.Values[place],
	}
	m.Status = Same
	if m.Months != nil || moves(m.Total.Before, m.Total.After) {
		m.Status = Changed
	}
}
