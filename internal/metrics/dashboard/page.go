package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// parallel is how many of a page's queries are under way at once.
const parallel = 12

// Page is a dashboard with its answers.
type Page struct {
	Name      string           `json:"name"`
	Title     string           `json:"title"`
	Merchant  string           `json:"merchant,omitempty"`
	Period    metrics.Period   `json:"period"`
	Freshness status.Freshness `json:"freshness"`
	Blocks    []Block          `json:"blocks"`
	// Tables names all that the blocks read.
	Tables      []string `json:"tables"`
	BytesBilled int64    `json:"bytes_billed"`
	// Merchants are those that the page may link to.
	Merchants  []string         `json:"-"`
	Definition config.Dashboard `json:"-"`
	Catalog    metrics.Catalog  `json:"-"`
	// Now is in the merchant's time zone.
	Now time.Time `json:"-"`

	// asked is the state as links repeat it, and state the same with the dashboard's defaults.
	asked, state Request
}

// Block is a block with its answers. Tiles have one for each table that they read, and other blocks one.
type Block struct {
	config.Block
	Results []*Result `json:"results"`
}

// Result is the answer to a question, or why there is none.
type Result struct {
	Figures *metrics.Table   `json:"figures,omitempty"`
	Error   *outcome.Problem `json:"error,omitempty"`

	question metrics.Question
	answer   metrics.Answer
	// currencies are those to choose from, if the figures would mix them.
	currencies []string
}

// open finds a dashboard, and checks the parts of the request that all blocks share.
func open(e *metrics.Engine, r Request) (Page, error) {
	names := e.List().Dashboards
	i := slices.Index(names, strings.ToLower(r.Name))
	if r.Name == "" && names != nil {
		i = 0
	}
	if i < 0 {
		return Page{}, outcome.NoSuchPage{Problem: outcome.Refusal(
			"Choose one that exists. A new one under `dashboards:` in the config needs `bqflat apply`.",
			"there is no dashboard %.100q; %s", r.Name, suggest.Hint(r.Name, names))}
	}
	d := e.Dashboards[i]
	r.Name = d.Name
	p := Page{Name: d.Name, Title: d.Title, Merchant: e.Target.Merchant, Definition: d, Catalog: e.Catalog,
		Now: e.Now.In(e.Zone), asked: r, state: r}
	p.state.Period, p.state.Compare = cmp.Or(r.Period, d.Period), strings.ToLower(cmp.Or(r.Compare, d.Compare))
	var err error
	if p.Period, err = metrics.ParsePeriod(p.state.Period, p.Now); err != nil {
		return Page{}, err
	}
	return p, e.CheckScope(p.state.Compare, r.Where)
}

// Build asks all of a dashboard's questions side by side. A block that fails says so, and the rest are shown.
func Build(ctx context.Context, e *metrics.Engine, r Request) (Page, error) {
	p, err := open(e, r)
	if err != nil {
		return Page{}, err
	}
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, b := range p.Definition.Blocks {
		q, err := question(e.Catalog, b, p.state, p.Now)
		if err != nil {
			return Page{}, err
		}
		questions := []metrics.Question{q}
		if b.Kind == config.TilesBlock {
			questions = p.tileQuestions(q)
		}
		block := Block{Block: b}
		for _, q := range questions {
			result := &Result{question: q}
			block.Results = append(block.Results, result)
			group.Go(func() error { result.ask(ctx, e); return nil })
		}
		p.Blocks = append(p.Blocks, block)
	}
	_ = group.Wait() // each failure is in its Result
	for _, result := range p.results() {
		p.BytesBilled += result.answer.BytesBilled
		query, _ := e.Compile(result.question, e.Now) // one that does not compile reads nothing
		p.Tables = append(p.Tables, query.Tables...)
	}
	slices.Sort(p.Tables)
	p.Tables = slices.Compact(p.Tables)
	return p, nil
}

func (r *Result) ask(ctx context.Context, e *metrics.Engine) {
	answer, err := e.Ask(ctx, r.question)
	if mixed, ok := errors.AsType[*metrics.MixedCurrencies](err); ok {
		r.currencies = mixed.Codes
	}
	if err != nil {
		r.Error = diagnose.Problem(err, diagnose.Subject{Settings: e.BQ.Settings(), Dataset: e.Target.Dataset})
		return
	}
	table := answer.Table()
	r.answer, r.Figures = answer, &table
}

// tileQuestions asks for the tiles that read the same tables together, by time where they can be, for their trends.
func (p Page) tileQuestions(all metrics.Question) (questions []metrics.Question) {
	period, _ := metrics.ParsePeriod(all.Period, p.Now) // question has parsed the period
	places := map[string]int{}
	for _, name := range all.Measures {
		q := all
		q.Measures = []string{name}
		q.By = []string{grainFor(p.Catalog, q.Measures, period)}
		query, err := p.Catalog.Compile(q, p.Now)
		if err != nil {
			q.By = nil
			query, err = p.Catalog.Compile(q, p.Now)
		}
		key := fmt.Sprint(q.By, query.Tables, err)
		if i, isKnown := places[key]; isKnown {
			questions[i].Measures = append(questions[i].Measures, name)
			continue
		}
		places[key] = len(questions)
		questions = append(questions, q)
	}
	return questions
}

func (p Page) results() (all []*Result) {
	for _, b := range p.Blocks {
		all = append(all, b.Results...)
	}
	return all
}

// Failures lists why blocks have no figures, apart from those that a filter does not apply to.
func (p Page) Failures() (problems []*outcome.Problem) {
	for _, result := range p.results() {
		if result.Error != nil && !p.isFilteredOut(result) {
			problems = append(problems, result.Error)
		}
	}
	return problems
}

// isFilteredOut reports whether a result is missing only because its measures lack a dimension of the page's filters.
func (p Page) isFilteredOut(r *Result) bool {
	_, err := p.Catalog.Compile(r.question, p.Now)
	unfiltered := r.question
	unfiltered.Where = nil
	_, errWithout := p.Catalog.Compile(unfiltered, p.Now)
	return err != nil && errWithout == nil
}

// Download answers the question of one block, counted from 1, with all its rows unless the block has its own `top`.
func (s *Server) Download(
	ctx context.Context, reader status.Reader, target config.Target, r Request, block int,
) (metrics.Table, error) {
	e, err := metrics.Open(ctx, reader.BQ, target, reader.Now)
	if err != nil {
		return metrics.Table{}, err
	}
	e.Cache = s.results
	p, err := open(e, r)
	if err != nil {
		return metrics.Table{}, err
	}
	if block < 1 || block > len(p.Definition.Blocks) {
		return metrics.Table{}, outcome.NoSuchPage{Problem: outcome.Refusal("Follow a download link on the page.",
			"the dashboard %s has blocks 1 to %d", p.Name, len(p.Definition.Blocks))}
	}
	b := p.Definition.Blocks[block-1]
	q, err := question(e.Catalog, b, p.state, p.Now)
	if err != nil {
		return metrics.Table{}, err
	}
	q.Top = b.Top
	if b.Kind == config.TilesBlock {
		q.Measures = slices.DeleteFunc(slices.Clone(q.Measures), func(name string) bool {
			tile := q
			tile.Measures = []string{name}
			return p.isFilteredOut(&Result{question: tile})
		})
	}
	answer, err := e.Ask(ctx, q)
	return answer.Table(), err
}
