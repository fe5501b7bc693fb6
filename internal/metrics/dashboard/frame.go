package dashboard

import (
	_ "embed" // the page and its styles
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/report/status"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string

	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
		"formula":    metrics.Formula,
		"style":      func() template.CSS { return template.CSS(pageCSS) },
		"filePolicy": filePolicy,
	}).Parse(pageHTML))
)

func filePolicy() string { return status.StyleOnly(pageCSS) + "; base-uri 'none'" }

// Policy is the page's Content-Security-Policy, which allows no script and no request.
func Policy() string { return filePolicy() + "; frame-ancestors 'none'" }

// WritePage writes the page for a server, with links that change its state.
func (p Page) WritePage(w io.Writer) error { return pageTemplate.Execute(w, newView(p, false)) }

// WriteFile writes the page as one file that needs no server.
func (p Page) WriteFile(w io.Writer) error { return pageTemplate.Execute(w, newView(p, true)) }

// view is the page as its template takes it.
type view struct {
	Page
	IsFile bool
	// currency is that of the page's figures, for a block whose period has no row to tell.
	currency string
}

func newView(p Page, isFile bool) view {
	v := view{Page: p, IsFile: isFile}
	var codes []string
	for _, r := range p.results() {
		codes = append(append(codes, r.currencies...), r.answer.Total.Currency)
	}
	slices.Sort(codes)
	if codes = slices.Compact(slices.DeleteFunc(codes, func(code string) bool { return code == "" })); len(codes) == 1 {
		v.currency = codes[0]
	}
	return v
}

// link leads to another state of the page. In a file it has no address.
type link struct {
	Text, Address string
	IsCurrent     bool
}

func (v view) link(text string, to Request, isCurrent bool) link {
	if v.IsFile {
		return link{Text: text, IsCurrent: isCurrent}
	}
	return link{text, to.Address(), isCurrent}
}

// StatusAddress leads to the state of the merchant's tables.
func (v view) StatusAddress() string {
	return (&url.URL{Path: "../", RawQuery: Request{Merchant: v.asked.Merchant}.values().Encode()}).String()
}

func (v view) Tab(d config.Dashboard) link {
	to := v.asked
	to.Name, to.Where = d.Name, nil
	return v.link(d.Title, to, d.Name == v.Name)
}

func (v view) ToMerchant(id string) link {
	to := v.asked
	to.Merchant, to.Where = id, nil
	return v.link(id, to, id == v.Merchant)
}

func (v view) ToPeriod(period, text string) link {
	to := v.asked
	to.Period = period
	return v.link(text, to, period == v.state.Period)
}

func (v view) ToComparison(compare, text string) link {
	to := v.asked
	to.Compare = compare
	return v.link(text, to, compare == v.state.Compare)
}

// Step leads to the period before (-1) or after (1). It is nil where there is none, or that one is yet to come.
func (v view) Step(direction int) *link {
	p, ok := v.Period.Next(direction)
	if !ok || p.From.After(civil.DateOf(v.Now)) {
		return nil
	}
	return new(v.ToPeriod(p.Text(), p.String()))
}

// Comparison names the earlier period.
func (v view) Comparison() string {
	for _, r := range v.results() {
		if r.question.Period == v.state.Period && len(r.answer.Earlier) > 0 {
			return "vs " + r.answer.Earlier[0].String()
		}
	}
	return "No comparison"
}

// Kept is the state that the form for dates carries along.
func (v view) Kept() url.Values {
	kept := v.asked
	kept.Period = ""
	return kept.values()
}

func (v view) Filters() (links []link) {
	for _, f := range v.state.Where {
		verb := " is "
		if f.Not {
			verb = " is not "
		}
		text := config.Label(f.Dimension) + verb + v.Catalog.ValueLabel(f.Dimension, f.Value)
		links = append(links, v.link(text, v.asked.toggled(f), true))
	}
	return links
}

// Progress says how much of an unfinished period has passed.
func (v view) Progress() string {
	p := v.Period
	switch {
	case !p.Unfinished:
		return ""
	case p.From == p.To || p.From.IsZero():
		return "Unfinished"
	}
	return fmt.Sprintf("Unfinished: day %d of %d", civil.DateOf(v.Now).DaysSince(p.From)+1, p.To.DaysSince(p.From)+1)
}

// Age says how fresh the figures are.
func (v view) Age() string {
	asOf := v.Freshness.AsOf.In(v.Now.Location())
	switch {
	case asOf.IsZero():
		return "Last refresh unknown"
	case !v.IsFile && civil.DateOf(asOf) == civil.DateOf(v.Now):
		return "Data as of " + asOf.Format("15:04 MST") + " today"
	}
	return "Data as of " + asOf.Format("Jan 2, 2006, 15:04 MST")
}

// IsEmpty reports whether every question about the page's period was answered, and none has a row.
func (v view) IsEmpty() bool {
	ofPeriod := slices.DeleteFunc(v.results(), func(r *Result) bool { return r.question.Period != v.state.Period })
	return len(ofPeriod) > 0 && !slices.ContainsFunc(ofPeriod, func(r *Result) bool { return !r.answer.Empty })
}

// dimensionsText names some dimensions in a sentence.
func dimensionsText(names []string, conjunction string) string {
	return strings.ReplaceAll(strings.Join(names, " "+conjunction+" "), "_", " ")
}
