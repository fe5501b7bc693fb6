package deploy

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/api/monitoring/v3"

	"github.com/bqflat/bqflat/internal/outcome"
)

// Cloud Monitoring's limits on a PromQL condition.
const (
	longestRetest   = 24 * time.Hour
	longestLookback = 25 * time.Hour // the retest and the query's window together
)

// addMonitoring describes what Pub/Sub cannot report: that nothing ran, and
// that an alert could not be delivered.
func (d *Deployment) addMonitoring(o Options) {
	resourceType, label := "cloud_run_revision", "service_name"
	if o.Job {
		resourceType, label = "cloud_run_job", "job_name"
	}
	d.ChannelTitle = o.Name + " alerts"
	d.Metric = Metric{
		Name:        strings.ReplaceAll(o.Name, "-", "_") + "_succeeded",
		Description: "Successful refreshes by " + o.Name,
		Filter: fmt.Sprintf("resource.type=%q resource.labels.%s=%q %s",
			resourceType, label, d.Refresh.Ref.Name, successFilter(o)),
	}
	d.Policies = []Policy{undeliveredPolicy(o, d.Alert), backlogPolicy(o)}

	silence := silencePolicy(o, d.Metric, resourceType)
	if o.Schedule.daily {
		d.Policies = append(d.Policies, silence)
	} else {
		d.Unused = append(d.Unused, Ref{KindPolicy, silence.DisplayName})
	}
}

// successFilter matches the last line of a run that refreshed the deployment's own tables.
func successFilter(o Options) string {
	terms := []string{`jsonPayload.event="run_finished"`, `jsonPayload.status="ok"`}
	for _, mode := range outcome.Modes() {
		if !outcome.Mode(mode).Traits().ProvesFresh {
			terms = append(terms, fmt.Sprintf("jsonPayload.mode!=%q", mode))
		}
	}
	branch := "NOT jsonPayload.branch:*"
	if o.Branch != "" {
		branch = fmt.Sprintf("jsonPayload.branch=%q", o.Branch)
	}
	return strings.Join(append(terms, branch), " ")
}

// silencePolicy is not an absence condition, which stays quiet until its first
// point, and takes a zero for one. Its query fires in both cases. Most of the
// wait is in the retest, which gives a new deployment time for its first run.
func silencePolicy(o Options, metric Metric, resourceType string) Policy {
	const late = 25 * time.Minute // for a start or a log line that is late
	silence := o.Schedule.pause + o.Timeout.Truncate(time.Minute) + late
	silence = min(max(silence, 150*time.Minute), longestLookback)
	window := max(30*time.Minute, silence-longestRetest)
	advice := "The flat tables are going stale. Check that the Cloud Scheduler job is enabled, " +
		"then read the Cloud Run logs of " + o.Name + "."
	return o.policy("silence", "no successful refresh", advice, &monitoring.Condition{
		DisplayName: fmt.Sprintf("No run has succeeded for %.0f minutes", silence.Minutes()),
		ConditionPrometheusQueryLanguage: &monitoring.PrometheusQueryLanguageCondition{
			Query: fmt.Sprintf("absent(sum(increase(logging_googleapis_com:user_%s{monitored_resource=%q}[%.0fm])) > 0)",
				metric.Name, resourceType, window.Minutes()),
			Duration:                Seconds(silence - window),
			EvaluationInterval:      "60s",
			DisableMetricValidation: true, // a new metric is unknown until its first point
		},
	})
}

func undeliveredPolicy(o Options, alert Program) Policy {
	advice := "Slack or email did not get an alert. The logs of " + alert.Ref.Name + " say why."
	p := o.policy("undelivered", "an alert was not delivered", advice, &monitoring.Condition{
		DisplayName: "The Alert function logged an error",
		ConditionMatchedLog: &monitoring.LogMatch{Filter: fmt.Sprintf(
			`resource.type="cloud_run_revision" resource.labels.service_name=%q severity>=ERROR`, alert.Ref.Name)},
	})
	hourly := &monitoring.NotificationRateLimit{Period: Seconds(time.Hour)}
	p.AlertStrategy = &monitoring.AlertStrategy{NotificationRateLimit: hourly}
	return p
}

// backlogPolicy covers a push that Cloud Run refuses with 401 or 403, which
// logs no error, and the dead letters that follow.
func backlogPolicy(o Options) Policy {
	const wait = 15 * time.Minute
	advice := "Pub/Sub cannot deliver an alert, or has given up. Deploy again to restore its grants. " +
		"Read and clear the dead letters with `gcloud pubsub subscriptions pull " + o.deadLetters() +
		" --auto-ack --limit=100`."
	return o.policy("backlog", "alerts are waiting", advice, &monitoring.Condition{
		DisplayName: fmt.Sprintf("An alert has waited for %.0f minutes", wait.Minutes()),
		ConditionThreshold: &monitoring.MetricThreshold{
			Filter: `resource.type="pubsub_subscription" AND ` +
				`metric.type="pubsub.googleapis.com/subscription/oldest_unacked_message_age" AND ` +
				fmt.Sprintf("resource.labels.subscription_id=one_of(%q, %q)", o.alerts(), o.deadLetters()),
			Comparison: "COMPARISON_GT", ThresholdValue: wait.Seconds(), Duration: "60s",
		},
	})
}

func (o Options) policy(key, title, advice string, condition *monitoring.Condition) Policy {
	return Policy{key, monitoring.AlertPolicy{
		DisplayName: o.Name + ": " + title, Combiner: "OR", Conditions: []*monitoring.Condition{condition},
		Documentation: &monitoring.Documentation{MimeType: "text/markdown", Content: advice},
	}}
}
