package alert

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/wneessen/go-mail"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/alerttest"
	"github.com/bqflat/bqflat/internal/outcome"
)

var started = time.Date(2026, 3, 9, 16, 0, 2, 0, time.UTC)

// A rig is a Notifier with a Slack and an inbox to send to.
type rig struct {
	*Notifier
	t     *testing.T
	slack *alerttest.Slack
	inbox *alerttest.Inbox
	logs  bytes.Buffer
}

type env map[string]string

func (e env) get(name string) string { return e[name] }

func newRig(t *testing.T, security alerttest.Security, edits ...func(env)) *rig {
	t.Helper()
	inbox, err := alerttest.NewInbox(security)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, slack: alerttest.NewSlack(), inbox: inbox}
	t.Cleanup(r.slack.Close)
	t.Cleanup(inbox.Close)
	e := env{"SLACK_WEBHOOK_URL": r.slack.URL, "SMTP_URL": inbox.URL, "ALERT_EMAIL_TO": "ops@example.com"}
	for _, edit := range edits {
		edit(e)
	}
	r.Notifier, err = FromEnv(&config.Config{}, e.get, slog.New(slog.NewTextHandler(&r.logs, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { lacks(t, r.logs.String(), "local-webhook-token", alerttest.Password) })
	return r
}

func (r *rig) server() *smtpServer { return r.channels[len(r.channels)-1].(mailbox).server }

func (r *rig) push(o outcome.Outcome) error {
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	body, err := json.Marshal(map[string]map[string][]byte{"message": {"data": data}})
	if err != nil {
		return err
	}
	return r.HandlePush(r.t.Context(), body)
}

func (r *rig) mustAck(o outcome.Outcome) {
	r.t.Helper()
	if err := r.push(o); err != nil {
		r.t.Fatalf("not acknowledged: %v", err)
	}
}

func (r *rig) mustNack(o outcome.Outcome) {
	r.t.Helper()
	err := r.push(o)
	if err == nil {
		r.t.Fatalf("acknowledged, want a redelivery; log:\n%s", &r.logs)
	}
	lacks(r.t, err.Error(), "local-webhook-token", alerttest.Password)
}

func (r *rig) wantDelivered(slack, mails int) {
	r.t.Helper()
	if s, m := len(r.slack.Messages()), len(r.inbox.Messages()); s != slack || m != mails {
		r.t.Fatalf("got %d Slack messages and %d mails, want %d and %d; log:\n%s", s, m, slack, mails, &r.logs)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.4000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q appears in:\n%.4000s", part, text)
		}
	}
}

func run(alert outcome.Alert, tables ...outcome.Table) outcome.Outcome {
	return outcome.Outcome{
		Version: outcome.Version, RunID: "r1", Trigger: outcome.Scheduler, Mode: outcome.Incremental, Alert: alert,
		StartedAt: started, BytesBilled: 60 << 20, Project: "acme", Location: "US", Tables: tables,
	}
}

func failed(table string, kind outcome.Kind, message string) outcome.Table {
	return outcome.Table{
		Table: table, Dataset: "flat", Status: outcome.TableFailed, JobID: "job_1",
		Error: &outcome.Problem{Kind: kind, Message: message, Fix: "Put it right."},
	}
}

func failure() outcome.Outcome {
	return run(outcome.AlertFailure, failed("items", outcome.AccessDenied, "Access Denied"))
}

func rateLimited(seconds string) alerttest.Reply {
	return alerttest.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {seconds}}}
}

func TestQuietOutcomeTellsNobody(t *testing.T) {
	r := newRig(t, alerttest.Plain)
	r.mustAck(run(outcome.AlertNone, failed("items", outcome.AccessDenied, "Access Denied")))
	r.wantDelivered(0, 0)
}

func TestPoisonIsLoggedAndAcknowledged(t *testing.T) {
	for _, body := range []string{
		``,
		`null`,
		`[]`,
		`{}`,
		`{"message":{"data":"!"}}`,
		`{"message":{"data":"aGVsbG8="}}`,
		`{"message":{"data":"e30="}}`,
	} {
		r := newRig(t, alerttest.Plain)
		if err := r.HandlePush(t.Context(), []byte(body)); err != nil {
			t.Errorf("%q: %v", body, err)
		}
		r.wantDelivered(0, 0)
		has(t, r.logs.String(), "level=ERROR", "alert_dropped")
	}
}

func TestSlackRateLimitIsRetried(t *testing.T) {
	r := newRig(t, alerttest.Plain)
	r.slack.FailNext(rateLimited("0"))
	r.mustAck(failure())
	r.wantDelivered(1, 1)
}

