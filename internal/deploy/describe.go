package deploy

import (
	"slices"
	"strings"
	"time"
)

var apis = []string{
	"artifactregistry.googleapis.com",
	"bigquery.googleapis.com",
	"cloudbuild.googleapis.com",
	"cloudfunctions.googleapis.com",
	"cloudresourcemanager.googleapis.com",
	"cloudscheduler.googleapis.com",
	"iam.googleapis.com",
	"logging.googleapis.com",
	"monitoring.googleapis.com",
	"pubsub.googleapis.com",
	"run.googleapis.com",
	"secretmanager.googleapis.com",
}

// APIs lists those that the deployment needs enabled.
func (o Options) APIs() []string {
	if len(o.Viewers) > 0 {
		return append(slices.Clip(apis), "iap.googleapis.com")
	}
	return apis
}

// Facts are what a description needs beside the options. Each view finds them out in its own way.
type Facts struct {
	ProjectNumber string
	// Secrets lists the variables whose secrets are given now, or kept from before.
	Secrets []string
}

// Topic is where outcomes are published.
func (o Options) Topic() string { return o.Name + "-outcomes" }

// SecretVariables lists every secret that the deployment can have.
func (o Options) SecretVariables() []string {
	return append([]string{SlackVariable, SMTPVariable}, o.MerchantSlackVariables...)
}

// SecretName is the name of the secret that holds a variable.
func (o Options) SecretName(variable string) string {
	return o.Name + "-" + strings.ToLower(strings.ReplaceAll(variable, "_", "-"))
}

// Runner is the account that reads and writes BigQuery.
func (o Options) Runner() Account { return o.account("runner", "refreshes the flat tables") }

// Builder is the account that builds from source. A project's default one may be missing.
func (o Options) Builder() Account { return o.account("builder", "builds the programs") }

func (o Options) invoker() Account {
	return o.account("invoker", "calls Cloud Run for Cloud Scheduler and Pub/Sub")
}

func (o Options) alerter() Account { return o.account("alerter", "sends alerts") }

func (o Options) account(key, purpose string) Account {
	id := o.Name + "-" + key
	return Account{
		Key:   key,
		ID:    id,
		Email: id + "@" + o.Project + ".iam.gserviceaccount.com",
		Title: o.Name + ": " + purpose,
	}
}

// Describe returns the deployment that the options ask for.
func Describe(o Options, facts Facts) Deployment {
	d := Deployment{Accounts: []Account{o.Runner(), o.invoker(), o.alerter(), o.Builder()}}
	d.addAccess(o)
	d.addAlertFunction(o, facts)
	d.addTopics(o, facts)
	d.addPages(o, facts)
	d.addRefresh(o)
	d.addMonitoring(o)
	return d
}

func (d *Deployment) grant(to Account, role string, on Ref) {
	d.Grants = append(d.Grants, Grant{To: to, Role: role, On: on})
}

func (d *Deployment) addAgent(api string, facts Facts) Account {
	agent := Account{Key: api, Email: "service-" + facts.ProjectNumber + "@gcp-sa-" + api + ".iam.gserviceaccount.com"}
	d.Agents = append(d.Agents, agent)
	return agent
}

// configVariables give a program the project, the config and the settings that override the config.
func (o Options) configVariables(more ...Variable) []Variable {
	variables := append([]Variable{{"BQFLAT_PROJECT", o.Project}}, more...)
	if o.HasConfig {
		variables = append(variables, Variable{"BQFLAT_CONFIG", configName})
	}
	return append(variables, o.Settings...)
}

func (d *Deployment) addAccess(o Options) {
	// A hand-written procedure's row counts are on its child jobs, which jobUser may not list.
	const lister = "bqflatJobLister"
	d.JobLister = CustomRole{
		ID:         lister,
		Name:       "projects/" + o.Project + "/roles/" + lister,
		Title:      "bqflat job lister",
		Permission: "bigquery.jobs.list",
	}
	project := Ref{KindProject, o.Project}
	d.grant(o.Runner(), "roles/bigquery.jobUser", project)
	d.grant(o.Runner(), d.JobLister.Name, project)
	d.grant(o.Builder(), "roles/run.builder", project)

	for _, dataset := range o.Datasets {
		role := "roles/bigquery.dataEditor"
		if slices.Contains(o.BackupDatasets, dataset) {
			role = "roles/bigquery.dataOwner" // each backup takes access from whoever has lost it on the dataset
		}
		d.grant(o.Runner(), role, Ref{KindDataset, dataset})
	}
	if o.Bucket != "" {
		d.grant(o.Runner(), "roles/storage.objectUser", Ref{KindBucket, o.Bucket})
	}
}

func (d *Deployment) addAlertFunction(o Options, facts Facts) {
	var email []Variable
	if slices.Contains(facts.Secrets, SMTPVariable) {
		email = []Variable{{"ALERT_EMAIL_FROM", o.EmailFrom}, {"ALERT_EMAIL_TO", strings.Join(o.EmailTo, ",")}}
	}
	for _, variable := range facts.Secrets {
		secret := Secret{Name: o.SecretName(variable), Variable: variable}
		d.Secrets = append(d.Secrets, secret)
		d.grant(o.alerter(), "roles/secretmanager.secretAccessor", Ref{KindSecret, secret.Name})
	}
	d.Alert = Program{
		Ref:          Ref{KindFunction, o.Name + "-alert"},
		EntryPoint:   "Alert",
		As:           o.alerter(),
		Memory:       "512Mi",
		Timeout:      150 * time.Second,
		MaxInstances: 1, // that is where a redelivery finds what was already sent
		Concurrency:  8,
		Variables:    o.configVariables(email...), // the config has the recipients of digests
		Secrets:      d.Secrets,
	}
	d.grant(o.invoker(), "roles/run.invoker", d.Alert.Ref)
}

func (o Options) alerts() string      { return o.Name + "-alerts" }
func (o Options) deadLetters() string { return o.Name + "-dead-letters" }

func (d *Deployment) addTopics(o Options, facts Facts) {
	d.Topics = []string{o.Topic(), o.deadLetters()}
	d.Subscriptions = []Subscription{
		// A topic keeps nothing without a subscription.
		{Name: o.deadLetters(), Topic: o.deadLetters()},
		{Name: o.alerts(), Topic: o.Topic(), Push: &Push{
			Filter: `attributes.alert != "none"`,
			// The Functions Framework logs a warning for every push unless the path names the topic.
			Path:            "/projects/" + o.Project + "/topics/" + o.Topic(),
			As:              o.invoker(),
			AckDeadline:     180 * time.Second,
			MinRetry:        10 * time.Second,
			MaxRetry:        10 * time.Minute,
			DeadLetterTopic: o.deadLetters(),
			MaxAttempts:     50,
		}},
	}
	pubsub := d.addAgent("pubsub", facts)
	d.grant(o.Runner(), "roles/pubsub.publisher", Ref{KindTopic, o.Topic()})
	d.grant(pubsub, "roles/pubsub.publisher", Ref{KindTopic, o.deadLetters()})
	d.grant(pubsub, "roles/iam.serviceAccountTokenCreator", o.invoker().Ref())
	d.grant(pubsub, "roles/pubsub.subscriber", Ref{KindSubscription, o.alerts()})
}
