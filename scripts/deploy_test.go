package scripts_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	slackSecret = "SLACK_WEBHOOK_URL=https://hooks.example/hunter2"
	smtpSecret  = "SMTP_URL=smtp://me:hunter2 $x@mail.example"
)

var withAlerts = []string{
	slackSecret, smtpSecret, "--email-to", "ops@example.com; o'neil@example.com", "--email-from=bqflat@example.com",
}

// withConfig adds a config for two merchants, with backups and one SQL file.
func (c *cloud) withConfig() *cloud {
	c.write("bqflat.yaml", `merchants: [ACME, BOLT]
dataset: flat_{{merchant}}
combined: flat_all
viewers: [me@example.com]
backup: {export: gs://acme-backups/bqflat}
sources:
  costs: {table: acme-ads.raw.costs, key: [id], cursor: updated_at}
tables:
  spend: {from: costs, columns: [id]}
steps:
  sales: {file: sql/daily sales.sql}
`)
	c.write("sql/daily sales.sql", "SELECT 1")
	return c
}

func TestDeployAndRemove(t *testing.T) {
	t.Parallel()
	c := newCloud(t).withConfig()
	failed := c.tryDeploy(append([]string{"FAKE_FAIL=topics create"}, withAlerts...)...)
	if failed.code != 1 {
		t.Errorf("exit code %d", failed.code)
	}
	has(t, failed.stderr, "deploy_failed", "PERMISSION_DENIED",
		"In place so far:", "function bqflat-alert", "That is safe")

	r := c.deploy(withAlerts...)
	has(t, r.stdout, "bqflat-runner@acme.iam.gserviceaccount.com", "bqflat apply --config bqflat.yaml --project Acme",
		"-d mode=full https://bqflat-refresh.example", "acme-ads.raw: grant it",
		"create the OAuth client", "https://bqflat-pages-123.us-central1.run.app")
	has(t, r.commands, "`acme.flat_acme`", "`acme.flat_bolt_backups`", "`acme.flat_all`",
		"add-iam-policy-binding\tgs://acme-backups\t", "create\thttp\tbqflat-backup",
		"ALERT_EMAIL_TO=ops@example.com,o'neil@example.com")
	lacks(t, fmt.Sprint(failed, r), "hunter2", "fake-token")
	if got := "SMTP_URL=" + read(t, filepath.Join(c.state, "resources/secrets/bqflat-smtp-url")); got != smtpSecret {
		t.Errorf("stored %q", got)
	}

	c.deploy("--remove")
	left, _ := fs.Glob(os.DirFS(c.state), "resources/*/*")
	if !slices.Equal(left, []string{"resources/iam-roles/bqflatJobLister"}) {
		t.Errorf("left behind: %q", left)
	}
}

func TestMistakesAreRefusedBeforeAnyCommand(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.write("typo.yaml", "tabels: {}")
	c.write("branch.yaml", "branch: try")
	c.write("outside/bqflat.yaml", "steps: {a: {file: ../typo.yaml}}")
	for want, args := range map[string][]string{
		"unknown flag: --shedule":      {"--shedule", "0 * * * *"},
		"needs an argument: --config":  {"--config"},
		"--branch needs a value":       {"--name", "try", "--branch", "--dry-run"},
		"--name is empty":              {"--name", ""},
		"lost.yaml: cannot read":       {"--config", "lost.yaml"},
		"typo.yaml:1:":                 {"--config", "typo.yaml"},
		"outside the config's folder":  {"--config", "outside/bqflat.yaml"},
		"'US', but must be a region":   {"--region", "US"},
		"'us-centrl1', but must be":    {"--scheduler-region", "us-centrl1"},
		"lower-case letters":           {"--name", "My_Shop"},
		"may start with goog":          {"--name", "google-ads"},
		"go126 or a later":             {"--runtime", "go125"},
		"DROP SCHEMA":                  {"--dataset", "a`; DROP SCHEMA b"},
		"addresses separated":          {"--email-to", "ops|X=1@example.com"},
		"must be an address":           {"--email-from", "a@example.com b@example.com"},
		"channel's number":             {"--notification-channel", "pager"},
		"at most 26m":                  {"--timeout", "27m"},
		"between 1s and 24h":           {"--job", "--timeout", "25h"},
		"with its unit":                {"--timeout", "25"},
		"write a size":                 {"--max-bytes", "lots"},
		"is 'hourly', but must be":     {"--schedule", "hourly"},
		"is '60 * * * *', but must be": {"--schedule", "60 * * * *"},
		"WEBHOOK_URL is not a URL":     {"SLACK_WEBHOOK_URL=xoxb-hunter2"},
		"Email needs --email-to":       {smtpSecret},
		"exclude each other":           {"--remove", "--terraform", "module"},
		"branch try needs a --name":    {"--config", "branch.yaml", "--remove"},
		"branch b needs a --name":      {"--branch", "b"},
		"is not empty":                 {"--stage", "."},
	} {
		r := c.tryDeploy(args...)
		if r.code != 2 || r.commands != "" {
			t.Errorf("%q: exit code %d after %q", args, r.code, r.commands)
		}
		has(t, r.stderr, want)
		lacks(t, r.stderr, "hunter2")
	}
	has(t, c.try("deploy").stderr, "project")
}

