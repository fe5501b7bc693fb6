package incident

import (
	"slices"
	"time"
)

// claimLife outlasts a publish and the save that follows it. The claim of a run
// that was killed in between then lapses, and the next run gives its news.
const claimLife = 20 * time.Second

// claim says that a run is publishing some news. What people have been told is
// saved only afterwards, so without it a run that ends at the same moment would
// tell them again.
type claim struct {
	RunID string `json:"run_id"`
	// Until is in Unix seconds.
	Until int64    `json:"until"`
	News  []string `json:"news"`
}

// IsClaimed reports whether another run is publishing this news.
func (s State) IsClaimed(news, runID string, now time.Time) bool {
	return slices.ContainsFunc(s.claims, func(c claim) bool {
		return c.RunID != runID && now.Unix() < c.Until && slices.Contains(c.News, news)
	})
}

// Claim records that a run is about to publish some news.
func (s *State) Claim(news []string, runID string, now time.Time) {
	s.Release("", now)
	s.claims = append(s.claims, claim{RunID: runID, Until: now.Add(claimLife).Unix(), News: news})
}

// Release ends a run's claim, and any that has lapsed.
func (s *State) Release(runID string, now time.Time) {
	s.claims = slices.DeleteFunc(s.claims, func(c claim) bool { return c.RunID == runID || now.Unix() >= c.Until })
}
