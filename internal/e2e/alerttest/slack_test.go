package alerttest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/e2e/alerttest"
)

func post(t *testing.T, url, body string) string {
	t.Helper()
	resp, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(reply)
}

func blocks(kind, textType, text string, count int) string {
	block := `{"type":"` + kind + `","text":{"type":"` + textType + `","text":"` + text + `"}}`
	return `{"blocks":[` + strings.Repeat(block+",", count-1) + block + `]}`
}

func TestSlackEnforcesLimits(t *testing.T) {
	slack := alerttest.NewSlack()
	defer slack.Close()
	for name, c := range map[string]struct{ body, want string }{
		"full section":  {blocks("section", "mrkdwn", strings.Repeat("é", 3000), 1), "ok"},
		"long section":  {blocks("section", "mrkdwn", strings.Repeat("é", 3001), 1), "invalid_blocks"},
		"empty section": {blocks("section", "mrkdwn", "", 1), "invalid_blocks"},
		"long header":   {blocks("header", "plain_text", strings.Repeat("x", 151), 1), "invalid_blocks"},
		"50 blocks":     {blocks("section", "mrkdwn", "x", 50), "ok"},
		"51 blocks":     {blocks("section", "mrkdwn", "x", 51), "invalid_blocks"},
		"nothing":       {`{}`, "no_text"},
		"not JSON":      {`text=hello`, "invalid_payload"},
	} {
		if got := post(t, slack.URL, c.body); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSlackSeesMentionsAndLinks(t *testing.T) {
	slack := alerttest.NewSlack()
	defer slack.Close()
	post(t, slack.URL,
		blocks("section", "mrkdwn", "@here <!channel> &lt;!everyone&gt; <https://example.com/?a&amp;b|this>", 1))
	want := []alerttest.SlackMessage{{
		Body:     "@here !channel <!everyone> this",
		Links:    []string{"https://example.com/?a&b"},
		Mentions: []string{"@here", "!channel"},
	}}
	if diff := cmp.Diff(want, slack.Messages()); diff != "" {
		t.Error(diff)
	}
}
