package inspect

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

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
	for _, t := range desired.Tables() {
		for _, check := range t.Checks {
			if check.Query != "" {
				trials = append(trials, interimTrial{name: t.Ref.Name, at: check.Pos, sql: interim.TryCheck(t.Ref, check)})
			}
		}
	}

	r := newResolver(bq, desired)
	complaints := make([]string, len(trials))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, trial := range trials {
		group.Go(func() (err error) {
			_, complaints[i], err = r.try(ctx, trial.sql)
			if warehouse.IsNotFound(err) {
				return nil // a check may read a table that a step has yet to make
			}
			return err
		})
	}
	err := group.Wait()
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
