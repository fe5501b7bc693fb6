package execute

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// checkColumns refuses a node whose SELECT now gives other columns, because a table outside the config has changed.
// An INSERT would convert their values, or leave them out, in silence. A dry run is free.
func (e Executor) checkColumns(ctx context.Context, n manifest.Node) error {
	probe := n.Model.Probe
	var ignored schema.Fields
	if n.Kind == config.FlatTable { // it names its columns, and an INSERT converts with a loss only to FLOAT64
		probe, ignored = n.SQL, slices.DeleteFunc(n.Fields(), hasFloat)
	}
	checked := n.Fields().Without(ignored)
	if probe == "" || len(checked) == 0 || !e.traits().Refreshes {
		return nil
	}
	estimate, err := e.BQ.DryRun(ctx, probe)
	if changes := columnChanges(checked, estimate.Fields.Without(ignored)); err == nil && changes != nil {
		return &outcome.Problem{
			Kind: outcome.SchemaChanged,
			Message: fmt.Sprintf("A table that %s reads has changed, and its SELECT now gives other columns: %s.",
				n.Name, strings.Join(changes, "; ")),
			Fix: "`bqflat plan` shows the change. Run `bqflat apply` to make it, or correct the config.",
		}
	}
	if n.Kind == config.FlatTable {
		return nil // its load meets the same error, and reports it for the whole source
	}
	return err
}

func hasFloat(f schema.Field) bool { return strings.Contains(sqlgen.TypeOf(f), string(schema.Float64)) }

func columnChanges(applied, now schema.Fields) []string {
	var changes []string
	for _, f := range now {
		switch was, existed := applied.Find(f.Name); {
		case !existed:
			changes = append(changes, f.Name+" is new")
		case sqlgen.TypeOf(was) != sqlgen.TypeOf(f):
			changes = append(changes, fmt.Sprintf("%s was %s and is %s", f.Name, sqlgen.TypeOf(was), sqlgen.TypeOf(f)))
		}
	}
	for _, f := range applied.Without(now) {
		changes = append(changes, f.Name+" has gone")
	}
	return changes
}

// damage says how a node's own table has been dropped or altered by hand, or is nil.
func (e Executor) damage(ctx context.Context, n manifest.Node) *outcome.Problem {
	ref := e.Target.Ref(n.Name)
	table, err := e.BQ.Table(ctx, ref)
	problem := &outcome.Problem{Kind: outcome.NotFound, Fix: "Run `bqflat apply` to make it again."}
	switch lacking := n.Fields().Without(table.Fields).Names(); {
	case warehouse.IsNotFound(err):
		problem.Message = "The table " + ref.String() + " does not exist."
	case err == nil && len(lacking) > 0:
		problem.Kind = outcome.SchemaChanged
		problem.Message = "Someone has changed the table " + ref.String() + ", which lacks " + strings.Join(lacking, ", ") + "."
	default:
		return nil
	}
	return problem
}
