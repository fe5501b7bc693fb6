package cli

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/deploy/gcloud"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) restoreCommand() *cobra.Command {
	cmd := command("restore [NAME...] --backup ID|latest",
		"Bring tables, views and routines back from a backup, into restored_<dataset> or in place",
		"restore --backup latest", "restore orders --backup 2026-01-31", "restore orders --backup latest --in-place")
	var request backup.Request
	export := addExportFlags(cmd)
	cmd.Flags().StringVar(&request.Backup, "backup", "", "a backup's `id`, latest, or a day for the last one of it")
	cmd.Flags().BoolVar(&request.InPlace, "in-place", false, "replace the real objects, after backing them up")
	cmd.Flags().BoolVar(&request.AllowLoss, "allow-loss", false,
		"give a master table only the backup's rows, without those that it has gained since")
	cmd.Flags().BoolVar(&request.WithoutRowPolicies, "without-row-policies", false,
		"let a table come back without its row access policies")
	return a.connected(cmd, func(ctx context.Context, args []string) error {
		if err := export.applyTo(a.config); err != nil {
			return err
		}
		request.FromExport = export.chosen
		for _, arg := range args {
			// A blank name stays, and is refused: an unset variable must not mean all.
			request.Names = append(request.Names, strings.Split(strings.TrimSuffix(arg, ","), ",")...)
		}
		if len(a.targets) != 1 {
			return outcome.Refusal("Name one with --merchant.",
				"a restore is for one merchant, and this is for %d", len(a.targets))
		}
		request.Protected = func(b backup.Backup) {
			fmt.Fprint(a.stderr, a.undoText(b.Dataset, a.targets[0].Merchant, b.ID))
		}

		result, err := backup.NewStore(a.bq, a.config, a.targets[0]).Restore(ctx, request)
		if err != nil {
			return err
		}
		emit(a, result, restoreText(result, request.InPlace))
		return failIf(!result.OK())
	})
}

// undoText gives the command that restores a backup in place. It repeats the flags that chose the dataset.
func (a *app) undoText(dataset, merchant, id string) string {
	words := []string{"bqflat", "restore", "--backup", id, "--in-place"}
	for _, name := range []string{"config", "project", "dataset", "location", "branch"} {
		if value := a.flag(name); value != "" {
			words = append(words, "--"+name, value)
		}
	}
	if len(a.config.Targets) > 1 {
		words = append(words, "--merchant", merchant)
	}
	return fmt.Sprintf("%s was backed up first. To undo these changes:\n  %s\n", dataset, gcloud.Quote(words...))
}

func restoreText(r backup.Result, inPlace bool) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, item := range r.Objects {
		fmt.Fprintf(w, "%s.%s\t%s\t%s\t%s\n", r.Dataset, item.Name, item.Kind, item.Status, item.Reason)
	}
	w.Flush()
	for _, item := range r.Objects {
		if item.Error != nil {
			fmt.Fprintf(&b, "\n%s.%s: %s", r.Dataset, item.Name, item.Error.Text())
		}
	}
	fmt.Fprintf(&b, "\n%s.%s: from the backup %s, as of %s UTC; %s billed.\n",
		r.Project, r.Dataset, r.Backup.ID, r.Backup.AsOf.Format(time.DateTime), outcome.FormatBytes(r.BytesBilled))
	for _, note := range r.Notes {
		b.WriteString(note + "\n")
	}
	switch {
	case !r.OK():
		b.WriteString("Not all was restored. Correct the cause, and run the same command again.\n")
	case inPlace:
		b.WriteString("The next run brings flat tables and models up to date. " +
			"If the config has changed since the backup, run `bqflat plan` first.\n")
	}
	return b.String()
}
