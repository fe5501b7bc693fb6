package gcloud

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/bqflat/bqflat/internal/deploy"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Secrets has the values that were given, by their variables. One that is absent keeps its stored value.
type Secrets map[string]string

// Result is a deployment that is in place.
type Result struct {
	Deployment deploy.Deployment
	// URL is the address of the Refresh function, or "" for a job.
	URL string
}

// Deploy creates what is missing and updates the rest. It is safe to run again.
// Its error is an *outcome.Problem, if nothing was created, or a *Stopped.
func (d Deployer) Deploy(ctx context.Context, upload deploy.Upload, secrets Secrets) (Result, error) {
	s := &session{Deployer: d, upload: upload, secrets: secrets}
	steps := []step{
		{"Enabling APIs", s.enableAPIs},
		{"Checking the project", s.check},
		{"Creating service accounts", s.createAccounts},
		{"Granting access to the datasets", s.createDatasets},
		{"Deploying the Alert function", s.deployAlert},
		// The subscription comes before the schedule, so that no outcome is missed.
		{"Connecting the topic", s.connectTopic},
	}
	if d.Options.NeedsImage() {
		steps = append(steps, step{"Building the image", s.buildImage})
	}
	err := s.follow(ctx, append(steps,
		step{"Deploying the refresh and its schedules", s.deployRefresh},
		step{"Setting up Cloud Monitoring", s.setMonitoring},
		// The pages come last, so that a viewer without a Google account stops no refresh.
		step{"Updating the pages for viewers", s.deployPages}))
	if refusal, refused := errors.AsType[*outcome.Problem](err); refused {
		err = refusal
	}
	return Result{Deployment: s.deployment, URL: s.refreshURL}, err
}

// check does all that can refuse the deployment, and describes it.
func (s *session) check(ctx context.Context) error {
	if err := s.checkOffers(ctx); err != nil {
		return err
	}
	facts, err := s.findFacts(ctx)
	if err != nil {
		return err
	}
	s.deployment = deploy.Describe(s.Options, facts)
	if err := s.checkBucket(ctx); err != nil {
		return err
	}
	if err := s.checkBackupStays(ctx); err != nil {
		return err
	}
	return each(ctx, s.Options.Channels, s.findOwnChannel)
}

func (s *session) deployAlert(ctx context.Context) error {
	if err := each(ctx, s.deployment.Secrets, s.storeSecret); err != nil {
		return err
	}
	return s.deployProgram(ctx, s.deployment.Alert)
}

func (s *session) storeSecret(ctx context.Context, secret deploy.Secret) error {
	ref := deploy.Ref{Kind: deploy.KindSecret, Name: secret.Name}
	if err := s.put(ctx, ref, []string{"create", secret.Name, "--replication-policy=automatic"}, nil); err != nil {
		return err
	}
	add := s.command(deploy.KindSecret, "versions", "add", secret.Name, "--data-file=-")
	add.Secret = s.secrets[secret.Variable]
	if add.Secret == "" {
		return nil
	}
	return s.run(ctx, add)
}

func (s *session) functionURL(ctx context.Context, function deploy.Ref) (string, error) {
	describe := s.command(function.Kind, "describe", function.Name, "--format=value(status.url)")
	return s.lookUp(ctx, describe, "https://"+function.Name+"-HASH.a.run.app")
}

func (s *session) connectTopic(ctx context.Context) error {
	url, err := s.functionURL(ctx, s.deployment.Alert.Ref)
	if err != nil {
		return err
	}
	err = each(ctx, s.deployment.Topics, func(ctx context.Context, topic string) error {
		return s.put(ctx, deploy.Ref{Kind: deploy.KindTopic, Name: topic}, []string{"create", topic}, nil)
	})
	if err != nil {
		return err
	}
	return each(ctx, s.deployment.Subscriptions, func(ctx context.Context, sub deploy.Subscription) error {
		// Neither a topic nor a filter can be edited.
		create := []string{"create", sub.Name, "--topic=" + sub.Topic}
		settings := []string{"--expiration-period=never"}
		if push := sub.Push; push != nil {
			create = append(create, "--message-filter="+push.Filter)
			settings = append(settings,
				"--push-endpoint="+url+push.Path,
				"--push-auth-service-account="+push.As.Email,
				"--push-auth-token-audience="+url,
				"--ack-deadline="+strconv.Itoa(int(push.AckDeadline.Seconds())),
				"--min-retry-delay="+deploy.Seconds(push.MinRetry),
				"--max-retry-delay="+deploy.Seconds(push.MaxRetry),
				"--dead-letter-topic="+push.DeadLetterTopic,
				"--max-delivery-attempts="+strconv.Itoa(push.MaxAttempts))
		}
		return s.put(ctx, deploy.Ref{Kind: deploy.KindSubscription, Name: sub.Name},
			slices.Concat(create, settings), slices.Concat([]string{"update", sub.Name}, settings))
	})
}

func (s *session) deployRefresh(ctx context.Context) error {
	refresh := s.deployment.Refresh
	err := s.deployProgram(ctx, refresh)
	if err == nil && !refresh.IsJob() {
		s.refreshURL, err = s.functionURL(ctx, refresh.Ref)
	}
	if err != nil {
		return err
	}
	if err := each(ctx, s.deployment.Schedules, s.setSchedule); err != nil {
		return err
	}
	return each(ctx, s.deployment.Unused, s.discard)
}

func (s *session) setSchedule(ctx context.Context, schedule deploy.Schedule) error {
	target := []string{"--uri=" + schedule.JobURL, "--oauth-service-account-email=" + schedule.As.Email}
	if schedule.JobURL == "" {
		target = []string{
			"--uri=" + s.refreshURL,
			"--attempt-deadline=" + deploy.Seconds(schedule.Deadline),
			"--oidc-service-account-email=" + schedule.As.Email,
			"--oidc-token-audience=" + s.refreshURL,
		}
	}
	settings := slices.Concat([]string{
		"http", schedule.Name, "--schedule=" + schedule.Cron, "--time-zone=Etc/UTC",
		"--http-method=post", "--message-body=" + schedule.Body, "--max-retry-attempts=0",
	}, target)
	const header = "Content-Type=application/json"
	return s.put(ctx, deploy.Ref{Kind: deploy.KindSchedule, Name: schedule.Name},
		slices.Concat([]string{"create"}, settings, []string{"--headers=" + header}),
		slices.Concat([]string{"update"}, settings, []string{"--update-headers=" + header}))
}
