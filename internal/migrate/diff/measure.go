package diff

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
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

// compareMeasures starts one pair of queries for the measures that read the same tables. The group fills the result.
func (d *differ) compareMeasures(ctx context.Context, group *errgroup.Group, now time.Time) []Measure {
	before, _ := metrics.NewCatalog(d.target, d.before.Metrics) // the config checks time zones
	after, _ := metrics.NewCatalog(d.target, d.after.Metrics)
	measures := []Measure{}
	together := map[string][]int{}
	for _, set := range slices.Concat(after.Sets, before.Sets) {
		for _, defined := range set.Measures {
			if slices.ContainsFunc(measures, func(m Measure) bool { return m.Name == defined.Name }) {
				continue
			}
			q := metrics.Question{Measures: []string{defined.Name}}
			if slices.Contains(before.Dimensions(defined), "month") && slices.Contains(after.Dimensions(defined), "month") {
				q.By = []string{"month"}
			}
			was, errBefore := before.Compile(q, now)
			is, errAfter := after.Compile(q, now)
			m := Measure{Name: defined.Name, definition: defined}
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
				key := strings.Join(q.By, "") + " " + strings.Join(is.Tables, " ")
				together[key] = append(together[key], len(measures))
			}
			measures = append(measures, m)
		}
	}
	for key, places := range together {
		q := metrics.Question{By: strings.Fields(key[:strings.Index(key, " ")])}
		for _, at := range places {
			q.Measures = append(q.Measures, measures[at].Name)
		}
		group.Go(func() error {
			was, is, err := d.askBoth(ctx, q, now)
			if _, isMixed := errors.AsType[*metrics.MixedCurrencies](err); isMixed {
				q.By = append(q.By, "currency")
				was, is, err = d.askBoth(ctx, q, now)
			}
			for i, at := range places {
				if m := &measures[at]; err != nil {
					m.Status, m.Error = Failed, d.problem(err)
				} else {
					m.compare(was, is, i)
				}
			}
			return nil
		})
	}
	return measures
}

func (d *differ) askBoth(ctx context.Context, q metrics.Question, now time.Time) (was, is metrics.Answer, err error) {
	was, errBefore := d.ask(ctx, false, q, now)
	is, errAfter := d.ask(ctx, true, q, now)
	return was, is, cmp.Or(errBefore, errAfter)
}

func (d *differ) ask(ctx context.Context, isNew bool, q metrics.Question, now time.Time) (metrics.Answer, error) {
	catalog, _ := metrics.NewCatalog(d.target, d.version(isNew).Metrics)
	query, err := catalog.Compile(q, now)
	in := d.inliner(isNew)
	var sql string
	if err == nil {
		sql, err = in.Query(query.SQL)
	}
	var result warehouse.Result
	if err == nil {
		result, err = d.run(ctx, in.CTEs(), sql)
	}
	if err != nil {
		return metrics.Answer{}, err
	}
	return query.Read(ctx, result)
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
