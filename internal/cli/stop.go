package cli

import (
	"context"
	"time"

	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// stopGrace is how long a command that is only computing may go on after a signal.
const stopGrace = time.Second

// stoppable gives the end of ctx, which is a signal, a cause that reads well.
func stoppable(ctx context.Context) (context.Context, func()) {
	stopping, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { cancel(diagnose.ErrStopped) })
	return stopping, func() { stop(); cancel(nil) }
}

// execute runs the command. Reading and parsing the config do not look at ctx, and
// leave nothing to clean up, so a command that is still at them after a signal is abandoned.
func (a *app) execute(ctx context.Context) (abandoned bool, err error) {
	done := make(chan error, 1)
	go func() { done <- a.root.ExecuteContext(ctx) }()
	signal := ctx.Done()
	var ticks <-chan time.Time
	for {
		select {
		case err := <-done:
			return false, err
		case <-signal:
			signal, ticks = nil, time.Tick(stopGrace)
		case <-ticks:
			if a.isComputing.Load() {
				return true, context.Cause(ctx)
			}
		}
	}
}

// computing marks work that may be abandoned, until the function that it returns is called.
func (a *app) computing() (done func()) {
	a.isComputing.Store(true)
	return func() { a.isComputing.Store(false) }
}
