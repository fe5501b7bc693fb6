package dashboard

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
)

// percent is a position in a drawing, which stretches to its box while its labels keep their size.
type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) }

// scale is the range of an axis. It always includes 0.
type scale struct{ low, high float64 }

func (s scale) including(value float64) scale { return scale{min(s.low, value), max(s.high, value)} }

func (s scale) at(value float64) percent {
	return percent(100 * (value - s.low) / cmp.Or(s.high-s.low, 1))
}

// rounded widens the scale to round numbers, and lists those from the top. Steps are never finer than least.
func (s scale) rounded(least float64) (scale, []float64) {
	rough := max((s.high-s.low)/4, least)
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	steps := []float64{power, 2 * power, 5 * power, 10 * power}
	step := steps[slices.IndexFunc(steps, func(step float64) bool { return step >= rough })]
	first := math.Floor(s.low / step)
	last := max(math.Ceil(s.high/step), first+1)
	var ticks []float64
	for n := last; n >= first; n-- {
		ticks = append(ticks, n*step)
	}
	return scale{first * step, last * step}, ticks
}

// tickText writes a round number briefly, as $12K.
func tickText(m metrics.Measure, value float64, currency string) string {
	var sign, symbol, suffix string
	if value < 0 {
		sign = "-"
	}
	value = math.Abs(value)
	switch m.Format {
	case config.PercentFormat:
		value, suffix = 100*value, "%"
	case config.MoneyFormat:
		symbol, _ = metrics.Currency(currency)
	}
	for _, unit := range []string{"K", "M", "B", "T"} {
		if value >= 1000 && suffix != "%" {
			value, suffix = value/1000, unit
		}
	}
	return sign + symbol + strconv.FormatFloat(value, 'g', 6, 64) + suffix
}

// chart is lines or columns over time.
type chart struct {
	Ticks  []tick
	Series []series
	Slots  []slot
}

type tick struct {
	Text   string
	Y      percent
	IsZero bool
}

// series is one line, or one set of columns.
type series struct {
	Name link
	// Class gives its colour.
	Class string
	// Line, Area and Tail are SVG paths. Tail is the last stretch, if that is unfinished.
	Line, Area, Tail string
	Dots             []dot
	Columns          []column

	values []metrics.Number
}

type dot struct{ X, Y percent }

type column struct {
	X, Y, Width, Height percent
	IsUnfinished        bool
}

// slot is one day, week or month along the axis, with what pointing at it shows.
type slot struct {
	Name     link
	Label    string
	Readings []reading
	// IsEarly moves the readings to the other side of the chart. IsMinor hides the label where the chart is narrow.
	IsEarly, IsMinor bool
}

type reading struct{ Name, Class, Text string }

func valuesOf(rows []metrics.Row, value func(metrics.Row) metrics.Number) (values []metrics.Number) {
	for _, row := range rows {
		values = append(values, value(row))
	}
	return values
}

// trend is a tile's small line, of the finished days, weeks or months.
func trend(a metrics.Answer, measure int) *chart {
	rows := slices.DeleteFunc(slices.Clone(a.Rows), func(row metrics.Row) bool {
		return row.Span.Unfinished || row.Span.From.Before(a.Period.From) ||
			row.Span.To.After(cmp.Or(a.Period.To, row.Span.To))
	})
	if len(rows) < 2 {
		return nil
	}
	line := series{Class: "c0"}
	line.values = valuesOf(rows, func(row metrics.Row) metrics.Number { return row.Values[measure] })
	var s scale
	for _, value := range line.values {
		s = s.including(value.Float())
	}
	line.drawLine(s, false, 0)
	return &chart{Series: []series{line}}
}

// runningTotals adds to each row the figures of the earlier days, weeks or months of its series.
func runningTotals(rows []metrics.Row) []metrics.Row {
	add := func(values, before []metrics.Number) []metrics.Number {
		sums := slices.Clone(values)
		for i, earlier := range before {
			if sums[i].IsNull() {
				sums[i] = earlier
			} else if !earlier.IsNull() {
				sums[i] = metrics.NumberOf(new(big.Rat).Add(sums[i].Rat(), earlier.Rat()))
			}
		}
		return sums
	}
	rows = slices.Clone(rows)
	perSpan := slices.IndexFunc(rows, func(row metrics.Row) bool { return row.Span != rows[0].Span })
	for i := perSpan; i > 0 && i < len(rows); i++ {
		rows[i].Values = add(rows[i].Values, rows[i-perSpan].Values)
		if len(rows[i].Earlier) > 0 {
			rows[i].Earlier = [][]metrics.Number{add(rows[i].Earlier[0], rows[i-perSpan].Earlier[0])}
		}
	}
	return rows
}

