package inventory

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// compile dry-runs a view or a routine, which is free.
func compile(ctx context.Context, bq *warehouse.Client, o schema.Object) (Compiles, string) {
	sql, ifValid, err := trial(o)
	if err == nil && sql != "" {
		_, err = bq.DryRun(ctx, sql)
	}
	failure, _ := errors.AsType[*warehouse.Error](err)
	switch {
	case err == nil:
		return ifValid, ""
	case strings.Contains(err.Error(), "without a filter over column"): // its reader is to add that filter
		return ifValid, ""
	case failure != nil && slices.Contains([]string{"invalidQuery", "invalid", "notFound"}, failure.Reason):
		return No, failure.Message
	}
	return NotChecked, err.Error()
}

// trial returns the SQL to dry-run for an object, if there is any, and what its success would show.
func trial(o schema.Object) (sql string, ifValid Compiles, err error) {
	if !o.HasGoogleSQL() {
		return "", "", errors.New("it is not in GoogleSQL")
	}
	if !o.Kind.IsRoutine() {
		return sqlgen.TryRead(o.Ref), Yes, nil
	}
	switch {
	case o.NeedsCaller:
		return "", "", errors.New("it can be compiled only where it is called")
	case o.Kind == schema.FunctionKind:
		return sqlgen.TryStatements(o.Arguments, []string{sqlgen.TryExpression(o.SQL)}), Yes, nil
	case o.Kind == schema.TableFunctionKind:
		return sqlgen.TryStatements(o.Arguments, []string{o.SQL + "\n"}), Yes, nil
	}
	body, err := routine.Parse(o)
	ifValid = Yes
	if body.Partial {
		ifValid = Partly
	}
	if len(body.Statements) > 0 {
		sql = sqlgen.TryStatements(o.Arguments, slices.Concat(body.Declarations, body.Statements))
	}
	return sql, ifValid, err
}
