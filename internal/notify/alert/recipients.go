package alert

import (
	"context"
	"errors"
	"log/slog"
	"net/mail"
	"slices"

	"github.com/bqflat/bqflat/internal/config"
)

// channelsFor finds where a merchant's digest or watch goes. A message only names it: the addresses come
// from this process's config and variables. One that they do not know goes where alerts go.
func (n *Notifier) channelsFor(ctx context.Context, log *slog.Logger, merchant string, a config.Audience) []channel {
	at := slices.IndexFunc(n.config.Targets, func(t config.Target) bool { return t.Merchant == merchant })
	if at < 0 || !a.IsSet || !a.Only.Includes(n.config.Targets[at]) {
		log.WarnContext(ctx, "The subscriber's config lacks this, so it goes where alerts go: deploy again")
		return n.channels
	}
	slack, slackErr := n.slackFor(merchant)
	recipients := config.Values(a.Recipients(n.config.Targets[at]))
	refuse := func(name string, err error) {
		log.ErrorContext(ctx, "Alert refused", "event", "alert_refused", "channel", name, "error", err.Error())
	}
	if slackErr != nil {
		refuse(config.SlackRecipient, slackErr)
	}
	if len(recipients) == 0 {
		return slices.Concat(slack, n.channels[len(n.slack):])
	}
	var channels []channel
	for _, to := range recipients {
		switch {
		case to == config.SlackRecipient && slack == nil:
			refuse(to, errors.New("no webhook is set: set "+slackVariable))
		case to == config.SlackRecipient:
			channels = append(channels, slack...)
		case n.mailer == nil:
			refuse("email to "+to, errors.New("no mail server is set: set SMTP_URL"))
		default:
			channels = append(channels, mailbox{n.mailer, &mail.Address{Address: to}})
		}
	}
	return channels
}

// slackFor returns a merchant's own webhook, or else the one that alerts go to.
func (n *Notifier) slackFor(merchant string) ([]channel, error) {
	variable := config.SlackVariable(merchant)
	if own := n.setting(variable); own != "" {
		return slackChannels(variable, own)
	}
	return n.slack, nil
}

// CheckMerchants returns what is wrong with the merchants' own webhooks. That holds up no other delivery.
func (n *Notifier) CheckMerchants() (err error) {
	for _, t := range n.config.Targets {
		_, wrong := n.slackFor(t.Merchant)
		err = errors.Join(err, wrong)
	}
	return err
}
