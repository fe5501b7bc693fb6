// Package cli is bqflat's command line. Results go to standard output, as text
// or as one JSON document; logs and progress go to standard error.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/notify/logging"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run"
	"github.com/bqflat/bqflat/internal/version"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// app is one invocation.
type app struct {
	root           *cobra.Command
	env            config.Lookup
	stdout, stderr io.Writer
	json           bool
	// started is false until cobra has accepted the command line.
	started     bool
	isComputing atomic.Bool

	config   *config.Config
	mistakes config.Mistakes
	log      *slog.Logger
	clients  *run.Clients
	runner   *run.Runner
}

// exit is the error of a command that has already printed its result.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Main runs the program and returns its exit code. It stops when ctx ends.
func Main(ctx context.Context, args []string, env config.Lookup, stdout, stderr io.Writer) int {
	a := &app{env: env, stdout: stdout, stderr: stderr}
	a.root = &cobra.Command{
		Use:           "bqflat",
		Short:         "Keep flat BigQuery tables equal to UltraCart's nested views",
		Version:       version.Version,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseBlankFlags(cmd); err != nil {
				return err
			}
			a.load()
			return nil
		},
	}
	flags := a.root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print one JSON document")
	flags.String("config", "", "the config file (BQFLAT_CONFIG; default "+config.DefaultFile+", if present)")
	for _, s := range config.AllSettings {
		about := s.Variable()
		if s.Default != "" {
			about += "; default " + s.Default
		}
		flags.String(s.Flag(), "", fmt.Sprintf("%s (%s)", s.Help, about))
	}
	a.root.AddCommand(a.runCommand(), a.serveCommand(), a.initCommand(), a.fieldsCommand(), a.sqlCommand(),
		a.planCommand(), a.diffCommand(), a.applyCommand(), a.statusCommand(), a.doctorCommand(), a.filesCommand())
	a.root.AddCommand(a.backupsCommand(), a.restoreCommand(), a.inventoryCommand(), a.deployCommand())
	a.root.AddCommand(a.queryCommand(), a.digestCommand(), a.mcpCommand(), a.exportCommand(), a.versionCommand())
	a.root.AddCommand(a.testCommand(), a.dropBranchCommand())
	a.root.SetArgs(args)
	a.root.SetOut(stdout)
	a.root.SetErr(stderr)
	organizeHelp(a.root)

	abandoned, err := a.execute(ctx)
	if abandoned {
		fmt.Fprintf(stderr, "Stopped while reading the config: %v\n", err)
		return outcome.ExitFailed
	}
	if err != nil && !a.started {
		a.json = a.json || slices.Contains(args, "--json")
		err = a.refuseCommandLine(ctx, err)
	}
	if a.clients != nil {
		a.clients.Close()
	}
	return a.finish(err)
}

// refuseBlankFlags stops --branch "$UNSET" from meaning production.
func refuseBlankFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Value.Type(), "string") && strings.Trim(f.Value.String(), "[]\" ") == "" {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", f.Name)
		}
	})
	return err
}

func (a *app) load() {
	defer a.computing()()
	a.started = true
	a.config, a.mistakes = config.Load(a.flag, a.env)
	a.log = logging.New(a.stderr, a.config.Project)
	if logging.IsTerminal(a.stderr) {
		a.log = logging.NewTerminal(a.stderr)
	}
	a.clients = run.NewClients(a.config.Settings, a.env, a.log)
	a.runner = run.New(a.config, a.mistakes, a.clients, a.log)
}

func (a *app) flag(name string) string { return a.root.PersistentFlags().Lookup(name).Value.String() }

func usage(fix, format string, args ...any) *outcome.Problem {
	return &outcome.Problem{Kind: outcome.BadRequest, Message: fmt.Sprintf(format, args...), Fix: fix}
}

// finish prints an error that no command has, and picks the exit code.
func (a *app) finish(err error) int {
	if err == nil {
		return outcome.ExitOK
	}
	if code, printed := errors.AsType[exit](err); printed {
		return int(code)
	}
	var subject diagnose.Subject
	if a.config != nil {
		subject = diagnose.Subject{Settings: a.config.Settings, Dataset: a.config.Dataset}
	}
	problem := diagnose.Problem(err, subject)
	mistakes, isConfig := errors.AsType[config.Mistakes](err)
	switch {
	case a.json:
		emit(a, struct {
			Error    *outcome.Problem `json:"error"`
			Mistakes config.Mistakes  `json:"mistakes,omitempty"`
		}{problem, mistakes}, "")
	case isConfig:
		fmt.Fprintln(a.stderr, mistakes.Error())
	default:
		fmt.Fprint(a.stderr, problemText(problem))
	}
	return outcome.Outcome{Error: problem}.ExitCode()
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

func problemText(p *outcome.Problem) string {
	return fmt.Sprintf("%s: %s\nFix: %s\n", p.Kind, strings.TrimSpace(p.Message), p.Fix)
}

// merchantFlag adds --merchant to a command.
func merchantFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSlice("merchant", nil, "only these merchants of the config")
}

// connect returns the BigQuery client and the chosen targets, for a config without mistakes.
func (a *app) connect(merchants []string) (*warehouse.Client, []config.Target, error) {
	if err := a.mistakes.Err(); err != nil {
		return nil, nil, err
	}
	return a.connectAnyway(merchants)
}

func (a *app) connectAnyway(merchants []string) (*warehouse.Client, []config.Target, error) {
	targets, err := a.config.Select(merchants)
	if err != nil {
		return nil, nil, err
	}
	bq, err := a.clients.Warehouse()
	return bq, targets, err
}
