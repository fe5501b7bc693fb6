// Package notify tells of a finished run: it decides the alert, publishes the
// outcome, and keeps the alert state and the history.
package notify

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/notify/logging"
	"github.com/bqflat/bqflat/internal/notify/publish"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

// The limits on what follows the jobs. With the time to cancel a job they add
// up to under 30 s. The graces apply after SIGTERM: the publish ends within 10 s.
const (
	stateLimit   = 5 * time.Second
	stateGrace   = time.Second
	publishLimit = 12 * time.Second
	publishGrace = 2500 * time.Millisecond
	recordLimit  = 7 * time.Second
	recordGrace  = time.Second
)

// The sizes of an outcome's JSON. Cloud Logging takes 256 KiB in a line. Pub/Sub takes
// 10 MB, but that would not be sent in the grace after SIGTERM, nor fit in an email.
const (
	maxLogged    = 200_000
	maxPublished = 1_000_000
)

// Clients open the connections that a Reporter needs.
type Clients interface {
	Warehouse() (*warehouse.Client, error)
	// Topic returns nil when none is set.
	Topic() (*publish.Topic, error)
}

// Reporter reports the runs of one process.
type Reporter struct {
	settings config.Settings
	clients  Clients
	log      *slog.Logger

	stopAnnounced atomic.Bool
}

// NewReporter makes a reporter.
func NewReporter(settings config.Settings, clients Clients, log *slog.Logger) *Reporter {
	return &Reporter{settings: settings, clients: clients, log: log}
}

// Run is a finished run.
type Run struct {
	// Outcome still lacks its tables, and all that follows from them.
	Outcome  outcome.Outcome
	Started  time.Time
	Datasets []Dataset
}

// Dataset is what a run has to tell one dataset's alert state and history.
type Dataset struct {
	Target config.Target
	Report incident.Report
	// Involved is false when the run only has a condition to store there.
	Involved bool
	// Problem is a failure of the run, or of this dataset as a whole.
	Problem *outcome.Problem
	// Figures are the digests that are due, and the watches that have news.
	Figures outcome.Figures
}

// complete adds a judgement to the run's outcome.
func (run Run) complete(j incident.Judgement) outcome.Outcome {
	o := run.Outcome
	o.Alert = j.Alert
	o.Warnings = j.Warnings
	o.Tables = append([]outcome.Table{}, j.Tables...)
	o.Seconds = secondsSince(run.Started)
	for _, t := range o.Tables {
		o.BytesBilled += t.BytesBilled
	}
	o.Status = o.Verdict()
	return o
}

func secondsSince(t time.Time) float64 { return math.Round(time.Since(t).Seconds()*1000) / 1000 }

// Answer returns the outcome of a refused request whose caller is there to read
// it. Nothing is published or stored.
func (r *Reporter) Answer(ctx context.Context, run Run) outcome.Outcome {
	o := run.complete(incident.Judgement{Alert: outcome.AlertNone})
	r.log.WarnContext(ctx, "request refused", "event", "request_refused", "error", o.Error)
	return o
}

