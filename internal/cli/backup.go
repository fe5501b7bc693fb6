package cli

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// exportFlags choose the backups in Cloud Storage over those in BigQuery.
type exportFlags struct {
	chosen bool
	folder string
}

func addExportFlags(cmd *cobra.Command) *exportFlags {
	f := &exportFlags{}
	cmd.Flags().BoolVar(&f.chosen, "from-export", false, "use the backups in Cloud Storage, not those in BigQuery")
	cmd.Flags().StringVar(&f.folder, "export", "", "their `folder`, as gs://BUCKET/FOLDER (default the config's)")
	return f
}

// applyTo lays --export, which implies --from-export, over the config.
func (f *exportFlags) applyTo(c *config.Config) error {
	if f.folder == "" {
		return nil
	}
	folder, err := config.ParseExport(f.folder)
	if err != nil {
		return outcome.Refusal("Correct it.", "--export is %.100q: %v", f.folder, err)
	}
	f.chosen = true
	c.Backup.Export = folder
	return nil
}

func (a *app) backupsCommand() *cobra.Command {
	cmd := command("backups", "List the backups, newest first")
	export := addExportFlags(cmd)
	prune := cmd.Flags().Bool("prune", false, "first drop the backups that are older than the latest whole one")
	dropRestored := cmd.Flags().Bool("drop-restored", false, "first drop restored_<dataset>, which a restore made")
	cmd.MarkFlagsMutuallyExclusive("prune", "from-export")
	cmd.MarkFlagsMutuallyExclusive("prune", "export")
	return a.connected(cmd, func(ctx context.Context, _ []string) error {
		if err := export.applyTo(a.config); err != nil {
			return err
		}
		all := backup.Backups{}
		var text strings.Builder
		for _, target := range a.targets {
			store := backup.NewStore(a.bq, a.config, target)
			if *prune {
				dropped, err := store.Prune(ctx)
				if err != nil {
					return err
				}
				fmt.Fprintf(a.stderr, "%s: older backups dropped: %d.\n", target.Dataset, len(dropped))
			}
			if *dropRestored {
				dropped, err := store.DropRestored(ctx)
				if err != nil {
					return err
				}
				if dropped {
					fmt.Fprintf(a.stderr, "Dropped %s.\n", target.Restored().FullDataset())
				}
			}
			list := store.List
			if export.chosen {
				list = store.ListExports
			}
			backups, err := list(ctx)
			if err != nil {
				return err
			}
			if len(backups) == 0 {
				fmt.Fprintf(&text, "%s has no backups. %s\n", target.FullDataset(), store.WhereElse(export.chosen))
				continue
			}
			all = append(all, backups...)
			text.WriteString(backupsText(target, backups))
		}
		emitField(a, "backups", all, text.String())
		return nil
	})
}

func backupsText(target config.Target, backups backup.Backups) string {
	holds := map[backup.Cause]string{
		backup.ByRun:     "the dataset",
		backup.ByApply:   "what an apply changed",
		backup.ByRestore: "what a restore replaced",
	}
	var b strings.Builder
	b.WriteString(target.FullDataset() + "\n")
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  backup\tas of (UTC)\tstatus\tof\ttables\tviews\troutines\tsize\texpires\texported")
	for _, one := range backups {
		expires := "-"
		if !one.Expires.IsZero() {
			expires = one.Expires.Format(time.DateOnly)
		}
		exported := "no"
		if one.Export != "" {
			exported = "yes"
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\t%d\t%d\t%d\t%s\t%s\t%s\n",
			one.ID, one.AsOf.Format(time.DateTime), one.Status, holds[one.Cause],
			one.Tables, one.Views, one.Routines, outcome.FormatBytes(one.Bytes), expires, exported)
	}
	w.Flush()
	return b.String()
}
