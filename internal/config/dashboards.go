package config

import (
	"cmp"
	"strconv"

	"github.com/goccy/go-yaml/ast"
)

// MaxBlocks is how many blocks a dashboard may have. Each is a query.
const MaxBlocks = 40

// Dashboard is a page of figures.
type Dashboard struct {
	Name        string `json:"name"`
	Pos         Pos    `json:"-"`
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
	// Period and Compare are what the page opens with.
	Period  string  `json:"period"`
	Compare string  `json:"compare"`
	Blocks  []Block `json:"blocks"`
}

// BlockKind is how a block draws its figures.
type BlockKind string

// The kinds of block.
const (
	TilesBlock   BlockKind = "tiles"
	LineBlock    BlockKind = "line"
	BarsBlock    BlockKind = "bars"
	TableBlock   BlockKind = "table"
	HeatmapBlock BlockKind = "heatmap"
)

// Block is one question of a dashboard, and how to draw its answer.
type Block struct {
	Kind        BlockKind `json:"kind"`
	Pos         Pos       `json:"-"`
	Title       string    `json:"title,omitempty"`
	Description string    `json:"description,omitempty"`
	Measures    []string  `json:"measures"`
	By          []string  `json:"by,omitempty"`
	Where       []string  `json:"where,omitempty"`
	Top         int       `json:"top,omitempty"`
	// Period takes the place of the page's.
	Period     string `json:"period,omitempty"`
	SortByName bool   `json:"sort_by_name,omitempty"`
	Cumulative bool   `json:"cumulative,omitempty"`
}

var (
	dashboardKeys = Keys{
		{"title", scalar, "The page's heading"},
		{"description", scalar, "A line under the heading"},
		{"period", scalar, "The period that the page opens with; by default, this_month"},
		{"compare", oneOf("previous", "week", "year", "none"), "What the page compares with; by default, previous"},
		{"blocks", Shape{Keys: blockKeys, List: true}, "The tiles, charts and tables, from the top"},
	}
	blockKeys = Keys{
		{string(TilesBlock), scalars, "Measures to show as large figures"},
		{string(LineBlock), scalars, "Measures to draw over time"},
		{string(BarsBlock), scalar, "A measure to draw as bars"},
		{string(TableBlock), scalars, "Measures to list in a table"},
		{string(HeatmapBlock), scalar, "A measure to shade, by two dimensions"},
		{"by", scalars, "Dimensions, or day, week, month, quarter or year"},
		{"where", scalars, "Filters, such as order_type=renewal"},
		{"top", scalar, "How many of the largest to show"},
		{"sort", oneOf("value", "name"), "The order of the bars or rows"},
		{"period", scalar, "A period in place of the page's, such as 12m"},
		{"cumulative", scalar, "true draws a line as a running total"},
		{"title", scalar, "The block's heading"},
		{"description", scalar, "A line under the heading"},
	}
)

var dashboardsSection = section{
	Key{"dashboards", named(dashboardKeys), "Pages of tiles, charts and tables, by name"},
	(*reader).dashboards,
}

func (r *reader) dashboards(c *Config, n ast.Node) {
	for _, e := range r.entries(n) {
		f := r.fields(e.value, dashboardKeys)
		d := Dashboard{
			Name:        r.metricName("dashboard", e.key),
			Pos:         e.key.Pos,
			Title:       cmp.Or(f.value("title"), Label(e.key.Value)),
			Description: f.value("description"),
			Period:      cmp.Or(f.value("period"), "this_month"),
			Compare:     cmp.Or(f.choice("compare"), "previous"),
		}
		items := f.items("blocks")
		if len(items) == 0 || len(items) > MaxBlocks {
			r.mistakes.Add(d.Pos, "dashboard %s: list from 1 to %d `blocks`, such as {tiles: [orders]}", d.Name, MaxBlocks)
			continue
		}
		for _, item := range items {
			d.Blocks = append(d.Blocks, r.block(item))
		}
		c.Dashboards = append(c.Dashboards, d)
	}
}

func (r *reader) block(n ast.Node) Block {
	f := r.fields(n, blockKeys)
	b := Block{
		Pos:         r.pos(n),
		Title:       f.value("title"),
		Description: f.value("description"),
		By:          f.lowerNames("by"),
		Where:       f.values("where"),
		Top:         parsed(f, "top", parseTop),
		Period:      f.value("period"),
		SortByName:  f.choice("sort") == "name",
		Cumulative:  f.isOn("cumulative"),
	}
	kinds := 0
	for _, kind := range []BlockKind{TilesBlock, LineBlock, BarsBlock, TableBlock, HeatmapBlock} {
		if measures := f.lowerNames(string(kind)); measures != nil {
			b.Kind, b.Measures = kind, measures
			kinds++
		}
	}
	if kinds != 1 {
		r.mistakes.Add(b.Pos, "a block has exactly one of tiles, line, bars, table and heatmap, with its measures")
	}
	return b
}

func parseTop(text string) (int, error) {
	top, err := strconv.Atoi(text)
	return top, require(err == nil && top >= 1 && top <= 1000, "a whole number from 1 to 1000")
}
