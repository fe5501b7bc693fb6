package dashboard

import (
	"context"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/report/status"
)

// Server builds dashboards that say how fresh they are, and remembers what need not be asked again.
type Server struct {
	results   *metrics.Cache
	freshness *lru.Cache[string, status.Freshness]
}

// freshnessLasts bounds the age of a verdict: a table goes stale with no change to tell of it, and BigQuery's
// metadata is slow to show a streamed row of the history.
const freshnessLasts = 5 * time.Minute

// NewServer makes one for the life of a process.
func NewServer() *Server {
	freshness, _ := lru.New[string, status.Freshness](1000) // only a size below 1 is an error
	return &Server{metrics.NewCache(), freshness}
}

// Page builds a target's dashboard, and judges the tables that it reads.
func (s *Server) Page(ctx context.Context, reader status.Reader, target config.Target, r Request) (Page, error) {
	e, err := metrics.Open(ctx, reader.BQ, target, reader.Now)
	if err != nil {
		return Page{}, err
	}
	e.Cache = s.results
	page, err := Build(ctx, e, r)
	if err != nil {
		return page, err
	}
	key := fmt.Sprint(target.FullDataset(), page.Tables)
	for _, name := range []string{manifest.StateTable, manifest.HistoryTable, manifest.AlertTable, manifest.Table} {
		table, err := reader.BQ.Table(ctx, target.Ref(name))
		key += fmt.Sprint(table.ETag, table.Modified, table.Rows, err)
	}
	if known, found := s.freshness.Get(key); found && reader.Now.Sub(known.JudgedAt) < freshnessLasts {
		page.Freshness = known
		return page, nil
	}
	page.Freshness = reader.Freshness(ctx, target, page.Tables)
	page.BytesBilled += page.Freshness.BytesBilled
	if page.Freshness.State != status.Unknown && ctx.Err() == nil {
		s.freshness.Add(key, page.Freshness)
	}
	return page, nil
}
