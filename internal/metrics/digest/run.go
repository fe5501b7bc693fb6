package digest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"
	"github.com/robfig/cron/v3"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Run is a run that has just refreshed one dataset.
type Run struct {
	BQ     *warehouse.Client
	Config *config.Config
	Target config.Target
	Nodes  manifest.Nodes
	// Outcome has that dataset's results.
	Outcome outcome.Outcome
}

// collector gathers what a run has to send, and the warnings about what it cannot.
type collector struct {
	Run
	state   incident.State
	maker   Maker
	figures outcome.Figures
	report  *incident.Report
}

// Collect makes the digests that are due, and finds the watches that have news. What fails is a warning
// in the report.
func (r Run) Collect(ctx context.Context, report *incident.Report) outcome.Figures {
	stored, err := incident.Read(ctx, r.BQ, r.Target)
	if err != nil || stored.Damage != nil {
		return outcome.Figures{} // what was sent is not known, and the run warns of that
	}
	c := collector{Run: r, state: stored.State, report: report}
	c.maker = Maker{
		Reader:     status.Reader{BQ: r.BQ, Config: r.Config, Now: r.Outcome.StartedAt},
		Target:     r.Target,
		unrecorded: []history.Entry{{Outcome: r.Outcome, Narrowed: report.Narrowed}},
	}
	for _, d := range r.Config.Digests {
		if d.Only.Includes(r.Target) {
			c.warn("digest", d.Name.Value, "could not be sent", c.digest(ctx, d))
		}
	}
	for _, w := range r.Config.Watches {
		if w.Only.Includes(r.Target) {
			c.warn("watch", w.Name.Value, "could not be judged", c.watch(ctx, w))
		}
	}
	c.figures.FiguresBytesBilled = c.maker.BytesBilled
	return c.state.Untold(r.Target.Project, c.figures, incident.Clock{Now: r.Outcome.StartedAt})
}

func (c *collector) warn(kind, name, what string, err error) {
	if err == nil {
		return
	}
	p := *diagnose.Problem(err, diagnose.Subject{Settings: c.Config.Settings, Dataset: c.Target.Dataset})
	p.Kind = outcome.FiguresFailed
	p.Message = fmt.Sprintf("The %s %s of %s %s: %s", kind, name, c.Target.Dataset, what, p.Message)
	warning := incident.Condition{Name: "(" + kind + " " + name + " " + what + ")", Problem: &p}
	c.report.Warnings = append(c.report.Warnings, warning)
}

// wallClock is what a zone's clocks show at an instant, as a time in UTC. On that clock each time of a schedule
// comes once a day, even when the clocks skip it or pass it twice.
func wallClock(t time.Time, zone *time.Location) time.Time {
	return civil.DateTimeOf(t.In(zone)).In(time.UTC)
}

func endOfDayBefore(wall time.Time) time.Time { return wall.Truncate(24 * time.Hour).Add(-time.Second) }

// lastTime is the last time of a schedule that is after one time and not after another, or zero.
func lastTime(schedule cron.Schedule, after, until time.Time) (last time.Time) {
	for next := schedule.Next(after); !next.IsZero() && !next.After(until); next = schedule.Next(next) {
		last = next
	}
	return last
}

