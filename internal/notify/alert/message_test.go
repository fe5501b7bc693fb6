package alert

import (
	"fmt"
	"html"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/e2e/alerttest"
	"github.com/bqflat/bqflat/internal/outcome"
)

const jobURL = "https://console.cloud.google.com/bigquery?project=acme&j=bq:US:job_1&page=queryresults"

func received(t *testing.T, o outcome.Outcome) (alerttest.SlackMessage, alerttest.Mail) {
	t.Helper()
	r := newRig(t, alerttest.Plain)
	r.mustAck(o)
	r.wantDelivered(1, 1)
	return r.slack.Messages()[0], r.inbox.Messages()[0]
}

func TestReminderInFull(t *testing.T) {
	items := failed("items", outcome.AccessDenied, "Access Denied")
	coupons := failed("coupons", outcome.AccessDenied, "Access Denied")
	items.LastSuccess = started.Add(-25 * time.Hour)
	items.FailingSince = started.Add(-24 * time.Hour)
	coupons.LastSuccess = started.Add(-72 * time.Hour)
	coupons.FailingSince = started.Add(-time.Hour)
	slack, mail := received(t, run(outcome.AlertReminder, items, coupons,
		outcome.Table{Table: "sales", Dataset: "flat", Status: outcome.Skipped, Reason: "items failed"},
		outcome.Table{Table: "customers", Dataset: "flat", Status: outcome.Refreshed}))

	const title = "bqflat: 2 tables still failing"
	const staleness = "The stalest was last refreshed 2026-03-06 16:00 UTC, 3 days before this run.\n" +
		"Failing since 2026-03-08 16:00 UTC, 24 h before this run.\n"
	const footer = "Run r1 · acme · incremental · scheduler · 2026-03-09 16:00 UTC · 60 MiB billed"
	wantSlack := alerttest.SlackMessage{Text: title, Links: []string{jobURL}, Body: "*" + title + "*\n" +
		"*Failed: access_denied*\n`flat.items`, `flat.coupons`\n```\nAccess Denied\n```\n" +
		"*What to do:* Put it right.\n" + staleness + "job job_1\n" +
		"*Skipped*\n`flat.sales`\n```\nitems failed\n```\n" + footer}
	if diff := cmp.Diff(wantSlack, slack); diff != "" {
		t.Error(diff)
	}
	wantText := title + "\n\n== Failed: access_denied ==\n- flat.items\n- flat.coupons\n\nAccess Denied\n\n" +
		"What to do: Put it right.\n\n" + staleness + "Job job_1: " + jobURL + "\n\n" +
		"== Skipped ==\n- flat.sales\n\nitems failed\n\n" + footer + "\n"
	if diff := cmp.Diff([]string{title, wantText}, []string{mail.Subject, mail.Text}); diff != "" {
		t.Error(diff)
	}
	has(t, mail.HTML, `<a href="`+html.EscapeString(jobURL)+`">job_1</a>`, "<code>flat.coupons</code>", "Put it right.")
}

