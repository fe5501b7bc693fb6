package inspect

import (
	"context"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// step resolves a step. One that cannot be installed fails alone.
func (r *resolver) step(ctx context.Context, declared config.Step, planned sqlgen.Planned) error {
	target := r.desired.Target
	if declared.HasCompanies() {
		return nil // there is nothing to install
	}
	var callee schema.Object
	var err error
	ref, hasArguments, wrong := compile.Callee(target, declared)
	if wrong == nil && target.Branch == "" {
		callee, err = r.bq.Procedure(ctx, ref)
		switch {
		case hasArguments:
			err = nil // an earlier step may have yet to make it
		case warehouse.IsNotFound(err):
			message := "step " + declared.Name.Value + ": there is no procedure " + ref.String() + " to call"
			err = config.Mistakes{{Pos: declared.Call.Pos, Message: message}}
		case err != nil:
			return err
		}
	}
	var step compile.Step
	if err == nil {
		step, err = compile.ResolveStep(target, declared, target.Vars, callee.Arguments)
	}
	if err == nil {
		err = r.checkStep(ctx, declared, step, planned)
	}
	if err == nil {
		r.desired.Steps = append(r.desired.Steps, step)
		return nil
	}
	r.fail(declared.Name.Value, diagnose.Problem(err, diagnose.Subject{}))
	return nil
}

// fail records a step or a model that cannot be installed, while the rest can.
func (r *resolver) fail(name string, problem *outcome.Problem) {
	r.desired.Failed = append(r.desired.Failed, outcome.Table{
		Table:    name,
		Dataset:  r.desired.Target.Dataset,
		Merchant: r.desired.Target.Merchant,
		Status:   outcome.TableFailed,
		Error:    problem,
	})
}

func (r *resolver) checkStep(
	ctx context.Context, declared config.Step, step compile.Step, planned sqlgen.Planned,
) error {
	worker, _ := sqlgen.StepProcedures(step)
	if len(sqlgen.CreateProcedure(worker)) > sqlgen.MaxSQLBytes {
		message := "step " + declared.Name.Value + ": its SQL is too long for BigQuery: split it into several steps"
		return config.Mistakes{{Pos: declared.File.Pos, Message: message}}
	}
	if err := discover.CheckSyntax(ctx, r.bq, declared, step); err != nil {
		return err
	}
	return discover.HiddenVariables(ctx, r.bq, declared, step, planned).Err()
}
