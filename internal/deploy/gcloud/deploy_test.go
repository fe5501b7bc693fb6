package gcloud

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/deploy"
)

const (
	runner  = "iam service-accounts/bqflat-runner@acme.iam.gserviceaccount.com"
	builder = "bqflat-builder@acme.iam.gserviceaccount.com"
	invoker = "bqflat-invoker@acme.iam.gserviceaccount.com"
)

func TestDeployTwiceThenRemoveTwice(t *testing.T) {
	t.Parallel()
	u := newUser(t).withBackups()
	empty := u.project.state()
	u.deploy()
	deployed := u.project.state()
	stays := []string{
		"datasets/acme.flat_acme", "datasets/acme.flat_acme_backups",
		"datasets/acme.flat_all", "datasets/acme.flat_bolt",
		"iam roles/bqflatJobLister",
	}
	u.equal([]string{
		"bqflat-alerter roles/secretmanager.secretAccessor secrets/bqflat-slack-webhook-url",
		"bqflat-alerter roles/secretmanager.secretAccessor secrets/bqflat-smtp-url",
		"bqflat-builder roles/run.builder projects/acme",
		"bqflat-invoker roles/run.invoker run services/bqflat-alert",
		"bqflat-invoker roles/run.invoker run services/bqflat-refresh",
		"bqflat-runner projects/acme/roles/bqflatJobLister projects/acme",
		"bqflat-runner roles/bigquery.dataEditor datasets/acme.flat_acme",
		"bqflat-runner roles/bigquery.dataEditor datasets/acme.flat_all",
		"bqflat-runner roles/bigquery.dataEditor datasets/acme.flat_bolt",
		"bqflat-runner roles/bigquery.dataOwner datasets/acme.flat_acme_backups",
		"bqflat-runner roles/bigquery.jobUser projects/acme",
		"bqflat-runner roles/pubsub.publisher pubsub topics/bqflat-outcomes",
		"bqflat-runner roles/storage.objectUser storage buckets/acme-backups",
		"channel ops@example.com",
		"iam service-accounts/bqflat-alerter@acme.iam.gserviceaccount.com",
		"iam service-accounts/" + builder, "iam service-accounts/" + invoker, runner,
		"logging metrics/bqflat_succeeded",
		"policy bqflat: alerts are waiting, to 1",
		"policy bqflat: an alert was not delivered, to 1",
		"policy bqflat: no successful refresh, to 1",
		"pubsub subscriptions/bqflat-alerts", "pubsub subscriptions/bqflat-dead-letters",
		"pubsub topics/bqflat-dead-letters", "pubsub topics/bqflat-outcomes",
		"run services/bqflat-alert", "run services/bqflat-refresh",
		"scheduler jobs/bqflat-backup", "scheduler jobs/bqflat-refresh", "scheduler jobs/bqflat-repair",
		"secrets/bqflat-slack-webhook-url", "secrets/bqflat-smtp-url",
		"service-123 roles/iam.serviceAccountTokenCreator iam service-accounts/" + invoker,
		"service-123 roles/pubsub.publisher pubsub topics/bqflat-dead-letters",
		"service-123 roles/pubsub.subscriber pubsub subscriptions/bqflat-alerts",
	}, added(slices.Concat(empty, stays), deployed))
	if u.warned != "" || strings.Contains(fmt.Sprint(u.project.log, u.said), "hunter2") {
		t.Errorf("a warning, or a secret on a command line or in the output:\n%s", u.warned)
	}

	// The secrets are not given again, and are kept.
	smtp := u.secrets[deploy.SMTPVariable]
	u.secrets = nil
	u.deploy()
	u.equal(deployed, u.project.state())
	u.wantFlags("secrets/bqflat-smtp-url", "value="+smtp)
	u.wantFlags("run services/bqflat-alert",
		"--set-secrets=SLACK_WEBHOOK_URL=bqflat-slack-webhook-url:latest,SMTP_URL=bqflat-smtp-url:latest")
	if u.project.lastID != 4 {
		t.Errorf("Cloud Monitoring has made %d resources, want 4", u.project.lastID)
	}

	for range 2 {
		u.remove()
		u.equal(stays, added(empty, u.project.state()))
	}
}

func TestFunctionSettings(t *testing.T) {
	t.Parallel()
	u := newUser(t).withBackups()
	u.options.EmailTo = append(u.options.EmailTo, "o'neil@example.com")
	u.options.Runtime, u.options.Region = "go127", "europe-north2"
	u.deploy()
	u.wantFlags("run services/bqflat-refresh",
		"--no-allow-unauthenticated=", "--timeout=1620s", "--base-image=go127", "--region=europe-north2",
		"--set-env-vars=^|^BQFLAT_PROJECT=acme|BQFLAT_TOPIC=bqflat-outcomes|BQFLAT_TIMEOUT=25m"+
			"|BQFLAT_CONFIG=bqflat.yaml", "--no-iap=", "--build-service-account=projects/acme/serviceAccounts/"+builder)
	u.wantFlags("run services/bqflat-alert", "--no-allow-unauthenticated=", "--max-instances=1", "--no-iap=",
		"--set-env-vars=^|^BQFLAT_PROJECT=acme|ALERT_EMAIL_FROM=bqflat@example.com"+
			"|ALERT_EMAIL_TO=ops@example.com,o'neil@example.com|BQFLAT_CONFIG=bqflat.yaml")
	u.wantFlags("scheduler jobs/bqflat-refresh", `--message-body={"mode":"incremental"}`, "--location=us-central1",
		"--attempt-deadline=1740s", "--oidc-token-audience=https://bqflat-refresh.example")
	u.wantFlags("scheduler jobs/bqflat-repair", `--message-body={"mode":"repair"}`, "--schedule=30 0 * * 0")
	u.wantFlags("scheduler jobs/bqflat-backup", `--message-body={"mode":"backup"}`, "--schedule=45 0 * * *")
	u.wantFlags("pubsub subscriptions/bqflat-dead-letters", "--expiration-period=never")
	u.wantFlags("pubsub subscriptions/bqflat-alerts", `--message-filter=attributes.alert != "none"`,
		"--expiration-period=never", "--dead-letter-topic=bqflat-dead-letters",
		"--push-endpoint=https://bqflat-alert.example/projects/acme/topics/bqflat-outcomes",
		"--push-auth-token-audience=https://bqflat-alert.example")
}

