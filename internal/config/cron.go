package config

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// cronField has no empty item, which the parser would pass over.
const cronField = `[A-Za-z0-9*/-]+(,[A-Za-z0-9*/-]+)*`

var (
	cronLine = regexp.MustCompile(`^(` + cronField + ` ){4}` + cronField + `$`)
	toSeven  = regexp.MustCompile(`^(?:([0-7])-)?7(?:/([1-9]))?$`)
)

// ParseCron reads a cron line as Cloud Scheduler does, in UTC. An error continues "the line is X, ".
func ParseCron(text string) (cron.Schedule, error) {
	fields := strings.Fields(text)
	if !cronLine.MatchString(strings.Join(fields, " ")) {
		return nil, errors.New("but must be a cron line of five fields")
	}
	fields[4] = sundayAsZero(fields[4])
	schedule, err := cron.ParseStandard("CRON_TZ=UTC " + strings.Join(fields, " "))
	if err != nil {
		return nil, errors.New("but must be a cron line: " + err.Error())
	}
	if schedule.Next(time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("which never comes round")
	}
	return schedule, nil
}

// sundayAsZero rewrites the weekday 7, which Cloud Scheduler takes for Sunday and the parser refuses.
func sundayAsZero(field string) string {
	var days []string
	for part := range strings.SplitSeq(field, ",") {
		m := toSeven.FindStringSubmatch(part)
		if m == nil {
			days = append(days, part)
			continue
		}
		first, step := 7, 1
		if m[1] != "" {
			first = int(m[1][0] - '0')
		}
		if m[2] != "" {
			step = int(m[2][0] - '0')
		}
		for weekday := first; weekday <= 7; weekday += step {
			days = append(days, strconv.Itoa(weekday%7))
		}
	}
	return strings.Join(days, ",")
}
