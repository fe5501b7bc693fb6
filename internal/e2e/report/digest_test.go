package report

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/function"
	"github.com/bqflat/bqflat/internal/e2e/alerttest"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
)

// shop has sold, on each of the last 60 days, 12 mugs at $10 an hour before this time of day,
// and yesterday also a kettle at $50. It is about noon there.
type shop struct {
	*rig.Rig
	slack *alerttest.Slack
	inbox *alerttest.Inbox
	zone  *time.Location
}

func newShop(t *testing.T, figures string) shop {
	t.Parallel()
	s := shop{Rig: rig.New(t), slack: alerttest.NewSlack()}
	var err error
	s.inbox, err = alerttest.NewInbox(alerttest.Plain)
	s.Must(err)
	t.Cleanup(func() { s.slack.Close(); s.inbox.Close() })
	s.Setenv("SLACK_WEBHOOK_URL", s.slack.URL)
	s.zone, err = time.LoadLocation(fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12))
	s.Must(err)
	s.SQL(`CREATE SCHEMA raw; CREATE TABLE raw.sales AS
		SELECT day * 100 + n AS id, TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 24 * day + 1 HOUR) AS paid,
			IF(n = 0, 'kettle', 'mug') AS product, IF(n = 0, 50, 10) AS amount, CURRENT_TIMESTAMP() AS updated
		FROM UNNEST(GENERATE_ARRAY(1, 60)) AS day, UNNEST(GENERATE_ARRAY(0, 12)) AS n WHERE n > 0 OR day = 1`)
	s.Config(`url: flat.example.com
vars: {currency: USD, time_zone: ` + s.zone.String() + `}
sources:
  sales: {table: raw.sales, key: [id], cursor: updated}
tables:
  sales: {from: sales, checks: [{name: Positive, fail_if: amount < 0}]}
metrics:
  sales:
    time: paid
    dimensions: [product]
    measures: {orders: COUNT(*), net_sales: {sql: SUM(amount), format: money}}
dashboards:
  overview: {blocks: [{tiles: [net_sales]}]}
` + figures)
	return s
}

func (s shop) sell(count, amount int) {
	s.SQL(fmt.Sprintf(`DELETE FROM raw.sales WHERE id < 100; INSERT INTO raw.sales
		SELECT n, CURRENT_TIMESTAMP(), 'mug', %d, CURRENT_TIMESTAMP() FROM UNNEST(GENERATE_ARRAY(1, %d)) AS n`, amount, count))
}

// deliver pushes each outcome so far, twice, to a new subscriber, if the subscription's filter lets it through.
func (s shop) deliver() (titles []string) {
	subscriber := function.NewSubscriber(s.Getenv, slog.New(slog.DiscardHandler))
	for _, o := range slices.Repeat(s.Published(), 2) {
		data, _ := json.Marshal(o)
		body, _ := json.Marshal(map[string]map[string][]byte{"message": {"data": data}})
		if o.Attributes()["alert"] != "none" {
			s.Must(subscriber.Deliver(s.T.Context(), body))
		}
	}
	for _, m := range s.slack.Messages() {
		titles = append(titles, m.Text)
	}
	return titles
}

