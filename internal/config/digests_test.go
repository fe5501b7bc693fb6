package config

import (
	"fmt"
	"strings"
	"testing"
)

func parseFigures(text string) (*Config, Mistakes) {
	unset := func(string) string { return "" }
	return Parse("bqflat.yaml", `project: shop
dataset: flat_{{merchant}}
merchants:
  - {id: ACME, to: [Slack, "Ann <ann@acme.example>"], vars: {owner: boss@acme.example}}
  - {id: BOLT, vars: {owner: "a@bolt.example, b@bolt.example"}}
`+text, unset, unset)
}

func TestEachMerchantHasItsOwnRecipients(t *testing.T) {
	c, mistakes := parseFigures(`digests:
  own: {at: "0 7 * * 7", measures: orders}
  named: {at: "0 7 * * *", measures: orders, to: "{{vars.owner}}"}
watches:
  rate: {measure: churn, above: 12.5%, to: me@agency.example, only: bolt}
  hers: {measure: orders, below: 1, to: ann@acme.example, only: acme}
`)
	if mistakes != nil {
		t.Fatal(mistakes)
	}
	var got []string
	for _, d := range c.Digests {
		for _, target := range c.Targets {
			got = append(got, fmt.Sprint(Values(d.Recipients(target))))
		}
	}
	const want = "[slack ann@acme.example] [] [boss@acme.example] [a@bolt.example b@bolt.example]"
	if strings.Join(got, " ") != want || len(c.EmailRecipients()) != 6 || c.Watches[0].Above.Fixed.String() != "1/8" {
		t.Errorf("got %q, the addresses %v and the limit %v", got, c.EmailRecipients(), c.Watches[0].Above)
	}
}

func TestMistakesInDigestsAndWatches(t *testing.T) {
	for text, want := range map[string]string{
		`digests: {d: {at: "7:00", measures: orders}}`:                      `"0 7 * * *" is each day at 07:00`,
		`digests: {d: {measures: orders}}`:                                  "bqflat.yaml:6: digest d: `at`",
		`digests: {d: {at: "0 7 30 2 *", measures: orders}}`:                "never comes round",
		`digests: {d: {at: "0 7 * * *"}}`:                                   "needs `measures`",
		`watches: {w: {measure: orders, above: 5, to: ANN@acme.example}}`:   "would get the figures of BOLT",
		`watches: {w: {measure: orders}}`:                                   "`above` or `below`",
		`watches: {w: {measure: orders, above: 1e999999999}}`:               "a plain number",
		`watches: {w: {measure: orders, above: 5, below: 9}}`:               "swap them",
		`watches: {w: {measure: orders, above: 5, to: "{{vars.ownr}}"}}`:    "no value for merchant",
		`watches: {w: {measure: orders, above: 5, to: "https://h/SECRET"}}`: "belongs in SLACK_WEBHOOK_URL",
	} {
		_, mistakes := parseFigures(text)
		if got := mistakes.Error(); !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
