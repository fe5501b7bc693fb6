package gcloud

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/deploy"
)

// A user deploys two merchants to a project, with Slack and email.
type user struct {
	t       *testing.T
	project *project
	options deploy.Options
	secrets Secrets
	// said and warned are of the last run, as is the project's log.
	said, warned string
}

func newUser(t *testing.T) *user {
	t.Helper()
	hourly, err := deploy.ParseCron(deploy.DefaultSchedule)
	if err != nil {
		t.Fatal(err)
	}
	return &user{
		t:       t,
		project: newProject(),
		secrets: Secrets{
			deploy.SlackVariable: "https://hooks.example/hunter2",
			deploy.SMTPVariable:  "smtp://me:hunter2 $x@mail.example",
		},
		options: deploy.Options{
			Project: "acme", Region: "us-central1", SchedulerRegion: "us-central1", Name: "bqflat", Runtime: "go126",
			Schedule: hourly, Timeout: deploy.DefaultTimeout, HasConfig: true, Repair: true,
			EmailTo: []string{"ops@example.com"}, EmailFrom: "bqflat@example.com",
			Location: "US", Datasets: []string{"flat_acme", "flat_bolt"},
		},
	}
}

func (u *user) withBackups() *user {
	u.options.Datasets = append(u.options.Datasets, "flat_acme_backups", "flat_all")
	u.options.BackupDatasets = []string{"flat_acme_backups"}
	u.options.Backup, u.options.Bucket = true, "acme-backups"
	return u
}

func (u *user) withViewers(addresses ...string) *user {
	u.options.Viewers, u.options.MerchantDatasets = addresses, []string{"flat_acme", "flat_bolt"}
	return u
}

func (u *user) deployer() Deployer {
	u.said, u.warned, u.project.log = "", "", nil
	return Deployer{
		Cloud:   u.project,
		Options: u.options,
		Say:     func(line string) { u.said += line + "\n" },
		Warn:    func(line string) { u.warned += line + "\n" },
		Sleep: func(_ context.Context, d time.Duration) error {
			u.project.slept += d
			return nil
		},
	}
}

func (u *user) tryDeploy() error {
	_, err := u.deployer().Deploy(u.t.Context(), deploy.Upload{}, u.secrets)
	return err
}

func (u *user) tryRemove() error { return u.deployer().Remove(u.t.Context()) }

func (u *user) deploy() {
	u.t.Helper()
	u.must(u.tryDeploy())
}

func (u *user) remove() {
	u.t.Helper()
	u.must(u.tryRemove())
}

func (u *user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) equal(want, got []string) {
	u.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		u.t.Error(diff)
	}
}

func (u *user) has(text string, parts ...string) {
	u.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// wantFlags checks a resource's settings, each written as --name=value.
func (u *user) wantFlags(resource string, flags ...string) {
	u.t.Helper()
	for _, flag := range flags {
		name, want, _ := strings.Cut(flag, "=")
		if got, set := u.project.resources[resource][name]; !set || got != want {
			u.t.Errorf("%s has %s=%s, want %s", resource, name, got, flag)
		}
	}
}

// added returns what after has and before has not.
func added(before, after []string) []string {
	return slices.DeleteFunc(slices.Clone(after), func(item string) bool { return slices.Contains(before, item) })
}
