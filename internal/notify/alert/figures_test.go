package alert

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/alerttest"
	"github.com/bqflat/bqflat/internal/e2e/browser"
	"github.com/bqflat/bqflat/internal/outcome"
)

func digestOf(merchant, name, product string) outcome.Digest {
	sales := outcome.Figure{Label: "Net sales", Text: "$1,234,567.50", EarlierText: "$1,000,000.00", Change: "+23.5%"}
	mover := sales
	mover.Label = product
	return outcome.Digest{
		Subject: outcome.Subject{ID: merchant + name, Name: name, Merchant: merchant, Period: "Sun, Mar 8, 2026"},
		Groups: []outcome.FigureGroup{
			{Title: "Sun, Mar 8, 2026", Against: "Sun, Mar 1, 2026", Figures: []outcome.Figure{sales}},
			{Title: "Top movers", Figures: []outcome.Figure{mover}},
		},
	}
}

func withDigests(runID string, digests ...outcome.Digest) outcome.Outcome {
	return outcome.Outcome{Version: 1, RunID: runID, Alert: outcome.AlertDigest, Figures: outcome.Figures{Digests: digests}}
}

func TestEachMerchantsFiguresGoOnceAndOnlyToItsOwnRecipients(t *testing.T) {
	acme := alerttest.NewSlack()
	defer acme.Close()
	r := newRig(t, alerttest.Plain, func(e env) {
		e["SLACK_WEBHOOK_URL_ACME"], e["SLACK_WEBHOOK_URL_CORE"] = acme.URL, "not a URL"
	})
	r.config, _ = config.Parse("", `project: shop
dataset: flat_{{merchant}}
merchants: [{id: ACME, to: [slack, ann@acme.example]}, {id: BOLT, to: bob@bolt.example}, {id: CORE, to: slack}]
digests:
  morning: {at: "0 7 * * *", measures: net_sales}
`, env{}.get, env{}.get)
	digests := []outcome.Digest{
		digestOf("ACME", "morning", "anvil"), digestOf("BOLT", "morning", "bolt"), digestOf("CORE", "morning", "core"),
		digestOf("ACME", "unknown", "other"),
	}
	r.inbox.Reject("bob@bolt.example", 451)
	if r.push(withDigests("run", digests...)) == nil {
		t.Error("a delayed mail was acknowledged")
	}
	r.inbox.Reject("bob@bolt.example", 0)
	r.mustAck(withDigests("run", digests...))
	r.mustAck(withDigests("a run that publishes them again", digests...))

	var got []string
	note := func(to, text string) {
		for _, product := range []string{"anvil", "bolt", "core", "other"} {
			if strings.Contains(text, product+": ") {
				got = append(got, to+" "+product)
			}
		}
	}
	for name, slack := range map[string]*alerttest.Slack{"acme's slack": acme, "alerts' slack": r.slack} {
		for _, m := range slack.Messages() {
			note(name, m.Body)
		}
	}
	for _, m := range r.inbox.Messages() {
		note(m.To[0], m.Text)
	}
	slices.Sort(got)
	want := []string{
		"acme's slack anvil", "alerts' slack other", "ann@acme.example anvil", "bob@bolt.example bolt", "ops@example.com other",
	}
	if !slices.Equal(got, want) || !strings.Contains(r.logs.String(), "SLACK_WEBHOOK_URL_CORE is not a URL") {
		t.Errorf("got %q, want %q\n%s", got, want, &r.logs)
	}
	lacks(t, r.logs.String(), "1,234,567")
}

func TestADigestFitsAPhoneAndTextStaysText(t *testing.T) {
	r := newRig(t, alerttest.Plain)
	product := "<!channel> <img src=x> " + strings.Repeat("LONG_SKU_", 12)
	d := digestOf("ACME\r\nBcc: x@example.com", "morning", product)
	d.URL, d.DashboardGzip = "javascript:alert(1)", []byte("no gzip")
	r.mustAck(withDigests("run", d))
	m := r.inbox.Messages()[0]
	if len(r.slack.Messages()[0].Mentions) > 0 || m.Header.Get("Bcc") != "" || len(m.Files) > 0 {
		t.Errorf("got %+v and %+v", r.slack.Messages(), m)
	}
	lacks(t, m.HTML, "javascript:", "<img")
	site := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, m.HTML) })
	browser.Play(t, site, `await visit(320, "/"); see("<!channel> <img src=x>", "+23.5% vs $1,000,000.00");`)
}
