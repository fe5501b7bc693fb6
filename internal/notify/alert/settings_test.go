package alert

import (
	"log/slog"
	"testing"

	"github.com/wneessen/go-mail"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/alerttest"
)

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	r := newRig(t, alerttest.Plain, func(e env) {
		e["SLACK_WEBHOOK_URL"] = "\ufeff \"" + e["SLACK_WEBHOOK_URL"] + "\"\r\n"
		e["SMTP_URL"] += "/\n"
		e["ALERT_EMAIL_FROM"] = " Données <bqflat@example.com> "
		e["ALERT_EMAIL_TO"] = `"Ops, Team" <ops@example.com>; data@example.com ,` + "\r\nops@example.com,"
	})
	r.mustAck(failure())
	r.wantDelivered(1, 2)
	if got := r.inbox.Messages()[0].From; got != "bqflat@example.com" {
		t.Errorf("sent from %q", got)
	}
}

func TestParseSMTP(t *testing.T) {
	const host = "mail.example.com"
	for raw, want := range map[string]smtpServer{
		"smtp://mail.example.com":     {host: host, port: 587},
		"SMTPS://mail.example.com":    {host: host, port: 465, implicitTLS: true},
		"smtp://mail.example.com:465": {host: host, port: 465, implicitTLS: true},
		"smtp://me%40example.com:a%2Fb+c@mail.example.com": {host: host, port: 587, user: "me@example.com",
			password: "a/b+c"},
		"smtp://me@example.com:1/#?@: 9%@mail.example.com/": {host: host, port: 587, user: "me@example.com",
			password: "1/#?@: 9%"},
		"smtp://localhost.example.com:2525": {host: "localhost.example.com", port: 2525},
		"smtp://[::1]:1025":                 {host: "::1", port: 1025, startTLS: mail.TLSOpportunistic},
	} {
		got, err := parseSMTP(raw)
		if err != nil {
			t.Errorf("%s: %v", raw, err)
			continue
		}
		want.tls = got.tls
		if *got != want {
			t.Errorf("%s: got %+v, want %+v", raw, *got, want)
		}
	}
}

func TestBadSettingsNameTheVariableAndHideTheSecret(t *testing.T) {
	const server = "smtp://me:hunter2@mail.example.com"
	for _, c := range []struct {
		env  env
		want string
	}{
		{env{"SLACK_WEBHOOK_URL": "http://hooks.example.com/hunter2"}, "SLACK_WEBHOOK_URL must start with https://"},
		{env{"SLACK_WEBHOOK_URL": "hooks.example.com/hunter2"}, "SLACK_WEBHOOK_URL is not a URL"},
		{env{"SLACK_WEBHOOK_URL": "https://hooks.example.com/hunter2%"}, "SLACK_WEBHOOK_URL is not a URL"},
		{env{"SMTP_URL": "me:hunter2@mail.example.com"}, "SMTP_URL must look like"},
		{env{"SMTP_URL": "smtp://me:hunter2"}, "SMTP_URL must look like"},
		{env{"SMTP_URL": server + ":70000"}, "SMTP_URL must look like"},
		{env{"SMTP_URL": server, "ALERT_EMAIL_TO": "ops@example.com"}, "ALERT_EMAIL_FROM must"},
		{env{"SMTP_URL": server, "ALERT_EMAIL_FROM": "a@example.com"}, "ALERT_EMAIL_TO must"},
		{env{"SMTP_URL": server, "ALERT_EMAIL_FROM": "a@example.com", "ALERT_EMAIL_TO": server}, "ALERT_EMAIL_TO must"},
		{env{"ALERT_EMAIL_TO": "ops@example.com"}, "need SMTP_URL"},
	} {
		_, err := FromEnv(&config.Config{}, c.env.get, slog.New(slog.DiscardHandler))
		if err == nil {
			t.Errorf("%v was accepted", c.env)
			continue
		}
		has(t, err.Error(), c.want)
		lacks(t, err.Error(), "hunter2")
	}
}
