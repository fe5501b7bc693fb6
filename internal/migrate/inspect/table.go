package inspect

import (
	"context"
	"errors"
	"slices"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// try dry-runs SQL. BigQuery's objection to the SQL itself is a complaint, on one line.
func (r *resolver) try(ctx context.Context, sql string) (estimate warehouse.Estimate, complaint string, err error) {
	estimate, err = r.bq.DryRun(ctx, sql)
	if complaint, _ = diagnose.Complaint(err); complaint != "" {
		return estimate, complaint, nil
	}
	return estimate, "", err
}

// triedTable is a flat table with the types of its computed columns, and what a load of it reads.
type triedTable struct {
	table    compile.Table
	bytes    int64
	mistakes config.Mistakes
}

// tables completes a source's tables by dry run.
func (r *resolver) tables(ctx context.Context, s *compile.Source) error {
	tried, err := warehouse.Map(ctx, s.Tables, func(ctx context.Context, t compile.Table) (triedTable, error) {
		alone := *s
		alone.Tables = nil // the others are being changed
		return r.table(ctx, alone, t)
	})
	for i, result := range tried {
		s.Tables[i] = result.table
		r.desired.Bytes[result.table.Ref.Name] = result.bytes
		r.report(result.mistakes)
	}
	return err
}

func (r *resolver) table(ctx context.Context, s compile.Source, t compile.Table) (triedTable, error) {
	if len(t.Columns) > config.MaxColumns {
		return triedTable{table: t}, nil
	}
	var ms config.Mistakes
	estimate, complaint, err := r.try(ctx, sqlgen.Select(s, t))
	if complaint != "" {
		if ms, err = r.blame(ctx, s, &t); err == nil && ms != nil {
			estimate, complaint, err = r.try(ctx, sqlgen.Select(s, t))
		}
	}
	switch {
	case err != nil:
	case complaint != "":
		ms.Add(t.Pos, "table %s: %s", t.Ref.Name, complaint)
	default:
		ms.Join(t.SetTypes(estimate.Fields))
	}
	return triedTable{t, estimate.Bytes, ms}, err
}

// blame tries each of the user's expressions alone, to give each fault its line.
// It takes the faulty ones out of t.
func (r *resolver) blame(ctx context.Context, s compile.Source, t *compile.Table) (found config.Mistakes, err error) {
	plain := *t
	plain.Where = ""
	plain.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c compile.Column) bool { return c.Computed })
	if _, complaint, err := r.try(ctx, sqlgen.Select(s, plain)); err != nil || complaint != "" {
		return nil, err
	}
	var errs []error
	fails := func(what string, at config.Pos, probe compile.Table) bool {
		_, complaint, err := r.try(ctx, sqlgen.Select(s, probe))
		errs = append(errs, err)
		if complaint != "" {
			found.Add(at, "%s: %s", what, complaint)
		}
		return complaint != ""
	}
	for i, c := range t.Columns {
		probe := plain
		probe.Columns = append(slices.Clip(plain.Columns), c)
		if c.Computed && fails("column "+c.Name, c.Pos, probe) {
			t.Columns[i].MarkFaulty()
		}
	}
	plain.Where = t.Where
	if t.Where != "" && fails("`where`", t.WherePos, plain) {
		t.Where = ""
	}
	return found, errors.Join(errs...)
}
