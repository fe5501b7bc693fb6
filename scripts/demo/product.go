package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/bqflat/bqflat/internal/cli"
	"github.com/bqflat/bqflat/internal/outcome"
)

// command runs bqflat, and shows what it printed, with paths as they look from the config's folder.
func (d *demo) command(ctx context.Context, args ...string) error {
	line := "bqflat " + strings.Join(args, " ")
	var stdout, stderr strings.Builder
	if code := cli.Main(ctx, args, d.getenv, &stdout, &stderr); code != outcome.ExitOK {
		return fmt.Errorf("%s exited with %d:\n%s%s", line, code, &stderr, &stdout)
	}
	folder := filepath.Dir(d.getenv("BQFLAT_CONFIG")) + string(filepath.Separator)
	d.show("$ " + line + "\n" + strings.ReplaceAll(stdout.String(), folder, ""))
	return nil
}

// refresh calls the handler, and shows what then reached the topic, Slack and the inbox.
func (d *demo) refresh(ctx context.Context, status outcome.TableStatus, alert outcome.Alert) error {
	chats, mails := len(d.slack.Messages()), len(d.inbox.Messages())
	reply, o, err := d.post(ctx)
	if err != nil {
		return err
	}
	// Whether the template's digest is due depends on the time of day.
	isQuiet := alert == outcome.AlertNone && !o.Alert.IsAboutTables()
	if dailySales(o) != status || (o.Alert != alert && !isQuiet) {
		whole, _ := json.MarshalIndent(o, "", "  ")
		return fmt.Errorf("expected daily_sales to be %s and the alert %s, but the outcome is\n%s",
			status, alert, whole)
	}
	newChats, newMails := d.slack.Messages()[chats:], d.inbox.Messages()[mails:]
	want := 1
	if alert == outcome.AlertNone {
		want = 0
	}
	want += len(o.Digests) + len(o.Watches)
	if len(newChats) != want || len(newMails) != want {
		return fmt.Errorf("expected %d of each, but got %d Slack messages and %d emails",
			want, len(newChats), len(newMails))
	}

	text := field("POST /", reply) + field("Pub/Sub", summary(o))
	switch {
	case alert == outcome.AlertFailure:
		cause, _, _ := strings.Cut(newChats[0].Body, "Last refreshed")
		text += field("Slack", cause+"[...]") + field("Email", "Subject: "+newMails[0].Subject)
	case alert == outcome.AlertRecovery:
		text += field("Slack", newChats[0].Text) + field("Email", "Subject: "+newMails[0].Subject)
	case o.Status == outcome.Failed:
		text += field("Slack", "(nothing)") + field("Email", "(nothing)")
	}
	for _, chat := range newChats[want-len(o.Digests)-len(o.Watches):] {
		text += field("Slack", chat.Text)
	}
	d.show(text)
	return nil
}

// post starts a run. It returns the HTTP status and the outcome that is on the
// topic, once the subscriber has dealt with it.
func (d *demo) post(ctx context.Context) (status string, published outcome.Outcome, err error) {
	earlier := len(d.box.Messages(topic))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url, nil)
	if err != nil {
		return "", published, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", published, err
	}
	defer response.Body.Close()
	var reply outcome.Outcome
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return "", published, fmt.Errorf("reading the handler's reply: %w", err)
	}
	messages := d.box.Messages(topic)[earlier:]
	if len(messages) != 1 {
		return "", published, fmt.Errorf("a run published %d outcomes", len(messages))
	}
	if err := json.Unmarshal(messages[0].Data, &published); err != nil {
		return "", published, fmt.Errorf("reading the published outcome: %w", err)
	}
	if published.RunID != reply.RunID || published.HTTPStatus() != response.StatusCode {
		return "", published, fmt.Errorf("the reply (%s, run %s) disagrees with the topic: %s",
			response.Status, reply.RunID, messages[0].Data)
	}
	select {
	case <-d.pushed:
		return response.Status, published, nil
	case <-ctx.Done():
		return "", published, fmt.Errorf("the outcome did not reach /alert: %w", ctx.Err())
	}
}

func dailySales(o outcome.Outcome) outcome.TableStatus {
	for _, t := range o.Tables {
		if t.Table == "daily_sales" {
			return t.Status
		}
	}
	return "missing"
}

func summary(o outcome.Outcome) string {
	return fmt.Sprintf("status=%s alert=%s; daily_sales %s", o.Status, o.Alert, dailySales(o))
}
