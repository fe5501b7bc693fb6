package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/googleapis/gax-go/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bqflat/bqflat"
	"github.com/bqflat/bqflat/internal/deploy"
	"github.com/bqflat/bqflat/internal/deploy/gcloud"
	"github.com/bqflat/bqflat/internal/deploy/terraform"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/version"
)

const deployHelp = `Deploys the refresh, its schedules and its alerts to Google Cloud. It is safe to run again.

The flags describe the whole deployment, so pass the same ones each time. A setting that is given as a flag or a
variable, such as --max-bytes, overrides the config's there too. The topic is always NAME-outcomes. The timeout is
--timeout: at most 26m, or 24h with --job.

SLACK_WEBHOOK_URL, SMTP_URL and a merchant's own SLACK_WEBHOOK_URL_<ID> are read from the environment and kept in Secret
Manager, so they are needed only the first time. Without --email-to, Cloud Monitoring keeps the addresses that it has.

If the config has viewers, the service NAME-pages shows them the pages, behind Identity-Aware Proxy.`

// deployResult is what deploy prints with --json.
type deployResult struct {
	Runner string `json:"runner,omitempty"`
	URL    string `json:"url,omitempty"`
	// PagesURL is where viewers open the pages.
	PagesURL string `json:"pages_url,omitempty"`
	Folder   string `json:"folder,omitempty"`
	// Script is a dry run's text.
	Script string `json:"script,omitempty"`
}

// deployment is one run of deploy.
type deployment struct {
	app     *app
	options deploy.Options
	// These flags are not options as they stand.
	schedule, stage, terraform string
	noRepair, dryRun, remove   bool

	needs   needs
	secrets gcloud.Secrets
	// out gets the progress, and a dry run's commands.
	out    io.Writer
	result deployResult
}

func (a *app) deployCommand() *cobra.Command {
	cmd := command("deploy", "Deploy to Google Cloud, remove the deployment, or write it as a Terraform module",
		"deploy --email-to ops@example.com", "deploy --job --timeout 2h --dry-run", "deploy --terraform infra/bqflat")
	cmd.Long = deployHelp
	d := &deployment{app: a, out: a.stdout}
	flags, o := cmd.Flags(), &d.options
	flags.StringVar(&o.Region, "region", deploy.DefaultRegion, "the `region` of Cloud Run")
	flags.StringVar(&o.SchedulerRegion, "scheduler-region", "", "the `region` of Cloud Scheduler (default --region)")
	flags.StringVar(&o.Name, "name", deploy.DefaultName, "the `prefix` of every resource's name")
	flags.StringVar(&o.Runtime, "runtime", deploy.DefaultRuntime, "the `id` of the Go runtime")
	flags.StringVar(&d.schedule, "schedule", deploy.DefaultSchedule, "when to refresh, as a `cron` line in UTC")
	flags.BoolVar(&d.noRepair, "no-repair", false, "leave out the weekly repair that a config brings")
	flags.BoolVar(&o.Job, "job", false, "a Cloud Run job in place of the HTTP function")
	flags.StringArrayVar(&o.EmailTo, "email-to", nil, "the `addresses` that get email alerts, and Monitoring's")
	flags.StringVar(&o.EmailFrom, "email-from", "", "the `address` that sends alerts; needed with SMTP_URL")
	flags.StringArrayVar(&o.Channels, "notification-channel", nil, "the `id` of a Monitoring channel to tell as well")
	flags.BoolVar(&d.dryRun, "dry-run", false, "print the commands and run none; needs no gcloud")
	flags.BoolVar(&d.remove, "remove", false, "delete the deployment and leave the data")
	flags.StringVar(&d.stage, "stage", "", "only copy the upload into this `folder`; needs no gcloud")
	flags.StringVar(&d.terraform, "terraform", "", "only write a Terraform module into this `folder`; needs no gcloud")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseFlagsAsValues(cmd); err != nil {
			return err
		}
		if d.remove && d.stage != "" || d.terraform != "" && (d.remove || d.dryRun || d.stage != "") {
			return outcome.Refusal("Leave one out.",
				"--terraform, --stage and --remove exclude each other, and --terraform has no dry run")
		}
		var script strings.Builder
		switch {
		case a.json && d.dryRun:
			d.out = &script
		case a.json:
			d.out = a.stderr
		}
		err := d.run(cmd.Context())
		if stopped, ok := errors.AsType[*gcloud.Stopped](err); ok {
			const fix = "Put the cause right, and run the same command again. That is safe: it goes on from what exists."
			return &outcome.Problem{Kind: deployFailed, Message: stopped.Error(), Fix: fix}
		}
		if err == nil {
			d.result.Script = script.String()
			emit(a, d.result, "")
		}
		return err
	}
	return cmd
}