func TestEveryKindOfNewsReachesBothChannels(t *testing.T) {
	recovered := outcome.Table{
		Table:        "orders",
		Dataset:      "flat",
		Recovered:    true,
		FailingSince: started.Add(-45 * time.Minute),
	}
	comparison := &outcome.Comparison{Partitions: 300, Differing: 60, Differences: []outcome.Difference{
		{Partition: "2026-01-04", SourceRows: 10, FlatRows: 8}, {Partition: "2026-01-11", SourceRows: 7, FlatRows: 7},
	}}
	const found = "flat.items differed in 60 of 300 partitions: 2026-01-04 (rows: source 10, table 8), " +
		"2026-01-11 (same row count, other values), 58 more."

	verify := run(outcome.AlertFailure, failed("items", outcome.Mismatch, "It differs"))
	verify.Mode = outcome.Verify
	verify.Tables[0].Comparison = comparison
	refused := run(outcome.AlertFailure)
	refused.Branch = "try"
	refused.Error = &outcome.Problem{Kind: outcome.UnknownTable, Message: "No table itmes", Fix: "Use items."}
	costly := run(outcome.AlertWarning)
	costly.Warnings = []outcome.Problem{{Kind: outcome.HighCost, Message: "Billed 9 GiB", Fix: "Run doctor."}}
	repaired := run(outcome.AlertWarning, outcome.Table{Table: "items", Dataset: "flat", Comparison: comparison,
		Warnings: []outcome.Problem{{Kind: outcome.Repaired, Message: "Rewrote 60"}}})

	for _, c := range []struct {
		outcome outcome.Outcome
		title   string
		parts   []string
	}{
		{verify, "bqflat: flat.items failed (verify)", []string{found}},
		{refused, "bqflat [try]: the run failed", []string{"unknown_table", "No table itmes", "Use items."}},
		{costly, "bqflat: warning about the run", []string{"Warning: high_cost", "Billed 9 GiB", "Run doctor."}},
		{repaired, "bqflat: warning about flat.items", []string{"Rewrote 60", found}},
		{run(outcome.AlertRecovery), "bqflat: runs recovered", []string{"stopped whole runs has ended"}},
		{run(outcome.AlertRecovery, recovered), "bqflat: flat.orders recovered",
			[]string{"began 2026-03-09 15:15 UTC, 45 min before"}},
		{run(outcome.AlertRecovery, failed("items", outcome.Timeout, "Too slow"), recovered),
			"bqflat: flat.orders recovered; flat.items still failing", []string{"Recovered", "Too slow"}},
		{run(outcome.AlertFailure, failed("items", outcome.Timeout, "Too slow"), recovered),
			"bqflat: flat.items failed", []string{"Recovered", "flat.orders", "Too slow"}},
	} {
		t.Run(c.title, func(t *testing.T) {
			slack, mail := received(t, c.outcome)
			if slack.Text != c.title || mail.Subject != c.title {
				t.Errorf("Slack says %q and the mail %q", slack.Text, mail.Subject)
			}
			for _, body := range []string{slack.Body, mail.Text, mail.HTML} {
				has(t, body, c.parts...)
			}
		})
	}
}

func TestErrorTextStaysText(t *testing.T) {
	const nasty = "ARRAY<STRUCT<a INT64>> <!channel> @here & <https://example.com|click> <script>\r\nBcc: " +
		"x@example.com\n.\n``` "
	// The cut moves across every byte of an emoji and an entity.
	for pad := range 9 {
		long := nasty + strings.Repeat("x", pad) + strings.Repeat("😀&", 5000)
		table := failed("t\r\nBcc: x@example.com\r\n<!channel>", outcome.QueryFailed, long)
		table.Error.Fix = long
		slack, mail := received(t, run(outcome.AlertFailure, table))

		if diff := cmp.Diff([]string{jobURL}, append(slack.Links, slack.Mentions...)); diff != "" {
			t.Errorf("links and mentions: %s", diff)
		}
		has(t, slack.Body, "ARRAY<STRUCT<a INT64>> <!channel> @here & ", "\n''' ", "job_1")
		lacks(t, slack.Body, "\ufffd", "&a")
		if len(mail.To) != 1 || mail.Header.Get("Bcc") != "" || strings.ContainsAny(mail.Subject, "\r\n") {
			t.Errorf("forged headers: %v", mail.Header)
		}
		has(t, mail.Text, strings.ReplaceAll(long, "\r", ""), "job_1")
		has(t, mail.HTML, "ARRAY&lt;STRUCT&lt;a INT64&gt;&gt;")
		lacks(t, mail.HTML, "<script>", "<!channel>")
	}
}

