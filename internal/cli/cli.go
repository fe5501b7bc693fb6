// Package cli is bqflat's command line. Results go to standard output, as text
// or as one JSON document; logs and progress go to standard error.
package cli

import (
	"cmp"
	"context"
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
	merchants      []string
	// started is false until cobra has accepted the command line.
	started     bool
	isComputing atomic.Bool

	config   *config.Config
	mistakes config.Mistakes
	log      *slog.Logger
	clients  *run.Clients
	runner   *run.Runner
	// bq and targets are set by connect.
	bq      *warehouse.Client
	targets []config.Target
}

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

	ctx, release := stoppable(ctx)
	defer release()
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

// given returns a setting's flag or variable, or "" if it is left to the config.
func (a *app) given(key string) string {
	setting := config.Setting{Key: key}
	return cmp.Or(strings.TrimSpace(a.flag(setting.Flag())), strings.TrimSpace(a.env(setting.Variable())))
}

func (a *app) flag(name string) string { return a.root.PersistentFlags().Lookup(name).Value.String() }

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
		fmt.Fprint(a.stderr, problem.Text())
	}
	return outcome.Outcome{Error: problem}.ExitCode()
}
