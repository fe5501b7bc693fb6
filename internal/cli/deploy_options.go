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
	if d.flags.stage != "" {
		a.assumeProject()
	}
	d.needs = a.needs()
	if err := a.mistakes.Err(); err != nil {
		return err
	}
	schedule, err := deploy.ParseCron(d.flags.schedule)
	if err != nil {
		return err
	}
	d.options = d.newOptions(schedule)
	if err := d.options.Check(); err != nil {
		return err
	}
	if d.options.Branch != "" && d.options.Name == deploy.DefaultName && d.flags.stage == "" {
		return outcome.Refusal("Pass --name.",
			"The branch %s needs a --name of its own, or this would act on the main deployment", d.options.Branch)
	}
	if d.flags.remove || d.flags.stage != "" {
		return nil
	}
	return d.readSecrets()
}

func (d *deployment) newOptions(schedule deploy.Cron) deploy.Options {
	f, c := d.flags, d.app.config
	o := deploy.Options{
		Project:         c.Project,
		Region:          strings.TrimSpace(f.region),
		SchedulerRegion: strings.TrimSpace(cmp.Or(f.schedulerRegion, f.region)),
		Name:            strings.TrimSpace(f.name),
		Runtime:         strings.TrimSpace(f.runtime),
		Job:             f.job,
		Schedule:        schedule,
		Timeout:         deploy.DefaultTimeout,
		EmailTo:         splitList(f.emailTo),
		EmailFrom:       strings.TrimSpace(f.emailFrom),
		HasConfig:       c.File != "",
		Repair:          !f.noRepair,
		HasURL:          c.URL != "",
		Viewers:         c.AllViewers(),
		Branch:          c.Branch,
		Location:        c.Location,
		Datasets:        d.needs.Datasets,
		Backup:          c.Backup.Scheduled,
		Bucket:          c.Backup.Bucket(),
	}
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
	for _, mode := range outcome.Modes() {
		if !outcome.Mode(mode).Traits().ProvesFresh {
			o.OtherModes = append(o.OtherModes, mode)
		}
	}
	for _, channel := range splitList(f.channels) {
		o.Channels = append(o.Channels, path.Base(channel))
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
	return o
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
