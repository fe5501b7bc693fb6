package dashboard

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
)

// card is a block as the template draws it. It has at most one of Tiles, Chart, Bars and Heat.
type card struct {
	config.Block
	IsWide, IsEmpty bool
	Failure         *failure
	// Total is the figure of a chart of one measure, over the whole period.
	Total *outcome.Figure
	Tiles []tile
	Chart *chart
	Bars  []bar
	Heat  *grid
	// Grid has the figures of a table, or of a chart.
	Grid        grid
	Notes       []string
	Definitions []metrics.Measure
	SQL         string
	Downloads   []download
}

// failure says why there are no figures.
type failure struct {
	Message, Fix string
	// IsFault is false where the question has no answer, and nothing is broken.
	IsFault bool
	Choices []link
}

type download struct {
	Text, File string
	Address    template.URL
}

type tile struct {
	Definition metrics.Measure
	outcome.Figure
	Failure   *failure
	Sparkline *chart
	Notes     []string
	// Query is the SELECT of this figure alone.
	Query string
}

func (v view) figure(m metrics.Measure, row metrics.Row, i int) outcome.Figure {
	f := metrics.Compare(m, row.Values[i], row.Previous(i), cmp.Or(row.Currency, v.currency))
	if f.Change == "" && row.Values[i].Sign() != 0 && f.Earlier != "" {
		f.Change = "from 0"
	}
	return f
}

func (v view) failure(r *Result) *failure {
	switch {
	case r.Error == nil:
		return nil
	case v.isFilteredOut(r):
		var names []string
		for _, f := range v.state.Where {
			names = append(names, f.Dimension)
		}
		return &failure{Message: "Not available by " + dimensionsText(slices.Compact(names), "and") + "."}
	case r.currencies != nil:
		f := &failure{Message: config.Label(r.Error.Message) + "."}
		for _, code := range r.currencies {
			only := v.asked.toggled(metrics.Filter{Dimension: config.CurrencyDimension, Value: code})
			f.Choices = append(f.Choices, v.link("Show "+code, only, false))
		}
		return f
	}
	return &failure{Message: r.Error.Message, Fix: r.Error.Fix, IsFault: r.Error.Kind != outcome.BadRequest}
}

func (v view) Cards() (cards []card) {
	for i, b := range v.Blocks {
		c := card{Block: b.Block, Downloads: v.downloads(b, i+1)}
		if b.Kind == config.TilesBlock {
			c.IsWide, c.Tiles = true, v.tiles(b)
		} else {
			v.draw(&c, b)
		}
		cards = append(cards, c)
	}
	return cards
}

func (v view) tiles(b Block) (tiles []tile) {
	for _, name := range b.Measures {
		asks := func(r *Result) bool { return slices.Contains(r.question.Measures, name) }
		r := b.Results[slices.IndexFunc(b.Results, asks)]
		m, _ := v.Catalog.Measure(name) // `plan` has checked the name
		t := tile{Definition: m, Failure: v.failure(r)}
		if i := slices.IndexFunc(r.answer.Measures, func(m metrics.Measure) bool { return m.Name == name }); i >= 0 {
			t.Definition, t.Figure = r.answer.Measures[i], v.figure(m, r.answer.Total, i)
			alone := r.question
			alone.Measures, alone.By = []string{name}, nil
			query, _ := v.Catalog.Compile(alone, v.Now) // a part of an answered question compiles too
			t.Query = query.SQL
			for _, note := range query.Notes() {
				t.Notes = append(t.Notes, config.Label(strings.TrimPrefix(note, m.Label+": ")))
			}
			if len(r.answer.Rows) > 2 && !r.answer.Empty {
				t.Sparkline = trend(r.answer, i)
			}
		}
		tiles = append(tiles, t)
	}
	return tiles
}

func (v view) draw(c *card, b Block) {
	r := b.Results[0]
	a := r.answer
	var labels []string
	for _, name := range b.Measures {
		m, _ := v.Catalog.Measure(name) // `plan` has checked the name
		labels = append(labels, m.Label)
	}
	if c.Title == "" {
		c.Title = strings.TrimSuffix(strings.Join(labels, ", ")+" by "+dimensionsText(r.question.By, "and"), " by ")
	}
	if c.Failure = v.failure(r); c.Failure != nil {
		return
	}
	if b.Period != "" {
		c.Description = strings.TrimSuffix(a.Period.String()+". "+c.Description, ". ")
	}
	hasOneCurrency := !slices.ContainsFunc(a.Rows, func(row metrics.Row) bool { return row.Currency != a.Total.Currency })
	if b.Cumulative && hasOneCurrency {
		a.Rows = runningTotals(a.Rows)
	}
	c.Notes, c.SQL, c.Grid = a.Notes, a.SQL, v.grid(a)
	c.Definitions = a.Measures
	if c.IsEmpty = a.Empty && len(a.By) > 0; c.IsEmpty {
		return
	}
	if len(a.Measures) == 1 && (b.Kind == config.LineBlock || metrics.Grain(a.By) != "") && b.Kind != config.HeatmapBlock {
		c.Total = new(v.figure(a.Measures[0], a.Total, 0))
	}
	switch {
	case b.Kind == config.TableBlock:
		c.IsWide = len(c.Grid.Head) > 4
	case b.Kind == config.HeatmapBlock:
		c.IsWide, c.Heat = true, v.heat(a)
	case metrics.Grain(a.By) == "":
		c.Bars = v.bars(a)
	case !hasOneCurrency:
		c.Kind = config.TableBlock // amounts of different currencies cannot share an axis
	default:
		c.Chart = v.chart(a, b.Block)
	}
}

// downloads are links to the server, or in a file, the figures themselves.
func (v view) downloads(b Block, number int) (links []download) {
	file := fmt.Sprintf("%s-%d", v.Name, number)
	for i, r := range b.Results {
		if r.Error != nil {
			continue
		}
		if !v.IsFile {
			address := v.asked.Address() + "&"
			if !strings.Contains(address, "?") {
				address = v.asked.Address() + "?"
			}
			address += fmt.Sprintf("block=%d&format=", number)
			return []download{
				{"CSV", file + ".csv", template.URL(address + "csv")}, {"Excel", file + ".xlsx", template.URL(address + "xlsx")},
			}
		}
		var csv bytes.Buffer
		_ = r.Figures.WriteCSV(&csv) // a buffer cannot fail
		text, name := "CSV", file
		if len(b.Results) > 1 {
			text, name = r.answer.Measures[0].Label+" CSV", fmt.Sprintf("%s-%d", file, i+1)
		}
		links = append(links, download{text, name + ".csv",
			template.URL("data:text/csv;charset=utf-8;base64," + base64.StdEncoding.EncodeToString(csv.Bytes()))})
	}
	return links
}
