package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
)

// command starts a command. It takes the arguments that its usage line shows: none, one, or with "..." any number.
// Each example follows "bqflat ".
func command(use, short string, examples ...string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	if examples != nil {
		cmd.Example = "  bqflat " + strings.Join(examples, "\n  bqflat ")
	}
	if _, args, _ := strings.Cut(use, " "); strings.Contains(args, "...") {
		cmd.Args = cobra.ArbitraryArgs
	} else if args != "" && !strings.HasPrefix(args, "--") {
		cmd.Args = cobra.MaximumNArgs(1)
	}
	return cmd
}

// action is the work of a command. ctx ends at a signal.
type action func(ctx context.Context, args []string) error

// forMerchants gives a command its action, and the flag --merchant.
func (a *app) forMerchants(cmd *cobra.Command, do action) *cobra.Command {
	cmd.Flags().StringSliceVar(&a.merchants, "merchant", nil, "only these merchants of the config")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return do(cmd.Context(), args) }
	return cmd
}

// connected is forMerchants for an action that needs a.bq, a.targets and a config without mistakes.
func (a *app) connected(cmd *cobra.Command, do action) *cobra.Command {
	return a.forMerchants(cmd, func(ctx context.Context, args []string) error {
		if err := a.mistakes.Err(); err != nil {
			return err
		}
		if err := a.connect(); err != nil {
			return err
		}
		return do(ctx, args)
	})
}

// connect chooses the targets, and opens the BigQuery client.
func (a *app) connect() (err error) {
	if a.targets, err = a.config.Select(a.merchants); err == nil {
		a.bq, err = a.clients.Warehouse()
	}
	return err
}

// needFile refuses a config that has no file, or has mistakes.
func (a *app) needFile() error {
	if a.config.File == "" {
		return outcome.Refusal("Write one with `bqflat init`, or name yours with --config.",
			"there is no %s here", config.DefaultFile)
	}
	return a.mistakes.Err()
}

// chosen is the config with only the merchants that --merchant names.
func (a *app) chosen() *config.Config {
	c := *a.config
	c.Targets = a.targets
	return &c
}

func (a *app) applier() migrate.Applier {
	return migrate.Applier{Config: a.config, Log: a.log, BQ: a.bq}
}

func (a *app) reader() status.Reader {
	return status.Reader{BQ: a.bq, Config: a.config, Now: time.Now()}
}

// resolved is forMerchants for an action on the config as compiled for each target. All of it must compile.
func (a *app) resolved(cmd *cobra.Command, do func(context.Context, []plan.Desired) error) *cobra.Command {
	return a.forMerchants(cmd, func(ctx context.Context, _ []string) error {
		if err := a.needFile(); err != nil {
			return err
		}
		if err := a.connect(); err != nil {
			return err
		}
		desired, err := a.applier().Resolve(ctx, a.targets)
		if err != nil {
			return err
		}
		return do(ctx, desired)
	})
}

// emit prints a command's result: the value with --json, and otherwise the text.
func emit[T any](a *app, value T, text string) {
	if !a.json {
		fmt.Fprint(a.stdout, text)
		return
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // as with Fprint, a closed pipe is the reader's choice
}

// emitField is emit for a JSON document that has one field.
func emitField[T any](a *app, name string, value T, text string) {
	emit(a, map[string]T{name: value}, text)
}

// exit is the error of a command that has already printed its result.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// failIf ends a command that has printed its result.
func failIf(failed bool) error {
	if failed {
		return exit(outcome.ExitFailed)
	}
	return nil
}
