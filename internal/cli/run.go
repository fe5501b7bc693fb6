package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run/request"
)

func (a *app) runCommand() *cobra.Command {
	cmd := command("run [TABLE...]", "Refresh, verify or repair tables, and publish the outcome",
		"run", "run uc_order_items --mode full", "run --mode verify --since 2026-01-01",
		"run daily_costs --from 2026-01-01 --to 2026-01-31")
	// Each flag is a parameter of the handler, and is read by the same code.
	var params []request.Param
	flags := cmd.Flags()
	for _, f := range []struct{ name, help string }{
		{"table", "a `name` to run, as an argument is (default all)"},
		{"mode", "the `mode`: " + strings.Join(outcome.Modes(), ", ") + " (default the first)"},
		{"merchant", "a merchant's `id` (default all)"},
		{"since", "verify or repair only partitions from this `date` on"},
		{"from", "the first `date` for steps with a window"},
		{"to", "the last `date` for steps with a window"},
	} {
		flags.Func(f.name, f.help, collect(&params, f.name))
	}
	flags.BoolFunc("downstream", "also run whatever reads the named tables", collect(&params, "downstream"))
	flags.BoolFunc("inline", "send each procedure's body as a script, in place of the CALL", collect(&params, "inline"))
	flags.BoolFunc("counts-only", "verify or repair by row counts alone", collect(&params, "counts_only"))

	cmd.RunE = func(cmd *cobra.Command, tables []string) error {
		for _, table := range tables {
			params = append(params, request.Param{Name: "table", Value: table})
		}
		req, problem := request.New(params)
		if problem != nil {
			return a.printOutcome(a.runner.Refuse(cmd.Context(), req, a.origin(), problem))
		}
		return a.printOutcome(a.runner.Run(cmd.Context(), req, a.origin()))
	}
	return cmd
}

func collect(params *[]request.Param, name string) func(string) error {
	return func(value string) error {
		*params = append(*params, request.Param{Name: name, Value: value})
		return nil
	}
}

func (a *app) origin() request.Origin {
	if job := a.env("CLOUD_RUN_JOB"); job != "" {
		return request.Origin{Trigger: outcome.Job, Schedule: job}
	}
	return request.Origin{Trigger: outcome.CLI}
}

// refuseCommandLine reports a command line that cobra refused. In a Cloud Run
// job nobody is reading, so it is published like any other refusal.
func (a *app) refuseCommandLine(ctx context.Context, err error) error {
	problem := outcome.Refusal("See `bqflat --help`.", "%v", err)
	if !a.origin().Unattended() {
		return problem
	}
	a.load()
	return a.printOutcome(a.runner.Refuse(ctx, request.Default(), a.origin(), problem))
}

func (a *app) printOutcome(o outcome.Outcome) error {
	var b strings.Builder
	b.WriteString(tablesText(o.Tables))
	for _, w := range o.Warnings {
		b.WriteString("warning " + w.Text())
	}
	if o.Error != nil {
		b.WriteString(o.Error.Text())
	}
	if len(o.Tables) > 0 {
		fmt.Fprintf(&b, "%s: %s run, %.1f s, %s billed\n", o.Status, o.Mode, o.Seconds,
			outcome.FormatBytes(o.BytesBilled))
	}
	emit(a, o, b.String())
	return exit(o.ExitCode())
}
