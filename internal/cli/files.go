package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/config"
)

// needs is what a deployment has to upload and to grant.
type needs struct {
	Files      []string `json:"files"`
	Datasets   []string `json:"datasets"`
	Location   string   `json:"location"`
	Warehouses []string `json:"warehouses"`
	// The settings that a deployment has to guard or to override.
	Branch         string `json:"branch,omitempty"`
	Topic          string `json:"topic,omitempty"`
	TimeoutSeconds int    `json:"timeout_seconds"`
}

func (a *app) filesCommand() *cobra.Command {
	cmd := command("files", "Check the config offline, and list the files and datasets that a deployment needs")
	cmd.RunE = func(*cobra.Command, []string) error {
		a.assumeProject()
		n := a.needs()
		if err := a.mistakes.Err(); err != nil {
			return err
		}
		var b strings.Builder
		list := func(kind string, values ...string) {
			for _, value := range values {
				if value != "" {
					fmt.Fprintf(&b, "%s\t%s\n", kind, value)
				}
			}
		}
		list("file", n.Files...)
		list("dataset", n.Datasets...)
		list("location", n.Location)
		list("warehouse", n.Warehouses...)
		list("branch", n.Branch)
		list("topic", n.Topic)
		list("timeout_seconds", strconv.Itoa(n.TimeoutSeconds))
		emit(a, n, b.String())
		return nil
	}
	return cmd
}

// assumeProject stands a project in, for a command whose result does not depend on one.
func (a *app) assumeProject() {
	if a.config.Project != "" {
		return
	}
	defer a.computing()()
	a.config, a.mistakes = config.Load(func(name string) string {
		if name == "project" {
			return "your-project"
		}
		return a.flag(name)
	}, a.env)
}

// needs also adds to a.mistakes what is wrong with the config's SQL, and prints the warnings about it.
func (a *app) needs() needs {
	defer a.computing()()
	mistakes, warnings := nodes.CheckOffline(a.config)
	a.mistakes.Join(mistakes)
	for _, warning := range warnings {
		fmt.Fprintln(a.root.ErrOrStderr(), "warning:", warning)
	}
	n := needs{
		Files: []string{}, Location: a.config.Location, Warehouses: []string{},
		Branch: a.config.Branch, Topic: a.config.Topic, TimeoutSeconds: int(a.config.Timeout.Seconds()),
	}
	add := func(list *[]string, value string) {
		if !slices.Contains(*list, value) {
			*list = append(*list, value)
		}
	}
	for _, u := range a.config.Units {
		if file := u.File(); file != "" {
			add(&n.Files, file)
		}
	}
	for _, target := range a.config.Targets {
		add(&n.Datasets, target.Dataset)
		if a.config.Backup.Scheduled {
			add(&n.Datasets, target.Backups().Dataset)
		}
		var read []schema.Ref
		for _, node := range nodes.Declared(a.config, target) {
			read = append(append(read, node.Reads...), node.Source.Log)
		}
		for _, ref := range read {
			if ref.Dataset != "" && ref != target.Ref(ref.Name) {
				add(&n.Warehouses, ref.Project+"."+ref.Dataset)
			}
		}
	}
	if a.config.Combined != "" {
		add(&n.Datasets, a.config.Combined)
	}
	return n
}
