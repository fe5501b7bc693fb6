package terraform

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	diff "github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/deploy"
	"github.com/bqflat/bqflat/internal/deploy/gcloud"
)

// A pairing says how a gcloud command and a kind of resource name the same settings.
type pairing struct {
	command, kind, name string
	// settings are "--flag=attribute".
	settings string
}

var pairings = []pairing{
	{"iam service-accounts create", "google_service_account", "account_id", "--display-name=display_name"},
	{"iam roles create", "google_project_iam_custom_role", "role_id", "--title=title --permissions=permissions"},
	{"secrets create", "google_secret_manager_secret", "secret_id", ""},
	{"pubsub topics create", "google_pubsub_topic", "name", ""},
	{"pubsub subscriptions create", "google_pubsub_subscription", "name", `--topic=topic --message-filter=filter
		--push-endpoint=push_endpoint --push-auth-service-account=service_account_email --expiration-period=ttl
		--push-auth-token-audience=audience --ack-deadline=ack_deadline_seconds --min-retry-delay=minimum_backoff
		--max-retry-delay=maximum_backoff --dead-letter-topic=dead_letter_topic
		--max-delivery-attempts=max_delivery_attempts`},
	{"run deploy", "google_cloudfunctions2_function", "name", `--function=entry_point --base-image=runtime
		--timeout=timeout_seconds --max-instances=max_instance_count --concurrency=max_instance_request_concurrency
		--service-account=service_account_email --memory=available_memory --region=location`},
	{"run deploy --iap", "google_cloud_run_v2_service", "name", `--args=args --timeout=timeout --iap=iap_enabled
		--max-instances=max_instance_count --concurrency=max_instance_request_concurrency
		--service-account=service_account --memory=memory --region=location`},
	{"run jobs deploy", "google_cloud_run_v2_job", "name", `--args=args --task-timeout=timeout
		--max-retries=max_retries --service-account=service_account --memory=memory --region=location`},
	{"scheduler jobs create http", "google_cloud_scheduler_job", "name", `--schedule=schedule --time-zone=time_zone
		--message-body=body --uri=uri --attempt-deadline=attempt_deadline --oidc-token-audience=audience
		--oidc-service-account-email=service_account_email`},
	{"logging metrics create", "google_logging_metric", "name", "--description=description --log-filter=filter"},
}

// facts are what a view sets, one to a line.
type facts []string

var spelling = regexp.MustCompile(`^never$|^(\d+)s$|(\.app)/$`)

func (f *facts) add(subject, setting, value string) {
	// The provider has no "never", counts some times without a unit, and ends a bare address with a slash.
	*f = append(*f, subject+": "+setting+" = "+spelling.ReplaceAllString(value, "$1$2"))
}

var grantSQL = regexp.MustCompile("^GRANT `(.*)` ON SCHEMA `acme\\.(.*)` TO '(.*)'$")

// Run makes facts a gcloud.Cloud.
func (f *facts) Run(_ context.Context, c gcloud.Command) (string, error) {
	var words []string
	flags := map[string]string{}
	for _, arg := range c.Args {
		if name, value, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") {
			flags[strings.Replace(name, "oauth", "oidc", 1)] = value
		} else {
			words = append(words, arg)
		}
	}
	command, name := strings.Join(words[:len(words)-1], " "), strings.TrimPrefix(words[len(words)-1], "gs://")
	if _, hasIAP := flags["--iap"]; hasIAP {
		command, flags["--iap"] = command+" --iap", "true"
	}
	if command == "iap web" {
		command, name = name, flags["--service"]
	}
	if m := grantSQL.FindStringSubmatch(name); m != nil {
		f.add("grant on "+m[2], m[3], m[1])
	} else if strings.HasSuffix(command, "add-iam-policy-binding") {
		f.add("grant on "+name, flags["--member"], flags["--role"])
	}
	for _, p := range pairings {
		if p.command == command {
			f.addSettings(p, name, func(flag, _ string) string { return flags[flag] })
		}
	}
	variables := strings.TrimPrefix(flags["--set-env-vars"], "^|^") + "|" +
		strings.ReplaceAll(flags["--set-secrets"], ",", "|")
	for pair := range strings.SplitSeq(variables, "|") {
		if variable, value, set := strings.Cut(pair, "="); set {
			f.add(name, variable, value)
		}
	}
	return c.Sample, nil
}

