// Package incident decides when people should hear about a run. It remembers,
// for each dataset, what is failing and what they have already been told.
package incident

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Track keeps one activity's success from ending another's failure.
type Track string

// The tracks. Each kind of warning, and each check that warns, has a track of its own besides.
const (
	refreshTrack Track = "refresh"
	verifyTrack  Track = "verify"
	warningTrack Track = "warning:"
)

// Key is one thing that can fail: a table or step, or the run itself.
type Key struct {
	Track Track
	Name  string
}

// record is what is remembered of a key. It is failing when Kind is set.
type record struct {
	Kind outcome.Kind `json:"kind,omitempty"`
	// Check identifies the check that failed, if one did.
	Check string `json:"check,omitempty"`
	// Differed marks a difference, also one that nobody was told of, or whose Kind a later failure has replaced.
	Differed bool `json:"differed,omitempty"`
	// Rewritten marks a difference that has ended untold. The next refresh tells of that.
	Rewritten bool `json:"rewritten,omitempty"`
	// Changes counts how often a watch has been raised or has recovered.
	Changes int `json:"changes,omitempty"`
	// The times are Unix seconds.
	Since     int64 `json:"since,omitempty"`
	Alerted   int64 `json:"alerted,omitempty"`
	Succeeded int64 `json:"succeeded,omitempty"`
	Waiting   int64 `json:"waiting,omitempty"`
}

func (r record) differs() bool { return (r.Kind == outcome.Mismatch || r.Differed) && !r.Rewritten }

// State is one dataset's memory. The zero value is a healthy dataset.
type State struct {
	records map[Key]record
	// billed is what the latest busy runs billed, oldest first.
	billed []int64
	claims []claim
}

// Clone returns a state that can be changed apart from s.
func (s State) Clone() State {
	return State{records: maps.Clone(s.records), billed: slices.Clone(s.billed), claims: slices.Clone(s.claims)}
}

// verdict is what one observation means.
type verdict struct {
	Alert                     outcome.Alert
	FailingSince, LastSuccess time.Time
}

