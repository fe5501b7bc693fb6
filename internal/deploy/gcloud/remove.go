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
	s := &session{Deployer: d, removing: true, deployment: d.fullest()}
	return s.follow(ctx, []step{
		// The monitoring goes first, or it would report the silence that follows.
		{"Removing Cloud Monitoring's alerts", s.removeMonitoring},
		{"Removing the refresh, its schedules and the pages", s.removeRefresh},
		{"Removing alerts", s.removeAlerts},
		{"Removing service accounts", s.removeAccounts},
	})
}

func (s *session) removeMonitoring(ctx context.Context) error {
	if err := each(ctx, s.deployment.Possible(deploy.KindPolicy), s.discard); err != nil {
		return err
	}
	channels, err := s.emailChannels(ctx)
	if err != nil {
		return err
	}
	if err := each(ctx, channels, s.deleteChannel); err != nil {
		return err
	}
	return s.discard(ctx, deploy.Ref{Kind: deploy.KindMetric, Name: s.deployment.Metric.Name})
}

func (s *session) removeRefresh(ctx context.Context) error {
	refs := s.deployment.Possible(deploy.KindSchedule, deploy.KindFunction, deploy.KindJob)
	return each(ctx, append(refs, s.Options.PagesRef()), s.discard)
}

func (s *session) removeAlerts(ctx context.Context) error {
	refs := append(s.deployment.Possible(deploy.KindSubscription, deploy.KindTopic), s.deployment.Alert.Ref)
	// A merchant that has left the config may still have a webhook.
	slack, smtp := s.Options.SecretName(deploy.SlackVariable), s.Options.SecretName(deploy.SMTPVariable)
	secrets, err := s.list(ctx, deploy.KindSecret, slack, smtp)
	if err != nil {
		return err
	}
	for _, name := range secrets {
		if name == slack || name == smtp || strings.HasPrefix(name, slack+"-") {
			refs = append(refs, deploy.Ref{Kind: deploy.KindSecret, Name: name})
		}
	}
	return each(ctx, refs, s.discard)
}

// fullest describes the deployment with its pages, whatever the config says of viewers today.
func (d Deployer) fullest() deploy.Deployment {
	o := d.Options
	o.Viewers = []string{"anyone"}
	return deploy.Describe(o, deploy.Facts{})
}

func (s *session) removeAccounts(ctx context.Context) error {
	return each(ctx, s.deployment.Accounts, s.removeAccount)
}

// removeAccount first takes back the grants on what stays, which would otherwise be listed under "deleted:".
func (s *session) removeAccount(ctx context.Context, account deploy.Account) error {
	exists, err := s.exists(ctx, account.Ref())
	if err != nil || !exists {
		return err
	}
	for _, g := range s.fullest().Grants {
		stays := g.On.Kind == deploy.KindProject || g.On.Kind == deploy.KindDataset || g.On.Kind == deploy.KindBucket
		if g.To != account || !stays {
			continue
		}
		if err := s.run(ctx, s.revoke(g)); err != nil && ctx.Err() == nil {
			s.Warn(fmt.Sprintf("Could not revoke %s on the %s. It ends with the account. %v", g.Role, g.On, err))
		}
	}
	return s.discard(ctx, account.Ref())
}