// refuseFlagsAsValues stops `--branch $UNSET --dry-run` from deploying a branch called --dry-run.
func refuseFlagsAsValues(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(strings.TrimPrefix(f.Value.String(), "["), "--") {
			err = outcome.Refusal("See `bqflat deploy --help`.", "--%s needs a value", f.Name)
		}
	})
	return err
}

// deployFailed is the kind of a deployment that stopped. No run's outcome has it.
const deployFailed outcome.Kind = "deploy_failed"

func (d *deployment) run(ctx context.Context) error {
	if err := d.read(); err != nil {
		return err
	}
	if d.dryRun && d.stage == "" {
		d.say("A dry run: nothing below has been done.")
	}
	d.result.Runner = d.options.Runner().Email
	d.say("Config: " + cmp.Or(d.app.config.File, "none"))
	if d.remove {
		return d.removeAll(ctx)
	}

	upload, err := deploy.NewUpload(bqflat.Source, version.Version)
	if err == nil && d.options.HasConfig {
		err = upload.AddConfig(d.app.config.File, d.needs.Files)
	}
	switch {
	case err != nil:
		return err
	case d.stage != "":
		d.result = deployResult{Folder: d.stage}
		return upload.Stage(d.stage)
	}
	d.warnOfOptions()
	if d.terraform != "" {
		return d.writeModule(upload)
	}
	return d.deploy(ctx, upload)
}

func (d *deployment) deployer() (gcloud.Deployer, error) {
	deployer := gcloud.Deployer{Options: d.options, Say: d.say, Warn: d.warn, Sleep: gax.Sleep}
	if d.dryRun {
		deployer.Cloud = gcloud.DryRun{Out: d.out}
		return deployer, nil
	}
	deployer.Cloud = gcloud.SDK{Progress: d.app.stderr}
	if err := gcloud.Installed(); err != nil {
		const fix = "Install the Google Cloud CLI. --dry-run and --terraform do not need it."
		return deployer, &outcome.Problem{Kind: deployFailed, Message: err.Error(), Fix: fix}
	}
	return deployer, nil
}

func (d *deployment) deploy(ctx context.Context, upload deploy.Upload) error {
	deployer, err := d.deployer()
	if err != nil {
		return err
	}
	deployed, err := deployer.Deploy(ctx, upload, d.secrets)
	if err != nil {
		return err
	}
	d.result.URL = deployed.URL
	d.say("\nDeployed " + d.options.Name + ". Next:\n")
	d.sayNextSteps(deployed.Deployment)
	d.say("Whenever you want a full reload:\n  " + d.fullReload(deployed))
	if pages := deployed.Deployment.Pages; pages != nil {
		d.result.PagesURL = pages.URL
		d.say("Viewers open the pages at:\n  " + pages.URL)
	}
	return nil
}

func (d *deployment) removeAll(ctx context.Context) error {
	deployer, err := d.deployer()
	if err == nil {
		err = deployer.Remove(ctx)
	}
	if err == nil {
		d.say("\nRemoved " + d.options.Name + ". The datasets, tables and procedures are still there.")
		d.say("If " + d.result.Runner + " is registered with UltraCart, remove it there.")
	}
	return err
}

func (d *deployment) writeModule(upload deploy.Upload) error {
	dir := d.terraform
	written, err := terraform.Write(dir, d.options, upload, slices.Collect(maps.Keys(d.secrets)))
	if err != nil {
		return err
	}
	d.result.Folder = dir
	d.say("Wrote the module to " + dir + ". Apply it with Terraform or OpenTofu. It needs to be told:")
	d.say("  existing_datasets: those of " + strings.Join(d.options.Datasets, ", ") + " that exist already")
	for _, secret := range written.Secrets {
		variable := strings.ToLower(secret.Variable)
		d.say(fmt.Sprintf(`  %s: for example, export TF_VAR_%[1]s="$%s"`, variable, secret.Variable))
	}
	if d.options.NeedsImage() {
		d.say("  image: build it with `gcloud builds submit job.zip --tag IMAGE`, tagged as variables.tf says")
	}
	d.say("\nAfter that:\n")
	d.sayNextSteps(written)
	if len(d.options.EmailTo)+len(d.options.Channels) == 0 {
		d.warn("Cloud Monitoring has nobody to tell when runs stop. Pass --email-to or --notification-channel.")
	}
	return nil
}
