package csvfile

import (
	"regexp"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

var (
	// moment splits a date from the time and the zone after it.
	moment = regexp.MustCompile(`^(.*?)(?:(?:^|,? +|T)(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)?` +
		` ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$`)
	weekday   = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[.,]? +`)
	ordinal   = regexp.MustCompile(`(\d)(ST|ND|RD|TH)\b`)
	separator = regexp.MustCompile(`[-/., ]+`)

	// The layouts have a space for every separator. Those of both conventions come first.
	plainLayouts = []string{
		"2006 1 2", "20060102", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2 Jan 06", "2006 Jan 2",
	}
	orderLayouts = [2][]string{{"1 2 2006", "1 2 06"}, {"2 1 2006", "2 1 06"}}
	// shortWithDashes could also start with its year.
	shortWithDashes = regexp.MustCompile(`^\d\d-\d\d?-\d\d$`)
)

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// readMoment reads a date, a time or both, with the month first and with the day first.
func readMoment(cell string, t schema.Type) (values readings) {
	m := moment.FindStringSubmatch(strings.ToUpper(typographic.Replace(cell)))
	if m == nil {
		return values
	}
	date, zone := m[1], strings.NewReplacer("UTC", "Z", "GMT", "Z").Replace(m[4])
	clock, isTime := parseAny(m[2]+m[3], "", "15:04:05", "15:04", "3:04:05PM", "3:04PM")
	offset, isZone := parseAny(zone, "", "Z07:00", "Z0700", "Z07")
	_, east := offset.Zone()
	sinceMidnight := clock.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC))
	switch {
	case !isTime || !isZone || (east != 0 && t != schema.Timestamp) || shortWithDashes.MatchString(date):
		return values
	case t == schema.Date && sinceMidnight != 0:
		return values
	case t == "TIME" && date == "":
		return readings{clock.Format("15:04:05.999999"), clock.Format("15:04:05.999999")}
	}
	date = ordinal.ReplaceAllString(weekday.ReplaceAllString(date, ""), "$1")
	date = strings.Replace(separator.ReplaceAllString(date, " "), "SEPT ", "SEP ", 1)
	layout := map[schema.Type]string{
		schema.Date: time.DateOnly, schema.Datetime: "2006-01-02 15:04:05.999999",
		schema.Timestamp: "2006-01-02 15:04:05.999999+00",
	}[t]
	plain, isPlain := parseAny(date, plainLayouts...)
	for i, layouts := range orderLayouts {
		day, isDay := plain, isPlain
		if !isPlain {
			day, isDay = parseAny(date, layouts...)
		}
		if day = day.Add(sinceMidnight - time.Duration(east)*time.Second); isDay && day.Year() > 0 && day.Year() < 10000 {
			values[i] = day.Format(layout)
		}
	}
	return values
}