func TestADigestWaitsForItsDataAndArrivesOnce(t *testing.T) {
	s := newShop(t, `digests:
  morning: {at: "0 7 * * *", measures: [net_sales, orders], dashboard: overview, to: [slack, owner@example.com]}
  evening: {at: "0 19 * * *", measures: [orders]}
`)
	s.Setenv("SMTP_URL", s.inbox.URL)
	s.Apply()
	s.WantText(s.WantExit(0, "digest", "Morning"), "Net sales: $170.00 (+41.7% vs $120.00)", "kettle: $50.00 (vs $0.00)")
	s.WantText(s.WantExit(outcome.ExitUsage, "digest", "mornin"), `did you mean "morning"`)

	// The refresh has been failing since before yesterday's sales.
	s.SQL(`UPDATE ultracart_flat.load_state SET updated_at = TIMESTAMP_SUB(updated_at, INTERVAL 2 DAY),
		bqflat_updated_at = TIMESTAMP_SUB(bqflat_updated_at, INTERVAL 2 DAY) WHERE TRUE`)
	s.sell(1, -1)
	if o := s.Run(); len(o.Digests) > 0 || len(o.Warnings) != 1 {
		t.Fatalf("a failed refresh gave %+v", o)
	}
	s.WantText(s.WantExit(outcome.ExitFailed, "digest", "morning"), "does not cover", "sales is failing")

	s.sell(1, 10)
	var overlapping sync.WaitGroup
	for range 3 {
		overlapping.Go(func() { s.CLI("run") })
	}
	overlapping.Wait()
	if o := s.Run(); o.Alert != outcome.AlertNone || o.FiguresBytesBilled != 0 {
		t.Errorf("after the digest, a run gave %+v", o)
	}

	yesterday := time.Now().In(s.zone).AddDate(0, 0, -1)
	title := "ultracart_flat: Net sales $170.00, " + yesterday.Format("Mon, Jan 2, 2006")
	digests := slices.DeleteFunc(s.deliver(), func(text string) bool { return strings.HasPrefix(text, "bqflat: ") })
	mails := s.inbox.Messages()
	if !slices.Equal(digests, []string{title}) || len(mails) != 1 || mails[0].To[0] != "owner@example.com" {
		t.Fatalf("Slack has %q, and the inbox %d mails", digests, len(mails))
	}
	s.WantText(mails[0].Text, "against "+yesterday.AddDate(0, 0, -7).Format("Mon, Jan 2"), "Orders: 13 (+8.3% vs 12)",
		"https://flat.example.com/dashboards/overview")
	if yesterday.Day() > 1 {
		s.WantText(mails[0].Text, "The month so far", fmt.Sprintf("Orders: %d ", 12*yesterday.Day()+1))
	}
	s.WantText(mails[0].Files["dashboard.html"], "Net sales", "</html>")
}

func TestAWatchIsToldOnceAndNeverOfAFailedRefresh(t *testing.T) {
	s := newShop(t, `watches:
  no_orders: {measure: orders, period: 3h, below: usual, message: Try the checkout}
  big_day: {measure: net_sales, period: today, above: 500}
`)
	s.Apply()
	s.sell(1, -1)
	s.Run() // fails, with no sale loaded for today
	s.SQL("DELETE FROM raw.sales WHERE id < 100")
	s.Run()
	if o := s.Run(); o.Alert != outcome.AlertNone || o.FiguresBytesBilled == 0 {
		t.Errorf("an idle run gave %+v", o)
	}
	s.sell(11, 50)
	s.Run()
	s.Run()

	want := []string{
		"bqflat: ultracart_flat.sales failed", "bqflat: ultracart_flat.sales recovered",
		"ultracart_flat: Orders below usual (no_orders)", "ultracart_flat: Orders recovered (no_orders)",
		"ultracart_flat: Net sales above $500.00 (big_day)",
	}
	if got := s.deliver(); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	s.WantText(s.slack.Messages()[2].Body, "Try the checkout", "what is usual", "*0* (-100.0% vs 12)")
}

func (s shop) scheduled(query string) outcome.Outcome {
	_, o := s.Serve().Post(query, "", "X-CloudScheduler-JobName", "hourly")
	return o
}

// haveWaited makes each wait in the alert state so long.
func (s shop) haveWaited(long time.Duration) {
	table := s.BQ.Dataset(rig.Dataset).Table(incident.Table)
	md, err := table.Metadata(s.T.Context())
	s.Must(err)
	state := regexp.MustCompile(`"waiting":\d+`).ReplaceAllString(md.Description, fmt.Sprint(`"waiting":`, time.Now().Add(-long).Unix()))
	_, err = table.Update(s.T.Context(), bigquery.TableMetadataToUpdate{Description: state}, "")
	s.Must(err)
}

