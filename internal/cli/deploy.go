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

// deployFlags are the flags of deploy that are not settings.
type deployFlags struct {
	region, schedulerRegion, name, runtime, schedule string
	emailFrom                                        string
	emailTo, channels                                []string
	job, noRepair                                    bool

	dryRun, remove   bool
	stage, terraform string
}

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
	flags   deployFlags
	needs   needs
	options deploy.Options
	secrets gcloud.Secrets
	// out gets the progress, and a dry run's commands.
	out io.Writer
}

func (a *app) deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy",
		Short: "Deploy to Google Cloud, remove the deployment, or write it as a Terraform module",
		Long:  deployHelp,
		Args:  cobra.NoArgs,
		Example: "  bqflat deploy --email-to ops@example.com\n  bqflat deploy --job --timeout 2h --dry-run\n" +
			"  bqflat deploy --terraform infra/bqflat",
	}
	var f deployFlags
	flags := cmd.Flags()
	flags.StringVar(&f.region, "region", deploy.DefaultRegion, "the `region` of Cloud Run")
	flags.StringVar(&f.schedulerRegion, "scheduler-region", "", "the `region` of Cloud Scheduler (default --region)")
	flags.StringVar(&f.name, "name", deploy.DefaultName, "the `prefix` of every resource's name")
	flags.StringVar(&f.runtime, "runtime", deploy.DefaultRuntime, "the `id` of the Go runtime")
	flags.StringVar(&f.schedule, "schedule", deploy.DefaultSchedule, "when to refresh, as a `cron` line in UTC")
	flags.BoolVar(&f.noRepair, "no-repair", false, "leave out the weekly repair that a config brings")
	flags.BoolVar(&f.job, "job", false, "a Cloud Run job in place of the HTTP function")
	flags.StringArrayVar(&f.emailTo, "email-to", nil, "the `addresses` that get email alerts, and Monitoring's")
	flags.StringVar(&f.emailFrom, "email-from", "", "the `address` that sends alerts; needed with SMTP_URL")
	flags.StringArrayVar(&f.channels, "notification-channel", nil, "the `id` of a Monitoring channel to tell as well")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the commands and run none; needs no gcloud")
	flags.BoolVar(&f.remove, "remove", false, "delete the deployment and leave the data")
	flags.StringVar(&f.stage, "stage", "", "only copy the upload into this `folder`; needs no gcloud")
	flags.StringVar(&f.terraform, "terraform", "", "only write a Terraform module into this `folder`; needs no gcloud")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseFlagsAsValues(cmd); err != nil {
			return err
		}
		if f.remove && f.stage != "" || f.terraform != "" && (f.remove || f.dryRun || f.stage != "") {
			return outcome.Refusal("Leave one out.",
				"--terraform, --stage and --remove exclude each other, and --terraform has no dry run")
		}
		var script strings.Builder
		d := &deployment{app: a, flags: f, out: a.stdout}
		switch {
		case a.json && f.dryRun:
			d.out = &script
		case a.json:
			d.out = a.stderr
		}
		result, err := d.run(cmd.Context())
		if err != nil {
			return deployProblem(err)
		}
		result.Script = script.String()
		emit(a, result, "")
		return nil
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

func deployProblem(err error) error {
	if stopped, ok := errors.AsType[*gcloud.Stopped](err); ok {
		const fix = "Put the cause right, and run the same command again. That is safe: it goes on from what exists."
		return &outcome.Problem{Kind: deployFailed, Message: stopped.Error(), Fix: fix}
	}
	return err
}

func (d *deployment) run(ctx context.Context) (deployResult, error) {
	if err := d.read(); err != nil {
		return deployResult{}, err
	}
	if d.flags.dryRun && d.flags.stage == "" {
		d.say("A dry run: nothing below has been done.")
	}
	d.say("Config: " + cmp.Or(d.app.config.File, "none"))
	if d.flags.remove {
		return d.remove(ctx)
	}

	upload, err := deploy.NewUpload(bqflat.Source, version.Version)
	if err == nil && d.options.HasConfig {
		err = upload.AddConfig(d.app.config.File, d.needs.Files)
	}
	switch {
	case err != nil:
		return deployResult{}, err
	case d.flags.stage != "":
		return deployResult{Folder: d.flags.stage}, upload.Stage(d.flags.stage)
	}
	d.warnOfOptions()
	if d.flags.terraform != "" {
		return d.writeModule(upload)
	}
	return d.deploy(ctx, upload)
}

func (d *deployment) deployer() (gcloud.Deployer, error) {
	deployer := gcloud.Deployer{Options: d.options, Say: d.say, Warn: d.warn, Sleep: gax.Sleep}
	if d.flags.dryRun {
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

func (d *deployment) deploy(ctx context.Context, upload deploy.Upload) (deployResult, error) {
	deployer, err := d.deployer()
	if err != nil {
		return deployResult{}, err
	}
	deployed, err := deployer.Deploy(ctx, upload, d.secrets)
	if err != nil {
		return deployResult{}, err
	}
	d.say("\nDeployed " + d.options.Name + ". Next:\n")
	d.sayNextSteps(deployed.Deployment)
	d.say("Whenever you want a full reload:\n  " + d.fullReload(deployed))
	result := deployResult{Runner: d.options.Runner().Email, URL: deployed.URL}
	if pages := deployed.Deployment.Pages; pages != nil {
		result.PagesURL = pages.URL
		d.say("Viewers open the pages at:\n  " + pages.URL)
	}
	return result, nil
}

func (d *deployment) remove(ctx context.Context) (deployResult, error) {
	deployer, err := d.deployer()
	if err != nil {
		return deployResult{}, err
	}
	if err := deployer.Remove(ctx); err != nil {
		return deployResult{}, err
	}
	runner := d.options.Runner().Email
	d.say("\nRemoved " + d.options.Name + ". The datasets, tables and procedures are still there.")
	d.say("If " + runner + " is registered with UltraCart, remove it there.")
	return deployResult{Runner: runner}, nil
}

func (d *deployment) writeModule(upload deploy.Upload) (deployResult, error) {
	dir := d.flags.terraform
	written, err := terraform.Write(dir, d.options, upload, slices.Collect(maps.Keys(d.secrets)))
	if err != nil {
		return deployResult{}, err
	}
	d.say("Wrote the module to " + dir + ". Apply it with Terraform or OpenTofu. It needs to be told:")
	d.say("  existing_datasets: those of " + strings.Join(written.Datasets, ", ") + " that exist already")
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
	return deployResult{Runner: d.options.Runner().Email, Folder: dir}, nil
}
