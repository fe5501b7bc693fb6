package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/inventory"
)

func (a *app) inventoryCommand() *cobra.Command {
	cmd := command("inventory [DATASET...]",
		"List every table, view and routine, with its use and its readers; write nothing",
		"inventory", "inventory reports staging --unused 30d", "inventory --graph")
	unused := cmd.Flags().String("unused", "90d", "the `time` after which an object that nobody has read is unused")
	graph := cmd.Flags().Bool("graph", false, "print what reads what as a Mermaid flowchart")
	return a.connected(cmd, func(ctx context.Context, names []string) error {
		period, err := config.ParseDuration(*unused)
		if err != nil || period == 0 || period > inventory.History {
			return outcome.Refusal("Write a time with its unit, up to the 180d for which BigQuery keeps its jobs.",
				"--unused is %.100q", *unused)
		}
		datasets, err := a.datasetsNamed(names)
		if err != nil {
			return err
		}
		request := inventory.Request{Datasets: datasets, Unused: period, LineageOnly: *graph}
		inv, err := inventory.Take(ctx, a.bq, a.config, request)
		switch {
		case err != nil:
			return err
		case *graph:
			emitField(a, "mermaid", inv.Graph(), inv.Graph())
		default:
			emit(a, inv, inv.String())
		}
		return nil
	})
}

// datasetsNamed reads names of datasets, with or without the project. None means those of the targets.
func (a *app) datasetsNamed(names []string) ([]schema.Ref, error) {
	if len(names) == 0 {
		for _, target := range a.targets {
			names = append(names, target.Dataset)
		}
	}
	var datasets []schema.Ref
	for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(names, " "), ",", " ")) {
		ref, err := schema.ParseRef(name+".table", schema.Ref{Project: a.config.Project})
		if err != nil {
			return nil, outcome.Refusal("Write its name in letters, digits and underscores.", "%.100q is not a dataset", name)
		}
		if ref.Project != a.config.Project {
			return nil, outcome.Refusal("Pass --project "+ref.Project+".", "%s is not in %s, whose jobs would be read",
				name, a.config.Project)
		}
		if dataset := ref.Sibling(""); !slices.Contains(datasets, dataset) {
			datasets = append(datasets, dataset)
		}
	}
	return datasets, nil
}
