package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
)

const (
	slackAttempts = 3
	// slackLongestWait is the longest Retry-After that is waited out here. A
	// longer one is left to Pub/Sub's redelivery.
	slackLongestWait = 10 * time.Second
)

// slackClient follows no redirect: Slack can send a mistyped webhook to a web
// page, whose 200 would pass for a delivery.
var slackClient = &http.Client{
	Timeout:       sendTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A webhook is a Slack incoming webhook. Its URL's path is the secret.
type webhook struct {
	url      *url.URL
	variable string
}

const slackVariable = "SLACK_WEBHOOK_URL"

func slackChannels(variable, rawURL string) ([]channel, error) {
	if rawURL == "" {
		return nil, nil
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New(variable + " is not a URL: paste the whole webhook, from https://hooks.slack.com/ on")
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
		return nil, errors.New(variable + " must start with https:// (plain http is accepted only on loopback)")
	}
	return []channel{webhook{u, variable}}, nil
}

func (webhook) name() string { return "slack" }

func (w webhook) send(ctx context.Context, m message) error {
	body, err := json.Marshal(slackMessage(m))
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		wait, err := w.post(ctx, body)
		if err == nil || errors.Is(err, errRefused) || attempt == slackAttempts || wait > slackLongestWait {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return err
		}
	}
}

// post makes one attempt, and says how long to wait before another.
func (w webhook) post(ctx context.Context, body []byte) (time.Duration, error) {
	wait := time.Second
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), bytes.NewReader(body))
	if err != nil {
		return wait, errors.New(w.redact(err.Error()))
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := slackClient.Do(req)
	if err != nil {
		return wait, errors.New(w.redact(err.Error()))
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return 0, nil
	}

	reply, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // The status alone decides.
	answer := fmt.Sprintf("%d %.200s", resp.StatusCode, outcome.OneLine(w.redact(string(reply))))
	if resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode < 500 {
		return 0, fmt.Errorf("%w with %s: check that the webhook and its channel still exist, "+
			"and update %s", errRefused, answer, w.variable)
	}
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	}
	return wait, errors.New("answered " + answer)
}

func (w webhook) redact(text string) string {
	return redact(text, w.url.String(), strings.Trim(w.url.EscapedPath(), "/"), w.url.RawQuery)
}