// dueTimes finds today's latest time of a digest, and the latest time since the previous run that belongs to
// an earlier day. Each is zero if there is none, or if it has been sent. All times are on the wall clock.
func dueTimes(schedule cron.Schedule, lastSent, previousRun, now time.Time) (due, missed time.Time) {
	endOfYesterday := endOfDayBefore(now)
	latest := func(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
	return lastTime(schedule, latest(lastSent, endOfYesterday), now),
		lastTime(schedule, latest(lastSent, previousRun, now.AddDate(0, 0, -31)), endOfYesterday)
}

func (c *collector) digest(ctx context.Context, d config.ScheduledDigest) error {
	zone, now := c.Target.TimeZone(), c.Outcome.StartedAt
	wait := incident.Wait{Key: incident.Key{Track: incident.DigestTrack, Name: d.Name.Value}}
	defer func() { c.report.Waits = append(c.report.Waits, wait) }()
	previousRun := wallClock(cmp.Or(c.state.LastSuccess(), now), zone)
	if since := c.state.WaitingSince(wait.Key); !since.IsZero() { // no run of that day had its tables
		previousRun = endOfDayBefore(wallClock(since, zone))
	}
	due, missed := dueTimes(d.At, c.state.LastDigest(d.Name.Value), previousRun, wallClock(now, zone))
	if !missed.IsZero() {
		c.warn("digest", d.Name.Value, "was missed", &outcome.Problem{
			Message: "no run refreshed its tables between " + missed.Format("Jan 2 15:04") + " and midnight, in " + zone.String(),
			Fix:     "If that happens each day, move its `at` to before a scheduled run of those tables.",
		})
	}
	if due.IsZero() {
		return nil
	}
	digest, err := c.maker.Digest(ctx, d)
	if gap, isUncovered := errors.AsType[uncovered](err); isUncovered {
		if isSound, leftOut := c.examine(gap.tables); isSound && leftOut != nil {
			wait.Since = now
			return nil // another schedule has until midnight
		}
	}
	if err != nil {
		return err
	}
	isEmail := func(to config.Text) bool { return to.Value != config.SlackRecipient }
	if to := d.Recipients(c.Target); d.Dashboard != "" && (to == nil || slices.ContainsFunc(to, isEmail)) {
		digest.DashboardGzip, err = c.maker.dashboardFile(ctx, d.Dashboard)
		c.warn("digest", d.Name.Value, "lacks its dashboard", err)
	}
	digest.Due = due.Format(outcome.DueLayout)
	c.figures.Digests = append(c.figures.Digests, digest)
	return nil
}

func (c *collector) watch(ctx context.Context, w config.Watch) error {
	if err := c.maker.open(ctx); err != nil {
		return err
	}
	q, err := compileWatch(c.maker.engine.Catalog, w, c.Outcome.StartedAt)
	if err != nil {
		return err
	}
	isSound, leftOut := c.examine(q.Tables)
	wait := incident.Wait{Key: incident.Key{Track: incident.WatchTrack, Name: w.Name.Value}}
	if leftOut != nil {
		wait.Since = cmp.Or(c.state.WaitingSince(wait.Key), c.Outcome.StartedAt)
	}
	c.report.Waits = append(c.report.Waits, wait)
	switch {
	case !isSound: // the run's own alert says why, and the figure says nothing about the store
		return nil
	case leftOut != nil && c.Outcome.StartedAt.Sub(wait.Since) <= longestUnjudged:
		return nil // another schedule sees to it
	case leftOut != nil:
		return &outcome.Problem{
			Message: "this schedule leaves out " + strings.Join(leftOut, ", ") + ", and no run has judged it in the last day",
			Fix:     "Have one schedule refresh all that the watch reads: name those tables too, or name none.",
		}
	}
	a, err := c.maker.ask(ctx, q)
	if err != nil {
		return err
	}
	if news := judge(w, a); news.State != "" {
		news.Subject = c.maker.subject(w.Name.Value, a.Period, "")
		c.figures.Watches = append(c.figures.Watches, news)
	}
	return nil
}

// longestUnjudged leaves a daily schedule time to finish.
const longestUnjudged = 25 * time.Hour

// examine looks at the run's results for some tables, and for all that they read. They are sound
// unless one has failed, was skipped or differs.
func (c *collector) examine(tables []string) (isSound bool, leftOut []string) {
	for _, n := range c.Nodes.Feeding(c.Target.Ref(""), tables) {
		isRun, agrees := false, false
		for _, t := range c.Outcome.Tables {
			if t.Table != n.Name {
				continue
			}
			effect := t.Effect(c.Outcome.Mode, c.report.Narrowed)
			if !effect.Refreshed {
				return false, nil
			}
			isRun, agrees = true, agrees || effect.Agrees
		}
		if !agrees && !c.state.DiffersSince(n.Name).IsZero() {
			return false, nil
		}
		// In a run of everything, a step that merchants share has its result in one dataset.
		if !isRun && !n.Kind.IsMadeByApply() && (n.Kind.FillsTables() || !c.report.AllTablesRequested) {
			leftOut = append(leftOut, n.Name)
		}
	}
	return true, leftOut
}
