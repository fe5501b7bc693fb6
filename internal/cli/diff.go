package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/migrate"
	"github.com/bqflat/bqflat/internal/migrate/diff"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff",
		Short: "Show what apply would do to the numbers; write nothing",
		Args:  cobra.NoArgs,
	}
	format := cmd.Flags().String("format", "text", "text, markdown or json")
	merchants := merchantFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		write := diff.Text
		switch strings.ToLower(*format) {
		case "text", "table":
		case "markdown":
			write = diff.Markdown
		case "json":
			a.json = true
		default:
			return usage("Write --format text, markdown or json.", "%.100q is not a format", *format)
		}
		if err := a.needFile(); err != nil {
			return err
		}
		bq, targets, err := a.connect(*merchants)
		if err != nil {
			return err
		}
		ctx, release := stoppable(cmd.Context())
		defer release()
		desired, err := migrate.Applier{Config: a.config, Log: a.log, BQ: bq}.Resolve(ctx, targets)
		if err != nil {
			return err
		}
		datasets := make([]diff.Dataset, len(desired))
		var group errgroup.Group
		group.SetLimit(a.config.Parallel)
		for i := range desired {
			group.Go(func() error { datasets[i] = diff.Compare(ctx, bq, desired[i]); return nil })
		}
		_ = group.Wait() // each failure is in its dataset
		emit(a, struct {
			Datasets []diff.Dataset `json:"datasets"`
		}{datasets}, write(datasets))
		if slices.ContainsFunc(datasets, func(d diff.Dataset) bool { return !d.OK() }) {
			return exit(outcome.ExitFailed)
		}
		return nil
	}
	return cmd
}
