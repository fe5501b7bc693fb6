package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/outcome"
)

// notice is a problem and all that it concerns. The tables of one source fail
// together, and their error is shown once.
type notice struct {
	// Opening and Subjects say what it is about.
	Opening  string
	Subjects []subject
	Problem  outcome.Problem
	// State is the worst that it stands for.
	State State
	// RunID and JobID are where it arose, if that is known. Merchant is whose those are.
	RunID, JobID, Merchant string
}

// subject is a table, or with no Table some other part.
type subject struct{ Label, Table, Merchant string }

// Summary names the first subject, for a list that has one line for each merchant.
func (n notice) Summary() string {
	about := n.Opening + n.Subjects[0].Label
	if more := len(n.Subjects) - 1; more > 0 {
		about += fmt.Sprintf(" and %d more", more)
	}
	return about + ": " + shorten(n.Problem.Message)
}

// Label is the problem's kind, or the state that a cause explains.
func (n notice) Label() string { return cmp.Or(string(n.Problem.Kind), n.State.Words()) }

func (c Cause) problem() outcome.Problem { return outcome.Problem{Message: c.Message, Fix: c.Fix} }

type notices []notice

// add joins a notice to an earlier one of the same problem, if there is one.
func (ns *notices) add(n notice, about subject) {
	i := slices.IndexFunc(*ns, func(earlier notice) bool {
		return earlier.Problem == n.Problem && earlier.Opening == n.Opening && earlier.JobID == n.JobID
	})
	if i < 0 {
		i = len(*ns)
		*ns = append(*ns, n)
	}
	(*ns)[i].Subjects = append((*ns)[i].Subjects, about)
}

func (ns *notices) addUnread(unread []Unread) {
	for _, u := range unread {
		ns.add(notice{Opening: "Could not read ", Problem: u.Problem, State: Unknown}, subject{Label: u.Part})
	}
}

func (ns notices) worstFirst() notices {
	slices.SortStableFunc(ns, func(a, b notice) int { return compareStates(b.State, a.State) })
	return ns
}

func (d Dataset) notices() notices {
	var ns notices
	add := func(p outcome.Problem, state State, runID string, about subject) {
		ns.add(notice{Problem: p, State: state, RunID: runID, Merchant: d.Merchant}, about)
	}
	if d.Error != nil {
		add(*d.Error, Failing, d.lastRunID, subject{Label: "The last run"})
	}
	for _, t := range d.Tables {
		about := subject{Label: t.Table, Table: t.Table, Merchant: d.Merchant}
		if t.Error != nil {
			add(*t.Error, t.State, t.RunID, about)
		}
		if t.Cause != nil && t.State != Unknown { // Unread tells more
			add(t.Cause.problem(), t.State, t.RunID, about)
		}
		for _, w := range t.Warnings {
			add(w, Warning, t.RunID, about)
		}
	}
	for _, w := range d.Warnings {
		add(w, Warning, d.lastRunID, subject{Label: "The last run"})
	}
	if d.Backup != nil && d.Backup.Error != nil {
		add(*d.Backup.Error, Warning, d.Backup.RunID, subject{Label: "The last backup"})
	}
	if d.Backup != nil && d.Backup.Cause != nil {
		add(d.Backup.Cause.problem(), Warning, d.Backup.RunID, subject{Label: "Backups"})
	}
	ns.addUnread(d.Unread)
	return ns.worstFirst()
}

func (r RunRecord) notices() notices {
	var ns notices
	if r.Error != nil {
		ns.add(notice{Problem: *r.Error, State: Failing}, subject{Label: "The run"})
	}
	for _, w := range r.Warnings {
		ns.add(notice{Problem: w, State: Warning}, subject{Label: "The run"})
	}
	for _, t := range r.Tables {
		about := subject{Label: t.Name(), Table: t.Table, Merchant: t.Merchant}
		if r.Mode.Traits().BacksUp {
			about.Table = "" // a backup also has objects that have no page
		}
		if t.Error != nil {
			ns.add(notice{Problem: *t.Error, State: Failing, JobID: t.JobID}, about)
		}
		for _, w := range t.Warnings {
			ns.add(notice{Problem: w, State: Warning, JobID: t.JobID}, about)
		}
	}
	ns.addUnread(r.Unread)
	return ns.worstFirst()
}
