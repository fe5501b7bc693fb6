package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/export"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := command("export", "Save a dashboard, or describe the tables for people, dbt, Data Studio or an editor")
	cmd.Args = cobra.ArbitraryArgs
	cmd.AddCommand(a.dashboardCommand(), a.markdownCommand(), a.dbtCommand(), a.lookerStudioCommand(), a.schemaCommand())
	// Left to itself, cobra would answer a slip with exit code 0, and its help in the export's place.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var formats []string
		for _, format := range cmd.Commands() {
			formats = append(formats, format.Name())
		}
		given := strings.Join(args, " ")
		return outcome.Refusal("Name a format, as in `bqflat export markdown`.",
			"%.100q is not a format to export; %s", given, suggest.Hint(given, formats))
	}
	return cmd
}

func (a *app) markdownCommand() *cobra.Command {
	cmd := command("markdown", "Print a data dictionary")
	return a.resolved(cmd, func(_ context.Context, desired []plan.Desired) error {
		datasets, graph := export.Describe(a.config, desired), plan.Graph(a.chosen())
		text, err := export.Markdown(datasets, graph)
		if err != nil {
			return err
		}
		emit(a, struct {
			Datasets []export.Dataset `json:"datasets"`
			Mermaid  string           `json:"mermaid"`
		}{datasets, graph}, text)
		return nil
	})
}

func (a *app) dbtCommand() *cobra.Command {
	cmd := command("dbt", "Print a dbt sources.yml, with tests")
	return a.resolved(cmd, func(_ context.Context, desired []plan.Desired) error {
		file := export.DBT(export.Describe(a.config, desired))
		text, err := file.YAML()
		if err != nil {
			return err
		}
		emit(a, file, text)
		return nil
	})
}

func (a *app) lookerStudioCommand() *cobra.Command {
	cmd := command("looker-studio",
		"Print links that start a Data Studio (formerly Looker Studio) report on each table and model")
	report := cmd.Flags().String("report", "", "copy the report with this `id` for each merchant instead")
	return a.forMerchants(cmd, func(context.Context, []string) error {
		if err := a.needFile(); err != nil {
			return err
		}
		targets, err := a.config.Select(a.merchants)
		if err != nil {
			return err
		}
		if a.config.Combined != "" && len(targets) == len(a.config.Targets) {
			targets = append(slices.Clip(targets), a.config.CombinedTarget())
		}
		links := export.TableLinks(a.config, targets)
		if *report != "" {
			links, err = export.ReportLinks(targets, *report)
		}
		if err != nil {
			return outcome.Refusal("Give --report the report's address, or the part of it after /reporting/.", "%v", err)
		}
		var b strings.Builder
		for _, link := range links {
			fmt.Fprintln(&b, link)
		}
		emitField(a, "links", links, b.String())
		return nil
	})
}

func (a *app) schemaCommand() *cobra.Command {
	cmd := command("schema", "Print the config's JSON Schema")
	cmd.Run = func(*cobra.Command, []string) { emit(a, json.RawMessage(export.Schema()), export.Schema()) }
	return cmd
}