func (f *facts) addSettings(p pairing, name string, value func(flag, attribute string) string) {
	f.add(p.kind, "name", name)
	for setting := range strings.FieldsSeq(p.settings) {
		flag, attribute, _ := strings.Cut(setting, "=")
		f.add(name, attribute, value(flag, attribute))
	}
}

// Call reads the policies.
func (f *facts) Call(_ context.Context, r gcloud.Request) (string, error) {
	if !strings.HasSuffix(r.Path, "/alertPolicies") {
		return r.Sample, nil
	}
	type condition struct{ Query, Filter, Duration string }
	var policy struct {
		DisplayName string
		Conditions  []struct{ ConditionPrometheusQueryLanguage, ConditionMatchedLog, ConditionThreshold condition }
	}
	err := json.Unmarshal([]byte(r.Body), &policy)
	for _, one := range policy.Conditions {
		c := cmp.Or(one.ConditionPrometheusQueryLanguage, one.ConditionMatchedLog, one.ConditionThreshold)
		f.add(policy.DisplayName, c.Query+c.Filter, c.Duration)
	}
	return r.Sample, err
}

func moduleFacts(resources []resource) facts {
	var f facts
	for _, r := range resources {
		s := r.settings
		if s["role"] != "" {
			on := cmp.Or(s["dataset_id"], s["bucket"], s["secret_id"], s["topic"], s["subscription"],
				s["service_account_id"], s["cloud_run_service_name"], s["name"], s["project"])
			members := cmp.Or(s["member"], s["for_each"], "serviceAccount:"+s["user_by_email"])
			for member := range strings.SplitSeq(members, ",") {
				f.add("grant on "+on, member, s["role"])
			}
		}
		if r.kind == "google_monitoring_alert_policy" {
			f.add(s["display_name"], s["query"]+s["filter"], s["duration"])
		}
		for _, p := range pairings {
			if p.kind == r.kind {
				f.addSettings(p, s[p.name], func(_, attribute string) string { return s[attribute] })
			}
		}
		for name, value := range s {
			if name == strings.ToUpper(name) {
				f.add(s["name"], name, value)
			}
		}
	}
	return f
}

func TestTheModuleIsTheDeploymentThatGcloudMakes(t *testing.T) {
	t.Parallel()
	for _, job := range []bool{false, true} {
		o, dir := fullOptions(t, job), t.TempDir()
		_, err := Write(dir, o, deploy.Upload{}, o.SecretVariables())
		must(t, err)
		got := moduleFacts(readModule(t, dir))

		var want facts
		deployer := gcloud.Deployer{Cloud: &want, Options: o, Say: func(string) {}, Warn: func(string) {}}
		_, err = deployer.Deploy(t.Context(), deploy.Upload{},
			gcloud.Secrets{deploy.SlackVariable: "given", deploy.SMTPVariable: "given", "SLACK_WEBHOOK_URL_ACME": "given"})
		must(t, err)
		// The one difference: Terraform builds through the Cloud Functions API.
		want.add("grant on acme", "serviceAccount:shop-2-builder@acme.iam.gserviceaccount.com",
			"roles/cloudbuild.builds.builder")

		slices.Sort(want)
		slices.Sort(got)
		if d := diff.Diff(want, got); d != "" || len(got) < 100 {
			t.Errorf("with job %v, in %d facts: %s", job, len(got), d)
		}
		t.Logf("compared %d facts", len(got))
	}
}
