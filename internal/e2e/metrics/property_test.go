package metrics

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"math/big"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/metrics"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first random store")
	seeds     = flag.Uint64("seeds", 2, "how many random stores")
)

// randomQuestion asks about the days around a moment.
func randomQuestion(random *rand.Rand, s store, around time.Time) metrics.Question {
	q := metrics.Question{Compare: pick(random, []string{"", "previous", "previous", "week", "year"})}
	day := s.dayOf(around)
	first, last := day.AddDate(0, 0, -random.IntN(9)), day.AddDate(0, 0, random.IntN(9))
	if random.IntN(2) == 0 {
		first, last = day.AddDate(0, -random.IntN(2), 1-day.Day()), monthEnd(day)
	}
	q.From, q.To = first.Format(time.DateOnly), last.Format(time.DateOnly)
	family := pick(random, [][2][]string{
		{{"net_sales", "orders", "customers", "average_order"}, {"product", "kind", "method"}},
		{{"net_sales", "refunds", "refund_rate", "customers"}, {"kind", "method"}},
		{{"mrr", "orders", "refunds"}, {"kind"}},
	})
	for _, i := range random.Perm(len(family[0]))[:1+random.IntN(3)] {
		q.Measures = append(q.Measures, family[0][i])
	}
	values := map[string][]string{"kind": {"first", "(none)"}, "method": methods, "product": products}
	for _, name := range family[1] {
		if random.IntN(3) == 0 && len(q.By) < 2 {
			q.By = append(q.By, name)
		}
		for random.IntN(4) == 0 {
			q.Where = append(q.Where, metrics.Filter{Dimension: name, Value: pick(random, values[name]), Not: random.IntN(3) == 0})
		}
	}
	if grain := pick(random, []string{"", "", "day", "day", "week", "month", "quarter", "year"}); grain != "" {
		q.By = slices.Insert(q.By, random.IntN(len(q.By)+1), grain)
	}
	return q
}

// shown is a sheet as one of the views gives it.
type shown map[string][]string

// same checks a view against the reference. Only a combination of dimensions with nothing in it may be missing.
func same(t *testing.T, view string, q metrics.Question, want sheet, got shown, write func(int, *big.Rat) string) {
	t.Helper()
	for key := range got {
		if want[key] == nil {
			t.Errorf("%s, %+v: there should be no row %q", view, q, key)
		}
	}
	for key, figures := range want {
		var texts []string
		for i, figure := range figures {
			texts = append(texts, write(i, figure))
		}
		isBlank := !slices.ContainsFunc(figures, func(f *big.Rat) bool { return f != nil && f.Sign() != 0 })
		hasDimension := len(q.By) > 1 || metrics.Grain(q.By) == ""
		mayBeMissing := isBlank && hasDimension && key != totalKey
		if !slices.Equal(got[key], texts) && (got[key] != nil || !mayBeMissing) {
			t.Errorf("%s, %+v: row %q is %q, want %q", view, q, key, got[key], texts)
		}
	}
}

func exactly(_ int, figure *big.Rat) string { return metrics.NumberOf(figure).String() }

// fromJSON reads a metrics.Table, as the command, the page and an assistant give it.
func fromJSON(r *rig.Rig, q metrics.Question, text string) shown {
	var table struct {
		Rows  []map[string]json.RawMessage
		Total map[string]json.RawMessage
	}
	r.Must(json.Unmarshal([]byte(text), &table))
	figures := func(row map[string]json.RawMessage) (texts []string) {
		for _, name := range q.Measures {
			for _, column := range []string{name, name + "_previous"} {
				if value, has := row[column]; has {
					texts = append(texts, strings.Replace(string(value), "null", "", 1))
				}
			}
		}
		return texts
	}
	got := shown{totalKey: figures(table.Total)}
	for _, row := range table.Rows {
		keys := make([]string, len(q.By))
		for i, name := range q.By {
			r.Must(json.Unmarshal(row[name], &keys[i]))
		}
		if len(keys) > 0 {
			got[strings.Join(keys, "|")] = figures(row)
		}
	}
	return got
}

func arguments(q metrics.Question) (args []string, query url.Values) {
	query = url.Values{"period": {q.From + ".." + q.To}, "compare": {"none"}}
	if q.Compare != "" {
		query.Set("compare", q.Compare)
	}
	args = []string{"--period", query.Get("period"), "--compare", query.Get("compare")}
	for _, f := range q.Where {
		args = append(args, "--where", f.String())
		query.Add("where", f.String())
	}
	return args, query
}

var (
	htmlRow    = regexp.MustCompile(`<tr>(<th scope="row".*)</tr>`)
	htmlKey    = regexp.MustCompile(`<th scope="row"[^>]*>(?:<[^>]*>)?([^<]*)`)
	htmlFigure = regexp.MustCompile(`<td>([^<]*)(?:<small>.*?vs ([^<]*))?`)
)

// fromHTML reads the table of a page with one block.
func fromHTML(q metrics.Question, page string) shown {
	got := shown{}
	for _, row := range htmlRow.FindAllStringSubmatch(page, -1) {
		var keys []string
		for _, key := range htmlKey.FindAllStringSubmatch(row[1], -1) {
			text := html.UnescapeString(key[1])
			for layout, grain := range map[string]string{"Mon, Jan 2, 2006": "day", "Week of Jan 2, 2006": "week", "Jan 2006": "month"} {
				if day, err := time.Parse(layout, text); err == nil {
					text = bucket(grain, day)
				}
			}
			keys = append(keys, text)
		}
		key := strings.Join(keys, "|")
		if len(q.By) == 0 {
			key = totalKey
		}
		for _, figure := range htmlFigure.FindAllStringSubmatch(row[1], -1) {
			got[key] = append(got[key], figure[1])
			if q.Compare != "" {
				got[key] = append(got[key], cmp.Or(figure[2], "–"))
			}
		}
	}
	return got
}

