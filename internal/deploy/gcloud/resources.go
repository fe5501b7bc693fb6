package gcloud

import (
	"path"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/deploy"
)

// groups has gcloud's group of commands for each kind of resource.
var groups = map[deploy.Kind]string{
	deploy.KindProject:      "projects",
	deploy.KindAccount:      "iam service-accounts",
	deploy.KindRole:         "iam roles",
	deploy.KindBucket:       "storage buckets",
	deploy.KindSecret:       "secrets",
	deploy.KindTopic:        "pubsub topics",
	deploy.KindSubscription: "pubsub subscriptions",
	deploy.KindFunction:     "run services",
	deploy.KindService:      "run services",
	deploy.KindJob:          "run jobs",
	deploy.KindSchedule:     "scheduler jobs",
	deploy.KindMetric:       "logging metrics",
}

// command is `gcloud GROUP ARGS`, in the region where that kind of resource is.
func (s *session) command(kind deploy.Kind, args ...string) Command {
	args = slices.Concat(strings.Fields(groups[kind]), args)
	switch kind {
	case deploy.KindFunction, deploy.KindService, deploy.KindJob:
		args = append(args, "--region="+s.Options.Region)
	case deploy.KindSchedule:
		args = append(args, "--location="+s.Options.SchedulerRegion)
	}
	return s.gcloud(args...)
}

// list names the resources of a kind. A dry run of a removal finds the samples.
func (s *session) list(kind deploy.Kind, samples ...string) []string {
	field := "name"
	switch kind {
	case deploy.KindAccount:
		field = "email"
	case deploy.KindFunction, deploy.KindService, deploy.KindJob:
		field = "metadata.name"
	}
	list := s.command(kind, "list", "--format=value("+field+")")
	if s.removing {
		list.Sample = strings.Join(samples, "\n")
	}
	names := strings.Fields(s.run(list))
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names
}

// exists lists, because a list tells "absent" from "not allowed to look", which a describe does not.
func (s *session) exists(r deploy.Ref) bool { return slices.Contains(s.list(r.Kind, r.Name), r.Name) }

// put runs create if the resource is absent, and otherwise update, which may be
// empty. Then it makes the grants on the resource.
func (s *session) put(r deploy.Ref, create, update []string) {
	if !s.exists(r) {
		s.run(s.command(r.Kind, create...))
	} else if len(update) > 0 {
		s.run(s.command(r.Kind, update...))
	}
	s.report(r)
	s.grantOn(r)
}

// discard deletes those of some resources that are there.
func (s *session) discard(refs ...deploy.Ref) {
	for _, r := range refs {
		if r.Kind == deploy.KindPolicy {
			s.discardPolicy(r)
		} else if s.exists(r) {
			s.run(s.command(r.Kind, "delete", r.Name))
			s.reportDeleted(r)
		}
	}
}
