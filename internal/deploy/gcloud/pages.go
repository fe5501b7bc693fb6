package gcloud

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/deploy"
)

// deployPages deploys the service that viewers open, or removes it if the config no longer has viewers.
func (s *session) deployPages() {
	pages := s.deployment.Pages
	if pages == nil {
		s.discard(s.Options.PagesRef())
		s.removeAccount(s.Options.PagesAccount())
		return
	}
	s.deployProgram(pages.Program)

	access := func(verb string, flags ...string) string {
		return s.run(s.gcloud(slices.Concat([]string{"iap", "web", verb}, flags, []string{
			"--resource-type=cloud-run", "--service=" + pages.Ref.Name, "--region=" + s.Options.Region,
		})...))
	}
	listed := strings.Fields(access("get-iam-policy", "--flatten=bindings[].members",
		"--filter=bindings.role="+deploy.ViewerRole, "--format=value(bindings.members)"))
	// bind changes the access of those members that others lacks.
	bind := func(verb string, members, others []string) {
		for _, member := range members {
			if !slices.ContainsFunc(others, func(other string) bool { return strings.EqualFold(member, other) }) {
				access(verb, "--member="+member, "--role="+deploy.ViewerRole, "--condition=None")
			}
		}
	}
	bind("remove-iam-policy-binding", listed, pages.Members)
	bind("add-iam-policy-binding", pages.Members, listed)
}
