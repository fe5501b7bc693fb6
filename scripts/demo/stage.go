package main

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/function"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/alerttest"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

const (
	project = "demo-project"
	topic   = "projects/" + project + "/topics/bqflat-results"
)

// demo is bqflat and everything around it, all on loopback.
type demo struct {
	out io.Writer

	box   *sandbox.Sandbox
	store *sample.Warehouse
	bq    *bigquery.Client
	slack *alerttest.Slack
	inbox *alerttest.Inbox
	// env is all that bqflat sees, so the user's own settings cannot reach it.
	env map[string]string
	url string
	// pushed receives a value each time that /alert has dealt with a message.
	pushed chan struct{}
	// orders are those that the story follows, oldest first, as the reports should have them.
	orders []sample.Order
	// recent are the store's other orders of the same months, and dashboard is the file that shows them.
	recent    []sample.Order
	dashboard string

	cleanups []func()
}

func (d *demo) getenv(name string) string { return d.env[name] }

func (d *demo) atClose(cleanup func()) { d.cleanups = append(d.cleanups, cleanup) }

func (d *demo) close() {
	for _, cleanup := range slices.Backward(d.cleanups) {
		cleanup()
	}
}

func (d *demo) open(ctx context.Context) error {
	if err := d.startStandIns(ctx); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bqflat-demo-")
	if err != nil {
		return err
	}
	d.atClose(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, config.DefaultFile)
	d.env = map[string]string{
		"BQFLAT_CONFIG": path, "BQFLAT_PROJECT": project, "BQFLAT_TOPIC": topic,
		"BIGQUERY_EMULATOR_HOST": d.box.BigQueryAddr, "PUBSUB_EMULATOR_HOST": d.box.PubSubAddr,
		"SLACK_WEBHOOK_URL": d.slack.URL, "SMTP_URL": d.inbox.URL,
		"ALERT_EMAIL_FROM": "bqflat@example.com", "ALERT_EMAIL_TO": "data@example.com",
	}
	return nil
}

func (d *demo) startStandIns(ctx context.Context) (err error) {
	if d.box, err = sandbox.Start(sandbox.Options{}); err != nil {
		return err
	}
	d.atClose(func() { _ = d.box.Close() })
	d.store, err = sample.Create(ctx, d.box.BigQueryAddr, sample.Options{Merchant: "DEMO", Store: true})
	if err != nil {
		return err
	}
	d.atClose(func() { _ = d.store.Close() })
	if d.bq, err = sample.NewClient(ctx, d.box.BigQueryAddr, project); err != nil {
		return err
	}
	d.atClose(func() { _ = d.bq.Close() })
	if d.inbox, err = alerttest.NewInbox(alerttest.Plain); err != nil {
		return err
	}
	d.atClose(d.inbox.Close)
	d.slack = alerttest.NewSlack()
	d.atClose(d.slack.Close)
	return d.box.CreateTopic(topic)
}

// serve starts the handler and the alert subscriber. The subscription has no
// filter, so that silence is the subscriber's own decision.
func (d *demo) serve() error {
	c, mistakes := config.Load(func(string) string { return "" }, d.getenv)
	if err := mistakes.Err(); err != nil {
		return err
	}
	log := slog.New(slog.DiscardHandler)
	handler, subscriber := function.NewHandler(c, mistakes, d.getenv, log), function.NewSubscriber(d.getenv, log)
	d.atClose(handler.Shutdown)
	d.pushed = make(chan struct{}, 1)

	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.HandleFunc("/alert", func(w http.ResponseWriter, r *http.Request) {
		subscriber.ServeHTTP(w, r)
		select {
		case d.pushed <- struct{}{}:
		default: // nobody waits for a redelivery
		}
	})
	server := httptest.NewServer(mux)
	d.atClose(server.Close)
	d.url = server.URL
	if err := subscriber.Err(); err != nil {
		return err
	}
	return d.box.Push(topic, d.url+"/alert", "")
}