// Report decides the alert, publishes the outcome, and only then saves what
// people have been told: a lost message must not silence the next one.
func (r *Reporter) Report(ctx context.Context, run Run) outcome.Outcome {
	clock := incident.Clock{Now: run.Outcome.StartedAt, Remind: r.settings.Remind}
	r.claimFigures(ctx, run, clock)
	decision := r.decide(ctx, run, clock)
	o := run.complete(decision.judgement)
	if r.repeatsStop(ctx, o) {
		o.Alert = outcome.AlertNone
	}
	tablesAlert := o.Alert
	o = withFigures(o, run.Datasets)
	published, err := r.publish(ctx, o)
	for i := range o.Digests {
		o.Digests[i].DashboardGzip = nil
	}
	if err != nil {
		o.Error = r.publishProblem(o, err)
		o.Status = outcome.Failed
	}
	r.logOutcome(ctx, o)

	ctx, release := grace.Within(ctx, recordLimit, recordGrace)
	defer release()
	var wg sync.WaitGroup
	for i, d := range run.Datasets {
		if !d.Involved {
			continue
		}
		own := o
		own.Figures = d.Figures
		own.Warnings = decision.warnings[i]
		if err == nil {
			own.Error = d.Problem // another merchant's failure is not this one's
		}
		wg.Go(func() {
			r.save(ctx, "history", d, func(bq *warehouse.Client) error {
				return history.Record(ctx, bq, d.Target, own, d.Report.Narrowed)
			})
		})
	}
	saveState := func(d Dataset) {
		r.save(ctx, "alert state", d, func(bq *warehouse.Client) error {
			return incident.Update(ctx, bq, d.Target, func(s *incident.State) {
				if next := s.Clone(); published && next.Commit(d.Report, clock, tablesAlert) {
					*s = next
				} else {
					s.NoteDifferences(d.Report, clock.Now)
				}
				if published {
					s.MarkTold(d.Figures, clock)
				}
				s.Release(o.RunID, time.Now())
			})
		})
	}
	// The first dataset holds the claim, which must last until the others are saved.
	var states sync.WaitGroup
	for i, d := range run.Datasets {
		if i > 0 || !decision.claimed {
			states.Go(func() { saveState(d) })
		}
	}
	states.Wait()
	if decision.claimed {
		saveState(run.Datasets[0])
	}
	wg.Wait()
	return o
}

// repeatsStop reports whether all that an outcome has to tell is that the process
// is stopping, and another of its runs has told that already.
func (r *Reporter) repeatsStop(ctx context.Context, o outcome.Outcome) bool {
	isOther := func(p *outcome.Problem) bool { return p.Kind != outcome.Cancelled }
	if ctx.Err() == nil || o.Alert != outcome.AlertFailure || slices.ContainsFunc(o.Problems(), isOther) {
		return false
	}
	return r.stopAnnounced.Swap(true)
}

func (r *Reporter) save(ctx context.Context, what string, d Dataset, write func(*warehouse.Client) error) {
	if err := r.withWarehouse(ctx, write); err != nil {
		r.log.WarnContext(ctx, "could not save the "+what, "dataset", d.Target.Dataset, "error", err.Error())
	}
}

func (r *Reporter) logOutcome(ctx context.Context, o outcome.Outcome) {
	level := slog.LevelInfo
	if o.Status == outcome.Failed {
		level = slog.LevelError
	}
	// Monitoring counts the second line, which must never be too long to be parsed.
	r.log.Log(ctx, level, "outcome", "event", "outcome", "run_id", o.RunID, "outcome",
		withoutFigures(o).Trim(maxLogged))
	log := r.log
	if o.Branch != "" {
		log = log.With("branch", o.Branch)
	}
	log.Log(ctx, level, fmt.Sprintf("%s run %s", o.Mode, o.Status), "event", "run_finished",
		"status", o.Status, "mode", o.Mode, "trigger", o.Trigger, "run_id", o.RunID)
}

func (r *Reporter) withWarehouse(ctx context.Context, f func(*warehouse.Client) error) error {
	return logging.Recover(ctx, r.log, func() error {
		bq, err := r.clients.Warehouse()
		if err != nil {
			return err
		}
		return f(bq)
	})
}

func (r *Reporter) publish(ctx context.Context, o outcome.Outcome) (published bool, err error) {
	ctx, release := grace.Within(ctx, publishLimit, publishGrace)
	defer release()
	topic, err := r.clients.Topic()
	if topic == nil {
		return false, err
	}
	message := withoutFigures(o).Trim(maxPublished)
	message.Figures = o.Figures
	err = topic.Publish(ctx, message)
	return err == nil, err
}

func (r *Reporter) publishProblem(o outcome.Outcome, err error) *outcome.Problem {
	message := fmt.Sprintf("Pub/Sub did not confirm the outcome, so nobody may have been alerted: %v. "+
		"The data of each table marked refreshed is committed.", err)
	if o.Error != nil {
		message += " The run itself had failed: " + o.Error.Message
	}
	return &outcome.Problem{
		Kind:    outcome.PublishFailed,
		Message: message,
		Fix: fmt.Sprintf("Check that the topic %s exists and that the account has roles/pubsub.publisher on it. "+
			"The outcome is in the log.", r.settings.Topic),
	}
}
