package cli

import (
	"cmp"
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

// planFlags adds the flags that plan and apply share.
func planFlags(cmd *cobra.Command) *plan.Options {
	var options plan.Options
	cmd.Flags().BoolVar(&options.DropColumns, "drop-columns", false, "drop columns that the config no longer has")
	cmd.Flags().BoolVar(&options.DropTables, "drop-tables", false,
		"drop tables that left the config, and those that rebuilds replaced")
	cmd.Flags().BoolVar(&options.AllowLoss, "allow-loss", false,
		"let a table lose rows or a master table its history, or take another merchant's")
	cmd.Flags().BoolVar(&options.NoBackup, "no-backup", false, "drop or lose things without backing them up first")
	cmd.Flags().BoolVar(&options.WithoutRowPolicies, "without-row-policies", false,
		"do not copy a table's row access policies to its staging table")
	return &options
}

// plan plans every chosen dataset. Mistakes that show without BigQuery do not
// stop it looking for the rest, so that one report has them all.
func (a *app) plan(ctx context.Context, options plan.Options, fresh bool) ([]migrate.Dataset, error) {
	if a.config.File == "" || a.config.Project == "" || (a.mistakes != nil && len(a.config.Sources) == 0) {
		return nil, a.needFile()
	}
	if err := a.connect(); err != nil {
		return nil, cmp.Or(a.mistakes.Err(), err)
	}
	datasets, found := a.applier().Plan(ctx, a.targets, options, fresh)
	a.mistakes.Join(found)
	return datasets, a.mistakes.Err()
}

// printEach prints the datasets, with text for each that could be planned.
func (a *app) printEach(datasets []migrate.Dataset, text func(migrate.Dataset) string) error {
	var b strings.Builder
	for _, d := range datasets {
		if d.Error == nil || len(d.Changes) > 0 {
			b.WriteString(text(d))
		}
	}
	return a.printDatasets(datasets, b.String())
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

// printDatasets prints a result, and the error of each dataset that has one.
func (a *app) printDatasets(datasets []migrate.Dataset, text string) error {
	for _, d := range datasets {
		if d.Error != nil && !a.json {
			fmt.Fprintf(a.stderr, "%s.%s: %s", d.Project, d.Dataset, d.Error.Text())
		}
	}
	emitField(a, "datasets", datasets, text)
	return failIf(slices.ContainsFunc(datasets, func(d migrate.Dataset) bool { return !d.OK() }))
}

func (a *app) planCommand() *cobra.Command {
	cmd := command("plan", "Show what apply would change, with risks and bytes; write nothing")
	options := planFlags(cmd)
	graph := cmd.Flags().Bool("graph", false, "print the dependencies as a Mermaid flowchart")
	verbose := cmd.Flags().Bool("verbose", false, "also list the changes to staging tables, procedures and state")
	check := cmd.Flags().Bool("check", false, "exit 1 if anything is blocked, or a model or a step would break")
	return a.forMerchants(cmd, func(ctx context.Context, _ []string) error {
		if *graph {
			return a.printGraph()
		}
		datasets, err := a.plan(ctx, *options, false)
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
		return cmp.Or(a.printDatasets(datasets, plan.Text(plans, *verbose)), failIf(*check && !passes))
	})
}

func (a *app) printGraph() (err error) {
	for _, target := range a.config.Targets {
		_, mistakes := a.config.ParseSQL(target)
		a.mistakes.Join(mistakes)
	}
	if err := a.needFile(); err != nil {
		return err
	}
	if a.targets, err = a.config.Select(a.merchants); err != nil {
		return err
	}
	graph := plan.Graph(a.chosen())
	emitField(a, "mermaid", graph, graph)
	return nil
}

func (a *app) applyCommand() *cobra.Command {
	cmd := command("apply", "Make the planned changes, and load the tables that need it")
	options := planFlags(cmd)
	return a.forMerchants(cmd, func(ctx context.Context, _ []string) error {
		datasets, err := a.plan(ctx, *options, false)
		if err != nil {
			return err
		}
		if err := refuseBlocked(datasets); err != nil {
			return err
		}

		defer a.applier().Record(ctx, datasets, time.Now())
		var mu sync.Mutex
		a.applier().Apply(ctx, datasets, func(d *migrate.Dataset, n int) {
			change := d.Changes[n]
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintf(a.stderr, "%s [%d/%d] %s\n", d.Dataset, n+1, len(d.Changes), change)
			for _, risk := range change.Risks {
				fmt.Fprintf(a.stderr, "  risk: %s\n", risk)
			}
		})
		return a.printEach(datasets, func(d migrate.Dataset) string {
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
	})
}
