// Package alert tells people about an outcome, through Slack and email. The
// runner has already decided whether they should hear (outcome.Alert); this
// package only words the message and delivers it.
package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

const (
	// sendTimeout bounds one exchange with Slack or the mail server.
	sendTimeout = 15 * time.Second
	// remembered is how many settled deliveries a Notifier keeps in mind.
	remembered = 10_000
)

// errRefused marks a failure that sending again cannot cure.
var errRefused = errors.New("refused")

// A channel is one destination: the Slack webhook, or one mailbox.
type channel interface {
	// name is unique among a Notifier's channels, and safe to log.
	name() string
	// send returns an error that holds no secret.
	send(ctx context.Context, m message) error
}

// Notifier delivers alerts. It is safe for concurrent use.
type Notifier struct {
	// channels are where alerts go. The others are made from slack, mailer and the config.
	channels []channel
	slack    []channel
	mailer   *mailer
	config   *config.Config
	setting  func(name string) string
	log      *slog.Logger

	// mu is held for a whole alert, so that a duplicate which arrives
	// meanwhile finds the deliveries settled.
	mu      sync.Mutex
	settled []delivery
}

type delivery struct{ messageID, channel string }

// FromEnv sets up the channels that SLACK_WEBHOOK_URL, SMTP_URL,
// ALERT_EMAIL_FROM and ALERT_EMAIL_TO describe. With none of them, alerts are
// only logged. The config says who gets each digest and watch. FromEnv contacts
// no server, and its errors hold no secret.
func FromEnv(c *config.Config, getenv func(string) string, log *slog.Logger) (*Notifier, error) {
	setting := func(name string) string { return clean(getenv(name)) }
	slack, slackErr := slackChannels(slackVariable, setting(slackVariable))
	mailer, mail, mailErr := mailChannels(setting("SMTP_URL"), setting("ALERT_EMAIL_FROM"), setting("ALERT_EMAIL_TO"),
		len(c.EmailRecipients()) > 0)
	if err := errors.Join(slackErr, mailErr); err != nil {
		return nil, err
	}
	return &Notifier{
		channels: slices.Concat(slack, mail), slack: slack, mailer: mailer, config: c, setting: setting, log: log,
	}, nil
}

// HandlePush delivers the outcome in a Pub/Sub push body, which is also the
// data of a Pub/Sub CloudEvent.
//
// An error asks for redelivery. Nil acknowledges the message, also when it is
// not an outcome or a channel refused it for good: both are logged as errors.
// A redelivery to the same Notifier skips the channels that are already settled.
func (n *Notifier) HandlePush(ctx context.Context, body []byte) error {
	o, err := decodePush(body)
	if err != nil {
		n.log.ErrorContext(ctx, "Dropped a message that is not an outcome",
			"event", "alert_dropped", "error", err.Error())
		return nil
	}
	log := n.log.With("run_id", o.RunID)
	var errs []error
	if o.Alert.IsAboutTables() {
		m := compose(o)
		errs = append(errs, n.deliver(ctx, log.With("title", m.Title), m, n.channels))
	}
	for _, w := range o.Watches {
		log := log.With("watch", w.Name, "dataset", w.Dataset)
		channels := n.channelsFor(ctx, log, w.Merchant, n.config.Watch(w.Name).Audience)
		errs = append(errs, n.deliver(ctx, log, composeWatch(w), channels))
	}
	for _, d := range o.Digests {
		log := log.With("digest", d.Name, "dataset", d.Dataset)
		channels := n.channelsFor(ctx, log, d.Merchant, n.config.Digest(d.Name).Audience)
		errs = append(errs, n.deliver(ctx, log, composeDigest(d), channels))
	}
	return errors.Join(errs...)
}

func (n *Notifier) deliver(ctx context.Context, log *slog.Logger, m message, channels []channel) error {
	if len(channels) == 0 {
		log.ErrorContext(ctx, "Nobody was told: set SLACK_WEBHOOK_URL or SMTP_URL", "event", "alert_dropped")
		return nil
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	var transient []error
	for _, c := range channels {
		d := delivery{m.ID, c.name()}
		if slices.Contains(n.settled, d) {
			continue
		}
		switch err := c.send(ctx, m); {
		case err == nil:
			log.InfoContext(ctx, "Alert sent", "event", "alert_sent", "channel", d.channel)
		case errors.Is(err, errRefused):
			log.ErrorContext(ctx, "Alert refused", "event", "alert_refused", "channel", d.channel, "error", err.Error())
		default:
			log.WarnContext(ctx, "Alert left for redelivery",
				"event", "alert_delayed", "channel", d.channel, "error", err.Error())
			transient = append(transient, fmt.Errorf("%s: %w", d.channel, err))
			continue
		}
		n.settled = append(n.settled[max(0, len(n.settled)+1-remembered):], d)
	}
	return errors.Join(transient...)
}

func decodePush(body []byte) (outcome.Outcome, error) {
	var push struct {
		Message struct {
			Data []byte `json:"data"`
		} `json:"message"`
	}
	var o outcome.Outcome
	if err := json.Unmarshal(body, &push); err != nil {
		return o, fmt.Errorf("reading the push body: %w", err)
	}
	if err := json.Unmarshal(push.Message.Data, &o); err != nil {
		return o, fmt.Errorf("reading the message's data: %w", err)
	}
	if o.Version == 0 || o.RunID == "" || o.Alert == "" {
		return o, errors.New("the message's data lacks version, run_id or alert")
	}
	return o, nil
}

// clean removes what editors and shells leave around a pasted value.
func clean(value string) string {
	value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff"))
	for _, quote := range []string{`"`, `'`} {
		if strings.Count(value, quote) == 2 && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			return strings.TrimSpace(value[1 : len(value)-1])
		}
	}
	return value
}
