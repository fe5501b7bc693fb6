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
	s := &session{Deployer: d, ctx: ctx, upload: upload, secrets: secrets}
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
	err := s.follow(append(steps,
		step{"Deploying the refresh and its schedules", s.deployRefresh},
		step{"Setting up Cloud Monitoring", s.setMonitoring},
		// The pages come last, so that a viewer without a Google account stops no refresh.
		step{"Updating the pages for viewers", s.deployPages}))
	if refusal, refused := errors.AsType[*outcome.Problem](err); refused {
		err = refusal
	}
	return Result{Deployment: s.deployment, URL: s.refreshURL}, err
}

func (s *session) deployAlert() {
	for _, secret := range s.deployment.Secrets {
		s.put(deploy.KindSecret.Ref(secret.Name), []string{"create", secret.Name, "--replication-policy=automatic"}, nil)
		add := s.command(deploy.KindSecret, "versions", "add", secret.Name, "--data-file=-")
		if add.Secret = s.secrets[secret.Variable]; add.Secret != "" {
			s.run(add)
		}
	}
	s.deployProgram(s.deployment.Alert)
}

func (s *session) functionURL(function deploy.Ref) string {
	describe := s.command(function.Kind, "describe", function.Name, "--format=value(status.url)")
	return s.lookUp(describe, "https://"+function.Name+"-HASH.a.run.app")
}

func (s *session) connectTopic() {
	url := s.functionURL(s.deployment.Alert.Ref)
	for _, topic := range s.deployment.Topics {
		s.put(deploy.KindTopic.Ref(topic), []string{"create", topic}, nil)
	}
	for _, sub := range s.deployment.Subscriptions {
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
		s.put(deploy.KindSubscription.Ref(sub.Name),
			slices.Concat(create, settings), slices.Concat([]string{"update", sub.Name}, settings))
	}
}

func (s *session) deployRefresh() {
	refresh := s.deployment.Refresh
	s.deployProgram(refresh)
	if !refresh.IsJob() {
		s.refreshURL = s.functionURL(refresh.Ref)
	}
	for _, schedule := range s.deployment.Schedules {
		s.setSchedule(schedule)
	}
	s.discard(s.deployment.Unused...)
}

func (s *session) setSchedule(schedule deploy.Schedule) {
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
	s.put(deploy.KindSchedule.Ref(schedule.Name),
		slices.Concat([]string{"create"}, settings, []string{"--headers=" + header}),
		slices.Concat([]string{"update"}, settings, []string{"--update-headers=" + header}))
}
