package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// derived resolves the models and steps, and compiles them against the tables as they will be.
func (r *resolver) derived(ctx context.Context) error {
	planned := sqlgen.Planned{}
	for _, s := range r.desired.Sources {
		for _, t := range s.Tables {
			planned[t.Ref] = slices.DeleteFunc(t.Fields(), func(f schema.Field) bool { return f.Type == "" }) // faulty
		}
	}
	var mistakes config.Mistakes
	r.desired.Offline, mistakes = nodes.Offline(r.desired.Config, r.desired.Target)
	r.report(mistakes)
	for _, n := range r.desired.Offline {
		planned[n.Table.Ref] = n.Fields()
	}
	if err := r.models(ctx, planned); err != nil {
		return err
	}
	if err := r.tryChecks(ctx, planned); err != nil {
		return err
	}
	for _, u := range r.desired.Config.Units.Of(config.StepKind) {
		if err := r.step(ctx, u.Step, planned); err != nil {
			return err
		}
	}
	if err := r.manifest(ctx); err != nil {
		return err
	}
	r.followPersonal(ctx)
	if r.mistakes != nil {
		return nil // the tables are not known
	}
	return r.trySteps(ctx, planned)
}

// verdict is what came of compiling a model. At most one of its reasons is set.
type verdict struct {
	model compile.Model
	bytes int64
	// breaks is why it would not compile. waits is why that cannot be known yet.
	breaks, waits string
}

// models compiles the models in rounds: side by side, each whose inputs' columns are known.
func (r *resolver) models(ctx context.Context, planned sqlgen.Planned) error {
	waiting, mistakes := compile.ResolveModels(r.desired.Config, r.desired.Target)
	r.report(mistakes)
	if r.mistakes != nil {
		return nil
	}
	order := slices.Clone(waiting)
	verdicts := map[schema.Ref]verdict{}
	for len(waiting) > 0 {
		var round []compile.Model
		round, waiting = nextRound(waiting)
		results, err := warehouse.Map(ctx, round, func(ctx context.Context, m compile.Model) (verdict, error) {
			return r.model(ctx, m, planned, verdicts)
		})
		if err != nil {
			return err
		}
		for _, v := range results {
			verdicts[v.model.Table.Ref] = v
			if v.breaks == "" && v.waits == "" {
				planned[v.model.Table.Ref] = v.model.Table.Fields()
			}
		}
	}
	for _, m := range order {
		r.accept(verdicts[m.Table.Ref])
	}
	return nil
}

// nextRound splits off the models that read none of the others. The first never does.
func nextRound(waiting []compile.Model) (round, later []compile.Model) {
	unknown := map[schema.Ref]bool{}
	for _, m := range waiting {
		if slices.ContainsFunc(m.Reads, func(ref schema.Ref) bool { return unknown[ref] }) {
			later = append(later, m)
		} else {
			round = append(round, m)
		}
		unknown[m.Table.Ref] = true
	}
	return round, later
}

func (r *resolver) model(
	ctx context.Context, m compile.Model, planned sqlgen.Planned, earlier map[schema.Ref]verdict,
) (verdict, error) {
	for i, ref := range m.Reads {
		at := m.Declared.At(m.Query.Tables[i].Line)
		switch input := earlier[ref]; {
		case input.breaks != "":
			return verdict{model: m, breaks: fmt.Sprintf("%s: it reads %s, which would break", at, ref.Name)}, nil
		case input.waits != "":
			return verdict{model: m, waits: input.waits}, nil
		}
	}
	if reason := r.hiddenParameter(ctx, m, planned); reason != "" {
		return verdict{model: m, breaks: reason}, nil
	}
	m, err := planned.InOrder(m)
	if err != nil {
		return verdict{}, err
	}

	estimate, err := r.bq.DryRun(ctx, planned.TryModel(m))
	if warehouse.IsNotFound(err) {
		return r.missingInput(ctx, m, planned, err), nil
	}
	if complaint, line := diagnose.Complaint(err); complaint != "" {
		reason := fmt.Sprintf("%s: it would not compile: %s", m.Declared.At(max(line, 1)), complaint)
		return verdict{model: m, breaks: reason}, nil
	}
	if err != nil {
		return verdict{}, err
	}
	if mistakes := m.SetColumns(estimate.Fields, r.desired.Target.Vars).Err(); mistakes != nil {
		return verdict{model: m, breaks: mistakes.Error()}, nil
	}
	if names := m.MayRepeat(); names != nil {
		_, complaint, err := r.try(ctx, planned.TryColumns(m, names))
		if complaint != "" || err != nil {
			reason := fmt.Sprintf("%s: model %s: a * gives a column twice (%s): leave one out with EXCEPT",
				m.Declared.At(1), m.Table.Ref.Name, complaint)
			return verdict{model: m, breaks: reason}, err
		}
	}
	return verdict{model: m, bytes: estimate.Bytes}, nil
}

