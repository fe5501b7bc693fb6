package gcloud

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestARunThatFailsAtAnyCommandFinishesWhenRunAgain(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name          string
		job, removing bool
	}{{"function", false, false}, {"job", true, false}, {"removal", false, true}} {
		// start returns a user, and the run that is to be failed.
		start := func() (*user, func() error) {
			u := newUser(t).withBackups()
			u.options.Job = c.job
			if c.job || c.removing {
				u.withViewers("me@example.com")
			}
			if c.removing {
				u.deploy()
				return u, u.tryRemove
			}
			return u, u.tryDeploy
		}
		whole, run := start()
		whole.must(run())
		t.Logf("%s: %d commands", c.name, len(whole.project.log))
		for n, line := range whole.project.log {
			for _, losesAnswer := range []bool{false, true} {
				u, run := start()
				u.project.losesAnswer = losesAnswer
				u.project.fail = func(string) bool { return len(u.project.log) > n }
				if err := run(); !errors.As(err, new(*Stopped)) {
					t.Fatalf("%s, failing from %s: %v", c.name, line, err)
				}
				u.project.fail = nil
				u.must(run())
				if diff := cmp.Diff(whole.project.state(), u.project.state()); diff != "" {
					t.Errorf("%s, failing from %s: %s", c.name, line, diff)
				}
			}
		}
	}
}

func failing(text string) func(string) bool {
	return func(line string) bool { return strings.Contains(line, text) }
}

func TestAFailureSaysWhatExists(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.project.fail = failing("topics create bqflat-dead-letters")
	message := fmt.Sprint(u.tryDeploy())
	u.has(message, `Stopped at "Connecting the topic"`,
		"`gcloud pubsub topics create bqflat-dead-letters` failed: PERMISSION_DENIED",
		"In place so far: role bqflatJobLister, service account bqflat-runner@",
		"function bqflat-alert, topic bqflat-outcomes.")
}

func TestAFirstBuildWaitsForItsGrant(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.project.grantDelay = 7 * time.Minute
	u.deploy()
	u.has(u.warned, "missing required IAM permissions", "again in 20 seconds")

	// A later build has no such excuse, and a grant is not waited for without end.
	waits := map[string]time.Duration{"run deploy": 0, "roles/bigquery.jobUser": 10 * time.Minute}
	for command, longest := range waits {
		u.project.fail, u.project.slept, u.project.grantDelay = failing(command), 0, 0
		if err := u.tryDeploy(); err == nil || u.project.slept > longest {
			t.Errorf("%s: after %s: %v", command, u.project.slept, err)
		}
	}
}

func TestRowCountsAreNotWorthAFailedDeployment(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.project.fail = failing("roles create")
	u.deploy()
	u.has(u.warned, "may report no row counts")
}

func TestWhatTheProjectCannotDoIsRefusedBeforeAnythingIsCreated(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*user){
		`us-central9; did you mean "us-central1"?`: func(u *user) { u.options.Region = "us-central9" },
		"Cloud Scheduler is not in europe-north2":  func(u *user) { u.options.SchedulerRegion = "europe-north2" },
		"does not offer the runtime go128":         func(u *user) { u.options.Runtime = "go128" },
		"--notification-channel 9 cannot be used":  func(u *user) { u.options.Channels = []string{"9"} },
		"exported to must exist":                   func(u *user) { u.withBackups().options.Bucket = "lost" },
		"does not offer the runtime go126": func(u *user) {
			u.project.answers["functions runtimes list"] = "go126\tDECOMMISSIONED"
		},
		"release 528, and deploying needs 558": func(u *user) { u.project.answers["version"] = "Google Cloud SDK 528.0.0" },
		"sends email to owner@example.com, but no mail server": func(u *user) {
			u.secrets, u.options.Recipient = nil, "owner@example.com"
		},
		"Email needs --email-to and --email-from": func(u *user) {
			u.project.resources["secrets/bqflat-smtp-url"] = map[string]string{}
			u.secrets, u.options.EmailFrom = nil, ""
		},
	} {
		u := newUser(t)
		change(u)
		before := u.project.state()
		u.has(fmt.Sprint(u.tryDeploy()), want)
		u.equal(before, u.project.state())
	}

	u := newUser(t)
	u.project.answers["functions runtimes list"] = "go126\tDEPRECATED"
	u.project.fail = failing("regions list")
	u.deploy()
	u.has(u.warned, "go126 is deprecated", "Going on without one check")
}

func TestAForgottenConfigDoesNotEndTheDailyBackup(t *testing.T) {
	t.Parallel()
	u := newUser(t).withBackups()
	u.deploy()
	deployed := u.project.state()
	u.options.HasConfig, u.options.Backup = false, false
	if err := u.tryDeploy(); err == nil || !strings.Contains(err.Error(), "would delete the daily backup") {
		t.Errorf("deploying gave %v", err)
	}
	u.equal(deployed, u.project.state())
}

func TestAForgottenConfigDoesNotEndThePagesAndTheRepair(t *testing.T) {
	t.Parallel()
	u := newUser(t).withViewers("me@example.com")
	u.deploy()
	deployed := u.project.state()
	u.withViewers().options.HasConfig = false
	u.has(fmt.Sprint(u.tryDeploy()), "There is no config here", "weekly repair bqflat-repair")
	u.equal(deployed, u.project.state())
}
