package deploy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
)

// The defaults of the options.
const (
	DefaultName     = "bqflat"
	DefaultRegion   = "us-central1"
	DefaultRuntime  = "go126"
	DefaultSchedule = "0 * * * *"
	DefaultTimeout  = 25 * time.Minute
)

// The variables that hold the secrets, here and in the Alert function.
const (
	SlackVariable = "SLACK_WEBHOOK_URL"
	SMTPVariable  = "SMTP_URL"
)

// The deadlines nest. After its timeout a run needs 30 s to cancel and publish.
// Cloud Run waits longer than that, and Cloud Scheduler longer still.
const (
	cloudRunMargin   = 2 * time.Minute
	schedulerMargin  = 4 * time.Minute
	longestScheduler = 30 * time.Minute
	longestJob       = 24 * time.Hour
)

// Options are what the user chose, with flags and in the config.
type Options struct {
	Project, Region, SchedulerRegion string
	// Name starts every resource's name.
	Name, Runtime string
	Job           bool
	Schedule      Cron
	Timeout       time.Duration

	EmailTo   []string
	EmailFrom string
	// Channels are the numbers of the user's own Cloud Monitoring channels.
	Channels []string

	HasConfig, Repair bool
	// Settings are those that override the config's.
	Settings []Variable
	// HasURL is true when the user has said what the deployment's address is.
	HasURL           bool
	Branch, Location string
	// Datasets are all that bqflat writes to: the merchants', their backups', and the combined one.
	Datasets []string
	// MerchantDatasets and BackupDatasets are the first two kinds.
	MerchantDatasets, BackupDatasets []string
	// Viewers are the addresses of all who may open any page.
	Viewers []string
	// MerchantSlackVariables are the variables that may hold a merchant's own webhook.
	MerchantSlackVariables []string
	// Recipient is one address to which the config sends digests or watches, or "".
	Recipient string
	// Backup is true for a daily backup. Bucket is where it is exported to, or "".
	Backup bool
	Bucket string
}

var (
	projectID = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	// An account's id has 30 characters at most, and "-invoker" takes eight.
	prefix     = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,20}[a-z0-9])?$`)
	regionName = regexp.MustCompile(`^(africa|asia|australia|europe|me|northamerica|southamerica|us)-` +
		`(central|north|south|(north|south)?(east|west))[1-9]\d?$`)
	runtimeID = regexp.MustCompile(`^go1(2[6-9]|[3-9]\d)$`)
	address   = regexp.MustCompile(`^[A-Za-z0-9._%+'-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+$`)
	channelID = regexp.MustCompile(`^\d+$`)
)

// Check refuses what can be seen to be wrong without Google Cloud. The values
// end up in filters and in gcloud's list syntax, so their patterns are narrow.
func (o Options) Check() error {
	type rule struct {
		flag    string
		values  []string
		pattern *regexp.Regexp
		want    string
	}
	var senders []string
	if o.EmailFrom != "" {
		senders = []string{o.EmailFrom}
	}
	for _, r := range []rule{
		{"--project", []string{o.Project}, projectID, "a project id, such as acme-analytics"},
		{"--region", []string{o.Region}, regionName, "a region, such as us-central1"},
		{"--scheduler-region", []string{o.SchedulerRegion}, regionName, "a region, such as us-central1"},
		{"--name", []string{o.Name}, prefix, "up to 22 lower-case letters, digits and hyphens"},
		{"--runtime", []string{o.Runtime}, runtimeID, "go126 or a later Go runtime, such as go127"},
		{"--email-to", o.EmailTo, address, "addresses separated by commas"},
		{"--email-from", senders, address, "an address, such as bqflat@example.com"},
		{"--notification-channel", o.Channels, channelID, "a channel's number or full name"},
	} {
		for _, value := range r.values {
			if !r.pattern.MatchString(value) {
				return outcome.Refusal("Correct "+r.flag+".", "%s is '%.100s', but must be %s", r.flag, value, r.want)
			}
		}
	}
	for _, v := range o.Settings {
		if strings.Contains(v.Value, "|") {
			return outcome.Refusal("Write it without one.", "%s has a |, at which gcloud would split it", v.Name)
		}
	}
	switch {
	case strings.HasPrefix(o.Name, "goog"):
		return outcome.Refusal("Correct --name.", "--name is '%s', but no Pub/Sub topic may start with goog", o.Name)
	case o.Timeout < time.Second || o.Timeout > longestJob:
		return outcome.Refusal("Correct --timeout.", "--timeout must be between 1s and 24h")
	case !o.Job && o.Timeout+schedulerMargin > longestScheduler:
		return outcome.Refusal("Add --job for longer runs.",
			"--timeout is at most 26m for a function, because Cloud Scheduler waits only 30m")
	}
	return nil
}

// CheckEmail refuses a deployment that could not send its email. secrets are the variables that it would have.
func (o Options) CheckEmail(secrets []string) error {
	hasServer := slices.Contains(secrets, SMTPVariable)
	switch {
	case !hasServer && o.Recipient != "":
		return outcome.Refusal("Set "+SMTPVariable+" and pass --email-from, or take the address out of `to`.",
			"The config sends email to %s, but no mail server is set", o.Recipient)
	case hasServer && (o.EmailFrom == "" || len(o.EmailTo) == 0 && o.Recipient == ""):
		return outcome.Refusal(fmt.Sprintf("Pass both. To go without email, unset %s and delete the secret %s, "+
			"or a Terraform module's variables.tf.", SMTPVariable, o.SecretName(SMTPVariable)),
			"Email needs --email-to and --email-from")
	}
	return nil
}

// NeedsImage reports whether anything runs the image: the job or the pages.
func (o Options) NeedsImage() bool { return o.Job || len(o.Viewers) > 0 }

// Warnings lists what is allowed but probably not meant.
func (o Options) Warnings() []string {
	var warnings []string
	if !o.Schedule.daily {
		warnings = append(warnings, "This schedule skips days, so no alert can tell when runs have stopped.")
	}
	if o.Timeout > o.Schedule.pause {
		warnings = append(warnings, fmt.Sprintf("The timeout of %s is longer than the schedule's pause, "+
			"so a slow run will delay or overlap the next.", outcome.FormatDuration(o.Timeout)))
	}
	if !o.Schedule.daily || o.Schedule.pause > 3*time.Hour {
		warnings = append(warnings, "This schedule pauses for over three hours. "+
			"UltraCart clears its change log in that time, so the tutorial's procedures can miss deletions.")
	}
	return warnings
}

// Seconds writes a duration as Google's APIs do.
func Seconds(d time.Duration) string { return fmt.Sprintf("%ds", int(d.Seconds())) }