// hiddenParameter finds where a column would silently take the place of a function's date.
func (r *resolver) hiddenParameter(ctx context.Context, m compile.Model, planned sqlgen.Planned) string {
	if m.Declared.Kind != config.FunctionModel {
		return ""
	}
	parameters := m.Query.Parameters(config.FunctionParameters)
	for _, ref := range m.Reads {
		fields, isPlanned := planned[ref]
		if !isPlanned {
			table, _ := r.bq.Table(ctx, ref) // the dry run reports one that cannot be read
			fields = table.Fields
		}
		for _, parameter := range parameters {
			if _, hides := fields.Find(parameter.Name); hides {
				return fmt.Sprintf("%s: %s is also a column of %s, and BigQuery would take the column. "+
					"Read that table through a view that renames it", m.Declared.At(parameter.Line), parameter.Name, ref.Name)
			}
		}
	}
	return ""
}

// missingInput finds the table that a model's dry run could not.
func (r *resolver) missingInput(ctx context.Context, m compile.Model, planned sqlgen.Planned, cause error) verdict {
	units := r.desired.Config.Units
	for i, ref := range m.Reads {
		use := m.Query.Tables[i]
		if _, isPlanned := planned[ref]; isPlanned || use.IsCall || ref.Name == "" {
			continue
		}
		if _, err := r.bq.Table(ctx, ref); !warehouse.IsNotFound(err) {
			continue
		}
		at := m.Declared.At(use.Line)
		for _, step := range units.Of(config.StepKind) {
			if slices.Contains(m.Upstream, step.Name) && (step.Name == ref.Name || r.mayMake(step, ref)) {
				return verdict{model: m, waits: fmt.Sprintf("%s: %s does not exist yet. "+
					"Run the step %s, which `apply` installs, and then apply again", at, ref, step.Name)}
			}
		}
		return verdict{model: m, breaks: fmt.Sprintf("%s: it reads %s, which is no table or model of the config "+
			"and does not exist; %s", at, ref, suggest.Hint(ref.Name, units.Names()))}
	}
	return verdict{model: m, breaks: fmt.Sprintf("%s: %v", m.Declared.At(1), cause)}
}

// mayMake reports whether a step writes a table, as far as can be told.
func (r *resolver) mayMake(u config.Unit, table schema.Ref) bool {
	step, err := compile.ResolveStep(r.desired.Target, u.Step, r.desired.Target.Vars, nil)
	return err != nil || step.Script.Opaque != "" || slices.Contains(step.Writes(), table)
}

// accept adds a model to what is desired, or says why it is not.
func (r *resolver) accept(v verdict) {
	m := v.model
	name := m.Table.Ref.Name
	d := &r.desired
	switch {
	case v.breaks != "":
		d.Broken = append(d.Broken, plan.Broken{Name: name, Reason: v.breaks})
	case v.waits != "":
		r.fail(name, &outcome.Problem{
			Kind:    outcome.NotFound,
			Message: "model " + name + " is not installed: " + v.waits,
			Fix:     "Run that step, and then `bqflat apply`.",
		})
	default:
		r.report(m.CheckIncremental(r.partitions()))
		if len(sqlgen.CreateProcedure(sqlgen.ModelProcedures(m)[0])) > sqlgen.MaxSQLBytes {
			r.mistakes.Add(m.Table.Pos, "model %s: its SQL is too long for BigQuery: split it into several models",
				name)
		}
		d.Models = append(d.Models, m)
		d.Bytes[name] = v.bytes
	}
}

// partitions has the partition column of each table and model so far whose changes are known by partition.
func (r *resolver) partitions() map[string]string {
	columns := map[string]string{}
	for _, s := range r.desired.Sources {
		if s.Detect.ReadsLog && s.Partition.Type == schema.Date {
			for _, t := range s.Tables {
				columns[t.Ref.Name] = s.Partition.Name
			}
		}
	}
	for _, m := range r.desired.Models {
		if m.Incremental != "" {
			columns[m.Table.Ref.Name] = m.Incremental
		}
	}
	return columns
}
