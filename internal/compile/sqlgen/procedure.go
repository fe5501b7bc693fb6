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
	tableNames = schema.Argument{Name: "table_names", Type: stringArray}
	fullReload = schema.Argument{Name: "full_reload", Type: schema.Bool}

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

func procedure(ref schema.Ref, role manifest.Role, arguments []schema.Argument, body string) schema.Procedure {
	return schema.Procedure{
		Ref: ref, Kind: schema.ProcedureKind, Arguments: arguments, Description: manifest.Mark(role, body), SQL: body,
	}
}

// SourceProcedures are the procedure that refreshes a source's tables, the one
// that verifies them, and refresh_<table> for each.
func SourceProcedures(s compile.Source) []schema.Procedure {
	view := sourceOf(s)
	worker := view.State().Sibling(manifest.SourcePrefix + s.Name)
	procedures := []schema.Procedure{
		procedure(worker, manifest.WorkerRole, sourceArguments, view.render("refresh")),
		procedure(worker.Sibling(manifest.VerifyPrefix+s.Name), manifest.WorkerRole, verifyArguments,
			view.render("verify")),
	}
	for _, t := range s.Tables {
		body := render("refresh table", struct {
			Procedure schema.Ref
			Table     string
		}{worker, t.Ref.Name})
		ref := worker.Sibling(manifest.RefreshPrefix + t.Ref.Name)
		procedures = append(procedures, procedure(ref, manifest.TableRole, refreshArguments, body))
	}
	return procedures
}

// Retired takes the place of a procedure whose table, step or source has left the config.
func Retired(old schema.Procedure) schema.Procedure {
	return procedure(old.Ref, manifest.RetiredRole, old.Arguments, render("retired", old.Ref.Name))
}

// CreateProcedure installs a procedure. Strict mode is off because it would
// refuse a step or a check that reads a table which an earlier step makes.
func CreateProcedure(p schema.Procedure) string { return render("create procedure", p) }

// DropProcedure removes a procedure.
func DropProcedure(ref schema.Ref) string { return render("drop procedure", ref) }

// Call is a procedure and the literals to run it with.
type Call struct {
	Ref    schema.Ref
	Values []string
}

// CallRefresh runs refresh_<name>, whoever wrote it.
func CallRefresh(target config.Target, name string, full bool) Call {
	return Call{target.Ref(manifest.RefreshPrefix + name), []string{bqsql.Value(full)}}
}

// CallSource refreshes tables of one source, and rewrites the redo partitions too.
func CallSource(target config.Target, source string, tables []string, full bool, redo []string) Call {
	values := []string{bqsql.Value(tables), bqsql.Value(full), bqsql.Value(redo)}
	return Call{target.Ref(manifest.SourcePrefix + source), values}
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
func (c Call) Inline(p schema.Procedure) (string, error) {
	if len(p.Arguments) != len(c.Values) {
		return "", fmt.Errorf("%s takes %d arguments, and bqflat calls it with %d", p.Ref, len(p.Arguments),
			len(c.Values))
	}
	return render("inline", inline{Procedure: p, Values: c.Values}), nil
}

type inline struct {
	schema.Procedure
	Values []string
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
