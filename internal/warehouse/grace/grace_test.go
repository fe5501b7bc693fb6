package grace_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

func TestOvertimeIsLongOnlyWhenThereIsTime(t *testing.T) {
	const period = 4 * time.Second
	for name, c := range map[string]struct {
		allowed                 bool
		deadline, sigterm, want time.Duration
	}{
		"only our own limit":     {true, time.Hour, time.Hour, time.Minute},
		"the platform's is near": {true, 50 * time.Second, time.Hour, 30 * time.Second},
		"and very near":          {true, 10 * time.Second, time.Hour, period},
		"SIGTERM meanwhile":      {true, time.Hour, 10 * time.Second, 10*time.Second + period},
		"not allowed":            {false, time.Hour, time.Hour, period},
	} {
		synctest.Test(t, func(t *testing.T) {
			process, stop := context.WithTimeout(t.Context(), c.deadline)
			defer stop()
			defer time.AfterFunc(c.sigterm, stop).Stop()
			if c.allowed {
				process = grace.AllowOvertime(process)
			}
			work, expire := context.WithCancel(process)
			expire()

			began := time.Now()
			ctx, release := grace.Overtime(work, time.Minute, period)
			defer release()
			<-ctx.Done()
			if got := time.Since(began); got != c.want {
				t.Errorf("%s: it lasted %s, want %s", name, got, c.want)
			}
		})
	}
}
