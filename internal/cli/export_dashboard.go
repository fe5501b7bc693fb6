package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/metrics/dashboard"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) dashboardCommand() *cobra.Command {
	cmd := command("dashboard [NAME]", "Print a dashboard as one HTML file, which works offline",
		"export dashboard overview --period 2026-11 > november.html")
	var request dashboard.Request
	cmd.Flags().StringVar(&request.Period, "period", "", metrics.PeriodHelp)
	cmd.Flags().StringVar(&request.Compare, "compare", "", "previous, day, week, year or none")
	where := cmd.Flags().StringArray("where", nil, "a `filter`, as DIMENSION=VALUE; may be repeated")
	return a.connected(cmd, func(ctx context.Context, args []string) (err error) {
		request.Name = strings.Join(args, "")
		if request.Where, err = metrics.ParseFilters(*where); err != nil {
			return err
		}
		if len(a.targets) > 1 {
			return outcome.Refusal("Choose one, as in --merchant "+a.targets[0].Merchant+".", "a file shows one merchant")
		}
		page, err := dashboard.NewServer().Page(ctx, a.reader(), a.targets[0], request)
		var file strings.Builder
		if err == nil {
			err = page.WriteFile(&file)
		}
		if err != nil {
			return err
		}
		emit(a, page, file.String())
		for _, problem := range page.Freshness.Problems {
			fmt.Fprintln(a.stderr, problem)
		}
		for _, problem := range page.Failures() {
			fmt.Fprint(a.stderr, problem.Text())
		}
		return failIf(page.Failures() != nil)
	})
}
