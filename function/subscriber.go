package function

import (
	"context"
	"io"
	"log/slog"
	"net/http"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/notify/alert"
)

// Subscriber sends Slack and email for the outcomes that Pub/Sub pushes to it.
type Subscriber struct {
	notifier *alert.Notifier
	invalid  error
	log      *slog.Logger
}

// NewSubscriber reads the channels from the environment, and the recipients of digests and watches
// from the config file that it names. A mistake in that file is the run's to report, and stops no alert.
func NewSubscriber(env func(string) string, log *slog.Logger) *Subscriber {
	c, _ := config.Load(func(string) string { return "" }, env)
	return NewSubscriberFor(c, env, log)
}

// NewSubscriberFor is NewSubscriber with a config that is already in hand.
func NewSubscriberFor(c *config.Config, env func(string) string, log *slog.Logger) *Subscriber {
	notifier, err := alert.FromEnv(c, env, log)
	return &Subscriber{notifier: notifier, invalid: err, log: log}
}

// Err returns what is wrong with the channels' settings, if anything.
func (s *Subscriber) Err() error {
	if s.invalid != nil {
		return s.invalid
	}
	return s.notifier.CheckMerchants()
}

// Deliver handles one push body. With wrong settings it fails, so that the
// message is kept until they are corrected.
func (s *Subscriber) Deliver(ctx context.Context, body []byte) error {
	if s.invalid != nil {
		s.log.ErrorContext(ctx, "alerts cannot be sent", "error", s.invalid.Error())
		return s.invalid
	}
	return s.notifier.HandlePush(ctx, body)
}

// maxPush is Pub/Sub's largest message, in base64, with its envelope.
const maxPush = 14 << 20

// ServeHTTP takes a push. Any status but 2xx makes Pub/Sub deliver again.
func (s *Subscriber) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "POST a Pub/Sub push body", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPush))
	switch {
	case err != nil:
		http.Error(w, "the body is cut short, or too large for a Pub/Sub message", http.StatusRequestEntityTooLarge)
	case s.Deliver(r.Context(), body) != nil:
		http.Error(w, "the alert was not delivered; see the log", http.StatusServiceUnavailable)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}