func TestFlagsOverrideTheConfig(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	bare := c.deploy("--dry-run")
	has(t, bare.stdout, "# Config: none", "--project=acme ")
	has(t, bare.stderr, "nobody to tell", "only logged")
	lacks(t, bare.stdout, "BQFLAT_URL", "bqflat-repair --schedule", "BQFLAT_CONFIG")

	c.write("bqflat.yaml", "{topic: mine, timeout: 10 minutes, remind: 1h}")
	r := c.deploy("--dry-run", "--dataset", "flat", "--location=EU", "--max-bytes", "1 TiB")
	has(t, r.stdout, "BQFLAT_TIMEOUT=25m|BQFLAT_CONFIG=bqflat.yaml|"+
		"BQFLAT_DATASET=flat|BQFLAT_LOCATION=EU|BQFLAT_MAX_BYTES=1 TiB",
		"bqflat-repair --schedule")
	has(t, r.stderr, "topic is bqflat-outcomes, not the config's mine", "timeout is 25m, not the config's")
	lacks(t, r.stdout, "BQFLAT_REMIND")

	c.write("bqflat.yaml", "{timeout: 10m, topic: projects/acme/topics/try-outcomes, branch: try, url: http://localhost:8080}")
	r = c.deploy("--dry-run", "--job", "--timeout", "1h08m", "--name", "try", "--no-repair")
	has(t, r.stdout, "BQFLAT_TIMEOUT=1h8m", "--task-timeout=4200s", `jsonPayload.branch="try"`)
	lacks(t, r.stdout+r.stderr, "not the config's", "repair --schedule")
	lacks(t, c.deploy("--dry-run", "--name", "try").stdout, "BQFLAT_URL")
	if bare.commands+r.commands != "" {
		t.Error("a dry run ran a command")
	}
}

func TestADigestByEmailNeedsAMailServer(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.write("bqflat.yaml", `use: store
dataset: flat_{{merchant}}
merchants: [{id: ACME, to: [slack, owner@acme.example]}, BOLT]
digests:
  morning: {at: "0 7 * * *", measures: [net_sales]}
`)
	for _, args := range [][]string{{slackSecret, "--dry-run"}, {slackSecret, "--terraform", t.TempDir()}, {slackSecret}} {
		r := c.tryDeploy(args...)
		if r.code != 2 || strings.Contains(r.commands, "\tcreate\t") {
			t.Errorf("%q: exit code %d after %s", args, r.code, r.commands)
		}
		has(t, r.stderr, "owner@acme.example, but no mail server", "SMTP_URL")
	}
	has(t, c.tryDeploy(smtpSecret, "SLACK_WEBHOOK_URL_BOLT=hunter2", "--email-from=a@example.com").stderr,
		"SLACK_WEBHOOK_URL_BOLT is not a URL")

	r := c.deploy(smtpSecret, "SLACK_WEBHOOK_URL_BOLT=https://hooks.example/hunter2", "--email-from=a@example.com")
	has(t, r.commands, "SLACK_WEBHOOK_URL_BOLT=bqflat-slack-webhook-url-bolt:latest", "TO=|BQFLAT_CONFIG=bqflat.yaml")
	lacks(t, fmt.Sprint(r), "hunter2", "url-acme")
}

func TestStageNeedsNoProject(t *testing.T) {
	t.Parallel()
	c, dir := newCloud(t).withConfig(), filepath.Join(t.TempDir(), "up load")
	r := c.try("deploy", "--stage", dir, "--json")
	var printed struct{ Folder string }
	if err := json.Unmarshal([]byte(r.stdout), &printed); err != nil || printed.Folder != dir || r.commands != "" {
		t.Fatalf("%+v: %v", r, err)
	}
	has(t, read(t, filepath.Join(dir, "bqflat.yaml")), "merchants:")
	has(t, read(t, filepath.Join(dir, "sql/daily sales.sql")), "SELECT 1")
	has(t, read(t, filepath.Join(dir, "function.go")), "functions.HTTP")
}

func TestTheModuleHoldsNoSecret(t *testing.T) {
	t.Parallel()
	c, dir := newCloud(t).withConfig(), t.TempDir()
	r := c.deploy(append(slices.Clone(withAlerts), "--terraform", dir)...)
	upload, err := zip.OpenReader(filepath.Join(dir, "upload.zip"))
	must(t, err)
	defer upload.Close()
	var all strings.Builder
	for _, files := range []fs.FS{os.DirFS(dir), upload} {
		must(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := fs.ReadFile(files, name)
			all.Write(text)
			return err
		}))
	}
	written := all.String() + r.stdout + r.stderr
	if !strings.Contains(written, `variable "smtp_url"`) || !strings.Contains(written, "merchants: [ACME, BOLT]") {
		t.Error("the module lacks the secret's variable, or the upload the config")
	}
	if strings.Contains(written, "hunter2") || r.commands != "" {
		t.Errorf("a secret was written, or a command ran: %s", r.commands)
	}
}
