package status

import (
	"context"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/notify/history"
)

// Freshness says how far the figures from some tables can be trusted. Its JSON is part of a dashboard's.
type Freshness struct {
	// State is the worst of those tables, and of all that they read.
	State State `json:"-"`
	// AsOf is the oldest of their last successes, or zero if one has none.
	AsOf      time.Time `json:"as_of,omitzero"`
	IsTrusted bool      `json:"trusted"`
	// Problems are the worst first.
	Problems    []Concern `json:"problems,omitempty"`
	JudgedAt    time.Time `json:"-"`
	BytesBilled int64     `json:"-"`
}

// Concern is a table that is not ok.
type Concern struct {
	Table   string
	State   State
	Message string
}

// Summary is the concern without its details.
func (c Concern) Summary() string { return c.Table + " " + c.State.predicate() }

func (c Concern) String() string { return c.Summary() + ": " + c.Message }

// MarshalText gives the concern as its sentence.
func (c Concern) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Freshness judges some tables, and all that they read, as the status does. It bills one query of the history,
// and one for each of their checks that only warn. A run that is under way passes its own results as unrecorded.
func (r Reader) Freshness(
	ctx context.Context, target config.Target, tables []string, unrecorded ...history.Entry,
) (f Freshness) {
	billed := r.each(ctx, []config.Target{target}, func(ctx context.Context, _ int, d *datasetReader) {
		d.overview(ctx)
		d.facts.Runs = slices.Concat(unrecorded, d.facts.Runs)
		d.keepWithInputs(tables)
		d.details(ctx, func(string) bool { return false })
		f = d.facts.freshness(d.Now)
	})
	f.BytesBilled = billed
	return f
}

func (f Facts) freshness(now time.Time) Freshness {
	d := f.Judge(now)
	fresh := Freshness{State: OK, JudgedAt: now}
	var successes []time.Time
	for _, facts := range f.Tables {
		t := d.table(facts.Name)
		if !facts.MadeByApply {
			successes = append(successes, t.LastSuccess)
		}
		if ns := (Dataset{Tables: []Table{t}}).notices(); len(ns) > 0 {
			fresh.Problems = append(fresh.Problems, Concern{t.Table, t.State, ns[0].Problem.Message})
		}
	}
	for _, u := range f.Unread {
		fresh.Problems = append(fresh.Problems, Concern{u.Part, Unknown, u.Message})
	}
	slices.SortStableFunc(fresh.Problems, func(a, b Concern) int { return compareStates(b.State, a.State) })
	if len(fresh.Problems) > 0 {
		fresh.State = fresh.Problems[0].State
	}
	fresh.IsTrusted = fresh.State.IsTrusted()
	if len(successes) > 0 {
		fresh.AsOf = slices.MinFunc(successes, time.Time.Compare)
	}
	return fresh
}
