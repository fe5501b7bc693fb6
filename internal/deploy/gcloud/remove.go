package gcloud

import (
	"context"
	"fmt"
	"strings"

	"github.com/bqflat/bqflat/internal/deploy"
)

// Remove deletes the deployment, in whichever form it is, and leaves the data.
// It is safe to run again. Its error is a *Stopped.
func (d Deployer) Remove(ctx context.Context) error {
	s := &session{Deployer: d, ctx: ctx, removing: true, deployment: d.fullest()}
	return s.follow([]step{
		// The monitoring goes first, or it would report the silence that follows.
		{"Removing Cloud Monitoring's alerts", s.removeMonitoring},
		{"Removing the refresh, its schedules and the pages", s.removeRefresh},
		{"Removing alerts", s.removeAlerts},
		{"Removing service accounts", s.removeAccounts},
	})
}

func (s *session) removeMonitoring() {
	s.discard(s.deployment.Possible(deploy.KindPolicy)...)
	s.deleteChannels(s.emailChannels())
	s.discard(deploy.KindMetric.Ref(s.deployment.Metric.Name))
}

func (s *session) removeRefresh() {
	s.discard(s.deployment.Possible(deploy.KindSchedule, deploy.KindFunction, deploy.KindJob)...)
	s.discard(s.Options.PagesRef())
}

func (s *session) removeAlerts() {
	refs := append(s.deployment.Possible(deploy.KindSubscription, deploy.KindTopic), s.deployment.Alert.Ref)
	// A merchant that has left the config may still have a webhook.
	slack, smtp := s.Options.SecretName(deploy.SlackVariable), s.Options.SecretName(deploy.SMTPVariable)
	for _, name := range s.list(deploy.KindSecret, slack, smtp) {
		if name == slack || name == smtp || strings.HasPrefix(name, slack+"-") {
			refs = append(refs, deploy.KindSecret.Ref(name))
		}
	}
	s.discard(refs...)
}

// fullest describes the deployment with its pages, whatever the config says of viewers today.
func (d Deployer) fullest() deploy.Deployment {
	o := d.Options
	o.Viewers = []string{"anyone"}
	return deploy.Describe(o, deploy.Facts{})
}

func (s *session) removeAccounts() {
	for _, account := range s.deployment.Accounts {
		s.removeAccount(account)
	}
}

// removeAccount first takes back the grants on what stays, which would otherwise be listed under "deleted:".
func (s *session) removeAccount(account deploy.Account) {
	if !s.exists(account.Ref()) {
		return
	}
	for _, g := range s.fullest().Grants {
		stays := g.On.Kind == deploy.KindProject || g.On.Kind == deploy.KindDataset || g.On.Kind == deploy.KindBucket
		if g.To != account || !stays {
			continue
		}
		if err := s.attempt(func() { s.run(s.binding("remove", g)) }); err != nil {
			s.Warn(fmt.Sprintf("Could not revoke %s on the %s. It ends with the account. %v", g.Role, g.On, err))
		}
	}
	s.discard(account.Ref())
}
