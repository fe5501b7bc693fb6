package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := command("doctor", "Check access, location, keys, procedures and cost, each with its fix; write nothing")
	interval := cmd.Flags().Duration("interval", time.Hour,
		"the `time` between scheduled runs, such as 15m or 24h, to price a month of them")
	return a.forMerchants(cmd, func(ctx context.Context, _ []string) error {
		if *interval < time.Minute {
			return outcome.Refusal("Write a time of a minute or more, such as 15m or 24h.", "--interval is %s", *interval)
		}
		// Other mistakes are findings, so that they do not hide the rest.
		unreadable := a.mistakes != nil && len(a.config.Units.Names()) == 0
		if a.config.Project == "" || unreadable || len(a.config.Targets) == 0 {
			return a.mistakes.Err()
		}
		targets, err := a.config.Select(a.merchants)
		if err != nil {
			return err
		}
		checker := doctor.Doctor{Config: a.config, Mistakes: a.mistakes, Clients: a.clients, Interval: *interval}
		report := checker.Examine(ctx, targets)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		emit(a, report, report.String())
		if a.mistakes != nil {
			return exit(outcome.ExitUsage)
		}
		return failIf(len(report.Findings) > 0)
	})
}
