package metrics

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// The tables of this config are made by the tests, so that an apply is quick. Days come from instants.
const definitions = `
vars: {time_zone: %s, currency: USD}
metrics:
  sales:
    time: paid_at
    dimensions: [kind, {name: method, sql: payment}]
    measures:
      net_sales: {sql: SUM(net_sales), format: money, description: Sales less returns}
      orders: COUNT(*)
      customers: COUNT(DISTINCT customer)
      average_order: {ratio: [net_sales, orders], format: money}
      refund_rate: {ratio: [refunds, net_sales], format: percent, better: lower}
  lines:
    time: paid_at
    dimensions: [product, kind, {name: method, sql: payment}]
    measures:
      net_sales: SUM(amount)
      orders: COUNT(DISTINCT id)
      customers: COUNT(DISTINCT customer)
  refunds:
    time: paid_at
    dimensions: [kind, {name: method, sql: payment}]
    measures:
      refunds: {sql: SUM(amount), format: money, better: lower}
  levels:
    date: day
    dimensions: [kind]
    measures:
      mrr: {sql: SUM(mrr), level: true, format: money}
`

// Names that would do harm if they were ever taken for anything but text.
const (
	markup  = `<img src=x onerror=alert(1)></td><script>alert(2)</script>`
	formula = `=HYPERLINK("http://127.0.0.1/?"&A1)`
	quotes  = `x') OR TRUE; DROP TABLE sales -- \`
)

var (
	kinds    = []string{"first", "renewal", ""}
	methods  = []string{"Card", "PayPal"}
	products = []string{"Tea", "Mug, large", markup, formula, quotes}
)

// fact is a row of any of the tables.
type fact struct {
	id, customer, cents int
	at                  time.Time
	dimensions          map[string]string
}

type store struct {
	zone                          *time.Location
	sales, lines, refunds, levels []fact
}

// edges are the month ends, leap day and clock changes around which facts and questions gather.
var edges = []string{
	"2023-03-12", "2023-11-05", "2024-01-31", "2024-02-29", "2024-03-10", "2024-03-31", "2024-04-07", "2024-10-06",
	"2024-10-31", "2024-11-03", "2024-12-31",
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// nearAnEdge is a moment within some days of one.
func nearAnEdge(random *rand.Rand, days int) time.Time {
	edge, _ := time.Parse(time.DateOnly, pick(random, edges))
	return edge.Add(time.Duration(random.IntN(2*days*48)-days*48) * 30 * time.Minute)
}

func randomStore(random *rand.Rand, zone *time.Location) store {
	s := store{zone: zone}
	for id := range 400 {
		kind, method := pick(random, kinds), pick(random, methods)
		sale := fact{id: id, customer: random.IntN(60), at: nearAnEdge(random, pick(random, []int{1, 3, 40})),
			dimensions: map[string]string{"kind": kind, "method": method}}
		for range 1 + random.IntN(3) {
			line := sale
			line.cents = random.IntN(900_000) - 20_000
			line.dimensions = map[string]string{"kind": kind, "method": method, "product": pick(random, products)}
			sale.cents += line.cents
			s.lines = append(s.lines, line)
		}
		s.sales = append(s.sales, sale)
		if random.IntN(4) == 0 {
			sale.at, sale.cents = sale.at.Add(time.Duration(random.IntN(500))*time.Hour), random.IntN(50_000)
			s.refunds = append(s.refunds, sale)
		}
		if random.IntN(5) == 0 {
			for _, kind := range kinds[random.IntN(len(kinds)):] {
				s.levels = append(s.levels, fact{at: sale.at, cents: random.IntN(99_999), dimensions: map[string]string{"kind": kind}})
			}
		}
	}
	return s
}

func (s store) load(r *rig.Rig, dataset string) {
	script := "CREATE SCHEMA IF NOT EXISTS " + dataset + ";"
	for _, table := range []struct {
		name, amount string
		facts        []fact
	}{{"sales", "net_sales", s.sales}, {"lines", "amount", s.lines}, {"refunds", "amount", s.refunds}, {"levels", "mrr", s.levels}} {
		var rows []string
		for _, f := range table.facts {
			rows = append(rows, fmt.Sprintf("%d|%d|%d|%s|%s|%s|%s|%s", f.id, f.customer, f.cents, f.at.UTC().Format(time.DateTime),
				f.at.In(s.zone).Format(time.DateOnly), f.dimensions["kind"], f.dimensions["method"], f.dimensions["product"]))
		}
		script += fmt.Sprintf(`CREATE OR REPLACE TABLE %s.%s AS
			SELECT f[OFFSET(0)] AS id, f[OFFSET(1)] AS customer, CAST(f[OFFSET(2)] AS NUMERIC) / 100 AS %s,
			  CAST(f[OFFSET(3)] AS DATETIME) AS paid_at, CAST(f[OFFSET(4)] AS DATE) AS day,
			  NULLIF(f[OFFSET(5)], '') AS kind, f[OFFSET(6)] AS payment, f[OFFSET(7)] AS product
			FROM (SELECT SPLIT(line, '|') AS f FROM UNNEST(SPLIT(%s, '~')) AS line WHERE line != '');`,
			dataset, table.name, table.amount, bqsql.Value(strings.Join(rows, "~")))
	}
	r.SQL(script)
}

// world applies the definitions and some more YAML over a random store in New York.
func world(t *testing.T, more string) (*rig.Rig, store) {
	t.Parallel()
	r := rig.New(t)
	zone, err := time.LoadLocation("America/New_York")
	r.Must(err)
	s := randomStore(rand.New(rand.NewPCG(1, 1)), zone)
	s.load(r, rig.Dataset)
	r.Config(fmt.Sprintf(definitions, zone) + more)
	r.WantExit(0, "apply")
	return r, s
}

func engine(r *rig.Rig, now time.Time) *metrics.Engine {
	c, mistakes := config.Load(func(string) string { return "" }, r.Getenv)
	r.Must(mistakes.Err())
	bq, err := warehouse.Open(c.Settings, r.Getenv, slog.New(slog.DiscardHandler))
	r.Must(err)
	e, err := metrics.Open(r.T.Context(), bq, c.Targets[0], now)
	r.Must(err)
	return e
}

// get fetches a page as a browser does, or with asJSON as a program does.
func get(r *rig.Rig, url string, wantStatus int, asJSON bool) string {
	r.T.Helper()
	request, err := http.NewRequestWithContext(r.T.Context(), http.MethodGet, url, nil)
	r.Must(err)
	if !asJSON {
		request.Header.Set("Accept", "text/html")
	}
	response, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.Must(err)
	if response.StatusCode != wantStatus {
		r.T.Fatalf("GET %s: %s, want %d\n%s", url, response.Status, wantStatus, body)
	}
	return string(body)
}
