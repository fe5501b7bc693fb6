package dashboard

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
)

// grid is an HTML table. Its first Keys columns are text.
type grid struct {
	Head []string
	Keys int
	Rows []gridRow
	// Total has no Keys.
	Total *gridRow
}

type gridRow struct {
	Keys    []link
	Figures []outcome.Figure
	// Shades has, in a heat map, the depth of each figure's colour.
	Shades []int
}

// keyLink names a value of a dimension, and leads to the page with only that value. For a day or a
// month, it leads to the page of that period.
func (v view) keyLink(a metrics.Answer, row metrics.Row, i int) link {
	if a.By[i] == metrics.Grain(a.By) {
		return v.ToPeriod(row.Span.Text(), spanText(a.By[i], row.Span, true))
	}
	f := metrics.Filter{Dimension: a.By[i], Value: row.Keys[i]}
	return v.link(v.Catalog.ValueLabel(f.Dimension, f.Value), v.asked.toggled(f), slices.Contains(v.state.Where, f))
}

// spanText names a day, week, month, quarter or year, in full or for an axis.
func spanText(grain string, span metrics.Period, inFull bool) string {
	layouts, has := map[string][2]string{
		"day": {"Jan 2", "Mon, Jan 2, 2006"}, "week": {"Jan 2", "Week of Jan 2, 2006"}, "month": {"Jan ’06", "Jan 2006"},
	}[grain]
	switch {
	case !has:
		return metrics.Key(grain, span.From)
	case inFull:
		return span.From.In(time.UTC).Format(layouts[1])
	}
	return span.From.In(time.UTC).Format(layouts[0])
}

// grid has a row for each of the answer's, or without dimensions, a row for each measure.
func (v view) grid(a metrics.Answer) grid {
	figures := func(row metrics.Row) (all []outcome.Figure) {
		for i, m := range a.Measures {
			all = append(all, v.figure(m, row, i))
		}
		return all
	}
	if len(a.By) == 0 {
		g := grid{Head: []string{"Figure", a.Period.String()}, Keys: 1}
		for _, f := range figures(a.Total) {
			g.Rows = append(g.Rows, gridRow{Keys: []link{{Text: f.Label}}, Figures: []outcome.Figure{f}})
		}
		return g
	}
	g := grid{Keys: len(a.By), Total: &gridRow{Figures: figures(a.Total)}}
	for _, name := range a.By {
		g.Head = append(g.Head, config.Label(name))
	}
	for _, m := range a.Measures {
		g.Head = append(g.Head, m.Label)
	}
	for _, row := range a.Rows {
		line := gridRow{Figures: figures(row)}
		for i := range a.By {
			line.Keys = append(line.Keys, v.keyLink(a, row, i))
		}
		g.Rows = append(g.Rows, line)
	}
	return g
}

// shades is how many depths of colour a heat map has. The deepest is its largest figure.
const shades = 7

// heat has a row for each value of the first dimension, and a column for each of the second.
func (v view) heat(a metrics.Answer) *grid {
	var keys [2][]string
	largest := 0.0
	for _, row := range a.Rows {
		keys[0], keys[1] = append(keys[0], row.Keys[0]), append(keys[1], row.Keys[1])
		largest = max(largest, row.Values[0].Float())
	}
	for i := range keys {
		slices.SortFunc(keys[i], metrics.CompareKeys)
		keys[i] = slices.Compact(keys[i])
	}
	corner := config.Label(a.By[0]) + " ↓\n" + config.Label(a.By[1]) + " →"
	g := &grid{Head: append([]string{corner}, keys[1]...), Keys: 1, Rows: make([]gridRow, len(keys[0]))}
	for i, key := range keys[1] {
		g.Head[i+1] = v.Catalog.ValueLabel(a.By[1], key)
	}
	for _, row := range a.Rows {
		line := &g.Rows[slices.Index(keys[0], row.Keys[0])]
		if line.Figures == nil {
			*line = gridRow{[]link{v.keyLink(a, row, 0)}, make([]outcome.Figure, len(keys[1])), make([]int, len(keys[1]))}
		}
		if value := row.Values[0]; !value.IsNull() {
			column := slices.Index(keys[1], row.Keys[1])
			line.Figures[column] = v.figure(a.Measures[0], row, 0)
			line.Shades[column] = int(math.Ceil(shades * max(value.Float(), 0) / cmp.Or(largest, 1)))
		}
	}
	g.Rows = slices.DeleteFunc(g.Rows, func(line gridRow) bool {
		return !slices.ContainsFunc(line.Figures, func(f outcome.Figure) bool { return f.Text != "" })
	})
	return g
}

// bar is one of a list of horizontal bars. X and Width are percentages.
type bar struct {
	Key link
	outcome.Figure
	X, Width percent
}

func (v view) bars(a metrics.Answer) (bars []bar) {
	var s scale
	if a.Measures[0].Format == config.PercentFormat {
		s.high = 1 // a full track reads as 100%
	}
	for _, row := range a.Rows {
		s = s.including(row.Values[0].Float())
	}
	for _, row := range a.Rows {
		b := bar{Key: v.keyLink(a, row, 0), Figure: v.figure(a.Measures[0], row, 0)}
		if row.Currency == a.Total.Currency { // amounts of different currencies cannot share an axis
			zero, end := s.at(0), s.at(row.Values[0].Float())
			b.X, b.Width = min(zero, end), max(zero, end)-min(zero, end)
		}
		bars = append(bars, b)
	}
	return bars
}
