package gcloud

import (
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/deploy"
)

// deployPages deploys the service that viewers open, or removes it if the config no longer has viewers.
func (s *session) deployPages(ctx context.Context) error {
	pages := s.deployment.Pages
	if pages == nil {
		if err := s.discard(ctx, s.Options.PagesRef()); err != nil {
			return err
		}
		return s.removeAccount(ctx, s.Options.PagesAccount())
	}
	if err := s.deployProgram(ctx, pages.Program); err != nil {
		return err
	}

	access := func(verb string, flags ...string) Command {
		return s.gcloud(slices.Concat([]string{"iap", "web", verb}, flags, []string{
			"--resource-type=cloud-run", "--service=" + pages.Ref.Name, "--region=" + s.Options.Region,
		})...)
	}
	listed, err := s.ask(ctx, access("get-iam-policy", "--flatten=bindings[].members",
		"--filter=bindings.role="+deploy.ViewerRole, "--format=value(bindings.members)"))
	if err != nil {
		return err
	}
	// bind changes the access of those members that others lacks.
	bind := func(verb string, members, others []string) error {
		return each(ctx, members, func(ctx context.Context, member string) error {
			if slices.ContainsFunc(others, func(other string) bool { return strings.EqualFold(member, other) }) {
				return nil
			}
			return s.run(ctx, access(verb, "--member="+member, "--role="+deploy.ViewerRole, "--condition=None"))
		})
	}
	if err := bind("remove-iam-policy-binding", strings.Fields(listed), pages.Members); err != nil {
		return err
	}
	return bind("add-iam-policy-binding", pages.Members, strings.Fields(listed))
}