func TestADigestWaitsQuietlyForTheScheduleThatHasItsTablesUntilMidnight(t *testing.T) {
	s := newShop(t, `models:
  other: {sql: SELECT 1 AS one}
digests:
  morning: {at: "0 7 * * *", measures: [orders]}
`)
	s.Apply()
	s.SQL(`UPDATE ultracart_flat.load_state SET updated_at = TIMESTAMP_SUB(updated_at, INTERVAL 2 DAY),
		bqflat_updated_at = TIMESTAMP_SUB(bqflat_updated_at, INTERVAL 2 DAY) WHERE table_name = 'sales'`)
	wantQuiet := func() {
		if o := s.scheduled("table=other"); o.Alert != outcome.AlertNone || o.Warnings != nil {
			t.Errorf("a schedule without the digest's tables gave %+v", o)
		}
	}
	wantQuiet()
	wantQuiet()
	s.haveWaited(24 * time.Hour)
	if o := s.scheduled("table=other"); len(o.Warnings) != 1 || !strings.Contains(o.Warnings[0].Message, "was missed") {
		t.Errorf("after a day without them, it gave %+v", o)
	}
	wantQuiet()
	if o := s.scheduled(""); len(o.Digests) != 1 || o.Warnings != nil {
		t.Errorf("the full schedule gave %+v", o)
	}
}

func TestAScheduleThatLeavesOutAWatchsTablesSaysSoUnlessAnotherJudgesIt(t *testing.T) {
	s := newShop(t, `models:
  other: {sql: SELECT 1 AS one}
watches:
  big_day: {measure: net_sales, period: today, above: 500}
`)
	s.Apply()
	if o := s.scheduled("table=other"); o.Alert != outcome.AlertNone || o.Warnings != nil {
		t.Errorf("before another schedule has had its turn, a run gave %+v", o)
	}
	s.haveWaited(26 * time.Hour)
	o := s.scheduled("table=other")
	if o.Alert != outcome.AlertWarning || len(o.Warnings) != 1 {
		t.Fatalf("a watch that no run judges gave %+v", o)
	}
	s.WantText(o.Warnings[0].Message, "big_day", "leaves out sales")
	s.scheduled("")
	if o := s.scheduled("table=other"); o.Alert != outcome.AlertNone || o.Warnings != nil {
		t.Errorf("a watch that another schedule judges gave %+v", o)
	}
}

func TestPlanFindsAWrongNameThatARunOnlyWarnsOf(t *testing.T) {
	s := newShop(t, "")
	s.Apply()
	config, err := os.ReadFile(s.Getenv("BQFLAT_CONFIG"))
	s.Must(err)
	s.File("bqflat.yaml", string(config)+`digests:
  morning: {at: "0 7 * * *", measures: [net_sale], dashboard: overveiw}
watches:
  slow: {measure: orders, period: today, below: usual}
`)
	s.WantText(s.WantExit(outcome.ExitUsage, "plan"), `did you mean "net_sales"`, `did you mean "overview"`, "finished period")
	if o := s.Run(); o.Status != outcome.OK || o.Alert != outcome.AlertWarning || len(o.Warnings) != 2 {
		t.Errorf("got %+v", o)
	}
}

func TestFiguresKnowTheStepThatFillsTheirTable(t *testing.T) {
	t.Parallel()
	s := shop{Rig: rig.New(t)}
	s.SQL(`CREATE SCHEMA raw; CREATE TABLE raw.visits AS SELECT 1 AS pages;
		CREATE SCHEMA ultracart_flat; CREATE TABLE ultracart_flat.visits (pages INT64)`)
	s.File("load.sql", "INSERT INTO {{dataset}}.visits SELECT pages FROM raw.visits WHERE IF(pages > 0, TRUE, ERROR('no pages'))")
	s.Config(`steps:
  load: {file: load.sql}
models:
  other: {sql: SELECT 1 AS one}
metrics:
  visits: {measures: {visits: COUNT(*)}}
watches:
  no_visits: {measure: visits, period: all, below: 1}
`)
	s.Apply()
	s.SQL("DELETE FROM ultracart_flat.visits WHERE TRUE; UPDATE raw.visits SET pages = 0 WHERE TRUE")
	for _, o := range []outcome.Outcome{s.scheduled("table=other"), s.scheduled("")} {
		if o.Watches != nil {
			t.Errorf("a step that was left out, or failed, reads as no visits: %+v", o)
		}
	}
	s.WantText(s.WantExit(0, "query", "visits"), "load is failing")
	s.WantText(s.WantExit(0, "query", "--sql", "SELECT * FROM {{dataset}}.visits"), "load is failing")

	s.SQL("DELETE FROM raw.visits WHERE TRUE")
	if o := s.scheduled(""); len(o.Watches) != 1 {
		t.Errorf("a step that succeeded and found no visits gave %+v", o)
	}
}