func timeOf(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// Clock is the time of a run, and the interval between reminders.
type Clock struct {
	Now    time.Time
	Remind time.Duration
}

// isDue allows a little early, or a daily reminder on an hourly schedule would
// slip by an hour whenever a run started a second sooner than the day before.
func (c Clock) isDue(alerted int64) bool {
	return c.Now.Sub(timeOf(alerted)) >= c.Remind-c.Remind/100
}

func (s *State) set(key Key, r record) {
	if s.records == nil {
		s.records = map[Key]record{}
	}
	s.records[key] = r
	if r == (record{}) {
		delete(s.records, key)
	}
}

// checkOf tells a table's checks apart. The count of rows in a message changes from run to run, and is no news.
func checkOf(p outcome.Problem) string {
	if p.Check() == "" {
		return ""
	}
	return config.Hash(p.Check())
}

// fail records a failure.
func (s *State) fail(key Key, p outcome.Problem, c Clock) verdict {
	r := s.records[key]
	check := checkOf(p)
	alert := outcome.AlertNone
	switch {
	case r.Kind != p.Kind, r.Rewritten, r.Check != check && r.Check != "":
		alert = outcome.AlertFailure
	case c.isDue(r.Alerted):
		alert = outcome.AlertReminder
	}
	since := timeOf(r.Since)
	if r.Kind == "" && !r.differs() {
		since = c.Now // not rounded, or it would seem older than its run
		r.Since = c.Now.Unix()
	}
	r.Kind = p.Kind
	r.Check = check
	r.Differed = r.Differed && !r.Rewritten
	r.Rewritten = false
	if alert != outcome.AlertNone {
		r.Alerted = c.Now.Unix()
	}
	s.set(key, r)
	return verdict{alert, since, timeOf(s.records[Key{refreshTrack, key.Name}].Succeeded)}
}

func (s *State) markDiffering(key Key, now time.Time) {
	r := s.records[key]
	if !r.differs() && (r.Kind == "" || r.Rewritten) {
		r.Since = now.Unix()
	}
	r.Differed = true
	r.Rewritten = false
	s.set(key, r)
}

// DiffersSince is when a table was found to differ, or zero if it is not known to.
func (s State) DiffersSince(table string) time.Time {
	if r := s.records[Key{verifyTrack, table}]; r.differs() {
		return timeOf(r.Since)
	}
	return time.Time{}
}

// NoteDifferences starts and ends differences by a report that nobody was told of, such as an apply's, or that
// of a run without a topic. The status needs them for longer than it reads the history.
func (s *State) NoteDifferences(report Report, now time.Time) {
	for _, t := range report.Tables {
		key := Key{verifyTrack, nameOf(t)}
		switch r, effect := s.records[key], t.Effect(report.Mode, report.Narrowed); {
		case effect.Differs:
			s.markDiffering(key, now)
		case effect.Agrees && r.differs():
			r.Rewritten = true
			s.set(key, r)
		}
	}
}

// LastSuccess is when a run last refreshed any table.
func (s State) LastSuccess() time.Time {
	var last int64
	for key, r := range s.records {
		if key.Track == refreshTrack {
			last = max(last, r.Succeeded)
		}
	}
	return timeOf(last)
}

// markAlerted records that people have just heard of a failure, in a message that
// another failure caused. That keeps their reminders together.
func (s *State) markAlerted(key Key, c Clock) {
	if r := s.records[key]; r.Kind != "" {
		r.Alerted = c.Now.Unix()
		s.set(key, r)
	}
}

// endFailure ends a failure, if there is one.
func (s *State) endFailure(key Key) verdict {
	r := s.records[key]
	s.set(key, record{Succeeded: r.Succeeded})
	if r.Kind == "" {
		return verdict{Alert: outcome.AlertNone}
	}
	return verdict{Alert: outcome.AlertRecovery, FailingSince: timeOf(r.Since)}
}

// markRefreshed ends a table's failure to refresh, and records that it is fresh.
func (s *State) markRefreshed(name string, c Clock) verdict {
	key := Key{refreshTrack, name}
	ended := s.endFailure(key)
	s.set(key, record{Succeeded: c.Now.Unix()})
	return ended
}

// warn records a warning. The same one alerts once in each reminder interval,
// except that every repair is news.
func (s *State) warn(name string, p outcome.Problem, c Clock) outcome.Alert {
	key := Key{warningTrack + Track(p.Kind), name}
	if check := checkOf(p); check != "" {
		key.Track += Track(":" + check)
	}
	if p.Kind == outcome.Repaired {
		return outcome.AlertWarning
	}
	if !c.isDue(s.records[key].Alerted) {
		return outcome.AlertNone
	}
	s.set(key, record{Alerted: c.Now.Unix()})
	return outcome.AlertWarning
}

// bill records what a busy incremental run billed, and returns a warning if
// that is far more than usual.
func (s *State) bill(dataset string, bytes int64) *outcome.Problem {
	const (
		remembered = 15
		enough     = 3
		factor     = 5
		margin     = 1 << 30
	)
	earlier := slices.Sorted(slices.Values(s.billed))
	s.billed = append(s.billed[max(len(s.billed)-remembered+1, 0):], bytes)
	if len(earlier) < enough {
		return nil
	}
	usual := earlier[len(earlier)/2]
	if bytes <= factor*usual || bytes-usual <= margin {
		return nil
	}
	return &outcome.Problem{
		Kind: outcome.HighCost,
		Message: fmt.Sprintf("Refreshing %s billed %s, and a busy run usually bills %s.", dataset,
			outcome.FormatBytes(bytes), outcome.FormatBytes(usual)),
		Fix: "A bulk edit or a full load that was due explains one such run. If it goes on, " +
			"`bqflat doctor` shows whether the view prunes.",
	}
}

// expire drops what has not been heard of for a long time, such as a table
// that left the config while it was failing. Time ends no difference.
func (s *State) expire(c Clock) {
	oldest := c.Now.Add(-max(90*24*time.Hour, 2*c.Remind)).Unix()
	maps.DeleteFunc(s.records, func(_ Key, r record) bool { return max(r.Alerted, r.Succeeded) < oldest && !r.differs() })
}

// MoreSevere returns the alert that matters more.
func MoreSevere(a, b outcome.Alert) outcome.Alert {
	order := []outcome.Alert{
		outcome.AlertNone, outcome.AlertWarning, outcome.AlertRecovery, outcome.AlertReminder, outcome.AlertFailure,
	}
	return order[max(slices.Index(order, a), slices.Index(order, b), 0)]
}
