package gcloud

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bqflat/bqflat/internal/deploy"
)

// staged runs work on a temporary folder that holds an upload.
func (s *session) staged(upload deploy.Upload, work func(dir string)) {
	dir, err := os.MkdirTemp("", "bqflat-upload-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = upload.Stage(dir)
	}
	s.fail(err)
	work(dir)
}

func (s *session) builder() string {
	return "projects/" + s.Options.Project + "/serviceAccounts/" + s.Options.Builder().Email
}

// image is in the repository that deploying the Alert function from source has made.
func (s *session) image() string {
	o := s.Options
	return o.Region + "-docker.pkg.dev/" + o.Project + "/cloud-run-source-deploy/" + o.Name + "-image"
}

// buildImage builds what the job and the pages run. `gcloud run jobs deploy --source` would build under the
// project's default account, which may not exist.
func (s *session) buildImage() {
	s.staged(s.upload.ForImage(s.Options.Runtime), func(dir string) {
		build := s.gcloud("builds", "submit", dir, "--config="+filepath.Join(dir, deploy.ImageRecipe),
			"--substitutions=_IMAGE="+s.image(), "--service-account="+s.builder(), "--region="+s.Options.Region)
		build.Slow = true
		s.run(build)
	})
}

// deployProgram deploys a function from source, or a job or a service from the image.
func (s *session) deployProgram(p deploy.Program) {
	// A first deployment races the accounts and grants that were made just now. A later failure has another cause.
	run := func(c Command) { s.run(c) }
	if !s.exists(p.Ref) || s.isBuilderNew {
		run = s.retryUntilIAMPropagates
	}
	fromImage := []string{"--image=" + s.image(), "--args=" + strings.Join(p.Args, ",")}
	switch p.Ref.Kind {
	case deploy.KindFunction:
		s.staged(s.upload, func(dir string) {
			run(s.deployCommand(p, "--source="+dir, "--function="+p.EntryPoint,
				"--base-image="+s.Options.Runtime, "--build-service-account="+s.builder(), "--no-iap"))
		})
	case deploy.KindJob:
		run(s.deployCommand(p, fromImage...))
	default:
		run(s.deployCommand(p, append(fromImage, "--iap")...))
	}
	s.report(p.Ref)
	s.grantOn(p.Ref)
}

func (s *session) deployCommand(p deploy.Program, flags ...string) Command {
	command, limits := []string{"run", "deploy", p.Ref.Name}, []string{
		"--no-allow-unauthenticated", "--timeout=" + deploy.Seconds(p.Timeout),
		"--max-instances=" + strconv.Itoa(p.MaxInstances), "--concurrency=" + strconv.Itoa(p.Concurrency),
	}
	if p.IsJob() {
		// bqflat retries what is worth it, so Cloud Run's own retries would only repeat a failure and its bill.
		command = []string{"run", "jobs", "deploy", p.Ref.Name}
		limits = []string{"--task-timeout=" + deploy.Seconds(p.Timeout), "--max-retries=0"}
	}
	var pairs, mounts []string
	for _, v := range p.Variables {
		pairs = append(pairs, v.Name+"="+v.Value)
	}
	for _, secret := range p.Secrets {
		mounts = append(mounts, secret.Variable+"="+secret.Name+":latest")
	}
	if mounts != nil {
		flags = append(flags, "--set-secrets="+strings.Join(mounts, ","))
	} else if p.Ref == s.deployment.Alert.Ref {
		flags = append(flags, "--clear-secrets")
	}
	c := s.gcloud(slices.Concat(command, flags, limits, []string{
		"--service-account=" + p.As.Email,
		"--memory=" + p.Memory,
		"--set-env-vars=^|^" + strings.Join(pairs, "|"), // ^|^ tells gcloud to split at | and leave commas alone
		"--region=" + s.Options.Region,
	})...)
	c.Slow = true
	return c
}
