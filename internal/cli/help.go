package cli

import (
	"cmp"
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
	{"Make the tables", []string{
		"test", "plan", "diff --format markdown", "apply --merchant ACME", "sql uc_order_items", "drop-branch --branch pr-7",
	}},
	{"See the numbers", []string{"query net_sales --by month", "digest morning", "mcp"}},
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
	var examples []string
	for _, task := range tasks {
		root.AddGroup(&cobra.Group{ID: task.title, Title: task.title + ":"})
		for _, example := range task.examples {
			name, _, _ := strings.Cut(example, " ")
			if cmd, _, err := root.Find([]string{name}); err == nil {
				cmd.GroupID, cmd.Example = task.title, cmp.Or(cmd.Example, "  bqflat "+example)
				examples = append(examples, "  bqflat "+example)
			}
		}
	}
	root.Example = strings.Join(examples, "\n")
}

func (a *app) versionCommand() *cobra.Command {
	cmd := command("version", "Print the release")
	cmd.Run = func(*cobra.Command, []string) {
		emitField(a, "bqflat_version", version.Version, "bqflat version "+version.Version+"\n")
	}
	return cmd
}
