package inspect

import (
	"context"
	"fmt"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// CheckBeforeColumnDrops compiles the models and checks against the tables as apply's last loads find them: with
// their new columns, and still with those that are to be dropped. A column that moves between two tables of a join
// is then in both. What would fail is added to desired.Broken.
func CheckBeforeColumnDrops(
	ctx context.Context, bq *warehouse.Client, desired plan.Desired, existing plan.Existing,
) (plan.Desired, error) {
	interim, hasDrops := columnsBeforeDrops(desired, existing)
	if !hasDrops {
		return desired, nil
	}
	var trials []interimTrial
	for _, m := range desired.Models {
		sql := interim.TryModel(m)
		if m.IsTable() {
			sql = interim.TryColumns(m, m.Table.Fields().Names())
		}
		trials = append(trials, interimTrial{name: m.Table.Ref.Name, at: m.Declared.At(1), sql: sql})
	}
	for _, c := range checksOf(desired) {
		if c.Query != "" {
			trials = append(trials, interimTrial{name: c.table.Ref.Name, at: c.Pos, sql: interim.TryCheck(c.table.Ref, c.Check)})
		}
	}
	r := resolver{bq: bq}
	complaints, err := warehouse.Map(ctx, trials, func(ctx context.Context, trial interimTrial) (string, error) {
		return r.tryAhead(ctx, trial.sql)
	})
	for i, trial := range trials {
		if complaints[i] != "" {
			reason := fmt.Sprintf("%s: it would not compile until the old columns are dropped, which comes last: %s. "+
				"Put its table's alias in front of that column", trial.at, complaints[i])
			desired.Broken = append(desired.Broken, plan.Broken{Name: trial.name, Reason: reason})
		}
	}
	return desired, err
}

// interimTrial is SQL of the user's that belongs to the named table or model.
type interimTrial struct {
	name string
	at   config.Pos
	sql  string
}

func columnsBeforeDrops(desired plan.Desired, existing plan.Existing) (interim sqlgen.Planned, hasDrops bool) {
	interim = sqlgen.Planned{}
	for _, t := range desired.Tables() {
		fields := t.Fields()
		have := existing.Tables[t.Ref.Name]
		dropped := have.Fields.Without(fields)
		for _, renamed := range desired.Config.RenamesOf(t.Ref.Name).Columns {
			dropped = dropped.Without(schema.Fields{{Name: renamed.From}})
		}
		if !have.IsView() && len(dropped) > 0 {
			fields = append(fields, dropped...)
			hasDrops = true
		}
		interim[t.Ref] = fields
	}
	return interim, hasDrops
}
