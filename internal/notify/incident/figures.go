package incident

import (
	"fmt"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// A digest's record has the wall-clock time of the last one sent as Since. A watch's record has
// the time of its last change as Since, of its last reading as Succeeded, and a Kind while it is raised.
const (
	digestTrack Track = "digest"
	watchTrack  Track = "watch"
)

// LastDigest is the time, on the merchant's wall clock, of the last digest of a name that was sent.
func (s State) LastDigest(name string) time.Time {
	return timeOf(s.records[Key{digestTrack, name}].Since)
}

// LastJudged is when a run last read a watch's figure, or zero.
func (s State) LastJudged(name string) time.Time {
	return timeOf(s.records[Key{watchTrack, name}].Succeeded)
}

func (s *State) markJudged(name string, c Clock) {
	r := s.records[Key{watchTrack, name}]
	r.Succeeded = max(r.Succeeded, c.Now.Unix())
	s.set(Key{watchTrack, name}, r)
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
			d.ID = config.Hash(project, d.Dataset, string(digestTrack), d.Name, d.Due)
			untold.Digests = append(untold.Digests, d)
		}
	}
	for _, w := range f.Watches {
		r := s.records[Key{watchTrack, w.Name}]
		if isRaised := r.Kind != ""; isRaised == (w.State == outcome.Raised) || c.Now.Unix() < r.Since {
			continue
		}
		if w.State == outcome.Recovered {
			w.RaisedAt = timeOf(r.Since)
		}
		// The date keeps ids apart after a record has expired.
		w.ID = config.Hash(project, w.Dataset, string(watchTrack), w.Name, fmt.Sprint(r.Changes),
			c.Now.UTC().Format(time.DateOnly))
		untold.Watches = append(untold.Watches, w)
	}
	return untold
}

// ClaimFigures keeps what no other run is publishing, and claims that.
func (s *State) ClaimFigures(f outcome.Figures, runID string, now time.Time) outcome.Figures {
	claimed := outcome.Figures{FiguresBytesBilled: f.FiguresBytesBilled}
	var ids []string
	for _, d := range f.Digests {
		if !s.IsClaimed(d.ID, runID, now) {
			ids = append(ids, d.ID)
			claimed.Digests = append(claimed.Digests, d)
		}
	}
	for _, w := range f.Watches {
		if !s.IsClaimed(w.ID, runID, now) {
			ids = append(ids, w.ID)
			claimed.Watches = append(claimed.Watches, w)
		}
	}
	if ids != nil {
		s.Claim(ids, runID, now)
	}
	return claimed
}

// MarkTold records the figures that a run has published.
func (s *State) MarkTold(f outcome.Figures, c Clock) {
	f = s.Untold("", f, c) // a later run may have saved first
	for _, d := range f.Digests {
		s.set(Key{digestTrack, d.Name}, record{Since: dueTime(d).Unix(), Alerted: c.Now.Unix()})
	}
	for _, w := range f.Watches {
		key := Key{watchTrack, w.Name}
		r := record{Since: c.Now.Unix(), Succeeded: c.Now.Unix(), Changes: s.records[key].Changes + 1}
		if w.State == outcome.Raised {
			r.Kind = outcome.Kind(outcome.Raised)
		}
		s.set(key, r)
	}
}
