package digest

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Each run starts from the stored text, as after a restart, and has a twin that overlaps it.
func TestADigestIsSentOnceADayThroughBothClockChanges(t *testing.T) {
	for _, change := range []string{
		"America/New_York 2026-03-08", "America/New_York 2026-11-01", "America/Santiago 2026-04-05",
		"America/Santiago 2026-09-06", "Australia/Lord_Howe 2026-04-05", "Australia/Lord_Howe 2026-10-04",
	} {
		place, date, _ := strings.Cut(change, " ")
		for _, line := range []string{"0 0 * * *", "30 1 * * *", "30 2 * * *", "0 7 * * *", "0 23 * * *"} {
			zone, schedule := must(time.LoadLocation(place)), must(config.ParseCron(line))
			start := must(time.ParseInLocation(time.DateOnly, date, zone)).Add(12*time.Hour).AddDate(0, 0, -2)
			start = civil.DateOf(start).In(zone)
			stored, sent := "", map[string]int{}
			for now := start; now.Before(start.AddDate(0, 0, 5)); now = now.Add(30 * time.Minute) {
				state, clock, wall := must(incident.Decode(stored)), incident.Clock{Now: now}, wallClock(now, zone)
				due, missed := dueTimes(schedule, state.LastDigest("d"), wallClock(now.Add(-30*time.Minute), zone), wall)
				if !missed.IsZero() {
					t.Errorf("%s in %s: %s was missed", line, place, missed)
				}
				if due.IsZero() {
					continue
				}
				digest := outcome.Digest{Subject: outcome.Subject{Name: "d"}, Due: due.Format(outcome.DueLayout)}
				made := outcome.Figures{Digests: []outcome.Digest{digest}}
				for _, run := range []string{"first", "twin"} {
					sent[wall.Format(time.DateOnly)] += len(state.ClaimFigures(state.Untold("p", made, clock), run, now).Digests)
				}
				state.MarkTold(made, clock)
				state.Release("first", now)
				stored = state.Encode()
			}
			if !slices.Equal(slices.Collect(maps.Values(sent)), []int{1, 1, 1, 1, 1}) {
				t.Errorf("%s around %s: sent %v", line, change, sent)
			}
		}
	}
}

func TestADigestIsNotSentOnALaterDayButIsMissed(t *testing.T) {
	at := func(text string) time.Time { return must(time.Parse(outcome.DueLayout, text)) }
	due, missed := dueTimes(must(config.ParseCron("0 7 * * 1")), time.Time{}, at("2026-03-02T06:00"), at("2026-03-03T08:00"))
	if !due.IsZero() || !missed.Equal(at("2026-03-02T07:00")) {
		t.Errorf("due at %s, missed at %s", due, missed)
	}
}

func TestAWatchIsToldOnceAndRecoversOnceInWhateverOrderRunsEnd(t *testing.T) {
	var state incident.State
	var told []outcome.WatchState
	ids := map[string]bool{}
	for _, reading := range []struct {
		hour  int
		state outcome.WatchState
	}{
		{1, outcome.Recovered}, {3, outcome.Raised}, {2, outcome.Recovered}, {4, outcome.Raised},
		{6, outcome.Recovered}, {5, outcome.Raised}, {7, outcome.Recovered}, {8, outcome.Raised}, {80, outcome.Raised},
	} {
		clock := incident.Clock{Now: time.Date(2026, time.March, 2, reading.hour, 0, 0, 0, time.UTC)}
		news := state.Untold("p", outcome.Figures{Watches: []outcome.Watch{{State: reading.state}}}, clock)
		for _, w := range news.Watches {
			told, ids[w.ID] = append(told, w.State), true
		}
		state.MarkTold(news, clock)
		state = must(incident.Decode(state.Encode()))
	}
	if want := []outcome.WatchState{"raised", "recovered", "raised"}; !slices.Equal(told, want) || len(ids) != 3 {
		t.Errorf("told %q under %d ids", told, len(ids))
	}
}

func TestWhatIsUnusual(t *testing.T) {
	weeks := func(n int, week ...float64) []float64 {
		return append(slices.Repeat(week, n), make([]float64, usualDays-7*n)...)
	}
	steady := weeks(8, 20, 20, 20, 20, 20, 20, 20)
	afterOutage := slices.Clone(steady)
	clear(afterOutage[6:7])
	for name, c := range map[string]struct {
		earlier []float64
		figure  float64
		watched direction
		want    side
	}{
		"no orders":                           {steady, 0, -1, beyond},
		"a slow morning":                      {steady, 12, -1, within},
		"a trickle is no recovery":            {steady, 7, -1, unclear},
		"a rush is not too few":               {steady, 200, -1, within},
		"a wave":                              {steady, 60, 1, beyond},
		"a weekday that is always quiet":      {weeks(8, 20, 20, 20, 20, 20, 20, 0), 0, -1, unclear},
		"a store that opened three weeks ago": {weeks(3, 20, 20, 20, 20, 20, 20, 20), 0, -1, beyond},
		"a second outage":                     {afterOutage, 0, -1, beyond},
		"one refund where none is usual":      {weeks(0), 1, 1, within},
		"many refunds where none is usual":    {weeks(0), 30, 1, beyond},
		"a loss where a profit is usual":      {steady, -5, -1, beyond},
	} {
		if u, _ := usualOf(c.earlier); u.judge(c.figure, c.watched) != c.want {
			t.Errorf("%s: got %d, want %d", name, u.judge(c.figure, c.watched), c.want)
		}
	}
	if _, isKnown := usualOf(slices.Repeat([]float64{math.NaN()}, usualDays)); isKnown {
		t.Error("a ratio that never had a value has a usual one")
	}
}