func TestEveryViewEqualsTheReference(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, random := rig.New(t), rand.New(rand.NewPCG(seed, 0))
			zone, err := time.LoadLocation([]string{"Australia/Adelaide", "America/New_York", "Europe/London"}[seed%3])
			r.Must(err)
			s := randomStore(random, zone)
			s.load(r, rig.Dataset)
			questions := make([]metrics.Question, 6)
			yaml := fmt.Sprintf(definitions, zone) + "dashboards:\n"
			for i := range questions {
				q := randomQuestion(random, s, nearAnEdge(random, 2))
				questions[i] = q
				yaml += fmt.Sprintf("  d%d: {blocks: [{table: [%s], by: [%s]}]}\n", i, strings.Join(q.Measures, ", "), strings.Join(q.By, ", "))
			}
			r.Config(yaml)
			r.Apply()
			site := r.Serve().URL
			for i, q := range questions {
				checkViews(t, r, site, fmt.Sprint("d", i), q, s.answer(q, time.Now()))
			}

			// Only an engine can be given a clock, for periods that are unfinished.
			for range 14 {
				now := nearAnEdge(random, 2).Add(17 * time.Minute)
				q := randomQuestion(random, s, now)
				q.To = max(q.To, s.dayOf(now).Format(time.DateOnly))
				answer, err := engine(r, now).Ask(t.Context(), q)
				r.Must(err)
				text, err := json.Marshal(answer.Table())
				r.Must(err)
				got := fromJSON(r, q, string(text))
				for _, row := range answer.Rows { // this store has facts after that clock, whose rows are shown too
					if row.Span.From.In(time.UTC).After(s.dayOf(now)) {
						delete(got, strings.Join(row.Keys, "|"))
					}
				}
				same(t, fmt.Sprint("the engine at ", now), q, s.answer(q, now), got, exactly)
				if !answer.Period.Unfinished {
					t.Errorf("%+v is finished at %s", q, now)
				}
			}
		})
	}
}

func checkViews(t *testing.T, r *rig.Rig, site, name string, q metrics.Question, want sheet) {
	args, query := arguments(q)
	command := slices.Concat([]string{"query", "--format", "json"}, q.Measures, args)
	if len(q.By) > 0 {
		command = append(command, "--by", strings.Join(q.By, ","))
	}
	same(t, "the command", q, want, fromJSON(r, q, r.WantExit(0, command...)), exactly)
	same(t, "the assistant", q, want, fromJSON(r, q, askAssistant(r, q)), exactly)

	catalog := engine(r, time.Now())
	forPeople := func(i int, figure *big.Rat) string {
		m, err := catalog.Measure(q.Measures[i*len(q.Measures)/len(want[totalKey])])
		r.Must(err)
		return metrics.Format(m, metrics.NumberOf(figure), "USD")
	}
	address := site + "/dashboards/" + name + "?" + query.Encode()
	for view, page := range map[string]string{
		"the page": get(r, address, http.StatusOK, false),
		"the file": r.WantExit(0, append([]string{"export", "dashboard", name}, args...)...),
	} {
		if !strings.Contains(page, "Nothing in this period") {
			same(t, view, q, want, fromHTML(q, page), forPeople)
		} else if now := want[totalKey][0]; now != nil && now.Sign() != 0 {
			t.Errorf("%s, %+v: it shows nothing, want %s", view, q, now)
		}
	}

	records, err := csv.NewReader(strings.NewReader(get(r, address+"&block=1&format=csv", http.StatusOK, false))).ReadAll()
	r.Must(err)
	download := shown{}
	for _, figure := range want[totalKey] { // a CSV file with dimensions has no total
		download[totalKey] = append(download[totalKey], exactly(0, figure))
	}
	for _, record := range records[1:] {
		key := strings.ReplaceAll(strings.Join(record[:len(q.By)], "|"), "'"+formula, formula)
		if len(q.By) == 0 {
			key = totalKey
		}
		download[key] = nil
		for i := len(q.By); i < len(record); i++ {
			if !strings.HasSuffix(records[0][i], "_change") {
				download[key] = append(download[key], record[i])
			}
		}
	}
	same(t, "the download", q, want, download, exactly)
}

func TestHoursAcrossAClockChange(t *testing.T) {
	r, s := world(t, "")
	for _, text := range []string{"2024-11-03T07:30:00Z", "2024-11-10T08:00:00Z", "2024-03-10T08:15:00Z", "2024-03-17T09:00:00Z"} {
		now, err := time.Parse(time.RFC3339, text)
		r.Must(err)
		answer, err := engine(r, now).Ask(t.Context(),
			metrics.Question{Measures: []string{"orders"}, Period: "30h", Compare: "week", Times: 2})
		r.Must(err)
		for weeks, got := range []metrics.Number{answer.Total.Values[0], answer.Total.Earlier[0][0], answer.Total.Earlier[1][0]} {
			end, want := now.In(s.zone).AddDate(0, 0, -7*weeks), 0
			if weeks == 0 {
				end = now
			}
			for _, sale := range s.sales {
				if sale.at.Before(end) && end.Sub(sale.at) <= 30*time.Hour {
					want++
				}
			}
			if got.String() != fmt.Sprint(want) {
				t.Errorf("%d weeks before %s: %s orders, want %d", weeks, text, got, want)
			}
		}
	}
}