func TestOneCauseAcrossManyMerchantsIsOneSection(t *testing.T) {
	o := run(outcome.AlertFailure)
	for i := range 200 {
		for _, name := range []string{"items", "coupons"} {
			table := failed(name, outcome.AccessDenied, fmt.Sprintf("Access Denied: ultracart-dw-shop%d", i))
			table.Merchant = fmt.Sprintf("SHOP%d", i)
			table.Dataset = fmt.Sprintf("flat_shop%d", i)
			table.JobID = fmt.Sprint("job_", i)
			o.Tables = append(o.Tables, table)
		}
	}
	o.Tables = append(o.Tables, failed("ads", outcome.AccessDenied, "Access Denied: acme-ads"))
	slack, mail := received(t, o)
	if got := strings.Count(slack.Body, "Failed: access_denied"); got != 2 {
		t.Errorf("%d sections, want 2:\n%s", got, slack.Body)
	}
	has(t, slack.Body, "401 tables failed", "The text is for flat_shop0.items.", " more", "acme-ads")
	has(t, mail.Text, "- flat_shop199.coupons\n", "job_199")
}

func TestManyProblemsAreCountedNotLost(t *testing.T) {
	o := run(outcome.AlertRecovery)
	for i := range 300 {
		o.Tables = append(o.Tables, failed(fmt.Sprint("t", i), outcome.QueryFailed, fmt.Sprint("error ", i)))
	}
	o.Tables = append(o.Tables, outcome.Table{Table: "orders", Dataset: "flat", Recovered: true})
	slack, mail := received(t, o)
	has(t, slack.Body, "*Recovered*\n`flat.orders`", "error 8\n", "291 more", "`flat.t9`")
	has(t, mail.Text, "error 299\n")
}

func TestSlackAcceptsAnyOutcome(t *testing.T) {
	r := newRig(t, alerttest.Plain, func(e env) { e["SMTP_URL"], e["ALERT_EMAIL_TO"] = "", "" })
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "a", "&", "<!here>", "😀", "`", "\n", "\xff"}
	text := func() string {
		return strings.Repeat(pieces[random.IntN(len(pieces))], []int{1, 20, 39, 190, 4000}[random.IntN(5)])
	}
	for i := range 60 {
		o := run(outcome.AlertFailure)
		o.RunID = fmt.Sprint(i, text())
		o.Project = text()
		o.Branch = text()
		problem := &outcome.Problem{}
		for range random.IntN(30) {
			if random.IntN(3) == 0 {
				problem = &outcome.Problem{
					Kind:    []outcome.Kind{outcome.Mismatch, outcome.Kind(text())}[random.IntN(2)],
					Message: text(),
					Fix:     text(),
				}
			}
			o.Tables = append(o.Tables,
				outcome.Table{Table: text(), JobID: text(), Error: problem, LastSuccess: started,
					Comparison: &outcome.Comparison{
						Differing: 1, Differences: []outcome.Difference{{Partition: text()}},
					}})
		}
		r.mustAck(o)
		r.wantDelivered(i+1, 0)
		if pinged := r.slack.Messages()[i].Mentions; len(pinged) > 0 {
			t.Fatalf("outcome %d pinged %v", i, pinged)
		}
	}
}

func TestAnAlertLinksToItsRunAndCountsWhatWasLeftOut(t *testing.T) {
	o := run(outcome.AlertFailure, failed("items", outcome.Timeout, "Too slow"))
	o.URL = "https://flat.example.com/runs/" + o.RunID
	o.Omitted = outcome.Omitted{Tables: 12, Failing: 9}
	slack, mail := received(t, o)
	if !slices.Contains(slack.Links, o.URL) || !strings.Contains(mail.Text, "Open this run: "+o.URL+"\n") {
		t.Errorf("the link is missing from %q or from:\n%s", slack.Links, mail.Text)
	}
	for _, text := range []string{slack.Body, mail.Text} {
		if !strings.Contains(text, "10 tables failed") || !strings.Contains(text, "leaves out 12 tables (9 failing") {
			t.Errorf("the count is missing from:\n%s", text)
		}
	}

	o.URL = "!channel"
	if slack, _ := received(t, o); len(slack.Mentions) > 0 {
		t.Errorf("it mentioned %q", slack.Mentions)
	}
}
