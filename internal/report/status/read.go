package status

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

const (
	// maxRuns is enough for a run every minute of historyDays.
	maxRuns = 25_000
	// readLimit is for one dataset. What is not read by then is reported as unread.
	readLimit = time.Minute
	// probeLimit is for the first request, which shows whether BigQuery can be reached.
	probeLimit = 8 * time.Second
	// parallel is how many requests about one dataset are under way at once.
	parallel = 8
)

// Reader answers questions about the datasets of one config, as of one moment.
type Reader struct {
	BQ     *warehouse.Client
	Config *config.Config
	Now    time.Time
	// ReadOnly is for viewers. It leaves out the buttons that start a run, and reads no source.
	ReadOnly bool
	// Redacted leaves out what the history says of other merchants.
	Redacted bool
}

// Status gathers the status of some targets. A part that cannot be read is named
// in its dataset's Unread, and the rest is still there.
func (r Reader) Status(ctx context.Context, targets []config.Target) Status {
	datasets := make([]Dataset, len(targets))
	billed := r.each(ctx, targets, func(ctx context.Context, i int, d *datasetReader) {
		d.overview(ctx)
		d.details(ctx, func(string) bool { return true })
		datasets[i] = d.facts.Judge(d.Now)
	})
	s := Combine(r.Config.Project, datasets, r.now())
	s.BytesBilled = billed
	s.hasDashboards = len(r.Config.Dashboards) > 0
	s.hasOthers = len(targets) < len(r.Config.Targets)
	return s
}

func (r Reader) now() time.Time { return r.Now.UTC().Truncate(time.Second) }

func noAnswer(limit time.Duration) *outcome.Problem {
	return &outcome.Problem{
		Kind:    outcome.Unavailable,
		Message: fmt.Sprintf("BigQuery did not answer within %s.", limit),
		Fix:     "Try again. If it goes on, check the network from here to BigQuery, and Google Cloud's status page.",
	}
}

// each reads some datasets side by side, and returns what that billed. It first
// sends one small request, so that nobody waits a minute to learn that BigQuery is out of reach.
func (r Reader) each(
	ctx context.Context, targets []config.Target, read func(context.Context, int, *datasetReader),
) int64 {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	probe, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	if _, err := r.BQ.Location(probe, targets[0].Ref("")); errors.Is(err, context.DeadlineExceeded) {
		abort(noAnswer(probeLimit))
	}

	r.Now = r.now()
	var billed atomic.Int64
	r.Config.InParallel(len(targets), func(i int) {
		ctx, cancel := context.WithTimeoutCause(ctx, readLimit, noAnswer(readLimit))
		defer cancel()
		target := targets[i]
		d := &datasetReader{Reader: r, target: target, billed: &billed}
		d.facts = Facts{Dataset: target.Dataset, Merchant: target.Merchant, WantsBackups: r.Config.Backup.Scheduled}
		read(ctx, i, d)
	})
	return billed.Load()
}
