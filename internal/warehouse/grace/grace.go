// Package grace gives the last duties of a run a grace period after its context has ended.
package grace

import (
	"context"
	"time"
)

// After returns a context that ends when the period has passed since ctx ended, or
// since this call if it had ended already. The periods of one run add up to less
// than the ten seconds that Cloud Run leaves after SIGTERM.
func After(ctx context.Context, period time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), outerKey{}, nil))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(period, cancel) })
	return extended, func() { stop(); cancel() }
}

// Within is After for work that may take no longer than limit in any case.
func Within(ctx context.Context, limit, period time.Duration) (context.Context, context.CancelFunc) {
	extended, release := After(ctx, period)
	limited, cancel := context.WithTimeout(extended, limit)
	return limited, func() { cancel(); release() }
}

type outerKey struct{}

// AllowOvertime marks ctx as all the time that the process has. A shorter limit
// that is set on the result is bqflat's own, and Overtime may go past it.
func AllowOvertime(ctx context.Context) context.Context {
	return context.WithValue(ctx, outerKey{}, ctx)
}

// reportTime is the part of the platform's deadline that Overtime leaves for publishing.
const reportTime = 20 * time.Second

// Overtime is Within for winding up work whose time is over. It has the whole
// limit while the process is in no hurry, and otherwise only the period.
func Overtime(ctx context.Context, limit, period time.Duration) (context.Context, context.CancelFunc) {
	outer, allowed := ctx.Value(outerKey{}).(context.Context)
	if !allowed {
		return Within(ctx, period, period)
	}
	if deadline, ok := outer.Deadline(); ok {
		limit = min(limit, max(time.Until(deadline)-reportTime, period))
	}
	return Within(outer, limit, period)
}
