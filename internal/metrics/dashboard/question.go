package dashboard

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
)

// How many combinations of its dimensions a block shows without `top`. A line has no more than there are colours.
const (
	topLines = 6
	topBars  = 12
	topRows  = 50
	topCells = 500
)

// question is what a block asks on a page that is in some state.
func question(c metrics.Catalog, b config.Block, state Request, now time.Time) (metrics.Question, error) {
	q := metrics.Question{Measures: b.Measures, By: b.By, Period: cmp.Or(b.Period, state.Period), Compare: state.Compare}
	period, err := metrics.ParsePeriod(q.Period, now.In(c.Zone))
	if err != nil {
		return q, err
	}
	// Months that are counted back, as in 12m, end with the page's period if that is over.
	page, _ := metrics.ParsePeriod(state.Period, now.In(c.Zone)) // the page has been checked
	if strings.HasSuffix(b.Period, "m") && !page.To.IsZero() && page.To.Before(period.To) {
		period, _ = metrics.ParsePeriod(b.Period, page.To.In(c.Zone).Add(12*time.Hour))
		q.Period = period.Text()
	}
	// A block keeps its own filters. The page's narrow them, since filters on one dimension would widen them.
	own, err := metrics.ParseFilters(b.Where)
	if err != nil {
		return q, err
	}
	q.Where = narrow(own, state.Where)
	if b.SortByName {
		q.Order = metrics.ByName
	}
	hasDimension := len(q.By) > 1 || (len(q.By) == 1 && metrics.Grain(q.By) == "")
	switch b.Kind {
	case config.LineBlock:
		q.Top = topLines
		if hasDimension || len(q.Measures) > 1 {
			q.Compare = ""
		}
	case config.BarsBlock:
		q.Top = topBars
	case config.TableBlock:
		q.Top = topRows
	case config.HeatmapBlock:
		q.Top, q.Compare, q.Order = topCells, "", metrics.ByName
	}
	q.Top = cmp.Or(b.Top, q.Top)
	// A block with its own period shows a trend, and the page's comparison is not about that period.
	if period.From.IsZero() || b.Period != "" {
		q.Compare = ""
	}
	needsGrain := b.Kind == config.LineBlock || (b.Kind == config.BarsBlock && !hasDimension)
	if needsGrain && metrics.Grain(q.By) == "" {
		q.By = append([]string{grainFor(c, q.Measures, period)}, q.By...)
	}
	return q, nil
}

// narrow adds the page's filters to a block's. Where both choose values of one dimension, a row must have both.
func narrow(own, page []metrics.Filter) []metrics.Filter {
	all := slices.Concat(own, page)
	for _, f := range own {
		chooses := func(other metrics.Filter) bool { return !other.Not && other.Dimension == f.Dimension }
		if f.Not || !slices.ContainsFunc(page, chooses) {
			continue
		}
		for _, other := range slices.Concat(own, page) {
			if chooses(other) && (!slices.Contains(own, other) || !slices.Contains(page, other)) {
				other.Not = true
				all = append(all, other)
			}
		}
	}
	return all
}

// grainFor picks a unit of time that gives a chart enough points to read, and that the measures have.
func grainFor(c metrics.Catalog, measures []string, p metrics.Period) string {
	days := p.To.DaysSince(p.From)
	for _, name := range measures {
		m, _ := c.Measure(name) // compiling reports an unknown one
		if has := c.Dimensions(m); slices.Contains(has, "month") && !slices.Contains(has, "day") {
			return "month"
		}
	}
	switch {
	case p.From.IsZero() || days > 200:
		return "month"
	case days > 62:
		return "week"
	}
	return "day"
}

// Check compiles every block, and returns the dashboards of the merchant whose catalog is own. They lack the
// figures that need what the merchant does not have, or what the config has taken out of the package.
func Check(whole, own metrics.Catalog) (dashboards []config.Dashboard, mistakes config.Mistakes) {
	now := time.Now()
	for _, d := range whole.Dashboards {
		if _, err := metrics.ParsePeriod(d.Period, now); err != nil {
			mistakes.Add(d.Pos, "dashboard %s: %v. Write one of: %s", d.Name, err, metrics.PeriodHelp)
			continue
		}
		state := Request{Period: d.Period, Compare: d.Compare}
		var blocks []config.Block
		for _, b := range d.Blocks {
			kept := b
			kept.Measures = slices.DeleteFunc(slices.Clone(b.Measures), func(name string) bool {
				alone := b
				alone.Measures = []string{name}
				_, err := compileBlock(own, alone, state, now)
				return err != nil
			})
			var err error
			if b.Pos.Package == nil {
				err = checkBlock(whole, b, state, now)
			}
			if len(kept.Measures) > 0 {
				err, blocks = cmp.Or(err, checkBlock(own, kept, state, now)), append(blocks, kept)
			}
			if err != nil {
				mistakes.Add(b.Pos, "dashboard %s: %v", d.Name, err)
			}
		}
		if d.Blocks = blocks; len(blocks) > 0 {
			dashboards = append(dashboards, d)
		}
	}
	return dashboards, mistakes
}

func compileBlock(c metrics.Catalog, b config.Block, state Request, now time.Time) (metrics.Question, error) {
	q, err := question(c, b, state, now)
	if err == nil {
		_, err = c.Compile(q, now)
	}
	return q, err
}

func checkBlock(c metrics.Catalog, b config.Block, state Request, now time.Time) error {
	q, err := compileBlock(c, b, state, now)
	if err != nil {
		return err
	}
	first, _ := c.Measure(b.Measures[0]) // it has compiled
	hasOtherUnit := slices.ContainsFunc(b.Measures, func(name string) bool {
		m, _ := c.Measure(name)
		return m.Format != first.Format
	})
	switch isLine := b.Kind == config.LineBlock; {
	case b.Kind == config.TilesBlock && len(b.By) > 0:
		return errors.New("tiles are totals: remove `by`, or make the block a table")
	case isLine && (len(q.By) > 2 || (len(q.By) == 2 && len(b.Measures) > 1)):
		return errors.New("a line has several measures or one dimension: split the block, or make it a table")
	case isLine && hasOtherUnit:
		return errors.New("the measures of a line share one axis, so they need the same `format`: split the block")
	case isLine && max(b.Top, len(b.Measures)) > topLines:
		return errors.New("a chart has at most 6 lines: lower `top`, or make the block a table")
	case b.Kind == config.BarsBlock && (len(b.Measures) > 1 || len(b.By) > 1):
		return errors.New("bars show one measure by one dimension: split the block, or make it a table")
	case b.Kind == config.HeatmapBlock && (len(b.Measures) > 1 || len(b.By) != 2):
		return errors.New("a heatmap shows one measure by two dimensions, as in `by: [cohort, age]`")
	case b.Cumulative && (!isLine || slices.ContainsFunc(b.Measures, func(name string) bool { return !c.AddsUp(name) })):
		return errors.New("`cumulative` is for a line whose measures are each a SUM or a COUNT, without DISTINCT: " +
			"write " + strings.Join(b.Measures, " and ") + " so, or change the dashboard's `blocks`")
	}
	return nil
}
