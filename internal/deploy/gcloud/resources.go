package gcloud

import (
	"context"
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
func (s *session) list(ctx context.Context, kind deploy.Kind, samples ...string) ([]string, error) {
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
	answer, err := s.ask(ctx, list)
	names := strings.Fields(answer)
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names, err
}

// exists lists, because a list tells "absent" from "not allowed to look", which a describe does not.
func (s *session) exists(ctx context.Context, r deploy.Ref) (bool, error) {
	names, err := s.list(ctx, r.Kind, r.Name)
	return slices.Contains(names, r.Name), err
}

// put runs create if the resource is absent, and otherwise update, which may be
// empty. Then it makes the grants on the resource.
func (s *session) put(ctx context.Context, r deploy.Ref, create, update []string) error {
	exists, err := s.exists(ctx, r)
	if err != nil {
		return err
	}
	args := create
	if exists {
		args = update
	}
	if len(args) > 0 {
		if err := s.run(ctx, s.command(r.Kind, args...)); err != nil {
			return err
		}
	}
	s.report(r)
	return s.grantOn(ctx, r)
}

// discard deletes a resource, if it is there.
func (s *session) discard(ctx context.Context, r deploy.Ref) error {
	if r.Kind == deploy.KindPolicy {
		return s.discardPolicy(ctx, r)
	}
	exists, err := s.exists(ctx, r)
	if err != nil || !exists {
		return err
	}
	if err := s.run(ctx, s.command(r.Kind, "delete", r.Name)); err != nil {
		return err
	}
	s.reportDeleted(r)
	return nil
}
