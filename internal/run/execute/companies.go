package execute

import (
	"context"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Shared runs a for_each step whose SQL is the same for all the targets. Each
// company is run once, here, unless its row names tables of a merchant's own:
// then it is run for each of the merchants, and reported in their datasets.
func (e Executor) Shared(
	ctx context.Context, declared config.Step, merchants []Executor, targets []config.Target,
) []outcome.Table {
	return e.forEachCompany(ctx, declared, func(company discover.Company) []outcome.Table {
		if company.Err != nil || company.IsShared(targets) {
			return e.runCompany(ctx, declared, company)
		}
		var tables []outcome.Table
		for _, m := range merchants {
			own := discover.ResolveCompany(ctx, m.BQ, m.Target, declared, company.Company)
			tables = append(tables, m.runCompany(ctx, declared, own)...)
		}
		return tables
	})
}

func (e Executor) forEachCompany(
	ctx context.Context, declared config.Step, run func(discover.Company) []outcome.Table,
) []outcome.Table {
	name := []string{declared.Name.Value}
	if err := e.checkWindow(declared); err != nil {
		return e.Failed(name, err)
	}
	companies, result, err := discover.Companies(ctx, e.BQ, e.Target, declared)
	var tables []outcome.Table
	if err != nil {
		tables = e.Failed(name, err)
		tables[0].JobID = result.JobID
	}
	for _, company := range companies {
		tables = append(tables, run(company)...)
	}
	tables[0].BytesBilled += result.BytesBilled
	return tables
}

func (e Executor) runCompany(ctx context.Context, declared config.Step, company discover.Company) []outcome.Table {
	tables := e.entries(declared.Name.Value)
	tables[0].Company = company.Name
	e.runStep(ctx, tables, declared, company.Step, company.Err)
	if tables[0].Status != outcome.Refreshed {
		return tables
	}
	// A company's tables are known only now, so plan could not refuse this.
	for _, mistake := range discover.HiddenVariables(ctx, e.BQ, declared, company.Step, nil) {
		warn(&tables[0], outcome.Problem{
			Kind:    outcome.BadConfig,
			Message: mistake.String(),
			Fix:     "Correct the step's file, and run it again.",
		})
	}
	return tables
}