func TestRedeliveryGoesOnlyWhereItIsOwed(t *testing.T) {
	unavailable := alerttest.Reply{Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"0"}}}
	for name, replies := range map[string][]alerttest.Reply{
		"a long Retry-After": {rateLimited("3600")},
		"an outage":          {unavailable, unavailable, unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, alerttest.Plain)
			r.slack.FailNext(replies...)
			r.mustNack(failure())
			r.wantDelivered(0, 1)
			r.mustAck(failure())
			r.wantDelivered(1, 1)
		})
	}
}

func TestDuplicatesAreSentOnce(t *testing.T) {
	r := newRig(t, alerttest.Plain)
	var wg sync.WaitGroup
	for range 5 {
		wg.Go(func() {
			if err := r.push(failure()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	r.wantDelivered(1, 1)

	next := failure()
	next.RunID = "r2"
	r.mustAck(next)
	r.wantDelivered(2, 2)
}

func TestSlackRefusalStillSendsEmail(t *testing.T) {
	for want, reply := range map[string]alerttest.Reply{
		"404 no_service":    {Status: http.StatusNotFound, Body: "no_service"},
		"403 bad /[secret]": {Status: http.StatusForbidden, Body: "bad /services/T0000/B0000/local-webhook-token"},
		"302":               {Status: http.StatusFound, Header: http.Header{"Location": {"/"}}},
	} {
		r := newRig(t, alerttest.Plain)
		r.slack.FailNext(reply)
		r.mustAck(failure())
		r.wantDelivered(0, 1)
		has(t, r.logs.String(), "level=ERROR", "alert_refused", want)
		if got := r.slack.Requests(); got != 1 {
			t.Errorf("%s: %d requests, want 1", want, got)
		}
	}
}

func TestUnreachableServersAskForRedelivery(t *testing.T) {
	r := newRig(t, alerttest.Plain)
	r.slack.Close()
	r.inbox.Close()
	r.mustNack(failure())
	has(t, r.logs.String(), "channel=slack", "email to ops@example.com")
}

func TestOneRecipientDoesNotHoldUpAnother(t *testing.T) {
	r := newRig(t, alerttest.Plain,
		func(e env) { e["ALERT_EMAIL_TO"] = "gone@example.com, busy@example.com, ops@example.com" })
	r.inbox.Reject("gone@example.com", 550)
	r.inbox.Reject("busy@example.com", 451)
	r.mustNack(failure())
	r.inbox.Reject("busy@example.com", 0)
	r.mustAck(failure())
	r.wantDelivered(1, 2)
	mails := r.inbox.Messages()
	diff := cmp.Diff([]string{"ops@example.com", "busy@example.com"}, append(mails[0].To, mails[1].To...))
	if diff != "" {
		t.Error(diff)
	}
}

func TestWrongPasswordIsRefusedAndNotLogged(t *testing.T) {
	r := newRig(t, alerttest.Plain, func(e env) { e["SMTP_URL"] = strings.Replace(e["SMTP_URL"], "local", "wrong", 1) })
	r.mustAck(failure())
	r.wantDelivered(1, 0)
	has(t, r.logs.String(), "alert_refused", "535", "[secret]")
	lacks(t, r.logs.String(), "wrong")
}

func TestTheServerIsGreetedWithTheSendersDomain(t *testing.T) {
	r := newRig(t, alerttest.Plain, func(e env) { e["ALERT_EMAIL_FROM"] = "Reports <bqflat@shop.example>" })
	r.mustAck(run(outcome.AlertFailure))
	r.wantDelivered(1, 1)
	if got := r.inbox.Messages()[0].Greeting; got != "shop.example" {
		t.Errorf("greeted as %q", got)
	}
}

func TestMailOverTLS(t *testing.T) {
	for name, security := range map[string]alerttest.Security{"STARTTLS": alerttest.StartTLS,
		"implicit": alerttest.ImplicitTLS} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, security)
			r.mustNack(failure())
			has(t, r.logs.String(), "certificate")

			r.server().tls.RootCAs = r.inbox.Roots
			r.mustAck(failure())
			r.wantDelivered(1, 1)
			if !r.inbox.Messages()[0].TLS {
				t.Error("the mail arrived unencrypted")
			}
		})
	}
}

func TestMandatoryTLSIsNotDowngraded(t *testing.T) {
	r := newRig(t, alerttest.Plain)
	r.server().startTLS = mail.TLSMandatory
	r.mustNack(failure())
	r.wantDelivered(1, 0)
	has(t, r.logs.String(), "does not support STARTTLS")
}

func TestNoChannelIsLogged(t *testing.T) {
	r := newRig(t, alerttest.Plain, func(e env) { clear(e) })
	r.mustAck(failure())
	has(t, r.logs.String(), "Nobody was told", "flat.items failed")
}
