package inspect

import (
	"cmp"
	"context"
	"strings"

	"github.com/bqflat/bqflat/internal/backup"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Answers finds out what a plan has asked. It writes nothing, but counting rows and reading an export are billed.
func Answers(
	ctx context.Context, bq *warehouse.Client, c *config.Config, target config.Target, q plan.Questions,
) (plan.Answers, error) {
	answers := plan.Answers{Counts: map[string]int64{}, Access: map[string]plan.Access{}}
	for name, sql := range q.Counts {
		answers.Counts[name] = plan.Unknown // a source may be gone, and then the plan takes every row to be at stake
		rows, _, err := warehouse.Query[sqlgen.KeptRowCount](ctx, bq, warehouse.Job{SQL: sql, Table: name, Mode: "plan"})
		if err == nil {
			answers.Counts[name] = rows[0].Rows
		}
	}
	if len(q.Backups) > 0 {
		var err error
		if answers.Restores, err = backup.NewStore(bq, c, target).RestoreCommands(ctx, q.Backups); err != nil {
			answers.BackupsError = strings.TrimSuffix(diagnose.Shorten(err.Error()), ".") + "."
		}
	}
	for _, name := range q.Reloaded {
		isEdited, _, err := discover.IsEdited(ctx, bq, target, name)
		if err != nil {
			return answers, err
		}
		if isEdited {
			answers.Edited = append(answers.Edited, name)
		}
	}
	rules, err := warehouse.Map(ctx, q.Staged, func(ctx context.Context, name string) (plan.Access, error) {
		return AccessOf(ctx, bq, target.Ref(name))
	})
	for i, name := range q.Staged {
		answers.Access[name] = rules[i]
	}
	return answers, cmp.Or(err, context.Cause(ctx))
}

// AccessOf finds which access rules a table has of its own.
func AccessOf(ctx context.Context, bq *warehouse.Client, table schema.Ref) (access plan.Access, err error) {
	if access.RowPolicies, err = bq.HasRowPolicies(ctx, table); warehouse.IsDenied(err) {
		access.HiddenRowPolicies, err = backup.HasRowPolicies(ctx, bq, table)
	}
	if err != nil {
		return access, err
	}
	grants, err := bq.Grants(ctx, table)
	access.Grants = len(grants) > 0
	return access, err
}
