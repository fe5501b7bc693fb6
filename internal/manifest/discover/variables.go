package discover

import (
	"context"
	"maps"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// HiddenVariables finds where a column would silently take the place of one of a step's
// variables. Tables that are not among the planned are taken as they are.
func HiddenVariables(
	ctx context.Context, bq *warehouse.Client, declared config.Step, step compile.Step, planned sqlgen.Planned,
) (ms config.Mistakes) {
	columns := sqlgen.Planned{}
	maps.Copy(columns, planned)
	for _, use := range step.Script.Uses(step.Variables()) {
		for _, name := range use.Tables {
			ref, err := schema.ParseRef(name, schema.Ref{Project: step.Ref.Project})
			if _, known := columns[ref]; err == nil && !known {
				table, _ := bq.Table(ctx, ref) // an earlier step may have yet to make it
				columns[ref] = table.Fields
			}
			if _, hides := columns[ref].Find(use.Name); hides {
				ms.Add(config.Pos{File: declared.Path, Line: use.Line},
					"step %s: %s is also a column of %s, and BigQuery would take the column. "+
						"Write {{%[2]s}} for the variable, or put the table's alias in front for the column",
					declared.Name.Value, use.Name, ref)
			}
		}
	}
	return ms
}
