package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/civil"
	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

func (a *app) sqlCommand() *cobra.Command {
	cmd := command("sql [NAME]", "Print the SQL that sets up a new dataset, or that of one table or step; run nothing")
	return a.forMerchants(cmd, func(ctx context.Context, args []string) error {
		var name string
		if len(args) == 1 && a.mistakes == nil && a.config.File != "" {
			names := a.config.Units.Names()
			name = suggest.Nearest(args[0], names)
			if !strings.EqualFold(name, args[0]) {
				return outcome.Refusal("Name a table or step of the config.",
					"unknown name %.100q; %s", args[0], suggest.Hint(args[0], names))
			}
		}
		if u, _ := a.config.Units.Find(name); u.Step.ForEach.Value != "" {
			return a.printCompanies(ctx, u.Step)
		}
		datasets, err := a.plan(ctx, plan.Options{}, true)
		if err != nil {
			return err
		}
		if err := refuseBlocked(datasets); err != nil {
			return err
		}
		for i := range datasets {
			keepSQLOf(name, &datasets[i])
		}
		return a.printEach(datasets, func(d migrate.Dataset) string {
			var statements []string
			n, _ := d.Manifest.Nodes.Find(name)
			if n.Kind == config.FlatTable || n.Kind == config.TableModel {
				statements = append(statements, n.SQL+";\n") // what a reviewer wants first
			}
			for _, change := range d.Changes {
				statements = append(statements, change.SQL+"\n")
			}
			for _, check := range n.Checks {
				if check.Find != "" {
					statements = append(statements,
						fmt.Sprintf("-- Finds the rows that fail the check %q.\n%s;\n", check.Name, check.Find))
				}
			}
			for _, failed := range d.Failed {
				fmt.Fprintln(a.stderr, failed.Error.Message)
			}
			return strings.Join(statements, "\n")
		})
	})
}

// keepSQLOf narrows a plan to the statements that concern name, or all for "".
func keepSQLOf(name string, d *migrate.Dataset) {
	objects := []string{name, manifest.RefreshPrefix + name}
	if n, _ := d.Manifest.Nodes.Find(name); n.Procedures() != nil {
		objects = append(objects, n.Procedures()[0])
	}
	d.Changes = slices.DeleteFunc(d.Changes, func(c plan.Change) bool {
		return c.SQL == "" || (name != "" && !slices.Contains(objects, c.Name))
	})
	d.Failed = slices.DeleteFunc(d.Failed, func(t outcome.Table) bool { return name != "" && t.Table != name })
}

// companySQL is what a for_each step would run for one company.
type companySQL struct {
	Dataset   string           `json:"dataset"`
	Company   string           `json:"company"`
	Variables []variable       `json:"variables"`
	SQL       string           `json:"sql,omitempty"`
	Skipped   string           `json:"skipped,omitempty"`
	Error     *outcome.Problem `json:"error,omitempty"`
}

type variable struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
}

func (a *app) printCompanies(ctx context.Context, step config.Step) error {
	if err := a.connect(); err != nil {
		return err
	}
	var all []companySQL
	var b strings.Builder
	for _, target := range a.targets {
		companies, _, err := discover.Companies(ctx, a.bq, target, step)
		if err != nil {
			return err
		}
		for _, company := range companies {
			c := companySQL{Dataset: target.Dataset, Company: company.Name, Skipped: company.Step.Skip}
			vars, _ := company.Vars(target) // what is wrong with them is in company.Err
			for _, name := range vars.Names() {
				c.Variables = append(c.Variables, variable{name, vars[name].SQL})
			}
			if company.Err != nil {
				c.Error = diagnose.Problem(company.Err, diagnose.Subject{})
			} else if c.Skipped == "" {
				c.SQL = sqlgen.CallStep(target, step.Name.Value, false, civil.Date{}, civil.Date{}).Script(company.Step)
			}
			all = append(all, c)
			b.WriteString(c.String())
		}
	}
	emitField(a, "companies", all, b.String())
	return failIf(slices.ContainsFunc(all, func(c companySQL) bool { return c.Error != nil }))
}

func (c companySQL) String() string {
	header := "company " + bqsql.Value(c.Company)
	for _, v := range c.Variables {
		header += fmt.Sprintf("\n  {{%s}} = %s", v.Name, v.SQL)
	}
	body := c.SQL + ";\n"
	switch {
	case c.Error != nil:
		header += "\nFAILED: " + c.Error.Message
		body = ""
	case c.Skipped != "":
		header += "\nskipped: " + c.Skipped
		body = ""
	}
	return "-- " + strings.NewReplacer("\n", "\n-- ", "\r", " ").Replace(header) + "\n" + body + "\n"
}