// seriesOf splits an answer by its dimension, or by its measures and periods. slots has a row for each span.
func (v view) seriesOf(a metrics.Answer) (all []series, slots []metrics.Row) {
	add := func(name link, rows []metrics.Row, value func(metrics.Row) metrics.Number) {
		all = append(all, series{Name: name, Class: fmt.Sprint("c", len(all)), values: valuesOf(rows, value)})
	}
	if len(a.By) == 2 {
		at := 1 - slices.Index(a.By, metrics.Grain(a.By))
		for _, first := range a.Rows {
			if first.Span == a.Rows[0].Span {
				slots = slices.DeleteFunc(slices.Clone(a.Rows), func(row metrics.Row) bool {
					return row.Keys[at] != first.Keys[at]
				})
				add(v.keyLink(a, first, at), slots, func(row metrics.Row) metrics.Number { return row.Values[0] })
			}
		}
		return all, slots
	}
	for i, m := range a.Measures {
		add(link{Text: m.Label}, a.Rows, func(row metrics.Row) metrics.Number { return row.Values[i] })
	}
	if len(a.Earlier) > 0 {
		add(link{Text: a.Earlier[0].String()}, a.Rows, func(row metrics.Row) metrics.Number { return row.Earlier[0][0] })
		all[0].Name.Text, all[1].Class = a.Period.String(), "earlier"
	}
	return all, a.Rows
}

func (v view) chart(a metrics.Answer, b config.Block) *chart {
	m, grain, currency := a.Measures[0], metrics.Grain(a.By), cmp.Or(a.Total.Currency, v.currency)
	all, rows := v.seriesOf(a)
	var s scale
	least := 1.0
	for _, line := range all {
		for _, value := range line.values {
			s = s.including(value.Float())
			if m.Format == config.PercentFormat || value.Float() != math.Trunc(value.Float()) {
				least = 0.001
			}
		}
	}
	s, ticks := s.rounded(least)
	c := &chart{Series: all}
	for _, value := range ticks {
		c.Ticks = append(c.Ticks, tick{tickText(m, value, currency), 100 - s.at(value), value == 0})
	}
	isUnfinished := len(rows) > 0 && rows[len(rows)-1].Span.Unfinished
	for i := range c.Series {
		if b.Kind == config.LineBlock && len(rows) > 1 {
			c.Series[i].drawLine(s, isUnfinished, 0.5)
		} else {
			c.Series[i].drawColumns(s, isUnfinished, len(all)-1-i, len(all))
		}
		if i > 0 || (len(all) > 1 && len(a.Earlier) == 0) {
			c.Series[i].Area = ""
		}
	}
	const mostLabels, mostOnPhone = 12, 4
	every := (len(rows) + mostLabels - 1) / mostLabels
	everyOnPhone := (len(rows) + every*mostOnPhone - 1) / max(every*mostOnPhone, 1)
	for i, row := range rows {
		place := slot{Name: v.keyLink(a, row, slices.Index(a.By, grain)), IsEarly: 2*i < len(rows)}
		if i%every == (every-1)/2 {
			place.Label, place.IsMinor = spanText(grain, row.Span, false), i/every%everyOnPhone != (everyOnPhone-1)/2
		}
		if row.Span.Unfinished {
			place.Name.Text += " (so far)"
		}
		for _, line := range all {
			r := reading{line.Name.Text, line.Class, metrics.Format(m, line.values[i], currency)}
			if len(a.Earlier) > 0 {
				r.Name = map[bool]string{false: m.Label, true: "Earlier"}[line.Class == "earlier"]
			}
			place.Readings = append(place.Readings, r)
		}
		c.Slots = append(c.Slots, place)
	}
	return c
}

// drawLine leaves a gap at each unknown figure. margin is the room at either end, in steps.
func (line *series) drawLine(s scale, isUnfinished bool, margin float64) {
	n := len(line.values)
	x := func(i int) percent { return percent(100 * (float64(i) + margin) / (float64(n-1) + 2*margin)) }
	y := func(i int) percent { return 100 - s.at(line.values[i].Float()) }
	isKnown := func(i int) bool { return i >= 0 && i < n && !line.values[i].IsNull() }
	var path, area strings.Builder
	for i := range n {
		if !isKnown(i) {
			continue
		}
		point := fmt.Sprint(x(i), ",", y(i))
		switch {
		case !isKnown(i - 1):
			path.WriteString("M" + point)
			fmt.Fprint(&area, "M", x(i), ",", 100-s.at(0))
		case isUnfinished && i == n-1:
			line.Tail = fmt.Sprint("M", x(i-1), ",", y(i-1), "L", point)
		default:
			path.WriteString("L" + point)
		}
		area.WriteString("L" + point)
		if !isKnown(i + 1) {
			fmt.Fprint(&area, "V", 100-s.at(0), "Z")
			line.Dots = append(line.Dots, dot{x(i), y(i)})
		}
	}
	line.Line, line.Area = path.String(), area.String()
}

// drawColumns draws the series as the nth of some side by side.
func (line *series) drawColumns(s scale, isUnfinished bool, nth, of int) {
	step := 100 / percent(len(line.values))
	width := min(step*0.76, 14) / percent(of)
	for i, value := range line.values {
		zero, end := 100-s.at(0), 100-s.at(value.Float())
		line.Columns = append(line.Columns, column{
			X: step*(percent(i)+0.5) + width*(percent(nth)-percent(of)/2), Width: width * 0.94,
			Y: min(zero, end), Height: max(zero, end) - min(zero, end),
			IsUnfinished: isUnfinished && i == len(line.values)-1,
		})
	}
}
