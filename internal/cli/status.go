package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how fresh each table is, the recent runs and their cost; write nothing",
		Args:  cobra.NoArgs,
	}
	merchants := merchantFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		bq, targets, err := a.connect(*merchants)
		if err != nil {
			return err
		}
		ctx, release := stoppable(cmd.Context())
		defer release()
		s := status.Reader{BQ: bq, Config: a.config, Now: time.Now()}.Status(ctx, targets)
		emit(a, s, s.String())
		if !s.IsFullyRead() {
			return exit(outcome.ExitFailed)
		}
		return nil
	}
	return cmd
}
