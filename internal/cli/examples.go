package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate/examples"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) testCommand() *cobra.Command {
	cmd := command("test [TEXT...]", "Run the config's tests, or those with TEXT in their names; bill nothing")
	return a.resolved(cmd, func(ctx context.Context, desired []plan.Desired) error {
		tests, err := chooseTests(a.config.Tests, cmd.Flags().Args())
		if err != nil {
			return err
		}
		results, err := examples.Run(ctx, a.bq, a.config, desired, tests)
		if err != nil {
			return err
		}
		emitField(a, "tests", results, examples.Text(results))
		return failIf(slices.ContainsFunc(results, func(r examples.Result) bool { return !r.Passed }))
	})
}

// chooseTests keeps the tests that have one of the words in their names, or all if there are no words.
func chooseTests(tests []config.Test, words []string) ([]config.Test, error) {
	has := func(t config.Test, word string) bool {
		return strings.Contains(strings.ToLower(t.Name.Value), strings.ToLower(word))
	}
	for _, word := range words {
		if !slices.ContainsFunc(tests, func(t config.Test) bool { return has(t, word) }) {
			return nil, outcome.Refusal("Run `bqflat test` alone to see their names.", "no test has %.100q in its name", word)
		}
	}
	return slices.DeleteFunc(slices.Clone(tests), func(t config.Test) bool {
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return has(t, word) })
	}), nil
}
