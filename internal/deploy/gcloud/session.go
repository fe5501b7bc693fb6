package gcloud

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/deploy"
)

// Deployer deploys and removes.
type Deployer struct {
	Cloud   Cloud
	Options deploy.Options
	// Say gets a line of progress, and Warn a warning.
	Say, Warn func(string)
	// Sleep waits, unless the context ends first, as gax.Sleep does.
	Sleep func(context.Context, time.Duration) error
}

// Stopped is a deployment or a removal that failed part of the way.
type Stopped struct {
	Step string
	// Done is what this run had put in place, or deleted.
	Done     []string
	Removing bool
	Err      error
}

func (s *Stopped) Error() string {
	done := "This run had created nothing."
	switch {
	case s.Removing && len(s.Done) > 0:
		done = "Removed so far: " + strings.Join(s.Done, ", ") + "."
	case s.Removing:
		done = "This run had removed nothing."
	case len(s.Done) > 0:
		done = "In place so far: " + strings.Join(s.Done, ", ") + "."
	}
	return fmt.Sprintf("Stopped at %q: %v\n%s", s.Step, s.Err, done)
}

func (s *Stopped) Unwrap() error { return s.Err }

// session is one deployment or removal.
type session struct {
	Deployer
	removing bool
	upload   deploy.Upload
	secrets  Secrets

	// The rest is filled in by the steps.
	deployment deploy.Deployment
	refreshURL string
	// channels are those that Cloud Monitoring tells.
	channels []*channel
	// isBuilderNew means that this run made the account that builds, so its role may not have taken effect.
	isBuilderNew bool
	done         []string
}

type step struct {
	title string
	do    func(context.Context) error
}

func (s *session) follow(ctx context.Context, steps []step) error {
	for i, step := range steps {
		s.Say("")
		s.Say(fmt.Sprintf("[%d/%d] %s", i+1, len(steps), step.title))
		if err := step.do(ctx); err != nil {
			if ctx.Err() != nil {
				err = ctx.Err()
			}
			return &Stopped{Step: step.title, Done: s.done, Removing: s.removing, Err: err}
		}
	}
	return nil
}

// report notes that a resource is in place.
func (s *session) report(r deploy.Ref) {
	s.Say("  " + r.String())
	s.done = append(s.done, r.String())
}

func (s *session) reportDeleted(r deploy.Ref) {
	s.Say("  deleted " + r.String())
	if s.removing {
		s.done = append(s.done, r.String())
	}
}

func (s *session) gcloud(args ...string) Command {
	return Command{Program: "gcloud", Args: slices.Concat(args, []string{"--project=" + s.Options.Project, "--quiet"})}
}

func (s *session) ask(ctx context.Context, c Command) (string, error) {
	answer, err := s.Cloud.Run(ctx, c)
	if err != nil {
		return "", fmt.Errorf("`%s` failed: %w", c.title(), err)
	}
	return answer, nil
}

func (s *session) run(ctx context.Context, c Command) error {
	_, err := s.ask(ctx, c)
	return err
}

// lookUp returns an answer that must not be empty.
func (s *session) lookUp(ctx context.Context, c Command, sample string) (string, error) {
	c.Sample = sample
	answer, err := s.ask(ctx, c)
	if err == nil && answer == "" {
		err = fmt.Errorf("`%s` gave no answer", c.title())
	}
	return answer, err
}

// propagationLimit is how long a new account or grant is waited for. Google says that
// one takes effect in typically 2 minutes, and potentially in 7 or more.
const propagationLimit = 8 * time.Minute

// retryUntilIAMPropagates repeats a command that may fail only because IAM is behind.
func (s *session) retryUntilIAMPropagates(ctx context.Context, c Command) error {
	var spent time.Duration
	for pause := 10 * time.Second; ; pause = min(2*pause, 2*time.Minute) {
		start := time.Now()
		err := s.run(ctx, c)
		spent += time.Since(start)
		if err == nil || spent >= propagationLimit || ctx.Err() != nil {
			return err
		}
		s.Warn(fmt.Sprintf("%v\nTrying that again in %.0f seconds: a new account or grant can take minutes to spread. "+
			"If the cause is another, it is safe to stop now.", err, pause.Seconds()))
		if err := s.Sleep(ctx, pause); err != nil {
			return err
		}
		spent += pause
	}
}

// each calls do for each item, up to the first error.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	for _, item := range items {
		if err := do(ctx, item); err != nil {
			return err
		}
	}
	return nil
}
