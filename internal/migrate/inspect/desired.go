// Package inspect gathers from BigQuery what the pure stages need: schemas,
// types, estimates and the present state of a dataset. It writes nothing and
// bills nothing.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
)

type resolver struct {
	bq       *warehouse.Client
	desired  plan.Desired
	mistakes config.Mistakes
}

func (r *resolver) report(ms config.Mistakes) { r.mistakes.Join(ms) }

// tryEach makes the dry runs of some items side by side, and reports their mistakes.
func tryEach[T any](
	ctx context.Context, r *resolver, items []T, try func(context.Context, T) (config.Mistakes, error),
) error {
	found, err := warehouse.Map(ctx, items, try)
	r.report(slices.Concat(found...))
	return err
}

// Desired resolves a config for one target against the live schemas. It returns
// every mistake that it finds, and an error only when BigQuery would not answer.
func Desired(
	ctx context.Context, bq *warehouse.Client, c *config.Config, target config.Target,
) (plan.Desired, config.Mistakes, error) {
	c = c.For(target)
	r := newResolver(bq, plan.Desired{Config: c, Target: target})
	for _, u := range c.Units.Of(config.FlatTable) {
		if err := r.source(ctx, u.Source); err != nil {
			return r.desired, r.mistakes, err
		}
	}
	return r.finish(ctx)
}

// Source is the first half of Desired, for one source. It adds that to what is desired, if it can.
func Source(
	ctx context.Context, bq *warehouse.Client, desired plan.Desired, source config.Source,
) (plan.Desired, config.Mistakes, error) {
	r := newResolver(bq, desired)
	err := r.source(ctx, source)
	return r.desired, r.mistakes, err
}

// Derived is the second half of Desired. It adds the models, steps and metrics to the sources that are desired.
func Derived(ctx context.Context, bq *warehouse.Client, desired plan.Desired) (plan.Desired, config.Mistakes, error) {
	return newResolver(bq, desired).finish(ctx)
}

func (r *resolver) finish(ctx context.Context) (plan.Desired, config.Mistakes, error) {
	err := r.derived(ctx)
	if err == nil {
		err = r.metrics(ctx)
	}
	return r.desired, r.mistakes, err
}

func newResolver(bq *warehouse.Client, desired plan.Desired) *resolver {
	if desired.Bytes == nil {
		desired.Bytes = map[string]int64{}
	}
	return &resolver{bq: bq, desired: desired}
}

func (r *resolver) source(ctx context.Context, declared config.Source) error {
	viewRef, logRef, unlocated := r.desired.Target.Locate(declared)
	if unlocated != nil {
		r.report(unlocated)
		return nil
	}
	refs := []schema.Ref{viewRef}
	if declared.Detect.ReadsLog {
		refs = append(refs, logRef)
	}
	objects, err := warehouse.Map(ctx, refs, func(ctx context.Context, ref schema.Ref) (schema.Object, error) {
		return discover.Source(ctx, r.bq, ref)
	})
	var log schema.Object
	view := objects[0]
	if declared.Detect.ReadsLog {
		log = objects[1]
	}
	if missing, ok := errors.AsType[*warehouse.Error](err); ok && missing.FoundIn != "" {
		return err // its name is right, and the location is not
	}
	if warehouse.IsNotFound(err) {
		r.report(config.Mistakes{{Pos: declared.Name.Pos,
			Message: err.Error() + ". Check `merchant` and `warehouse`, or the source's `table` and `log`"}})
		return nil
	} else if err != nil {
		return err
	}

	source, mistakes := compile.Resolve(r.desired.Target, declared, view.Fields, log.Fields)
	r.report(mistakes)
	r.markPersonal(ctx, &source, view.Fields)
	source.IsView = view.IsView()
	if !r.isReadable(declared, viewRef, view) || !r.isReadable(declared, logRef, log) {
		return nil
	}
	if len(source.Key) == 0 || (!declared.Detect.ReadsLog && !source.Cursor.Type.IsTime()) {
		return nil // there is no SQL to try
	}
	if err := r.tables(ctx, &source); err != nil || len(source.Tables) == 0 {
		return err
	}
	r.desired.Sources = append(r.desired.Sources, source)
	procedures := sqlgen.SourceProcedures(source)
	r.refuseHidingFields(declared, procedures, view.Fields)
	staging := sqlgen.Staging{}
	for _, t := range source.Tables {
		staging.Keyed = append(staging.Keyed, t.Ref.Name)
	}
	size := len(sqlgen.LoadStaging(source, staging))
	for _, p := range procedures {
		size = max(size, len(sqlgen.CreateProcedure(p)))
	}
	if size > sqlgen.MaxSQLBytes {
		r.mistakes.Add(declared.Name.Pos, "the SQL for %s would be %d bytes, and the limit is %d: list fewer columns, "+
			"or move some of its tables to a second config with its own dataset", source.Name, size, sqlgen.MaxSQLBytes)
	}
	return nil
}

// refuseHidingFields finds the fields that would silently take the place of a variable of the
// procedures. Every variable that they use beside a source's fields starts with bqflat_.
func (r *resolver) refuseHidingFields(declared config.Source, procedures []schema.Object, fields schema.Fields) {
	for _, f := range fields {
		r.refuseHidingFields(declared, procedures, f.Fields)
		declares := func(p schema.Object) bool {
			script, err := bqsql.ParseScript(p.SQL)
			if err != nil {
				return false
			}
			_, found := script.Declares(f.Name)
			return found
		}
		if strings.HasPrefix(strings.ToLower(f.Name), "bqflat_") && slices.ContainsFunc(procedures, declares) {
			r.mistakes.Add(declared.Name.Pos, "%s has a field %s, which BigQuery would take for bqflat's variable "+
				"of that name: point the source at a view that renames it", declared.Name.Value, f.Name)
		}
	}
}

// isReadable reports whether all of a source's table can be read, and notes one that forgets its rows.
func (r *resolver) isReadable(declared config.Source, ref schema.Ref, table schema.Object) bool {
	if table.PartitionExpiration > 0 {
		r.desired.Notes = append(r.desired.Notes, fmt.Sprintf("The partitions of %s expire after %.0f days. "+
			"The tables that mirror it lose those rows too.", ref, table.PartitionExpiration.Hours()/24))
	}
	if table.RequiresFilter {
		r.mistakes.Add(declared.Name.Pos, "%s requires a partition filter, and bqflat has to read all of it: "+
			"point the source at a view that gives the filter, such as WHERE %s >= '1970-01-01'",
			ref, table.Partitioning.Column)
	}
	return !table.RequiresFilter
}
