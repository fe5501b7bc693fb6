package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/migrate"
)

func (a *app) dropBranchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drop-branch --branch NAME",
		Short: "Drop the datasets that were made for a branch, and no others",
		Args:  cobra.NoArgs,
	}
	merchants := merchantFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A branch in the config file may be a lasting environment.
		if a.flag("branch") == "" && a.env("BQFLAT_BRANCH") == "" {
			return usage("Name it with --branch or BQFLAT_BRANCH.", "drop-branch needs a branch: it never drops production")
		}
		bq, targets, err := a.connect(*merchants)
		if err != nil {
			return err
		}
		dropped, err := migrate.Applier{Config: a.config, Log: a.log, BQ: bq}.DropBranch(cmd.Context(), targets)
		if err != nil {
			return err
		}
		text := "The branch " + a.config.Branch + " has no datasets.\n"
		if dropped != nil {
			text = "Dropped " + strings.Join(dropped, ", ") + ".\n"
		}
		emit(a, struct {
			Dropped []string `json:"dropped"`
		}{append([]string{}, dropped...)}, text)
		return nil
	}
	return cmd
}
