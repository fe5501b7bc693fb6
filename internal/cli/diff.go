package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/migrate/diff"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := command("diff", "Show what apply would do to the numbers; write nothing")
	format := cmd.Flags().String("format", "text", "text, markdown or json")
	write := diff.Text
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch strings.ToLower(*format) {
		case "text", "table":
		case "markdown":
			write = diff.Markdown
		case "json":
			a.json = true
		default:
			return outcome.Refusal("Write --format text, markdown or json.", "%.100q is not a format", *format)
		}
		return nil
	}
	return a.resolved(cmd, func(ctx context.Context, desired []plan.Desired) error {
		datasets := make([]diff.Dataset, len(desired))
		a.config.InParallel(len(desired), func(i int) { datasets[i] = diff.Compare(ctx, a.bq, desired[i]) })
		emitField(a, "datasets", datasets, write(datasets))
		return failIf(slices.ContainsFunc(datasets, func(d diff.Dataset) bool { return !d.OK() }))
	})
}
