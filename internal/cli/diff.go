package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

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
	return a.forMerchants(cmd, func(ctx context.Context, _ []string) error {
		write := diff.Text
		switch strings.ToLower(*format) {
		case "text", "table":
		case "markdown":
			write = diff.Markdown
		case "json":
			a.json = true
		default:
			return outcome.Refusal("Write --format text, markdown or json.", "%.100q is not a format", *format)
		}
		desired, err := a.resolve(ctx)
		if err != nil {
			return err
		}
		datasets := make([]diff.Dataset, len(desired))
		var group errgroup.Group
		group.SetLimit(a.config.Parallel)
		for i := range desired {
			group.Go(func() error { datasets[i] = diff.Compare(ctx, a.bq, desired[i]); return nil })
		}
		_ = group.Wait() // each failure is in its dataset
		emitField(a, "datasets", datasets, write(datasets))
		return failIf(slices.ContainsFunc(datasets, func(d diff.Dataset) bool { return !d.OK() }))
	})
}
