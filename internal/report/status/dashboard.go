package status

import (
	"context"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/metrics/dashboard"
)

// Dashboards builds dashboards that say how fresh they are, and remembers what need not be asked again.
type Dashboards struct {
	results   *metrics.Cache
	freshness *lru.Cache[string, judgedFreshness]
}

type judgedFreshness struct {
	dashboard.Freshness
	at time.Time
}

// freshnessLasts bounds the age of a verdict: a table goes stale with no change to tell of it, and BigQuery's
// metadata is slow to show a streamed row of the history.
const freshnessLasts = 5 * time.Minute

// NewDashboards makes one for the life of a server.
func NewDashboards() *Dashboards {
	freshness, _ := lru.New[string, judgedFreshness](1000) // only a size below 1 is an error
	return &Dashboards{metrics.NewCache(), freshness}
}

// Engine answers a target's questions, from memory where its tables have not changed.
func (d *Dashboards) Engine(ctx context.Context, r Reader, target config.Target) (*metrics.Engine, error) {
	engine, err := metrics.Open(ctx, r.BQ, target, r.Now)
	if err == nil {
		engine.Cache = d.results
	}
	return engine, err
}

// Page builds a dashboard, and judges the tables that it reads.
func (d *Dashboards) Page(
	ctx context.Context, r Reader, engine *metrics.Engine, request dashboard.Request,
) (dashboard.Page, error) {
	page, err := dashboard.Build(ctx, engine, request)
	if err != nil {
		return page, err
	}
	key := fmt.Sprint(engine.Target.FullDataset(), page.Tables)
	for _, name := range []string{manifest.StateTable, manifest.HistoryTable, manifest.AlertTable, manifest.Table} {
		table, err := r.BQ.Table(ctx, engine.Target.Ref(name))
		key += fmt.Sprint(table.ETag, table.Modified, table.Rows, err)
	}
	if known, found := d.freshness.Get(key); found && r.Now.Sub(known.at) < freshnessLasts {
		page.Freshness = known.Freshness
		return page, nil
	}
	f := r.Freshness(ctx, engine.Target, page.Tables)
	page.Freshness = f.ForDashboard()
	page.BytesBilled += f.BytesBilled
	if f.State != Unknown && ctx.Err() == nil {
		d.freshness.Add(key, judgedFreshness{page.Freshness, r.Now})
	}
	return page, nil
}

// ForDashboard words the verdict for a page of figures.
func (f Freshness) ForDashboard() dashboard.Freshness {
	worded := dashboard.Freshness{AsOf: f.AsOf, IsTrusted: f.State.IsTrusted()}
	for _, concern := range f.Problems {
		worded.Problems = append(worded.Problems, concern.String())
	}
	return worded
}
