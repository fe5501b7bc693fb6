package gcloud

import (
	"cmp"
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

// session is one deployment or removal. As in a script with `set -e`, the first failure ends it: from then on no
// command or request is made, each answer is empty, and nothing is said.
type session struct {
	Deployer
	ctx context.Context
	err error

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
	do    func()
}

func (s *session) follow(steps []step) error {
	for i, step := range steps {
		s.Say("")
		s.Say(fmt.Sprintf("[%d/%d] %s", i+1, len(steps), step.title))
		if step.do(); s.err != nil {
			return &Stopped{Step: step.title, Done: s.done, Removing: s.removing, Err: cmp.Or(s.ctx.Err(), s.err)}
		}
	}
	return nil
}

// fail ends the session, unless err is nil or it has ended already.
func (s *session) fail(err error) { s.err = cmp.Or(s.err, err) }

// attempt returns the failure of some work, and lets the session go on. A signal still ends it.
func (s *session) attempt(work func()) (err error) {
	if s.err == nil {
		work()
		if s.ctx.Err() == nil {
			err, s.err = s.err, nil
		}
	}
	return err
}

// report notes that a resource is in place.
func (s *session) report(r deploy.Ref) {
	if s.err == nil {
		s.Say("  " + r.String())
		s.done = append(s.done, r.String())
	}
}

func (s *session) reportDeleted(r deploy.Ref) {
	if s.err != nil {
		return
	}
	s.Say("  deleted " + r.String())
	if s.removing {
		s.done = append(s.done, r.String())
	}
}

func (s *session) gcloud(args ...string) Command {
	return Command{Program: "gcloud", Args: slices.Concat(args, []string{"--project=" + s.Options.Project, "--quiet"})}
}

// run returns a command's answer.
func (s *session) run(c Command) string {
	if s.err != nil {
		return ""
	}
	answer, err := s.Cloud.Run(s.ctx, c)
	if err != nil {
		s.err = fmt.Errorf("`%s` failed: %w", c.title(), err)
		return ""
	}
	return answer
}

// call makes a request, and returns its answer.
func (s *session) call(r Request) string {
	if s.err != nil {
		return ""
	}
	answer, err := s.Cloud.Call(s.ctx, r)
	if err != nil {
		s.err = fmt.Errorf("%s %s failed: %w", r.Method, r.endpoint()+r.Path, err)
		return ""
	}
	return answer
}

// lookUp returns an answer that must not be empty.
func (s *session) lookUp(c Command, sample string) string {
	c.Sample = sample
	answer := s.run(c)
	if answer == "" {
		s.fail(fmt.Errorf("`%s` gave no answer", c.title()))
	}
	return answer
}

// propagationLimit is how long a new account or grant is waited for. Google says that
// one takes effect in typically 2 minutes, and potentially in 7 or more.
const propagationLimit = 8 * time.Minute

// retryUntilIAMPropagates repeats a command that may fail only because IAM is behind.
func (s *session) retryUntilIAMPropagates(c Command) {
	var spent time.Duration
	for pause := 10 * time.Second; ; pause = min(2*pause, 2*time.Minute) {
		start := time.Now()
		err := s.attempt(func() { s.run(c) })
		spent += time.Since(start)
		if err == nil || spent >= propagationLimit {
			s.fail(err)
			return
		}
		s.Warn(fmt.Sprintf("%v\nTrying that again in %.0f seconds: a new account or grant can take minutes to spread. "+
			"If the cause is another, it is safe to stop now.", err, pause.Seconds()))
		s.fail(s.Sleep(s.ctx, pause))
		spent += pause
	}
}
