package models

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

// workflowCommands lists the steps of the manual's workflow that run bqflat.
func workflowCommands(w world) (commands []string) {
	text, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "review-workflow.yml"))
	w.Must(err)
	var workflow struct {
		Jobs struct {
			Review struct{ Steps []struct{ Run string } }
		}
	}
	w.Must(yaml.Unmarshal(text, &workflow))
	for _, step := range workflow.Jobs.Review.Steps {
		if strings.HasPrefix(step.Run, "bqflat ") {
			commands = append(commands, step.Run)
		}
	}
	return commands
}

func TestTheRecipeTakesAnEditToProduction(t *testing.T) {
	w := newWorld(t)
	w.models(model("counted", orderCount))
	w.edit("bqflat.yaml", "models:", `tests:
  - name: Each order counts once
    given: {orders: [{order_id: A}]}
    expect: {counted: [{n: 1}]}
models:`)
	w.Apply()
	summary := filepath.Join(t.TempDir(), "summary.md")
	w.Setenv("GITHUB_STEP_SUMMARY", summary)
	w.Setenv("PATH", filepath.Dir(w.Build()))
	review := func() (failed string) {
		for _, command := range workflowCommands(w) {
			if output, err := w.Command("/bin/sh", "-c", command).CombinedOutput(); err != nil {
				return command + ": " + string(output)
			}
		}
		return ""
	}

	w.edit("bqflat.yaml", "COUNT(*)", "10 * COUNT(*)")
	w.WantText(review(), "bqflat test: ", "Each order counts once")

	w.edit("bqflat.yaml", "{n: 1}", "{n: 10}")
	if failed := review(); failed != "" {
		t.Fatal(failed)
	}
	moved, err := os.ReadFile(summary)
	w.Must(err)
	w.WantText(string(moved), "counted", "| 3 | 30 |")
	w.WantRows("SELECT n FROM ultracart_flat.counted", "3")

	w.Apply()
	w.WantRows("SELECT n FROM ultracart_flat.counted", "30")
}
