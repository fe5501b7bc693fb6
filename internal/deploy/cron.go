package deploy

import (
	"fmt"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

const day = 24 * time.Hour

// Cron is a cron line in UTC. Its longest pause decides when the weekly repair
// and the daily backup run, and how long a silence Cloud Monitoring allows.
type Cron struct {
	line string
	// daily is true if no day is skipped.
	daily bool
	// pause is the longest time between two runs, taking every day to have runs.
	pause     time.Duration
	pauseFrom time.Time
}

// ParseCron reads a cron line as Cloud Scheduler does.
func ParseCron(text string) (Cron, error) {
	const fix = `Write minute, hour, day, month and weekday in quotes, such as --schedule "0 * * * *".`
	c := Cron{line: strings.Join(strings.Fields(text), " ")}
	schedule, err := config.ParseCron(text)
	if err != nil {
		return c, outcome.Refusal(fix, "--schedule is '%.100s', %v", text, err)
	}
	leapYear := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
	from := func(t time.Time) time.Time { return schedule.Next(t.Add(-time.Second)) }
	first := from(leapYear)

	c.daily = true
	for date := leapYear; c.daily && date.Year() == leapYear.Year(); date = date.Add(day) {
		c.daily = from(date).Before(date.Add(day))
	}
	for run := first; run.Before(first.Add(day)); {
		next := schedule.Next(run)
		if !next.Truncate(day).Equal(first.Truncate(day)) {
			next = first.Add(day)
		}
		if next.Sub(run) > c.pause {
			c.pause, c.pauseFrom = next.Sub(run), run
		}
		run = next
	}
	return c, nil
}

func (c Cron) String() string { return c.line }

// repair is on Sundays, midway between two refreshes.
func (c Cron) repair() string { return c.intoPause(c.pause/2) + " * * 0" }

// backup is every day, after a repair's time and before the next refresh.
func (c Cron) backup() string { return c.intoPause(c.pause*3/4) + " * * *" }

func (c Cron) intoPause(offset time.Duration) string {
	at := c.pauseFrom.Add(offset)
	return fmt.Sprintf("%d %d", at.Minute(), at.Hour())
}
