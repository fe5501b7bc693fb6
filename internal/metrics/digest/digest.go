// Package digest makes the figures that runs send: digests on a schedule, and watches at a limit.
// Package notify publishes each message once, and package alert lays it out.
package digest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/metrics/dashboard"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
)

const (
	topMovers     = 5
	defaultMovers = "product"
)

// Maker makes one merchant's digests and judges its watches. It is for one goroutine.
type Maker struct {
	status.Reader
	Target config.Target
	// BytesBilled grows with each question.
	BytesBilled int64

	engine *metrics.Engine
	// unrecorded is the run that is asking, which the history does not have yet.
	unrecorded []history.Entry
}

// open reads the stored metrics, when they are first needed.
func (m *Maker) open(ctx context.Context) (err error) {
	if m.engine == nil {
		m.engine, err = metrics.Open(ctx, m.BQ, m.Target, m.Now)
	}
	return err
}

// part is one group of a digest's figures.
type part struct {
	metrics.Query
	// title is "" for the digest's own period.
	title string
}

// compile turns a digest into its questions: the period, the month so far, and the top movers.
func compile(c metrics.Catalog, d config.ScheduledDigest, now time.Time) (parts []part, p metrics.Period, err error) {
	q, p, err := question(c, d.Measures, d.Where, d.Period, now)
	if err != nil {
		return nil, p, err
	}
	add := func(title string, q metrics.Question) error {
		query, err := c.Compile(q, now)
		if err == nil {
			parts = append(parts, part{query, title})
		}
		return err
	}
	if !p.From.IsZero() {
		q.Compare = "previous"
	}
	if isShort(p) {
		q.Compare = "week"
	}
	if err := add("", q); err != nil {
		return nil, p, err
	}
	if first := p.To.AddDays(1 - p.To.Day); isShort(p) && p.From != first {
		month := q
		month.Period, month.Compare = fmt.Sprint(first, "..", p.To), "month"
		if err := add("The month so far", month); err != nil {
			return nil, p, err
		}
	}
	if d.Movers == config.NoMovers || q.Compare == "" {
		return parts, p, nil
	}
	q.By, q.Top, q.Order = []string{cmp.Or(d.Movers, defaultMovers)}, topMovers, metrics.ByChange
	for _, name := range d.Measures { // the first that has the dimension
		q.Measures = []string{name}
		if err = add("Top movers", q); err == nil {
			break
		}
	}
	if d.Movers == "" {
		err = nil
	}
	return parts, p, err
}

func question(
	c metrics.Catalog, measures, where []string, period string, now time.Time,
) (metrics.Question, metrics.Period, error) {
	filters, filterErr := metrics.ParseFilters(where)
	p, err := metrics.ParsePeriod(period, now.In(c.Zone))
	return metrics.Question{Measures: measures, Where: filters, Period: period}, p, cmp.Or(err, filterErr)
}

// isShort reports whether a period has a week's days at most, so that its weekdays matter.
func isShort(p metrics.Period) bool { return !p.From.IsZero() && p.To.DaysSince(p.From) < 7 }

// Digest makes a digest, unless its tables lack a part of its period. Their figures would then
// pass a failed refresh off as a day without sales.
func (m *Maker) Digest(ctx context.Context, d config.ScheduledDigest) (outcome.Digest, error) {
	if err := m.open(ctx); err != nil {
		return outcome.Digest{}, err
	}
	parts, period, err := compile(m.engine.Catalog, d, m.Now)
	if err != nil {
		return outcome.Digest{}, err
	}
	var tables []string
	for _, p := range parts {
		tables = append(tables, p.Tables...)
	}
	fresh := m.freshness(ctx, tables)
	if problem := m.checkCovered(fresh, period); problem != nil {
		return outcome.Digest{}, uncovered{problem, tables}
	}
	digest := outcome.Digest{Subject: m.subject(d.Name.Value, period, d.Dashboard), AsOf: fresh.AsOf.In(m.engine.Zone)}
	if !fresh.IsTrusted {
		digest.Notes = []string{"These figures may be wrong or lack late changes: " + fresh.Problems[0].Summary() + "."}
	}
	for _, p := range parts {
		a, err := m.ask(ctx, p.Query)
		if err != nil {
			return outcome.Digest{}, err
		}
		if g := groupOf(a, p.title); len(g.Figures) > 0 {
			digest.Groups = append(digest.Groups, g)
		}
		if p.title == "" {
			digest.Notes = append(digest.Notes, a.Notes...)
		}
	}
	if period.Unfinished {
		digest.Notes = append(digest.Notes, "The period has not ended.")
	}
	return digest, nil
}

