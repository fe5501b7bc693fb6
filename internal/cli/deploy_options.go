package cli

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bqflat/bqflat/function"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/deploy"
	"github.com/bqflat/bqflat/internal/deploy/gcloud"
	"github.com/bqflat/bqflat/internal/outcome"
)

// read checks the config, the flags and the secrets, offline.
func (d *deployment) read() error {
	a := d.app
	if d.stage != "" {
		a.assumeProject()
	}
	d.needs = a.needs()
	if err := a.mistakes.Err(); err != nil {
		return err
	}
	var err error
	if d.options.Schedule, err = deploy.ParseCron(d.schedule); err != nil {
		return err
	}
	d.completeOptions()
	if err := d.options.Check(); err != nil {
		return err
	}
	if d.options.Branch != "" && d.options.Name == deploy.DefaultName && d.stage == "" {
		return outcome.Refusal("Pass --name.",
			"The branch %s needs a --name of its own, or this would act on the main deployment", d.options.Branch)
	}
	if d.remove || d.stage != "" {
		return nil
	}
	return d.readSecrets()
}

// completeOptions tidies the flags, and adds what the config says.
func (d *deployment) completeOptions() {
	o, c := &d.options, d.app.config
	o.SchedulerRegion = cmp.Or(o.SchedulerRegion, o.Region)
	for _, flag := range []*string{&o.Region, &o.SchedulerRegion, &o.Name, &o.Runtime, &o.EmailFrom} {
		*flag = strings.TrimSpace(*flag)
	}
	o.EmailTo, o.Channels = splitList(o.EmailTo), splitList(o.Channels)
	for i, channel := range o.Channels {
		o.Channels[i] = path.Base(channel)
	}
	o.Repair, o.Timeout = !d.noRepair, deploy.DefaultTimeout
	o.Project, o.Branch, o.Location = c.Project, c.Branch, c.Location
	o.HasConfig, o.HasURL = c.File != "", c.URL != ""
	o.Datasets, o.Viewers = d.needs.Datasets, c.AllViewers()
	o.Backup, o.Bucket = c.Backup.Scheduled, c.Backup.Bucket()
	for _, target := range c.Targets {
		o.MerchantDatasets = append(o.MerchantDatasets, target.Dataset)
		o.BackupDatasets = append(o.BackupDatasets, target.Backups().Dataset)
		if target.Merchant != "" {
			o.MerchantSlackVariables = append(o.MerchantSlackVariables, config.SlackVariable(target.Merchant))
		}
	}
	if recipients := c.EmailRecipients(); len(recipients) > 0 {
		o.Recipient = recipients[0].Value
	}
	// A variable beats the config, so a setting that was not given stays unset.
	for _, setting := range config.AllSettings {
		value := d.app.given(setting.Key)
		switch {
		case value == "", setting.Key == "project", setting.Key == "topic":
		case setting.Key == "timeout":
			o.Timeout = c.Timeout.Truncate(time.Second)
		default:
			o.Settings = append(o.Settings, deploy.Variable{Name: setting.Variable(), Value: value})
		}
	}
}

// splitList splits at commas, semicolons and spaces, and drops repeats.
func splitList(values []string) []string {
	var items []string
	isSeparator := func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }
	for item := range strings.FieldsFuncSeq(strings.Join(values, ","), isSeparator) {
		if !slices.ContainsFunc(items, func(other string) bool { return strings.EqualFold(item, other) }) {
			items = append(items, item)
		}
	}
	return items
}

// readSecrets has the Alert function's own code judge the secrets, which it never quotes.
func (d *deployment) readSecrets() error {
	d.secrets = gcloud.Secrets{}
	for _, variable := range d.options.SecretVariables() {
		if value := strings.TrimSpace(d.app.env(variable)); value != "" {
			d.secrets[variable] = value
		}
	}
	env := maps.Clone(d.secrets)
	if d.secrets[deploy.SMTPVariable] != "" {
		if err := d.options.CheckEmail([]string{deploy.SMTPVariable}); err != nil {
			return err
		}
		env["ALERT_EMAIL_FROM"], env["ALERT_EMAIL_TO"] = d.options.EmailFrom, strings.Join(d.options.EmailTo, ",")
	}
	subscriber := function.NewSubscriberFor(d.app.config, func(name string) string { return env[name] }, d.app.log)
	if err := subscriber.Err(); err != nil {
		return outcome.Refusal("Correct that variable, or unset it.", "%v", err)
	}
	return nil
}