func TestChangingTheOptionsLeavesNoOldSchedule(t *testing.T) {
	t.Parallel()
	u := newUser(t).withBackups()
	u.deploy()
	u.options.Job, u.options.Timeout = true, 68*time.Minute
	u.deploy()
	u.equal([]string{
		"run jobs/bqflat-job", "run services/bqflat-alert",
		"scheduler jobs/bqflat-job-backup", "scheduler jobs/bqflat-job-refresh", "scheduler jobs/bqflat-job-repair",
	}, u.project.names("run ", "scheduler "))
	u.wantFlags("run jobs/bqflat-job", "--task-timeout=4200s", "--max-retries=0", "--args=run")
	u.wantFlags("scheduler jobs/bqflat-job-repair", "--oauth-service-account-email="+invoker,
		"--uri=https://run.googleapis.com/v2/projects/acme/locations/us-central1/jobs/bqflat-job:run",
		`--message-body={"overrides":{"containerOverrides":[{"args":["run","--mode","repair"]}]}}`)
	u.has(fmt.Sprint(u.project.state()), "bqflat-invoker roles/run.jobsExecutorWithOverrides run jobs/bqflat-job")
	u.has(u.project.resources["logging metrics/bqflat_succeeded"]["--log-filter"], `job_name="bqflat-job"`)

	weekdays, err := deploy.ParseCron("0 * * * MON-FRI")
	u.must(err)
	plain := newUser(t).options
	u.options = plain
	u.options.Repair, u.options.Schedule = false, weekdays
	u.deploy()
	u.equal([]string{"run services/bqflat-alert", "run services/bqflat-refresh", "scheduler jobs/bqflat-refresh"},
		u.project.names("run ", "scheduler "))
	if state := fmt.Sprint(u.project.state()); strings.Contains(state, "no successful refresh") {
		t.Error("a schedule that skips days kept the policy that would fire on those days")
	}

	// A removal need not be told the form.
	u.withBackups().options.Job = true
	u.deploy()
	u.options = plain
	u.remove()
	u.equal([]string{}, u.project.names("run ", "scheduler "))
}

func TestMonitoringFollowsTheRecipients(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.secrets, u.options.EmailTo = nil, nil
	u.deploy()
	u.has(u.warned, "nobody to tell")

	const own = "projects/acme/notificationChannels/7000"
	u.project.channels = []*channel{{Name: own, DisplayName: "pager", Enabled: true}}
	u.options.EmailTo = []string{"old@example.com", "ops@example.com"}
	u.deploy()
	u.options.EmailTo, u.options.Channels = []string{"OPS@example.com"}, []string{"7000"}
	u.deploy()
	if len(u.project.channels) != 2 || u.project.channels[1].Labels[addressLabel] != "ops@example.com" {
		t.Fatalf("channels: %+v", u.project.channels)
	}
	kept := u.project.channels[1].Name
	for _, p := range u.project.policies {
		u.equal([]string{own, kept}, p.NotificationChannels)
	}

	// Without the flag, the addresses stay.
	u.options.EmailTo, u.options.Channels = nil, nil
	u.deploy()
	u.equal([]string{kept}, u.project.policies[0].NotificationChannels)
	if u.warned != "" {
		t.Error(u.warned)
	}

	u.project.channels[1].VerificationStatus = "UNVERIFIED"
	u.deploy()
	u.has(u.warned, "ops@example.com gets nothing until you verify it", "nobody to tell")
}

// released.tsv has the commands with which release 427af21 deployed these options, less those that only read.
func TestAReleasedDeploymentIsUpdatedInPlace(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.project.agents = []string{"pubsub"}
	recorded, err := os.ReadFile("testdata/released.tsv")
	u.must(err)
	for line := range strings.Lines(string(recorded)) {
		words := strings.Split(strings.TrimSpace(line), "\t")
		if words[0] == "curl" {
			resource := strings.TrimPrefix(words[len(words)-1], "https://monitoring.googleapis.com/v3/")
			_, err = u.project.Call(t.Context(), monitoring(http.MethodPost, resource, words[len(words)-2]))
		} else {
			_, err = u.project.Run(t.Context(), Command{Program: words[0], Args: words[1:], Secret: "stored"})
		}
		u.must(err)
	}
	before, settings := u.project.state(), map[string]map[string]string{}
	for key, flags := range u.project.resources {
		settings[key] = maps.Clone(flags)
	}

	u.secrets = nil
	u.deploy()
	u.equal([]string{
		"bqflat-builder roles/run.builder projects/acme", "iam service-accounts/" + builder,
		"policy bqflat: alerts are waiting, to 1",
	}, added(before, u.project.state()))
	u.equal([]string{}, added(u.project.state(), before))
	// Each setting is as it was, or has more at its end.
	for key, flags := range settings {
		for name, was := range flags {
			if now := u.project.resources[key][name]; name != "--source" && !strings.HasPrefix(now, was) {
				t.Errorf("%s: %s was %s, and is %s", key, name, was, now)
			}
		}
	}
}