func (m *Maker) freshness(ctx context.Context, tables []string) status.Freshness {
	fresh := m.Freshness(ctx, m.Target, tables, m.unrecorded...)
	m.BytesBilled += fresh.BytesBilled
	return fresh
}

// uncovered is the error of a digest whose tables lack a part of its period.
type uncovered struct {
	*outcome.Problem
	tables []string
}

func (e uncovered) Unwrap() error { return e.Problem }

// checkCovered requires a refresh after the period's end. A period that has not ended requires up-to-date tables.
func (m *Maker) checkCovered(fresh status.Freshness, p metrics.Period) *outcome.Problem {
	end := p.To.AddDays(1).In(m.engine.Zone)
	isCovered := !fresh.AsOf.Before(end)
	if p.To.IsZero() || end.After(m.Now) {
		isCovered = fresh.IsTrusted || !fresh.AsOf.Before(m.Now.Truncate(time.Second))
	}
	if isCovered {
		return nil
	}
	message := "its tables were last refreshed at " + fresh.AsOf.In(m.engine.Zone).Format("Jan 2 15:04 MST")
	if fresh.AsOf.IsZero() {
		message = "no refresh of its tables is on record"
	}
	if !fresh.IsTrusted {
		message += ", and " + fresh.Problems[0].Summary()
	}
	return &outcome.Problem{
		Kind:    outcome.FiguresFailed,
		Message: "the data does not cover " + p.String() + ": " + message,
		Fix:     "Refresh with `bqflat run`. If that fails, `bqflat status` says why.",
	}
}

func (m *Maker) ask(ctx context.Context, q metrics.Query) (metrics.Answer, error) {
	a, err := m.engine.Run(ctx, q)
	m.BytesBilled += a.BytesBilled
	return a, err
}

// subject links to a dashboard: the one that is named, or else the first.
func (m *Maker) subject(name string, p metrics.Period, board string) outcome.Subject {
	t := m.Target
	s := outcome.Subject{Name: name, Dataset: t.Dataset, Merchant: t.Merchant, Period: p.String()}
	if boards := m.engine.Dashboards; m.Config.URL != "" && len(boards) > 0 {
		page := dashboard.Request{Name: cmp.Or(board, boards[0].Name), Merchant: t.Merchant}
		s.URL = m.Config.URL + "/dashboards/" + page.Address()
	}
	return s
}

func groupOf(a metrics.Answer, title string) outcome.FigureGroup {
	g := outcome.FigureGroup{Title: cmp.Or(title, a.Period.String())}
	if len(a.Earlier) > 0 {
		g.Against = a.Earlier[0].String()
	}
	of := func(row metrics.Row, i int) outcome.Figure {
		return metrics.Compare(a.Measures[i], row.Values[i], row.Previous(i), row.Currency)
	}
	if len(a.By) == 0 {
		for i := range a.Measures {
			g.Figures = append(g.Figures, of(a.Total, i))
		}
		return g
	}
	g.Title += ": " + a.Measures[0].Label + " by " + a.By[0]
	for _, row := range a.Rows {
		if f := of(row, 0); f.Value != f.Earlier {
			f.Label = row.Keys[0]
			g.Figures = append(g.Figures, f)
		}
	}
	return g
}

// dashboardFile is a dashboard as it opens, as a gzipped file.
func (m *Maker) dashboardFile(ctx context.Context, name string) ([]byte, error) {
	page, err := dashboard.Build(ctx, m.engine, dashboard.Request{Name: name})
	m.BytesBilled += page.BytesBilled
	if err != nil {
		return nil, err
	}
	page.Freshness = m.freshness(ctx, page.Tables)
	for i := range page.Freshness.Problems { // an error can quote another merchant's SQL or data
		page.Freshness.Problems[i].Message = "the status page says why"
	}
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	err = errors.Join(page.WriteFile(w), w.Close())
	return file.Bytes(), err
}
