package metrics

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/outcome"
)

// Period is a run of the merchant's days, or of hours.
type Period struct {
	// From and To are the first and the last day. Each is zero if the period is open at that end.
	From civil.Date `json:"from,omitzero"`
	To   civil.Date `json:"to,omitzero"`
	// Start and End bound a period of hours. End alone cuts the last day short.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Unfinished is true if the period includes today.
	Unfinished bool `json:"unfinished"`

	// MonthsBack and DaysBack are how far an earlier period lies behind the one that was asked for.
	MonthsBack int `json:"-"`
	DaysBack   int `json:"-"`
}

// PeriodHelp lists the ways to write a period.
const PeriodHelp = "today, yesterday, this_week, last_week (or month, quarter, year), 3h, 30d, 12m, next_30d, " +
	"2026, 2026-Q3, 2026-11, 2026-11-05, 2026-01-01..2026-06-30, or all"

var (
	countedPeriod  = regexp.MustCompile(`^([1-9]\d{0,3})([hdwm])$`)
	comingPeriod   = regexp.MustCompile(`^next[_ -]([1-9]\d{0,3})d$`)
	relativePeriod = regexp.MustCompile(`^(this|last)[_ -](week|month|quarter|year)$`)
	calendarPeriod = regexp.MustCompile(`^([12]\d{3})(?:-q([1-4])|-(0?[1-9]|1[0-2])(?:-(\d\d?))?)?$`)
)

// ParsePeriod reads a period. now is in the merchant's time zone.
func ParsePeriod(text string, now time.Time) (Period, error) {
	today := civil.DateOf(now)
	text = strings.ToLower(strings.TrimSpace(text))
	first, last, isRange := strings.Cut(text, "..")
	p, ok := singlePeriod(first, now)
	if isRange {
		end, endOK := singlePeriod(cmp.Or(last, "today"), now)
		ok = ok && endOK && !p.isHours() && !end.isHours()
		p.To = end.To
	}
	switch {
	case !ok:
		return p, outcome.Refusal("Write one of: "+PeriodHelp+".", "%.100q is not a period", strings.Trim(text, "."))
	case !p.To.IsZero() && p.To.Before(p.From):
		return p, outcome.Refusal("Put the earlier date first.",
			"the period ends on %s, before it starts on %s", p.To, p.From)
	}
	p.Unfinished = !p.isHours() && !p.To.Before(today) && !p.From.After(today)
	return p, nil
}

func singlePeriod(text string, now time.Time) (Period, bool) {
	today := civil.DateOf(now)
	switch text {
	case "", "all":
		return Period{}, true
	case "today":
		return unit("day", today), true
	case "yesterday":
		return unit("day", today.AddDays(-1)), true
	}
	if m := relativePeriod.FindStringSubmatch(text); m != nil {
		if m[1] == "last" {
			today = unit(m[2], today).From.AddDays(-1)
		}
		return unit(m[2], today), true
	}
	if m := comingPeriod.FindStringSubmatch(text); m != nil {
		return Period{From: today.AddDays(1), To: today.AddDays(number(m[1]))}, true
	}
	if m := countedPeriod.FindStringSubmatch(text); m != nil {
		n := number(m[1])
		switch m[2] {
		case "h":
			end := now.Truncate(time.Minute)
			return hours(end.Add(-time.Duration(n)*time.Hour), end), true
		case "m":
			month := unit("month", today)
			return Period{From: addMonths(month.From, 1-n), To: month.To}, true
		case "w":
			n *= 7
		}
		return Period{From: today.AddDays(-n), To: today.AddDays(-1)}, true
	}
	m := calendarPeriod.FindStringSubmatch(text)
	if m == nil {
		return Period{}, false
	}
	date := civil.Date{Year: number(m[1]), Month: time.Month(max(number(m[3]), 3*number(m[2]), 1)), Day: 1}
	switch {
	case m[4] != "":
		date.Day = number(m[4])
		return unit("day", date), date.IsValid()
	case m[3] != "":
		return unit("month", date), true
	case m[2] != "":
		return unit("quarter", date), true
	}
	return unit("year", date), true
}

// number reads digits that a pattern has matched, or "" as 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func hours(start, end time.Time) Period {
	return Period{From: civil.DateOf(start), To: civil.DateOf(end), Start: start, End: end}
}

func (p Period) isHours() bool { return !p.Start.IsZero() }

// unit returns the day, week, month, quarter or year that holds a date.
func unit(grain string, date civil.Date) Period {
	switch grain {
	case "day":
		return Period{From: date, To: date}
	case "week":
		monday := date.AddDays(-(int(date.Weekday()) + 6) % 7)
		return Period{From: monday, To: monday.AddDays(6)}
	}
	length := map[string]int{"month": 1, "quarter": 3, "year": 12}[grain]
	first := civil.Date{Year: date.Year, Month: date.Month - (date.Month-1)%time.Month(length), Day: 1}
	return Period{From: first, To: addMonths(first, length).AddDays(-1)}
}

