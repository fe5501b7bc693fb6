package sqlgen

import (
	"fmt"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// MaxSQLBytes is the longest statement that bqflat sends. BigQuery takes 1 MB,
// and an inline run needs room for its arguments.
const MaxSQLBytes = 950_000

const stringArray schema.Type = "ARRAY<STRING>"

var (
	tableNames  = schema.Argument{Name: "table_names", Type: stringArray}
	fullReload  = schema.Argument{Name: "full_reload", Type: schema.Bool}
	isInspected = schema.Argument{Name: "is_inspected", Type: schema.Bool}

	refreshArguments = []schema.Argument{fullReload}
	sourceArguments  = []schema.Argument{tableNames, fullReload, {Name: "redo", Type: stringArray}}
	verifyArguments  = []schema.Argument{
		tableNames,
		{Name: "since_date", Type: schema.Date},
		{Name: "counts_only", Type: schema.Bool},
	}
	stepArguments = []schema.Argument{
		fullReload,
		{Name: "bqflat_from", Type: schema.Date},
		{Name: "bqflat_to", Type: schema.Date},
	}
)

func procedure(ref schema.Ref, role manifest.Role, arguments []schema.Argument, body string) schema.Object {
	return schema.Object{
		Ref: ref, Kind: schema.ProcedureKind, Arguments: arguments, Description: manifest.Mark(role, body), SQL: body,
	}
}

// function is a table function whose name ends in a hash of its body. So a procedure always finds
// the SELECT that it was written for, even while an apply installs another.
func function(ref schema.Ref, arguments []schema.Argument, body string) schema.Object {
	f := procedure(ref.Sibling(ref.Name+"_"+config.Hash(body)[:8]), manifest.WorkerRole, arguments, body)
	f.Kind = schema.TableFunctionKind
	return f
}

// Retired takes the place of a procedure whose table, step or source has left the config.
func Retired(old schema.Object) schema.Object {
	return procedure(old.Ref, manifest.RetiredRole, old.Arguments, render("retired", old.Ref.Name))
}

// CreateProcedure installs a procedure. Strict mode is off because it would
// refuse a step or a check that reads a table which an earlier step makes.
func CreateProcedure(p schema.Object) string { return render("create procedure", p) }

// Call is a procedure and the literals to run it with.
type Call struct {
	Ref    schema.Ref
	Values []string
}

// CallRefresh runs refresh_<name>, whoever wrote it.
func CallRefresh(target config.Target, name string, full bool) Call {
	return Call{target.Ref(manifest.RefreshPrefix + name), []string{bqsql.Value(full)}}
}

// CallVerify compares tables of one source with it.
func CallVerify(target config.Target, source string, tables []string, since civil.Date, countsOnly bool) Call {
	values := []string{bqsql.Value(tables), bqsql.Value(since), bqsql.Value(countsOnly)}
	return Call{target.Ref(manifest.VerifyPrefix + source), values}
}

// CallStep runs a step. Zero dates leave the window at its default.
func CallStep(target config.Target, name string, full bool, from, to civil.Date) Call {
	values := []string{bqsql.Value(full), bqsql.Value(from), bqsql.Value(to)}
	return Call{target.Ref(manifest.StepPrefix + name), values}
}

// SQL is the CALL statement.
func (c Call) SQL() string { return render("call", c) }

// Inline is a script that runs the body of p in place of the CALL.
func (c Call) Inline(p schema.Object) (string, error) {
	if len(p.Arguments) != len(c.Values) {
		return "", fmt.Errorf("%s takes %d arguments, and bqflat calls it with %d", p.Ref, len(p.Arguments),
			len(c.Values))
	}
	return render("inline", struct {
		schema.Object
		Values []string
	}{p, c.Values}), nil
}

// MaxCompanies is how many rows one for_each step may have.
const MaxCompanies = 500

// Companies reads a step's rows from its for_each table: one more than the limit.
func Companies(table schema.Ref, step string) string {
	return render("companies", struct {
		Table schema.Ref
		Step  string
		Limit int
	}{table, step, MaxCompanies + 1})
}

// Script runs a step that is not installed, because each company has its own SQL.
func (c Call) Script(s compile.Step) string {
	worker, _ := StepProcedures(s)
	sql, _ := c.Inline(worker) // CallStep gives a value for each of its arguments
	return sql
}
