package gcloud

import (
	"slices"
	"strings"
	"testing"
)

func TestThePagesFollowTheViewers(t *testing.T) {
	t.Parallel()
	u := newUser(t).withBackups()
	u.deploy()
	without := u.project.state()
	if variables := u.project.resources["run services/bqflat-refresh"]["--set-env-vars"]; strings.Contains(variables, "URL") {
		t.Errorf("messages would link to a private address: %s", variables)
	}

	u.withViewers("gone@example.com", "me@example.com").deploy()
	u.withViewers("me@example.com", "new@example.com").deploy()
	u.equal([]string{
		"bqflat-pages roles/bigquery.dataViewer datasets/acme.flat_acme",
		"bqflat-pages roles/bigquery.dataViewer datasets/acme.flat_bolt",
		"bqflat-pages roles/bigquery.jobUser projects/acme",
		"iam service-accounts/bqflat-pages@acme.iam.gserviceaccount.com",
		"run services/bqflat-pages",
		"service-123 roles/run.invoker run services/bqflat-pages",
		"user:me@example.com roles/iap.httpsResourceAccessor run services/bqflat-pages",
		"user:new@example.com roles/iap.httpsResourceAccessor run services/bqflat-pages",
	}, added(without, u.project.state()))
	u.wantFlags("run services/bqflat-pages", "--iap=", "--no-allow-unauthenticated=",
		"--args=serve,--iap-audience=/projects/123/locations/us-central1/services/bqflat-pages",
		"--set-env-vars=^|^BQFLAT_PROJECT=acme|BQFLAT_CONFIG=bqflat.yaml")
	u.has(u.project.resources["run services/bqflat-refresh"]["--set-env-vars"],
		"BQFLAT_URL=https://bqflat-pages-123.us-central1.run.app")

	u.withViewers().deploy()
	u.equal(without, u.project.state())

	// A removal need not be told of them.
	u.withViewers("me@example.com").deploy()
	u.withViewers().remove()
	u.equal([]string{}, slices.DeleteFunc(u.project.state(), func(item string) bool {
		return !strings.Contains(item, "bqflat-")
	}))
}

func TestAMerchantsWebhookIsKeptAndRemoved(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.options.MerchantSlackVariables = []string{"SLACK_WEBHOOK_URL_ACME", "SLACK_WEBHOOK_URL_BOLT"}
	u.secrets = Secrets{"SLACK_WEBHOOK_URL_BOLT": "https://hooks.example/bolt"}
	for range 2 {
		u.deploy()
		u.wantFlags("run services/bqflat-alert", "--set-secrets=SLACK_WEBHOOK_URL_BOLT=bqflat-slack-webhook-url-bolt:latest")
		u.secrets = nil
	}
	u.options.MerchantSlackVariables = nil
	u.remove()
	u.equal([]string{}, u.project.names("secrets/"))
}