// addMonths stops at the end of a shorter month, as DATE_ADD does.
func addMonths(date civil.Date, n int) civil.Date {
	moved := date.AddMonths(n)
	if moved.Day != date.Day {
		return moved.AddDays(-moved.Day)
	}
	return moved
}

// wholeMonths counts the months of a period that is made of nothing else, and is 0 for any other.
func (p Period) wholeMonths() int {
	if p.From.Day != 1 || p.To.AddDays(1).Day != 1 || !p.End.IsZero() {
		return 0
	}
	return 12*(p.To.Year-p.From.Year) + int(p.To.Month-p.From.Month) + 1
}

// earlier returns the nth period before p. An unfinished period gets only as much of the earlier one,
// up to the same hour of its last day.
func (p Period) earlier(compare string, n int, now time.Time) Period {
	var months, days int
	switch {
	case compare == "day":
		days = n
	case compare == "week":
		days = 7 * n
	case compare == "month":
		months = n
	case compare == "year":
		months = 12 * n
	case p.isHours():
		back := time.Duration(n) * p.End.Sub(p.Start)
		return hours(p.Start.Add(-back), p.End.Add(-back))
	case p.wholeMonths() > 0:
		months = n * p.wholeMonths()
	default:
		days = n * (p.To.DaysSince(p.From) + 1)
	}
	if p.isHours() {
		end := p.End.AddDate(0, -months, -days)
		return hours(end.Add(-p.End.Sub(p.Start)), end)
	}
	back := func(date civil.Date) civil.Date { return addMonths(date, -months).AddDays(-days) }
	e := Period{From: back(p.From), To: back(p.To), MonthsBack: months, DaysBack: days}
	if months > 0 && p.wholeMonths() > 0 {
		e.To = unit("month", e.To).To
	}
	if today := civil.DateOf(now); p.Unfinished {
		e.To = back(today)
		if months == 0 || e.To.Day == today.Day { // otherwise the earlier month was shorter, and all of it counts
			e.End = time.Date(e.To.Year, e.To.Month, e.To.Day, now.Hour(), 0, 0, 0, now.Location())
		}
	}
	return e
}

// Next returns the period of the same length after (1) or before (-1), if the period is of days and has both ends.
func (p Period) Next(direction int) (next Period, ok bool) {
	if months := p.wholeMonths(); months > 0 {
		next.From = addMonths(p.From, direction*months)
		return Period{From: next.From, To: addMonths(next.From, months).AddDays(-1)}, true
	}
	days := direction * (p.To.DaysSince(p.From) + 1)
	return Period{From: p.From.AddDays(days), To: p.To.AddDays(days)}, !p.From.IsZero() && !p.isHours()
}

// Text writes a period of days as ParsePeriod reads it.
func (p Period) Text() string {
	for _, grain := range []string{"day", "month", "quarter", "year"} {
		if whole := unit(grain, p.From); whole.From == p.From && whole.To == p.To {
			return Key(grain, p.From)
		}
	}
	return p.From.String() + ".." + p.To.String()
}

func (p Period) String() string {
	format := func(date civil.Date, layout string) string { return date.In(time.UTC).Format(layout) }
	const day = "Jan 2, 2006"
	var text string
	switch {
	case p.isHours():
		return p.Start.Format("Jan 2, 15:04") + " to " + p.End.Format("Jan 2, 15:04 MST")
	case p.To.IsZero():
		return "All time"
	case p.From.IsZero():
		return "Up to " + format(p.To, day)
	case p.wholeMonths() == 1:
		return format(p.From, "January 2006")
	case p.wholeMonths() == 12 && p.From.Month == time.January:
		return strconv.Itoa(p.From.Year)
	case p.wholeMonths() > 0:
		return format(p.From, "Jan 2006") + " – " + format(p.To, "Jan 2006")
	case p.From == p.To:
		text = format(p.To, "Mon, "+day)
	case p.From.Year != p.To.Year:
		text = format(p.From, day) + " – " + format(p.To, day)
	case p.From.Month != p.To.Month:
		text = format(p.From, "Jan 2") + " – " + format(p.To, day)
	default:
		text = format(p.From, "Jan 2") + "–" + format(p.To, "2, 2006")
	}
	if !p.End.IsZero() {
		text += p.End.Format(" (until 15:04)")
	}
	return text
}

// Key writes the day, week, month, quarter or year that starts on a date. A week is its Monday.
func Key(grain string, start civil.Date) string {
	switch grain {
	case "month":
		return start.String()[:len("2006-01")]
	case "quarter":
		return fmt.Sprintf("%d-Q%d", start.Year, (start.Month+2)/3)
	case "year":
		return strconv.Itoa(start.Year)
	}
	return start.String()
}
