package gcloud

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/deploy"
	"github.com/bqflat/bqflat/internal/outcome"
)

// oldestVersion is the first release of the Google Cloud CLI with --iap and --no-iap outside beta.
const oldestVersion = 558

// checkVersion refuses a CLI that would fail at the first build. It passes one whose answer it cannot read.
func (s *session) checkVersion(ctx context.Context) error {
	answer, _ := s.ask(ctx, Command{Program: "gcloud", Args: []string{"version"}}) // the next command shows a fault
	var version int
	if _, err := fmt.Sscanf(answer, "Google Cloud SDK %d", &version); err == nil && version < oldestVersion {
		return outcome.Refusal("Update it, with `gcloud components update` or your package manager.",
			"The Google Cloud CLI is release %d, and deploying needs %d or later", version, oldestVersion)
	}
	return nil
}

// checkOffers refuses a region or a runtime that Google does not offer. The
// builds take minutes, and Cloud Scheduler's turn comes only after them.
func (s *session) checkOffers(ctx context.Context) error {
	o := s.Options
	const locationID = "--format=value(locationId)"
	regions := s.offers(ctx, s.gcloud("run", "regions", "list", locationID))
	if regions.lacks(o.Region) {
		return outcome.Refusal("Correct --region.", "Cloud Run is not in %s; %s", o.Region, regions.hint(o.Region))
	}
	regions = s.offers(ctx, s.gcloud("scheduler", "locations", "list", locationID))
	if regions.lacks(o.SchedulerRegion) {
		return outcome.Refusal("Pass one that it is in as --scheduler-region. It need not be Cloud Run's.",
			"Cloud Scheduler is not in %s; %s", o.SchedulerRegion, regions.hint(o.SchedulerRegion))
	}

	runtimes := s.offers(ctx,
		s.gcloud("functions", "runtimes", "list", "--region="+o.Region, "--format=value(name,stage)"))
	const fix = "Choose another with --runtime. `gcloud functions runtimes list` has them."
	switch stage := runtimes[o.Runtime]; {
	case runtimes.lacks(o.Runtime) || stage == "DECOMMISSIONED":
		return outcome.Refusal(fix, "Google does not offer the runtime %s in %s", o.Runtime, o.Region)
	case stage == "DEPRECATED":
		s.Warn(fmt.Sprintf("The runtime %s is deprecated. %s", o.Runtime, fix))
	}
	return nil
}

// offers maps the first column of a list to the second. It is empty if the list is unknown.
type offers map[string]string

func (o offers) lacks(name string) bool {
	_, offered := o[name]
	return len(o) > 0 && !offered
}

func (o offers) hint(name string) string { return suggest.Hint(name, slices.Sorted(maps.Keys(o))) }

// offers only warns of a failure, because an account that may deploy need not be allowed to list these.
func (s *session) offers(ctx context.Context, list Command) offers {
	answer, err := s.ask(ctx, list)
	if err != nil && ctx.Err() == nil {
		s.Warn(fmt.Sprintf("Going on without one check, because %v", err))
	}
	found := offers{}
	for line := range strings.Lines(answer) {
		name, stage, _ := strings.Cut(strings.TrimSpace(line), "\t")
		found[name] = stage
	}
	return found
}

// findFacts asks for what the description needs.
func (s *session) findFacts(ctx context.Context) (deploy.Facts, error) {
	var facts deploy.Facts
	var err error
	o := s.Options
	describe := s.gcloud("projects", "describe", o.Project, "--format=value(projectNumber)")
	facts.ProjectNumber, err = s.lookUp(ctx, describe, "PROJECT_NUMBER")
	if err != nil {
		return facts, err
	}
	facts.Secrets, err = s.findSecrets(ctx)
	if err != nil {
		return facts, err
	}
	return facts, o.CheckEmail(facts.Secrets)
}

// findSecrets lists the variables whose secrets are given, or stored.
func (s *session) findSecrets(ctx context.Context) ([]string, error) {
	o := s.Options
	stored, err := s.list(ctx, deploy.KindSecret, o.SecretName(deploy.SlackVariable), o.SecretName(deploy.SMTPVariable))
	return slices.DeleteFunc(o.SecretVariables(), func(variable string) bool {
		return s.secrets[variable] == "" && !slices.Contains(stored, o.SecretName(variable))
	}), err
}

// checkBucket stops a deployment whose backups would have nowhere to go.
func (s *session) checkBucket(ctx context.Context) error {
	if s.Options.Bucket == "" {
		return nil
	}
	describe := s.command(deploy.KindBucket, "describe", "gs://"+s.Options.Bucket, "--format=value(name)")
	if err := s.run(ctx, describe); err != nil {
		return fmt.Errorf("the bucket that backups are exported to must exist, but %w", err)
	}
	return nil
}

// checkBackupStays refuses to end the daily backup only because the config was forgotten. The backups would expire.
func (s *session) checkBackupStays(ctx context.Context) error {
	if s.Options.HasConfig {
		return nil
	}
	schedules, err := s.list(ctx, deploy.KindSchedule)
	for _, name := range s.Options.BackupSchedules() {
		if slices.Contains(schedules, name) {
			return outcome.Refusal("Run this in the config's folder, or pass --config. To go without one, --remove first.",
				"There is no config here, so this would delete the daily backup %s", name)
		}
	}
	return err
}
