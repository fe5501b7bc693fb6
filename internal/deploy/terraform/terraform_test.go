package terraform

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/deploy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func plainOptions(t *testing.T) deploy.Options {
	t.Helper()
	schedule, err := deploy.ParseCron("0 5 * * *")
	must(t, err)
	return deploy.Options{
		Project: "acme", Region: "europe-west1", SchedulerRegion: "europe-west1", Name: "shop-2", Runtime: "go127",
		Schedule: schedule, Timeout: 20 * time.Minute, Location: "EU", Datasets: []string{"flat"},
	}
}

func fullOptions(t *testing.T, job bool) deploy.Options {
	t.Helper()
	o := plainOptions(t)
	o.Job, o.HasConfig, o.Repair = job, true, true
	o.EmailTo, o.EmailFrom = []string{"ops@example.com", "o'neil@example.com"}, "bqflat@example.com"
	o.Datasets = []string{"flat_acme", "2_bolt", "flat_acme_backups"}
	o.Backup, o.Bucket = true, "backups.acme.example"
	o.MerchantDatasets, o.BackupDatasets = o.Datasets[:2], o.Datasets[2:]
	o.Viewers = []string{"me@example.com", "o'neil@example.com"}
	o.MerchantSlackVariables = []string{"SLACK_WEBHOOK_URL_ACME"}
	// This has to stay text.
	o.Settings = []deploy.Variable{{Name: "BQFLAT_DATASET", Value: `flat_{{merchant}} ${file("key")} %{if} \`}}
	return o
}

func TestWritingAgainKeepsTheStateAndTheSecrets(t *testing.T) {
	t.Parallel()
	dir, o := t.TempDir(), plainOptions(t)
	state := filepath.Join(dir, "terraform.tfstate")
	must(t, os.WriteFile(state, nil, 0o600))
	for _, secrets := range [][]string{{deploy.SlackVariable}, nil} {
		written, err := Write(dir, o, deploy.Upload{}, secrets)
		must(t, err)
		if len(written.Secrets) != 1 {
			t.Errorf("given %v, the module has the secrets %v", secrets, written.Secrets)
		}
	}
	_, err := os.Stat(state)
	must(t, err)
}

func TestAnotherModuleIsNotOverwritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "variables.tf"), []byte("# Ours."), 0o600))
	_, err := Write(dir, plainOptions(t), deploy.Upload{}, nil)
	if files, _ := os.ReadDir(dir); len(files) != 1 || !strings.Contains(fmt.Sprint(err), "was not written by bqflat") {
		t.Errorf("%d files after: %v", len(files), err)
	}
}

// .ci/run installs tofu and a mirror of the providers, and names the mirror in TF_CLI_CONFIG_FILE.
func TestOpenTofuAcceptsTheModule(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("tofu"); err != nil || os.Getenv("TF_CLI_CONFIG_FILE") == "" {
		t.Skip("needs tofu, and a mirror of the providers in TF_CLI_CONFIG_FILE")
	}
	dir := t.TempDir()
	tofu := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "tofu", append(args, "-no-color")...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, output)
		}
		return string(output)
	}
	for i, o := range []deploy.Options{plainOptions(t), fullOptions(t, false), fullOptions(t, true)} {
		var secrets []string
		if o.HasConfig {
			secrets = o.SecretVariables()
		}
		_, err := Write(dir, o, deploy.Upload{}, secrets)
		must(t, err)
		if i == 0 {
			tofu("init", "-backend=false")
		}
		tofu("fmt", "-check", "-diff")
		tofu("validate")
		if output := tofu("test"); !strings.Contains(output, "2 passed, 0 failed") {
			t.Error(output)
		}
	}
}
