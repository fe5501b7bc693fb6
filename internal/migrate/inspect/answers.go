package inspect

import (
	"context"
	"strings"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Answers finds out what a plan has asked. It writes nothing, but counting rows and reading an export are billed.
func Answers(
	ctx context.Context, bq *warehouse.Client, c *config.Config, target config.Target, q plan.Questions,
) (plan.Answers, error) {
	answers := plan.Answers{KeptRows: map[string]int64{}}
	for name, sql := range q.Counts {
		rows, _, err := warehouse.Query[sqlgen.KeptRowCount](ctx, bq, warehouse.Job{SQL: sql, Table: name, Mode: "plan"})
		if err == nil { // the source may be gone, and then the plan takes every row to be at stake
			answers.KeptRows[name] = rows[0].Rows
		}
	}
	if q.Missing != nil {
		var err error
		if answers.Restores, err = backup.NewStore(bq, c, target).RestoreCommands(ctx, q.Missing); err != nil {
			answers.BackupsError = strings.TrimSuffix(diagnose.Shorten(err.Error()), ".") + "."
		}
	}
	for _, name := range q.Replaced {
		has, err := backup.HasRowPolicies(ctx, bq, target.Ref(name))
		if err != nil {
			return answers, err
		}
		if has {
			answers.RowPolicies = append(answers.RowPolicies, name)
		}
	}
	return answers, context.Cause(ctx)
}
