package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/version"
)

// tasks orders the help. An example is for the command that it names, in the
// overview and in that command's own help if it has none.
var tasks = []struct {
	title    string
	examples []string
}{
	{"Write a config", []string{"init --merchant ACME", "fields uc_orders.items"}},
	{"Make the tables", []string{"plan", "apply --merchant ACME", "sql uc_order_items"}},
	{"See the numbers", []string{"query net_sales --by month"}},
	{"Keep them fresh", []string{
		"run uc_order_items --mode full", "deploy --email-to ops@example.com", "serve --listen 8080", "files --json",
	}},
	{"See how they are", []string{"status", "doctor --interval 15m", "inventory --unused 90d"}},
	{"Get data back", []string{"backups", "restore orders --backup latest"}},
	{"Hand over to other tools", []string{"export markdown"}},
	{"About bqflat", []string{"version", "help run", "completion bash"}},
}

// organizeHelp groups the root's commands by task.
func organizeHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	var b strings.Builder
	b.WriteString("Usage:\n  bqflat COMMAND [flags]\n")
	for _, task := range tasks {
		heading := "\n" + task.title + ":\n"
		for _, example := range task.examples {
			name, _, _ := strings.Cut(example, " ")
			i := slices.IndexFunc(root.Commands(), func(cmd *cobra.Command) bool { return cmd.Name() == name })
			if i < 0 {
				continue
			}
			cmd := root.Commands()[i]
			fmt.Fprintf(&b, "%s  %-11s %s\n  %11s $ bqflat %s\n", heading, name, cmd.Short, "", example)
			heading = ""
			if cmd.Example == "" {
				cmd.Example = "  bqflat " + example
			}
		}
	}

	usual := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		if cmd != root {
			return usual(cmd)
		}
		cmd.Printf("%s\nFlags:\n%s\nSee `bqflat COMMAND --help` for more.\n", &b, cmd.Flags().FlagUsages())
		return nil
	})
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			emit(a, struct {
				Version string `json:"bqflat_version"`
			}{version.Version}, "bqflat version "+version.Version+"\n")
		},
	}
}
