package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
)

// planner is what plan, apply and sql share.
type planner struct {
	app       *app
	merchants *[]string
	options   plan.Options
	applier   migrate.Applier
}

func (a *app) newPlanner(cmd *cobra.Command) *planner {
	p := &planner{app: a, merchants: merchantFlag(cmd)}
	if cmd.Name() != "sql" {
		cmd.Flags().BoolVar(&p.options.DropColumns, "drop-columns", false, "drop columns that the config no longer has")
		cmd.Flags().BoolVar(&p.options.DropTables, "drop-tables", false,
			"drop tables that left the config, and those that rebuilds replaced")
		cmd.Flags().BoolVar(&p.options.AllowLoss, "allow-loss", false,
			"let a table lose rows or a master table its history, or take another merchant's")
		cmd.Flags().BoolVar(&p.options.NoBackup, "no-backup", false, "drop or lose things without backing them up first")
		cmd.Flags().BoolVar(&p.options.WithoutRowPolicies, "without-row-policies", false,
			"rebuild a table even though it loses its row access policies")
	}
	return p
}

func (a *app) needFile() error {
	if a.config.File == "" {
		return usage("Write one with `bqflat init`, or name yours with --config.",
			"there is no %s here", config.DefaultFile)
	}
	return nil
}

// plan plans every chosen dataset. Mistakes that show without BigQuery do not
// stop it looking for the rest, so that one report has them all.
func (p *planner) plan(ctx context.Context, fresh bool) ([]migrate.Dataset, error) {
	if err := p.app.needFile(); err != nil {
		return nil, err
	}
	if p.app.config.Project == "" || (p.app.mistakes != nil && len(p.app.config.Sources) == 0) {
		return nil, p.app.mistakes.Err()
	}
	bq, targets, err := p.app.connectAnyway(*p.merchants)
	var datasets []migrate.Dataset
	if err == nil {
		var found config.Mistakes
		p.applier = migrate.Applier{Config: p.app.config, Log: p.app.log, BQ: bq}
		datasets, found = p.applier.Plan(ctx, targets, p.options, fresh)
		p.app.mistakes.Join(found)
	}
	if p.app.mistakes != nil {
		return nil, p.app.mistakes.Err()
	}
	return datasets, err
}

// printEach prints the datasets, with text for each that could be planned.
func (p *planner) printEach(datasets []migrate.Dataset, text func(migrate.Dataset) string) error {
	var b strings.Builder
	for _, d := range datasets {
		if d.Error == nil || len(d.Changes) > 0 {
			b.WriteString(text(d))
		}
	}
	return p.print(datasets, b.String())
}

// refuseBlocked returns the reasons why the plans cannot be applied, if there are any.
func refuseBlocked(datasets []migrate.Dataset) error {
	var blocked config.Mistakes
	for _, d := range datasets {
		for _, reason := range d.Blocked() {
			blocked.Add(config.Pos{}, "nothing was changed: %s", reason)
		}
	}
	return blocked.Err()
}

func (p *planner) print(datasets []migrate.Dataset, text string) error {
	code := outcome.ExitOK
	for _, d := range datasets {
		if d.Error != nil && !p.app.json {
			fmt.Fprintf(p.app.stderr, "%s.%s: %s", d.Project, d.Dataset, problemText(d.Error))
		}
		if !d.OK() {
			code = outcome.ExitFailed
		}
	}
	emit(p.app, struct {
		Datasets []migrate.Dataset `json:"datasets"`
	}{datasets}, text)
	return exit(code)
}

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would change, with risks and bytes; write nothing",
		Args:  cobra.NoArgs,
	}
	p := a.newPlanner(cmd)
	graph := cmd.Flags().Bool("graph", false, "print the dependencies as a Mermaid flowchart")
	verbose := cmd.Flags().Bool("verbose", false, "also list the changes to staging tables, procedures and state")
	check := cmd.Flags().Bool("check", false, "exit 1 if anything is blocked, or a model or a step would break")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *graph {
			return a.printGraph()
		}
		datasets, err := p.plan(cmd.Context(), false)
		if err != nil {
			return err
		}
		var plans []plan.Plan
		passes := true
		for _, d := range datasets {
			if d.Error == nil {
				plans = append(plans, d.Plan)
			}
			passes = passes && d.Blocked() == nil && len(d.Breaks) == 0
		}
		err = p.print(datasets, plan.Text(plans, *verbose))
		if *check && !passes {
			return exit(outcome.ExitFailed)
		}
		return err
	}
	return cmd
}

func (a *app) printGraph() error {
	if err := a.needFile(); err != nil {
		return err
	}
	if err := a.mistakes.Err(); err != nil {
		return err
	}
	graph := plan.Graph(a.config)
	emit(a, struct {
		Mermaid string `json:"mermaid"`
	}{graph}, graph)
	return nil
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make the planned changes, and load the tables that need it",
		Args:  cobra.NoArgs,
	}
	p := a.newPlanner(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, release := stoppable(cmd.Context())
		defer release()
		datasets, err := p.plan(ctx, false)
		if err != nil {
			return err
		}
		if err := refuseBlocked(datasets); err != nil {
			return err
		}

		defer p.applier.Record(ctx, datasets, time.Now())
		var mu sync.Mutex
		p.applier.Apply(ctx, datasets, func(d *migrate.Dataset, n int) {
			change := d.Changes[n]
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintf(a.stderr, "%s [%d/%d] %s\n", d.Dataset, n+1, len(d.Changes), change)
			for _, risk := range change.Risks {
				fmt.Fprintf(a.stderr, "  risk: %s\n", risk)
			}
		})
		return p.printEach(datasets, func(d migrate.Dataset) string {
			text := tablesText(append(d.Tables, d.Failed...))
			for _, note := range slices.Concat(d.Notes, d.Breaks) {
				text += note + "\n"
			}
			if d.Backup != "" {
				text += a.undoText(d.Dataset, d.Merchant, d.Backup)
			}
			return text + fmt.Sprintf("%s.%s: %d of %d changes made, %s billed.\n",
				d.Project, d.Dataset, d.Done, len(d.Changes), outcome.FormatBytes(d.BytesBilled))
		})
	}
	return cmd
}
