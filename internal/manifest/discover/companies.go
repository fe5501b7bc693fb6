package discover

import (
	"context"
	"fmt"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Company is a for_each step as one row makes it. Err is why that row cannot run.
type Company struct {
	compile.Company
	Step compile.Step
	Err  error
}

// Companies reads a for_each step's rows, in order, and resolves the step for each.
func Companies(
	ctx context.Context, bq *warehouse.Client, target config.Target, declared config.Step,
) ([]Company, warehouse.Result, error) {
	name := declared.Name.Value
	table, err := target.ParseRef(declared.ForEach.Value, target.Ref(""))
	if err != nil {
		mistake := config.Mistake{Pos: declared.ForEach.Pos, Message: "for_each: " + err.Error()}
		return nil, warehouse.Result{}, config.Mistakes{mistake}
	}
	job := warehouse.Job{SQL: sqlgen.Companies(table, name), Table: name, Mode: "for_each"}
	rows, result, err := warehouse.Query[compile.Company](ctx, bq, job)
	switch {
	case err != nil:
		return nil, result, err
	case len(rows) == 0:
		return nil, result, badRow(declared, "%s has no row for this step", table)
	case len(rows) > sqlgen.MaxCompanies:
		return nil, result, badRow(declared, "%s has over %d rows for this step, which is the limit",
			table, sqlgen.MaxCompanies)
	}

	var companies []Company
	for i, row := range rows {
		if i > 0 && rows[i-1].Name == row.Name {
			companies[len(companies)-1].Err = badRow(declared, "company %q has more than one row", row.Name)
			continue
		}
		companies = append(companies, ResolveCompany(ctx, bq, target, declared, row))
	}
	return companies, result, nil
}

// ResolveCompany resolves a step for one row and one merchant.
func ResolveCompany(
	ctx context.Context, bq *warehouse.Client, target config.Target, declared config.Step, row compile.Company,
) Company {
	company := Company{Company: row}
	vars, err := row.Vars(target)
	if err == nil {
		company.Step, err = compile.ResolveStep(target, declared, vars, nil)
	}
	if err == nil {
		err = CheckSyntax(ctx, bq, declared, company.Step)
	}
	if err != nil {
		company.Err = badRow(declared, "company %q: %v", row.Name, err)
	}
	return company
}

func badRow(declared config.Step, format string, args ...any) error {
	return &outcome.Problem{
		Kind:    outcome.BadConfig,
		Message: diagnose.Shorten(fmt.Sprintf(format, args...)),
		Fix: fmt.Sprintf("Correct the rows of %s whose process_name is %s, or the step's file. "+
			"`bqflat sql %[2]s` shows the result.", declared.ForEach.Value, declared.Name.Value),
	}
}
