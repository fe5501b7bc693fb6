package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) dropBranchCommand() *cobra.Command {
	cmd := command("drop-branch --branch NAME", "Drop the datasets that were made for a branch, and no others")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		// A branch in the config file may be a lasting environment.
		if a.flag("branch") == "" && a.env("BQFLAT_BRANCH") == "" {
			return outcome.Refusal("Name it with --branch or BQFLAT_BRANCH.",
				"drop-branch needs a branch: it never drops production")
		}
		return nil
	}
	return a.connected(cmd, func(ctx context.Context, _ []string) error {
		dropped, err := a.applier().DropBranch(ctx, a.targets)
		if err != nil {
			return err
		}
		text := "The branch " + a.config.Branch + " has no datasets.\n"
		if dropped != nil {
			text = "Dropped " + strings.Join(dropped, ", ") + ".\n"
		}
		emitField(a, "dropped", append([]string{}, dropped...), text)
		return nil
	})
}
