package cli_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/cli"
)

func output(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := cli.Main(t.Context(), args, func(string) string { return "" }, &stdout, &stderr); code != 0 {
		t.Errorf("bqflat %q: exit code %d\n%s", args, code, &stderr)
	}
	return stdout.String()
}

func TestEveryCommandIsInTheHelpWithAnExampleThatParses(t *testing.T) {
	help := output(t, "--help")
	commands := regexp.MustCompile(`(?m)^(\w+)\t`).FindAllStringSubmatch(output(t, "__complete", ""), -1)
	if len(commands) < 10 {
		t.Fatalf("found only the commands %q", commands)
	}
	for _, command := range commands {
		example := regexp.MustCompile(`(?m)^  bqflat (` + command[1] + `\b.*)$`).FindStringSubmatch(help)
		if example == nil {
			t.Errorf("%s has no task in the help", command[1])
			continue
		}
		output(t, append(strings.Fields(example[1]), "--help")...)
	}
}
