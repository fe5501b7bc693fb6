package execute

import (
	"context"

	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Shared runs a for_each step whose SQL is the same for all the targets. Each
// company is run once, here, unless its row names tables of a merchant's own:
// then it is run for each of the merchants, and reported in their datasets.
func (e Executor) Shared(ctx context.Context, n manifest.Node, merchants []Executor) []outcome.Table {
	return e.forEachCompany(ctx, n, func(company discover.Company) []outcome.Table {
		if company.Err != nil || company.IsShared(e.Config.Targets) {
			return e.runCompany(ctx, n, company)
		}
		var tables []outcome.Table
		for _, m := range merchants {
			own := discover.ResolveCompany(ctx, m.BQ, m.Target, e.declared(n), company.Company)
			tables = append(tables, m.runCompany(ctx, n, own)...)
		}
		return tables
	})
}

// declared is the config's entry of a step that is not installed.
func (e Executor) declared(n manifest.Node) config.Step {
	u, _ := e.Config.Units.Find(n.Name)
	return u.Step
}

func (e Executor) forEachCompany(
	ctx context.Context, n manifest.Node, run func(discover.Company) []outcome.Table,
) []outcome.Table {
	name := []string{n.Name}
	if err := e.checkWindow(n); err != nil {
		return e.Failed(name, err)
	}
	companies, result, err := discover.Companies(ctx, e.BQ, e.Target, e.declared(n))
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

func (e Executor) runCompany(ctx context.Context, n manifest.Node, company discover.Company) []outcome.Table {
	declared := e.declared(n)
	if company.Err == nil {
		n = nodes.Step(n, declared, company.Step)
		n.Wanted = nil // its SQL is the config's
	}
	tables := e.entries(n.Name)
	tables[0].Company = company.Name
	e.runStep(ctx, tables, n, &company.Step, company.Err)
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
