package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// A digest's record has the wall-clock time of the last one sent as Since. A watch's record has
// the time of its last change as Since, and a Kind while it is raised.
const (
	DigestTrack Track = "digest"
	WatchTrack  Track = "watch"
)

// Wait says since when a digest or a watch has waited for a run that has its tables. Zero ends the wait.
type Wait struct {
	Key   Key
	Since time.Time
}

// LastDigest is the time, on the merchant's wall clock, of the last digest of a name that was sent.
func (s State) LastDigest(name string) time.Time {
	return timeOf(s.records[Key{DigestTrack, name}].Since)
}

// WaitingSince is the last Wait that a run reported for a digest or a watch.
func (s State) WaitingSince(key Key) time.Time { return timeOf(s.records[key].Waiting) }

func (s *State) markWait(wait Wait, c Clock) {
	r := s.records[wait.Key]
	r.Waiting = max(wait.Since.Unix(), 0)
	r.Succeeded = max(r.Succeeded, c.Now.Unix()) // which keeps the record from expiring
	s.set(wait.Key, r)
}

func dueTime(d outcome.Digest) time.Time {
	due, _ := time.Parse(outcome.DueLayout, d.Due) // the run wrote Due in this layout
	return due
}

// Untold keeps the digests that have not been sent, and the watches whose state has changed, and gives each
// its id. A reading from before a watch's last change is of a run that another has overtaken.
func (s State) Untold(project string, f outcome.Figures, c Clock) outcome.Figures {
	untold := outcome.Figures{FiguresBytesBilled: f.FiguresBytesBilled}
	for _, d := range f.Digests {
		if dueTime(d).After(s.LastDigest(d.Name)) {
			d.ID = config.Hash(project, d.Dataset, string(DigestTrack), d.Name, d.Due)
			untold.Digests = append(untold.Digests, d)
		}
	}
	for _, w := range f.Watches {
		r := s.records[Key{WatchTrack, w.Name}]
		if isRaised := r.Kind != ""; isRaised == (w.State == outcome.Raised) || c.Now.Unix() < r.Since {
			continue
		}
		if w.State == outcome.Recovered {
			w.RaisedAt = timeOf(r.Since)
		}
		// The date keeps ids apart after a record has expired.
		w.ID = config.Hash(project, w.Dataset, string(WatchTrack), w.Name, fmt.Sprint(r.Changes),
			c.Now.UTC().Format(time.DateOnly))
		untold.Watches = append(untold.Watches, w)
	}
	return untold
}

// ClaimFigures keeps what no other run is publishing, and claims that.
func (s *State) ClaimFigures(f outcome.Figures, runID string, now time.Time) outcome.Figures {
	var ids []string
	claim := func(id string) bool {
		isFree := !s.IsClaimed(id, runID, now)
		if isFree {
			ids = append(ids, id)
		}
		return isFree
	}
	f.Digests = slices.DeleteFunc(f.Digests, func(d outcome.Digest) bool { return !claim(d.ID) })
	f.Watches = slices.DeleteFunc(f.Watches, func(w outcome.Watch) bool { return !claim(w.ID) })
	if ids != nil {
		s.Claim(ids, runID, now)
	}
	return f
}

// MarkTold records the figures that a run has published.
func (s *State) MarkTold(f outcome.Figures, c Clock) {
	f = s.Untold("", f, c) // a later run may have saved first
	for _, d := range f.Digests {
		s.set(Key{DigestTrack, d.Name}, record{Since: dueTime(d).Unix(), Alerted: c.Now.Unix()})
	}
	for _, w := range f.Watches {
		key := Key{WatchTrack, w.Name}
		r := record{Since: c.Now.Unix(), Succeeded: c.Now.Unix(), Changes: s.records[key].Changes + 1}
		if w.State == outcome.Raised {
			r.Kind = outcome.Kind(outcome.Raised)
		}
		s.set(key, r)
	}
}
