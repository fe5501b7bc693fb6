package config

import "strconv"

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

func (d *Dashboard) keys() Keys {
	compare := asChoice(&d.Compare, "previous", "week", "year", "none")
	return Keys{
		{"title", asString(&d.Title), "The page's heading"},
		{"description", asString(&d.Description), "A line under the heading"},
		{"period", asString(&d.Period), "The period that the page opens with; by default, this_month"},
		{"compare", compare, "What the page compares with; by default, previous"},
		{"blocks", listed(new(Block).keys(), d.addBlock), "The tiles, charts and tables, from the top"},
	}
}

func (b *Block) keys() Keys {
	return Keys{
		{string(TilesBlock), scalars, "Measures to show as large figures"},
		{string(LineBlock), scalars, "Measures to draw over time"},
		{string(BarsBlock), scalar, "A measure to draw as bars"},
		{string(TableBlock), scalars, "Measures to list in a table"},
		{string(HeatmapBlock), scalar, "A measure to shade, by two dimensions"},
		{"by", asLowerNames(&b.By), "Dimensions, or day, week, month, quarter or year"},
		{"where", asValues(&b.Where), "Filters, such as order_type=renewal"},
		{"top", parsed(&b.Top, parseTop), "How many of the largest to show"},
		{"sort", asEither(&b.SortByName, "value", "name"), "The order of the bars or rows"},
		{"period", asString(&b.Period), "A period in place of the page's, such as 12m"},
		{"cumulative", asSwitch(&b.Cumulative), "true draws a line as a running total"},
		{"title", asString(&b.Title), "The block's heading"},
		{"description", asString(&b.Description), "A line under the heading"},
	}
}

var dashboardsSection = Key{
	"dashboards", named(new(Dashboard).keys(), (*reader).dashboard), "Pages of tiles, charts and tables, by name",
}

func (r *reader) dashboard(e Datum) {
	d := Dashboard{
		Name: r.metricName("dashboard", e.Name), Pos: e.Pos,
		Title: Label(e.Name.Value), Period: "this_month", Compare: "previous",
	}
	r.read(e, d.keys())
	if len(d.Blocks) == 0 || len(d.Blocks) > MaxBlocks {
		r.mistakes.Add(d.Pos, "dashboard %s: list from 1 to %d `blocks`, such as {tiles: [orders]}", d.Name, MaxBlocks)
		return
	}
	r.config.Dashboards = append(r.config.Dashboards, d)
}

func (d *Dashboard) addBlock(r *reader, item Datum) {
	b := Block{Pos: item.Pos}
	f := r.read(item, b.keys())
	kinds := 0
	for _, kind := range []BlockKind{TilesBlock, LineBlock, BarsBlock, TableBlock, HeatmapBlock} {
		if measures := r.lowerNames(f[string(kind)]); measures != nil {
			b.Kind, b.Measures = kind, measures
			kinds++
		}
	}
	if kinds != 1 {
		r.mistakes.Add(b.Pos, "a block has exactly one of tiles, line, bars, table and heatmap, with its measures")
	}
	d.Blocks = append(d.Blocks, b)
}

func parseTop(text string) (int, error) {
	top, err := strconv.Atoi(text)
	return top, require(err == nil && top >= 1 && top <= 1000, "a whole number from 1 to 1000")
}
