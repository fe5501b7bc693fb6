package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate"
	"github.com/bqflat/bqflat/internal/migrate/examples"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [TEXT...]",
		Short: "Run the config's tests, or those with TEXT in their names; bill nothing",
	}
	merchants := merchantFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if err := a.needFile(); err != nil {
			return err
		}
		bq, targets, err := a.connect(*merchants)
		if err != nil {
			return err
		}
		tests, err := chooseTests(a.config.Tests, words)
		if err != nil {
			return err
		}
		desired, err := migrate.Applier{Config: a.config, Log: a.log, BQ: bq}.Resolve(cmd.Context(), targets)
		if err != nil {
			return err
		}
		results, err := examples.Run(cmd.Context(), bq, a.config, desired, tests)
		if err != nil {
			return err
		}
		emit(a, struct {
			Tests []examples.Result `json:"tests"`
		}{results}, examples.Text(results))
		if slices.ContainsFunc(results, func(r examples.Result) bool { return !r.Passed }) {
			return exit(outcome.ExitFailed)
		}
		return nil
	}
	return cmd
}

// chooseTests keeps the tests that have one of the words in their names, or all if there are no words.
func chooseTests(tests []config.Test, words []string) ([]config.Test, error) {
	has := func(t config.Test, word string) bool {
		return strings.Contains(strings.ToLower(t.Name.Value), strings.ToLower(word))
	}
	for _, word := range words {
		if !slices.ContainsFunc(tests, func(t config.Test) bool { return has(t, word) }) {
			return nil, usage("Run `bqflat test` alone to see their names.", "no test has %.100q in its name", word)
		}
	}
	return slices.DeleteFunc(slices.Clone(tests), func(t config.Test) bool {
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return has(t, word) })
	}), nil
}
