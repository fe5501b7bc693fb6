package property

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

// killBeforeAModel ends a run after the source's commit, as it asks for a model's job. Nothing that it sends from
// then on reaches BigQuery, as after a SIGKILL. Half the time, the next run comes before the source changes again.
func killBeforeAModel(p *player) error {
	names := p.stored()
	at := len(flatTables) + p.random.IntN(len(names)-len(flatTables))
	p.note("  killed before %s", names[at])
	var err error
	if p.consoleOnly || p.random.IntN(3) == 0 {
		err = p.run(p.console, names[:at])
	} else {
		err = p.run(p.killedRunner(names[at]), names, killed.Message, string(outcome.Cancelled))
	}
	if err != nil || p.random.IntN(2) == 0 {
		return err
	}
	return runAll(p)
}

var killed = faults.Error{Status: 400, Reason: "invalid", Message: "The caller is dead."}

func (p *player) killedRunner(model string) way {
	return func(ctx context.Context, names []string) result {
		ctx, kill := context.WithCancel(ctx)
		defer kill()
		defer p.rig.Proxy.On(faults.Match{}, func(e *faults.Exchange) faults.Reply {
			if strings.Contains(e.Body, "CALL") && strings.Contains(e.Body, manifest.BuildPrefix+model) {
				kill()
			}
			if ctx.Err() != nil {
				return faults.Fail(killed)(e)
			}
			return e.Forward()
		})()
		return p.runner(ctx, names)
	}
}

var (
	lasting = &sandbox.Error{Reason: "resourcesExceeded", Message: "Resources exceeded during query execution."}
	passing = &sandbox.Error{Reason: "backendError", Message: "Error encountered during execution."}
)

// failAStatement fails one statement of a run. The runner must ride out a fault that passes.
func failAStatement(p *player) error {
	const statements = 50 // about as many as a busy run has
	nth := 1 + p.random.Int64N(statements)
	how, failure, excuses := p.anyWay(), lasting, []string{lasting.Message}
	if p.random.IntN(3) == 0 {
		how, failure, excuses = p.runner, passing, nil
	}
	p.note("  statement %d fails with %s", nth, failure.Reason)
	return p.run(func(ctx context.Context, names []string) result {
		var seen atomic.Int64
		p.rig.Box.SetHook(func(context.Context, sandbox.Statement) error {
			if seen.Add(1) == nth {
				return failure
			}
			return nil
		})
		defer p.rig.Box.SetHook(nil)
		return how(ctx, names)
	}, p.stored(), excuses...)
}

// disturbARequest refuses one request of a run, or loses its reply. The runner must ride that out.
func disturbARequest(p *player) error {
	match := faults.Match{Path: pick(p, []string{"/jobs", "/tables/"}), Nth: 1 + p.random.IntN(6)}
	actions := []faults.Action{faults.LoseReply(), faults.Fail(faults.Unavailable), faults.Fail(faults.RateLimited)}
	action := p.random.IntN(len(actions))
	p.note("  request %d to %s meets fault %d", match.Nth, match.Path, action)
	defer p.rig.Proxy.On(match, actions[action])()
	return p.run(p.runner, p.stored())
}
