package inventory

import (
	"context"
	"errors"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// compile dry-runs a view or a routine, which is free.
func compile(ctx context.Context, bq *warehouse.Client, o schema.Object) (_ Compiles, why string) {
	if !o.HasGoogleSQL() {
		return NotChecked, "it is not in GoogleSQL"
	}
	if o.NeedsCaller {
		return NotChecked, "it can be compiled only where it is called"
	}
	sql, isPartial, err := sqlgen.TryDefinition(o)
	if err == nil && sql != "" {
		_, err = bq.DryRun(ctx, sql)
	}
	failure, _ := errors.AsType[*warehouse.Error](err)
	switch isValid := err == nil || warehouse.NeedsFilter(err); {
	case isValid && isPartial:
		return Partly, ""
	case isValid:
		return Yes, ""
	case failure != nil && slices.Contains([]string{"invalidQuery", "invalid", "notFound"}, failure.Reason):
		return No, failure.Message
	}
	return NotChecked, err.Error()
}
