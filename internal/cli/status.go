package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/report/status"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how fresh each table is, the recent runs and their cost; write nothing",
		Args:  cobra.NoArgs,
	}
	return a.connected(cmd, func(ctx context.Context, _ []string) error {
		s := status.Reader{BQ: a.bq, Config: a.config, Now: time.Now()}.Status(ctx, a.targets)
		emit(a, s, s.String())
		return failIf(!s.IsFullyRead())
	})
}
