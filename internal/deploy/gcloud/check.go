package gcloud

import (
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

// check does all that can refuse the deployment, and describes it.
func (s *session) check() {
	o := s.Options
	s.checkOffers()
	number := s.lookUp(s.gcloud("projects", "describe", o.Project, "--format=value(projectNumber)"), "PROJECT_NUMBER")
	stored := s.list(deploy.KindSecret)
	secrets := slices.DeleteFunc(o.SecretVariables(), func(variable string) bool {
		return s.secrets[variable] == "" && !slices.Contains(stored, o.SecretName(variable))
	})
	s.fail(o.CheckEmail(secrets))
	s.deployment = deploy.Describe(o, deploy.Facts{ProjectNumber: number, Secrets: secrets})
	if o.Bucket != "" {
		describe := s.command(deploy.KindBucket, "describe", "gs://"+o.Bucket, "--format=value(name)")
		if err := s.attempt(func() { s.run(describe) }); err != nil {
			s.fail(fmt.Errorf("the bucket that backups are exported to must exist, but %w", err))
		}
	}
	if !o.HasConfig {
		s.checkConfigStays()
	}
	for _, id := range o.Channels {
		s.findOwnChannel(id)
	}
}

// checkVersion refuses a CLI that would fail at the first build. It passes one whose answer it cannot read.
func (s *session) checkVersion() {
	// The next command shows a fault.
	answer, _ := s.Cloud.Run(s.ctx, Command{Program: "gcloud", Args: []string{"version"}})
	var version int
	if _, err := fmt.Sscanf(answer, "Google Cloud SDK %d", &version); err == nil && version < oldestVersion {
		s.fail(outcome.Refusal("Update it, with `gcloud components update` or your package manager.",
			"The Google Cloud CLI is release %d, and deploying needs %d or later", version, oldestVersion))
	}
}

// checkOffers refuses a region or a runtime that Google does not offer. The
// builds take minutes, and Cloud Scheduler's turn comes only after them.
func (s *session) checkOffers() {
	o := s.Options
	const locationID = "--format=value(locationId)"
	if regions := s.offers("run", "regions", "list", locationID); regions.lacks(o.Region) {
		s.fail(outcome.Refusal("Correct --region.", "Cloud Run is not in %s; %s", o.Region, regions.hint(o.Region)))
	}
	if regions := s.offers("scheduler", "locations", "list", locationID); regions.lacks(o.SchedulerRegion) {
		s.fail(outcome.Refusal("Pass one that it is in as --scheduler-region. It need not be Cloud Run's.",
			"Cloud Scheduler is not in %s; %s", o.SchedulerRegion, regions.hint(o.SchedulerRegion)))
	}

	runtimes := s.offers("functions", "runtimes", "list", "--region="+o.Region, "--format=value(name,stage)")
	const fix = "Choose another with --runtime. `gcloud functions runtimes list` has them."
	switch stage := runtimes[o.Runtime]; {
	case runtimes.lacks(o.Runtime) || stage == "DECOMMISSIONED":
		s.fail(outcome.Refusal(fix, "Google does not offer the runtime %s in %s", o.Runtime, o.Region))
	case stage == "DEPRECATED":
		s.Warn(fmt.Sprintf("The runtime %s is deprecated. %s", o.Runtime, fix))
	}
}

// offers maps the first column of a list to the second. It is empty if the list is unknown.
type offers map[string]string

func (o offers) lacks(name string) bool {
	_, offered := o[name]
	return len(o) > 0 && !offered
}

func (o offers) hint(name string) string { return suggest.Hint(name, slices.Sorted(maps.Keys(o))) }

// offers only warns of a failure, because an account that may deploy need not be allowed to list these.
func (s *session) offers(list ...string) offers {
	var answer string
	if err := s.attempt(func() { answer = s.run(s.gcloud(list...)) }); err != nil {
		s.Warn(fmt.Sprintf("Going on without one check, because %v", err))
	}
	found := offers{}
	for line := range strings.Lines(answer) {
		name, stage, _ := strings.Cut(strings.TrimSpace(line), "\t")
		found[name] = stage
	}
	return found
}

// checkConfigStays refuses to take a deployment's config away only because it was forgotten. The backups would expire,
// and the repairs, digests and watches would stop unnoticed. Only a deployment with a config has these schedules.
func (s *session) checkConfigStays() {
	const fix = "Run this in the config's folder, or pass --config. To go without one, --remove first."
	for _, name := range slices.Sorted(slices.Values(s.list(deploy.KindSchedule))) { // the backup's comes first
		if slices.Contains(s.Options.ScheduleNames("backup"), name) {
			s.fail(outcome.Refusal(fix, "There is no config here, so this would delete the daily backup %s", name))
		} else if slices.Contains(s.Options.ScheduleNames("repair"), name) {
			s.fail(outcome.Refusal(fix, "There is no config here, so this would end the deployment's digests, watches "+
				"and pages, and delete the weekly repair %s", name))
		}
	}
}
