package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/deploy"
	"github.com/bqflat/bqflat/internal/deploy/gcloud"
	"github.com/bqflat/bqflat/internal/outcome"
)

// say prints lines. In a dry run they are comments among the commands.
func (d *deployment) say(text string) {
	if d.dryRun {
		text = "# " + strings.ReplaceAll(text, "\n", "\n# ")
	}
	fmt.Fprintln(d.out, text)
}

func (d *deployment) warn(text string) { fmt.Fprintln(d.app.stderr, "Warning: "+text) }

func (d *deployment) warnOfOptions() {
	o, c := d.options, d.app.config
	for _, warning := range o.Warnings() {
		d.warn(warning)
	}
	// The deployment always sets these two, so a config that has other values must not look obeyed.
	if !slices.Contains([]string{"", o.Topic(), "projects/" + o.Project + "/topics/" + o.Topic()}, c.Topic) {
		d.warn(fmt.Sprintf("The deployment's topic is %s, not the config's %s.", o.Topic(), c.Topic))
	}
	if d.app.given("timeout") == "" && c.Timeout != o.Timeout {
		d.warn(fmt.Sprintf("The deployment's timeout is %s, not the config's. Pass --timeout to change it.",
			outcome.FormatDuration(o.Timeout)))
	}
}

func (d *deployment) sayNextSteps(deployed deploy.Deployment) {
	d.say("1. Register this account with UltraCart, as a user with data warehouse access:")
	d.say("     " + d.options.Runner().Email)
	for _, source := range d.needs.Warehouses {
		if strings.HasPrefix(source, "ultracart-dw-") {
			d.say("   It reads " + source + ".")
		} else {
			d.say("   It reads " + source + ": grant it roles/bigquery.dataViewer there yourself.")
		}
	}
	if d.options.HasConfig {
		d.say("2. Create the tables and procedures, which deploying does not do:\n     " + d.applyCommand())
	} else {
		datasets := strings.Join(d.options.Datasets, ", ")
		d.say("2. With no config, each refresh_* procedure in " + datasets + " is called.")
		d.say("   Turn off the scheduled queries that call them. Tables from a config are made by `bqflat apply`.")
	}
	if pages := deployed.Pages; pages != nil {
		o := d.options
		d.say("3. Once, unless every viewer is in your own Google organization: create the OAuth client, which only")
		d.say("   the console can do. In the service's settings for Identity-Aware Proxy, choose custom OAuth")
		d.say("   credentials, and have them generated. Until then, those viewers cannot sign in.")
		d.say(fmt.Sprintf("     https://console.cloud.google.com/run/detail/%s/%s/security?project=%s",
			o.Region, pages.Ref.Name, o.Project))
	}
	takesAlerts := func(s deploy.Secret) bool { return !slices.Contains(d.options.MerchantSlackVariables, s.Variable) }
	if !slices.ContainsFunc(deployed.Secrets, takesAlerts) {
		d.warn("Neither SLACK_WEBHOOK_URL nor SMTP_URL is set, so a failed refresh is only logged.")
	}
}

func (d *deployment) applyCommand() string {
	words := []string{"bqflat", "apply", "--config", d.app.config.File}
	for _, key := range []string{"project", "dataset", "location", "branch"} {
		if value := d.app.given(key); value != "" {
			words = append(words, "--"+key, value)
		}
	}
	return gcloud.Quote(words...)
}

func (d *deployment) fullReload(deployed gcloud.Result) string {
	if refresh := deployed.Deployment.Refresh; refresh.IsJob() {
		return gcloud.Quote("gcloud", "run", "jobs", "execute", refresh.Ref.Name, "--args=run,--mode,full", "--wait",
			"--region="+d.options.Region, "--project="+d.options.Project)
	}
	return `curl -X POST -H "Authorization: Bearer $(gcloud auth print-identity-token)" -d mode=full ` + deployed.URL
}
