// Package deploy describes a deployment of bqflat as one plain value, and puts
// together what is uploaded. Its two subpackages are the views of that value:
// gcloud carries it out, prints it or removes it, and terraform writes it as a module.
package deploy

import (
	"slices"
	"time"

	"google.golang.org/api/monitoring/v3"
)

// Deployment is everything that bqflat keeps in a Google Cloud project.
type Deployment struct {
	Accounts []Account
	// Agents are Google's accounts that get a role. Each one's Key names its API.
	Agents []Account
	// JobLister is shared by the project's deployments.
	JobLister CustomRole
	Grants    []Grant

	Secrets       []Secret
	Topics        []string
	Subscriptions []Subscription

	// Refresh is a function or a job, and Alert is always a function.
	Refresh, Alert Program
	Schedules      []Schedule
	// Pages is nil without viewers.
	Pages *Pages

	Metric   Metric
	Policies []Policy
	// ChannelTitle is the display name of Cloud Monitoring's email channels.
	ChannelTitle string

	// Unused is what other options would have made, in an order in which it can be deleted.
	Unused []Ref
}

// Possible lists, kind by kind, the policies, schedules, subscriptions, topics and forms of the refresh that the
// deployment has, or would have with other options.
func (d Deployment) Possible(kinds ...Kind) []Ref {
	refs := append(slices.Clone(d.Unused), d.Refresh.Ref)
	for _, policy := range d.Policies {
		refs = append(refs, Ref{KindPolicy, policy.DisplayName})
	}
	for _, schedule := range d.Schedules {
		refs = append(refs, Ref{KindSchedule, schedule.Name})
	}
	for _, subscription := range d.Subscriptions {
		refs = append(refs, Ref{KindSubscription, subscription.Name})
	}
	for _, topic := range d.Topics {
		refs = append(refs, Ref{KindTopic, topic})
	}
	slices.SortStableFunc(refs, func(a, b Ref) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	return slices.DeleteFunc(refs, func(r Ref) bool { return !slices.Contains(kinds, r.Kind) })
}

// Kind is a kind of resource, as a message names it.
type Kind string

// The kinds of resource.
const (
	KindProject      Kind = "project"
	KindAccount      Kind = "service account"
	KindRole         Kind = "role"
	KindDataset      Kind = "dataset"
	KindBucket       Kind = "bucket"
	KindSecret       Kind = "secret"
	KindTopic        Kind = "topic"
	KindSubscription Kind = "subscription"
	KindFunction     Kind = "function"
	KindService      Kind = "service"
	KindJob          Kind = "job"
	KindSchedule     Kind = "schedule"
	KindMetric       Kind = "log metric"
	KindPolicy       Kind = "policy"
)

// Ref names a resource of this kind.
func (k Kind) Ref(name string) Ref { return Ref{k, name} }

// Ref names a resource. An account's name is its address, and a policy's its title.
type Ref struct {
	Kind Kind
	Name string
}

func (r Ref) String() string { return string(r.Kind) + " " + r.Name }

// Account is a service account.
type Account struct {
	// Key says what the account is for, as in "runner".
	Key, Email string
	// ID and Title are empty for an account that Google makes.
	ID, Title string
}

// Ref names the account.
func (a Account) Ref() Ref { return Ref{KindAccount, a.Email} }

// Member is the account as IAM writes it.
func (a Account) Member() string { return "serviceAccount:" + a.Email }

// CustomRole is a role with one permission.
type CustomRole struct {
	// Name is ID with its project, as a Grant has it.
	ID, Name, Title, Permission string
}

// Grant gives an account a role on a resource.
type Grant struct {
	To   Account
	Role string
	On   Ref
}

// Secret is a secret in Secret Manager, and the variable in which a program gets it.
type Secret struct{ Name, Variable string }

// Variable is an environment variable.
type Variable struct{ Name, Value string }

// Subscription is a Pub/Sub subscription. None ever expires: Pub/Sub would
// delete one that is idle for 31 days, as these are when all is well.
type Subscription struct {
	Name, Topic string
	// Push is nil for a subscription that only keeps messages.
	Push *Push
}

// Push says how messages reach the Alert function.
type Push struct {
	Filter string
	// Path follows the function's address.
	Path                            string
	As                              Account
	AckDeadline, MinRetry, MaxRetry time.Duration
	DeadLetterTopic                 string
	MaxAttempts                     int
}

// Program is a private Cloud Run function, job or service.
type Program struct {
	Ref       Ref
	As        Account
	Memory    string
	Timeout   time.Duration
	Variables []Variable
	Secrets   []Secret

	// A function has an EntryPoint. The others run the image, with Args.
	EntryPoint string
	Args       []string
	// A job has neither of these.
	MaxInstances, Concurrency int
}

// IsJob reports whether the program is a Cloud Run job.
func (p Program) IsJob() bool { return p.Ref.Kind == KindJob }

// Schedule is a Cloud Scheduler job that posts JSON to start the refresh. Cron
// is in UTC. There are no retries: the next slot is the retry, and Cloud
// Scheduler would also repeat a 4xx.
type Schedule struct {
	Name, Cron, Body string
	As               Account
	// Deadline is how long a function's answer is waited for.
	Deadline time.Duration
	// JobURL starts a job. A function's address is known only once it is deployed.
	JobURL string
}

// Metric counts log lines.
type Metric struct{ Name, Description, Filter string }

// Policy is a Cloud Monitoring alerting policy, with one condition and no channels yet.
type Policy struct {
	Key string
	monitoring.AlertPolicy
}
