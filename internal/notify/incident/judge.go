package incident

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Condition is the state of something that is not a table, such as a schedule's
// request. Name is in parentheses, unlike any table's. Problem is nil when it is well.
type Condition struct {
	Name    string
	Problem *outcome.Problem
}

// Report is what one run saw in one dataset.
type Report struct {
	Dataset string
	Mode    outcome.Mode
	// Narrowed marks a verify or repair that looked at less than everything.
	Narrowed bool
	// AllTablesRequested marks a run whose cost can be compared with others.
	AllTablesRequested bool
	// AllTablesKnown marks such a run that also found all there is to run.
	AllTablesKnown bool
	Tables         []outcome.Table
	Conditions     []Condition
	// Warnings are about something other than a table, such as a digest.
	Warnings []Condition
	// Waits has the digests and watches that the run looked at.
	Waits []Wait
}

// Judgement is what a report means, given what was known before it.
type Judgement struct {
	Alert outcome.Alert
	// Warnings are about the run as a whole.
	Warnings []outcome.Problem
	// Tables are the report's, with what the state knows of their failures.
	Tables []outcome.Table
	// News identifies what the alert is about. It is the same for two runs that have the same to tell.
	News string
}

func (j *Judgement) raise(alert outcome.Alert, about string, p *outcome.Problem) {
	if alert == outcome.AlertNone {
		return
	}
	j.Alert = MoreSevere(j.Alert, alert)
	j.News = config.Hash(j.News, string(alert), about)
	if p != nil {
		j.News = config.Hash(j.News, string(p.Kind), checkOf(*p))
	}
}

// Judge updates the state from a report.
func (s *State) Judge(r Report, c Clock) Judgement { return s.judge(r, c, outcome.AlertNone) }

// Commit is Judge for a report whose outcome went out with the alert published.
// It reports whether the state may be saved. It may not when it holds news that
// people were not given, because it could not be read before or another run has
// changed it since: the next run gives that news.
func (s *State) Commit(r Report, c Clock, published outcome.Alert) bool {
	return MoreSevere(s.judge(r, c, published).Alert, published) == published
}

func (s *State) judge(r Report, c Clock, published outcome.Alert) Judgement {
	s.expire(c)
	j := Judgement{Alert: outcome.AlertNone, News: r.Dataset}
	var failing []Key

	for _, condition := range r.Conditions {
		key := Key{refreshTrack, condition.Name}
		if condition.Problem == nil {
			j.raise(s.endFailure(key).Alert, key.Name, nil)
			continue
		}
		failing = append(failing, key)
		j.raise(s.fail(key, *condition.Problem, c).Alert, key.Name, condition.Problem)
	}

	for _, t := range r.Tables {
		if t.Error != nil && t.Status != outcome.Skipped {
			failing = append(failing, r.failureKey(t))
		}
		for _, v := range s.verdicts(r, t, c) {
			j.raise(v.Alert, nameOf(t), t.Error)
			if !v.FailingSince.IsZero() && t.FailingSince.IsZero() {
				t.FailingSince = v.FailingSince
				t.LastSuccess = v.LastSuccess
				t.Recovered = t.Error == nil
			}
		}
		for _, w := range t.Warnings {
			j.raise(s.warn(nameOf(t), w, c), nameOf(t), &w)
		}
		j.Tables = append(j.Tables, t)
	}

	for _, wait := range r.Waits {
		s.markWait(wait, c)
	}
	if gone := s.dropAbsent(r); gone != nil {
		j.raise(outcome.AlertWarning, strings.Join(gone, ","), nil)
		j.Warnings = append(j.Warnings, outcome.Problem{
			Kind:    outcome.NoLongerRefreshed,
			Message: fmt.Sprintf("No longer refreshed in %s: %s.", r.Dataset, strings.Join(gone, ", ")),
			Fix: "Nothing, if that is meant. Otherwise put back its entry in the config, its for_each row, " +
				"or its procedure refresh_<name>(full_reload BOOL).",
		})
	}
	for _, w := range append(slices.Clip(r.Warnings), Condition{Problem: s.judgeBill(r)}) {
		if w.Problem != nil {
			j.raise(s.warn(w.Name, *w.Problem, c), w.Name, w.Problem)
			j.Warnings = append(j.Warnings, *w.Problem)
		}
	}
	if told := MoreSevere(j.Alert, published); told == outcome.AlertFailure || told == outcome.AlertReminder {
		for _, key := range failing {
			s.markAlerted(key, c)
		}
	}
	return j
}

// failureKey says which of a table's activities has failed.
func (r Report) failureKey(t outcome.Table) Key {
	if t.Effect(r.Mode, r.Narrowed).RefreshFailed {
		return Key{refreshTrack, nameOf(t)}
	}
	return Key{verifyTrack, nameOf(t)}
}

// verdicts records one table's result.
func (s *State) verdicts(r Report, t outcome.Table, c Clock) []verdict {
	var verdicts []verdict
	effect := t.Effect(r.Mode, r.Narrowed)
	key := Key{verifyTrack, nameOf(t)}
	known := s.records[key]
	if effect.Refreshed {
		verdicts = append(verdicts, s.markRefreshed(nameOf(t), c))
	}
	switch {
	case effect.RefreshFailed, effect.Differs, effect.CompareFailed:
		verdicts = append(verdicts, s.fail(r.failureKey(t), *t.Error, c))
		if effect.Differs {
			s.markDiffering(key, c.Now)
		}
	case known.differs() && effect.Agrees, known.Rewritten && effect.Refreshed, !known.differs() && effect.Compared:
		verdicts = append(verdicts, s.endFailure(key))
	}
	if t.Company != "" { // its for_each table could be read
		verdicts = append(verdicts, s.endFailure(Key{refreshTrack, t.Table}))
	}
	return verdicts
}

// judgeBill compares a busy run of everything on the regular schedule with those before it.
func (s *State) judgeBill(r Report) *outcome.Problem {
	var billed int64
	busy := false
	for _, t := range r.Tables {
		billed += t.BytesBilled
		busy = busy || t.Status == outcome.Refreshed
	}
	if !r.Mode.Traits().Routine || !r.AllTablesRequested || !busy || billed == 0 {
		return nil
	}
	return s.bill(r.Dataset, billed)
}

func nameOf(t outcome.Table) string {
	if t.Company != "" {
		return t.Table + "/" + t.Company
	}
	return t.Table
}

// dropAbsent forgets, and returns, the tables that earlier runs refreshed and that a run of all tables
// no longer has. No other alert would tell that they have gone stale.
func (s *State) dropAbsent(r Report) (gone []string) {
	met := map[string]bool{}
	for _, t := range r.Tables {
		met[nameOf(t)] = true
	}
	for key := range s.records {
		step, _, _ := strings.Cut(key.Name, "/") // a step that did not get to its companies stands for them
		isTable := key.Track == refreshTrack && !strings.HasPrefix(key.Name, "(")
		if r.AllTablesKnown && isTable && !met[key.Name] && !met[step] {
			gone = append(gone, key.Name)
			delete(s.records, key)
			delete(s.records, Key{verifyTrack, key.Name}) // or a table that came back would differ in silence
		}
	}
	slices.Sort(gone)
	return gone
}
