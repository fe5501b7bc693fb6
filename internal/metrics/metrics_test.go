package metrics

import (
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

func newYork(t *testing.T, text string) time.Time {
	t.Helper()
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	now, err := time.ParseInLocation("2006-01-02 15:04", text, zone)
	if err != nil {
		t.Fatal(err)
	}
	return now
}

func TestPeriodsAndWhatTheyAreComparedWith(t *testing.T) {
	for _, c := range []struct{ now, period, compare, want string }{
		{"2026-12-09 14:40", "this_month", "previous", "December 2026 (unfinished), compared with Nov 1–9, 2026 (until 14:00)"},
		{"2026-03-30 08:00", "this month", "previous", "March 2026 (unfinished), compared with February 2026"},
		{"2026-03-01 00:30", "last_month", "previous", "February 2026, compared with January 2026"},
		{"2025-06-01 12:00", "2025-02", "year", "February 2025, compared with February 2024"},
		{"2026-01-01 23:59", "yesterday", "week", "Wed, Dec 31, 2025, compared with Wed, Dec 24, 2025"},
		{"2026-11-01 09:00", "last_week", "previous", "Oct 19–25, 2026, compared with Oct 12–18, 2026"},
		{"2026-11-01 09:00", "7d", "previous", "Oct 25–31, 2026, compared with Oct 18–24, 2026"},
		{"2026-11-01 03:00", "3h", "day", "Nov 1, 01:00 to Nov 1, 03:00 EST, compared with Oct 31, 00:00 to Oct 31, 03:00 EDT"},
		{"2026-11-01 09:00", "2026-Q3", "previous", "Jul 2026 – Sep 2026, compared with Apr 2026 – Jun 2026"},
		{"2026-11-01 09:00", "2026-01-01..2026-06-30", "year", "Jan 2026 – Jun 2026, compared with Jan 2025 – Jun 2025"},
		{"2026-12-31 09:00", "12m", "", "2026 (unfinished)"},
		{"2026-12-31 09:00", "next_30d", "", "Jan 1–30, 2027"},
		{"2026-12-31 09:00", "..2025", "", "Up to Dec 31, 2025"},
		{"2026-12-31 09:00", "", "", "All time"},
	} {
		periods, err := Question{Period: c.period, Compare: c.compare}.periods(newYork(t, c.now))
		if err != nil {
			t.Fatal(err)
		}
		table := Table{Period: &periods[0]}
		if c.compare != "" {
			table.Earlier = &periods[1]
		}
		if got := table.Caption(); got != c.want {
			t.Errorf("%s at %s is %q, want %q", c.period, c.now, got, c.want)
		}
	}
	for _, text := range []string{"2026-13", "2026-02-29", "0d", "3h..today", "2026-Q5", "november", "2026..2025"} {
		if p, err := ParsePeriod(text, time.Now()); err == nil {
			t.Errorf("%s was read as %s", text, p)
		}
	}
}

func TestFormat(t *testing.T) {
	for _, c := range []struct{ format, value, currency, want string }{
		{"money", "1234567.895", "USD", "$1,234,567.90"},
		{"money", "90071992547409931.01", "EUR", "€90,071,992,547,409,931.01"},
		{"money", "-0.004", "USD", "$0.00"},
		{"money", "-1200.5", "JPY", "-¥1,201"},
		{"money", "5", "CAD", "CA$5.00"},
		{"money", "5", "CHF", "CHF 5.00"},
		{"money", "5", "<b>", "5.00"},
		{"percent", "0.12345", "", "12.3%"},
		{"number", "1000", "", "1,000"},
		{"number", "2.5", "", "2.50"},
		{"number", "NaN", "", "–"},
	} {
		if got := Format(Measure{Format: c.format}, parseNumber(c.value), c.currency); got != c.want {
			t.Errorf("%+v is %q", c, got)
		}
	}
	if got := FormatChange(Change(parseNumber("-50"), parseNumber("-100"))); got != "+50.0%" {
		t.Errorf("a loss that halves changes by %s", got)
	}
}

func TestFiguresThatDoNotFollowThePeriodSaySo(t *testing.T) {
	count := func(name string) []Measure { return []Measure{{Name: name, Label: name, SQL: "COUNT(*)"}} }
	catalog, err := NewCatalog(config.Target{Project: "p", Dataset: "d"}, manifest.Metrics{Sets: []config.MetricSet{
		{Name: "a", Table: "a", Date: "month", Monthly: true, Measures: count("monthly")},
		{Name: "b", Table: "b", Measures: count("present")},
	}})
	if err != nil {
		t.Fatal(err)
	}
	now := newYork(t, "2026-12-09 14:40")
	query, err := catalog.Compile(Question{Measures: []string{"monthly,present"}, Period: "7d", Compare: "previous"}, now)
	if err != nil {
		t.Fatal(err)
	}
	grid := warehouse.Grid{Rows: make([][]warehouse.Cell, 2)}
	for i, row := range []string{"0,total,4,9,,,0", "1,total,7,0,,,0"} {
		for text := range strings.SplitSeq(row, ",") {
			grid.Rows[i] = append(grid.Rows[i], warehouse.Cell{Text: text})
		}
	}
	answer, err := query.answer(grid)
	if earlier := answer.Total.Earlier[0]; err != nil || len(answer.Notes) != 2 || !earlier[0].IsNull() || !earlier[1].IsNull() {
		t.Errorf("got %+v, %v", answer, err)
	}
	if strings.Contains(query.SQL, "CURRENT_") {
		t.Errorf("BigQuery would not cache:\n%s", query.SQL)
	}
	for period, want := range map[string]string{"3h": "known only by day", "7d": `no dimension "day"`} {
		q := Question{Measures: []string{"monthly"}, Period: period}
		if period == "7d" {
			q.By = []string{"day"}
		}
		if _, err := catalog.Compile(q, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", q, err, want)
		}
	}
}

func TestATerminalObeysNoValue(t *testing.T) {
	text := Table{Columns: []Column{{Name: "product"}}, Rows: [][]Cell{{textCell("a\x1b[2J\nb")}}}.Text()
	if want := "product\n\"a\\x1b[2J\\nb\"\n"; text != want {
		t.Errorf("got %q, want %q", text, want)
	}
}

func TestAPercentageChangesByPointsInEveryView(t *testing.T) {
	rate := Measure{Name: "rate", Format: config.PercentFormat}
	now, earlier := parseNumber("0.44"), parseNumber("0.4")
	a := Answer{Measures: []Measure{rate}, Earlier: []Period{{}}, Total: Row{Values: []Number{now}, Earlier: [][]Number{{earlier}}}}
	cell, figure := a.Table().Rows[0][2], Compare(rate, now, earlier, "")
	if cell.Value != "0.04" || cell.Shown != "+4.0 pts" || figure.Change != cell.Shown {
		t.Errorf("the table has %+v, and a digest %+v", cell, figure)
	}
}

func TestADayThatTheEarlierMonthLacksHasNoEarlierFigure(t *testing.T) {
	catalog, err := NewCatalog(config.Target{Project: "p", Dataset: "d"}, manifest.Metrics{Sets: []config.MetricSet{
		{Name: "a", Table: "a", Date: "day", Measures: []Measure{{Name: "orders", SQL: "COUNT(*)"}}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	q := Question{Measures: []string{"orders"}, By: []string{"day"}, Period: "2026-03", Compare: "previous"}
	query, err := catalog.Compile(q, newYork(t, "2026-12-09 14:40"))
	if err != nil {
		t.Fatal(err)
	}
	answer, err := query.answer(warehouse.Grid{})
	if err != nil || len(answer.Rows) != 31 || answer.Total.Previous(0).IsNull() {
		t.Fatalf("got %+v, %v", answer, err)
	}
	for _, row := range answer.Rows {
		if row.Previous(0).IsNull() != (row.Span.From.Day > 28) || row.Values[0].IsNull() {
			t.Errorf("%s has %q, and earlier %q", row.Span, row.Values[0], row.Previous(0))
		}
	}
}
